"""The course of one audit: the suspect is heard first, and then every other model is asked in the same way."""

from collections.abc import Sequence
from dataclasses import dataclass

from nwaas.errors import InputError, InvalidRecordError, NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import Findings
from nwaas.jobs.claim import Claim
from nwaas.jobs.evaluation import MODEL, SUSPECT, evaluate, reference_file
from nwaas.jobs.questioning import Questioning
from nwaas.jobs.references import Witness, ask_all
from nwaas.jobs.subject import Subject
from nwaas.models.network import Network
from nwaas.records.archive import save_tensors
from nwaas.records.transcript import Examined, Reference


@dataclass(frozen=True)
class Hearing:
    nonce: str
    questioning: Questioning
    owner: Subject
    """The committed model, set to be asked as the suspect was."""
    suspect: Examined
    files: dict[str, bytes]


def hear_weights(claim: Claim, network: Network, nonce: str) -> Hearing:
    challenge = Challenge.derive(claim.commitment.id, network.identity.tensors, nonce)
    questioning, owner = Questioning(claim.kit, challenge), claim.model
    try:
        suspect = Subject.fit(owner.kind, network, "suspect", like=owner.runner.convention)
        owner = owner.matched_to(suspect.runner.convention)
        suspect = questioning.undisguised(owner, suspect)
        files = {SUSPECT: save_tensors(questioning.in_full(suspect))}
    except NoAnswerError as error:
        return Hearing(nonce, questioning, claim.model, Examined("weights", network.identity, failure=str(error)), {})
    return Hearing(nonce, questioning, owner, Examined("weights", network.identity, suspect.runner.convention), files)


def conclude(
    claim: Claim, hearing: Hearing, witnesses: Sequence[Witness]
) -> tuple[dict[str, bytes], tuple[Reference, ...], Findings, Array | None]:
    """Ask the other models too. Returns every file of answers, the references, the findings and the extracted mark."""
    owner, questioning = hearing.owner, hearing.questioning
    try:
        answers = hearing.files | {MODEL: save_tensors({"challenge": questioning.challenged(owner), **claim.fixed})}
        asked = list(ask_all(witnesses, owner, questioning))
        answers |= {reference_file(n): save_tensors({"challenge": found}) for n, (_, found) in enumerate(asked)}
        references, failed = tuple(reference for reference, _ in asked), hearing.suspect.failure is not None
        return answers, references, *evaluate(questioning.challenge, claim.kit, answers, failed, references)
    except (NoAnswerError, InvalidRecordError) as error:
        raise InputError(f"The committed model can't be audited against: {error}") from error
