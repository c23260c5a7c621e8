"""The court's job: check a transcript with no model, no network and no torch."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence import SCORING_VERSION
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.findings import Findings, MarkReading
from nwaas.hashing import describe_file
from nwaas.jobs.evaluation import evaluate
from nwaas.jobs.identity import fingerprint_of
from nwaas.jobs.outcome import Outcome
from nwaas.jobs.recipes import open_kit
from nwaas.locator import Locator, PathArgument
from nwaas.records import archive, files
from nwaas.records.transcript import Audit, Transcript


@dataclass(frozen=True)
class Verified(Outcome):
    """A consistent transcript. Anyone can make one with keys of their own, so it is `valid` only with both pinned."""

    unpinned: tuple[str, ...]
    suspect_checked: bool

    @property
    def valid(self) -> bool:
        return not self.unpinned


def _differences(recorded: object, found: object, place: str) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(found, dict) and recorded.keys() == found.keys():
        for key in found:
            yield from _differences(recorded[key], found[key], f"{place}.{key}")
    elif recorded != found or isinstance(recorded, bool) != isinstance(found, bool):
        yield f"{place} is recorded as {recorded!s:.60}, but the answers give {found!s:.60}"


def _within(tolerance: float, audit: Audit, found: Findings) -> Findings:
    """The paper's D runs in floats, so a recorded reading of the mark stands if it is this close to ours."""
    recorded = audit.findings.get("mark")
    if not found.mark or not isinstance(recorded, dict):
        return found
    pairs = [(recorded.get(name), getattr(found.mark, name)) for name in ("ncc", "wrong_key_ncc")]
    close = [theirs for theirs, ours in pairs if isinstance(theirs, float) and abs(theirs - ours) <= tolerance]
    return replace(found, mark=MarkReading.of(*close)) if len(close) == len(pairs) else found


def _check_suspect(audit: Audit, argument: PathArgument) -> None:
    path, recorded = Locator.parse(argument).weights, audit.suspect.identity.files
    if not recorded:
        raise InputError("The suspect was a Python module, so the transcript has no file hash to compare with.")
    if len(recorded) > 1 and not path.is_dir():  # Shards and external data lie beside the file that names them.
        others = [path.parent / Path(file.name).name for file in recorded]
        paths = others if path.name.endswith(".index.json") else [path, *others[1:]]
    else:
        paths = [path / Path(file.name).name for file in recorded] if path.is_dir() else [path]
    for given, audited in zip(paths, recorded, strict=True):
        try:
            found = describe_file(given).sha256
        except OSError as error:
            raise InputError(f"Can't read the suspect {given}: {error.strerror}.") from error
        if found != audited.sha256:
            raise InvalidRecordError(f"{given} is not the audited file: its SHA-256 is {found}, not {audited.sha256}.")


def verify(
    transcript: PathArgument,
    *,
    owner: PathArgument | None = None,
    verifier: PathArgument | None = None,
    suspect: PathArgument | None = None,
) -> Verified:
    """Raise `InvalidRecordError` unless all holds. The steps are those of `protocol/records.md`, section 7."""
    pins = {
        role: None if key is None else fingerprint_of(key) for role, key in (("owner", owner), ("verifier", verifier))
    }
    # 1 to 5. Signatures and hashes.
    record = Transcript.check(files.read(Path(transcript), "transcript", archive.LIMIT))
    audit, commitment = record.audit.content, record.commitment.content
    # 6. The signers are the ones expected.
    for role, signer in (("owner", commitment.signer), ("verifier", audit.signer)):
        if pins[role] not in (None, signer.key.fingerprint):
            raise InvalidRecordError(f"The {role}'s key differs: {signer.key.fingerprint} signed, not {pins[role]}.")
    # 7. The model that was asked is the committed one.
    if difference := audit.model.identity.difference(commitment.model):
        raise InvalidRecordError(f"The audited model doesn't match the commitment: {difference}.")
    # 8. The findings follow from the answers.
    if audit.scoring != SCORING_VERSION:
        raise InvalidRecordError(f"The transcript uses scoring version {audit.scoring}, which this nwaas doesn't know.")
    challenge = Challenge.derive(record.commitment.id, audit.suspect.identity.tensors, audit.nonce)
    kit = open_kit(record.opening, commitment)
    findings, _ = evaluate(challenge, kit, record.answers, audit.suspect.failure is not None)
    findings = _within(kit.tolerance, audit, findings)
    if differences := list(_differences(audit.findings, asdict(findings), "findings")):
        raise InvalidRecordError(f"The findings don't follow from the answers: {'; '.join(differences[:4])}.")
    # 9. The suspect is the file in question.
    if suspect is not None:
        _check_suspect(audit, suspect)
    unpinned = tuple(role for role, pin in pins.items() if pin is None)
    return Verified(findings, audit, commitment, unpinned, suspect is not None)
