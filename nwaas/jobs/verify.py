"""The court's job: check a transcript with no model, no network and no torch."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence import SCORING_VERSION
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import Findings, MarkReading
from nwaas.hashing import first_missing
from nwaas.jobs.evaluation import evaluate
from nwaas.jobs.identity import fingerprint_of
from nwaas.jobs.outcome import Outcome
from nwaas.jobs.recipes import open_kit
from nwaas.jobs.recipes.kit import Kit
from nwaas.locator import Locator, PathArgument
from nwaas.records import archive, files, timestamps
from nwaas.records.bundle import from_base64
from nwaas.records.commitment import MOST_BASES, Commitment
from nwaas.records.transcript import Audit, Transcript


@dataclass(frozen=True)
class Verified(Outcome):
    """A consistent transcript. Anyone can make one with keys of their own, so it is `valid` only with both pinned."""

    unpinned: tuple[str, ...]
    suspect_checked: bool
    record: Transcript = field(repr=False, compare=False)
    kit: Kit = field(repr=False, compare=False)
    extracted: Array | None = field(repr=False, compare=False)
    """The mark, as it came out of the suspect."""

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
    locator, recorded = Locator.parse(argument), audit.suspect.identity.files
    if not recorded:
        raise InputError("The suspect was a Python module or an endpoint, so there is no file hash to compare with.")
    try:
        locator.weights.stat()
        missing = first_missing(recorded, locator)
    except OSError as error:
        raise InputError(f"Can't read the suspect {error.filename}: {error.strerror}.") from error
    if missing:
        message = f"{argument} is not the audited file or folder: {missing.name} had the SHA-256 {missing.sha256}."
        raise InvalidRecordError(message, "suspect")


def _check_models(audit: Audit, commitment: Commitment) -> None:
    if difference := audit.model.identity.difference(commitment.model):
        raise InvalidRecordError(f"The audited model doesn't match the commitment: {difference}.", "model")
    taken_out = {each.identity.tensors for each in audit.references if each.role == "base" and not each.rounded}
    if len(taken_out) > MOST_BASES or sum(each.role == "base" for each in audit.references) > 2 * MOST_BASES:
        raise InvalidRecordError(f"The transcript has over {MOST_BASES} bases.")
    for base in commitment.bases:
        if base.tensors not in taken_out:
            raise InvalidRecordError(f"The declared base {base.label} was left out of the audit.", "model")


def _verifiers_roots(audit: Audit) -> list[timestamps.Root]:
    try:
        return [timestamps.root_from(from_base64(text, "root certificate")) for text in audit.authorities]
    except ValueError as error:
        raise InvalidRecordError("One of the transcript's authorities is not a certificate.") from error


def verify(
    transcript: PathArgument,
    *,
    owner: PathArgument | None = None,
    verifier: PathArgument | Sequence[PathArgument] | None = None,
    suspect: PathArgument | None = None,
    tsa_roots: Sequence[PathArgument] = (),
) -> Verified:
    """Raise `InvalidRecordError` unless all holds. The steps are those of `protocol/records.md`, section 8."""
    verifiers = [verifier] if isinstance(verifier, str | os.PathLike) else verifier or []
    pins = {"owner": [] if owner is None else [fingerprint_of(owner)], "verifier": list(map(fingerprint_of, verifiers))}
    roots = timestamps.read_roots(list(map(Path, tsa_roots)))
    # 1 to 5. Signatures and hashes.
    record = Transcript.check(files.read(Path(transcript), "transcript", archive.LIMIT))
    audit, commitment = record.audit.content, record.commitment.content
    # 6. The signers are the ones expected.
    for role, signer in (("owner", commitment.signer), ("verifier", audit.signer)):
        if pins[role] and signer.key.fingerprint not in pins[role]:
            message = f"The {role}'s key differs: {signer.key.fingerprint} signed, not {' or '.join(pins[role])}."
            raise InvalidRecordError(message, "signer")
    # 7. The models that were asked are the committed ones.
    _check_models(audit, commitment)
    # 8. The findings follow from the answers.
    if audit.scoring != SCORING_VERSION:
        raise InvalidRecordError(f"The transcript uses scoring version {audit.scoring}, which this nwaas doesn't know.")
    challenge = Challenge.derive(record.commitment.id, audit.suspect.identity.tensors, audit.nonce)
    kit = open_kit(record.opening, commitment)
    findings, extracted = evaluate(challenge, kit, record.answers, audit.suspect.failure is not None, audit.references)
    findings = Outcome.of(record, _within(kit.tolerance, audit, findings), _verifiers_roots(audit)).findings
    if differences := list(_differences(audit.findings, asdict(findings), "findings")):
        raise InvalidRecordError(
            f"The findings don't follow from the answers: {'; '.join(differences[:4])}.", "findings"
        )
    # 9. The suspect is the file in question.
    if suspect is not None:
        _check_suspect(audit, suspect)
    # 10. Times and priority, by the checker's own roots.
    outcome = vars(Outcome.of(record, findings, roots))
    unpinned = tuple(role for role, pin in pins.items() if not pin)
    return Verified(
        **outcome, unpinned=unpinned, suspect_checked=suspect is not None, record=record, kit=kit, extracted=extracted
    )


@dataclass(frozen=True)
class Concurrence:
    """How several transcripts stand to each other."""

    same_dispute: bool
    """Whether they have one owner, one committed model and one suspect."""
    verifiers: int
    agree: bool

    @classmethod
    def of(cls, transcripts: Sequence[Verified]) -> "Concurrence":
        disputes = {
            (each.commitment.signer.public_key, each.commitment.model.tensors, each.audit.suspect.identity.tensors)
            for each in transcripts
        }
        verdicts = {each.verdict.accuses or each.verdict for each in transcripts}
        verifiers = {each.audit.signer.public_key for each in transcripts}
        return cls(len(disputes) == 1, len(verifiers), len(disputes) == len(verdicts) == 1)
