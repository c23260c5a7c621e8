"""The verifier's job: challenge a suspect and the committed model alike, and sign what they answered."""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from nwaas.description import Dated
from nwaas.errors import InputError
from nwaas.evidence import SCORING_VERSION
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import Findings
from nwaas.jobs import dating, references
from nwaas.jobs.claim import Claim
from nwaas.jobs.hearing import Hearing, conclude, hear_weights
from nwaas.jobs.outcome import Outcome
from nwaas.jobs.references import Witness
from nwaas.jobs.stamp import stamp_new
from nwaas.jobs.subject import Loading, Model, locate
from nwaas.locator import PathArgument, is_url
from nwaas.pictures.comparison import side_by_side
from nwaas.records import bundle, files, timestamps
from nwaas.records.commitment import MOST_BASES
from nwaas.records.home import Home
from nwaas.records.transcript import Audit, Examined, Transcript, answer_hashes

if TYPE_CHECKING:
    from nwaas.endpoints.connection import Access


@dataclass(frozen=True)
class Audited(Outcome):
    transcript: Path
    picture: Path
    """The owner's mark beside the one extracted from the suspect."""


class Auditor:
    """A commitment, checked against its opening and its model, and ready for any number of suspects.

    What isn't named is looked for in the current folder. A class named for one of `suspects` serves for the model too.
    """

    def __init__(
        self,
        commitment: PathArgument | None = None,
        *,
        opening: PathArgument | None = None,
        model: "Model | None" = None,
        suspects: Sequence[Model] = (),
        bases: Sequence[Model] = (),
        controls: Sequence[Model] = (),
        tsa: str | None = None,
        tsa_roots: Sequence[PathArgument] = (),
        device: str | None = None,
        home: Home | None = None,
    ) -> None:
        if tsa is not None:
            timestamps.check_url(tsa)
        self._home, self._tsa, self._roots = home or Home(), tsa, timestamps.read_roots(list(map(Path, tsa_roots)))
        loading = Loading(device, base=locate(bases[0]) if bases else None)
        self.claim = Claim.open(commitment, opening, model, [*suspects, *bases], loading, self._home)
        self.kit, self.model = self.claim.kit, self.claim.model
        self._committed = dating.moment(list(dating.generations(self.claim.commitment)), self._roots)

        if len(controls) > MOST_BASES:
            raise InputError(f"An audit takes at most {MOST_BASES} controls.")
        found = references.bases(bases, self.claim.commitment.content.bases, self.claim.search, self.claim.loading)
        self._loading = self.claim.loading.with_base(found[0].source if found else None)
        self.witnesses = found + [Witness.called("control", control, self._loading) for control in controls]

    def audit(
        self,
        suspect: Model,
        out: PathArgument = ".",
        *,
        first_seen: str | date | None = None,
        source: str | None = None,
        access: "Access | None" = None,
    ) -> Audited:
        """Audit one suspect, and write its transcript and picture into the folder `out`."""
        attested, url = dating.dated(first_seen, source, "--first-seen"), str(suspect) if is_url(suspect) else None
        locator = None if url else locate(suspect)
        label = "endpoint" if url else locator.name if locator else type(suspect).__name__
        name = f"{label[:50]}-{secrets.token_hex(4)}"
        path, picture = (Path(out, f"{name}.{end}") for end in ("transcript.zip", "png"))
        files.check_writable(path)
        if url:
            from nwaas.endpoints.connection import Access
            from nwaas.jobs import remote

            access = access or Access()
            journal = remote.Journal(self._home, self.claim, url, access)
            hearing = remote.hear_endpoint(self.claim, url, access, journal)
        else:
            hearing = hear_weights(self.claim, self._loading(suspect), secrets.token_hex(32))
        transcript, findings, extracted = self._record(hearing, attested)
        files.create(path, transcript.encode())
        if url:
            journal.close()
        caption = f"From the suspect: NCC {findings.mark.ncc:.2f}" if findings.mark else "No mark from the suspect"
        files.create(picture, side_by_side(self.kit.mark, extracted, f"{caption}, {findings.challenge.verdict}"))
        if self._tsa:
            stamp_new(path, self._tsa)
            transcript = Transcript.check(path.read_bytes())
        return Audited(**vars(Outcome.of(transcript, findings, self._roots)), transcript=path, picture=picture)

    def _record(self, hearing: Hearing, attested: Dated | None) -> tuple[Transcript, Findings, Array | None]:
        claim, owner = self.claim, hearing.owner
        answers, called, findings, extracted = conclude(claim, hearing, self.witnesses)
        findings = replace(findings, priority=dating.priority(self._committed, attested))
        stamps = [stamp for each in dating.generations(claim.commitment) for stamp in each.timestamps]
        roots = dict.fromkeys(root for stamp in stamps for root in stamp.chain(self._roots))
        content = Audit(
            signer=self._home.signer(),
            scoring=SCORING_VERSION,
            commitment=claim.commitment.id,
            nonce=hearing.nonce,
            model=Examined("weights", owner.runner.network.identity, owner.runner.convention),
            suspect=hearing.suspect,
            answers=answer_hashes(answers),
            findings=asdict(findings),
            references=called,
            first_seen=attested,
            authorities=tuple(base64.b64encode(timestamps.root_bytes(root)).decode() for root in roots),
        )
        return (
            Transcript(bundle.sign(content, self._home.key), claim.commitment, claim.opening, answers),
            findings,
            extracted,
        )


def audit(
    suspect: Model,
    *,
    commitment: PathArgument | None = None,
    opening: PathArgument | None = None,
    model: "Model | None" = None,
    out: PathArgument = ".",
    bases: Sequence[Model] = (),
    controls: Sequence[Model] = (),
    first_seen: str | date | None = None,
    source: str | None = None,
    tsa: str | None = None,
    tsa_roots: Sequence[PathArgument] = (),
    access: "Access | None" = None,
    device: str | None = None,
    home: Home | None = None,
) -> Audited:
    """Audit one suspect. For several, make one `Auditor`."""
    auditor = Auditor(
        commitment,
        opening=opening,
        model=model,
        suspects=[suspect],
        bases=bases,
        controls=controls,
        tsa=tsa,
        tsa_roots=tsa_roots,
        device=device,
        home=home,
    )
    return auditor.audit(suspect, out, first_seen=first_seen, source=source, access=access)
