"""The transcript: one file that holds everything a court needs, signed by the verifier."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import Meta

from nwaas.description import Convention, Dated, Hex32, ModelIdentity, Strict, Text
from nwaas.errors import InvalidRecordError
from nwaas.records import archive, bundle
from nwaas.records.bundle import MOST_TIMESTAMPS, Predicate, Signed
from nwaas.records.commitment import MOST_BASES, Commitment
from nwaas.records.opening import Opening

_STATEMENT = "audit.sigstore.json"
_COMMITMENT = "commitment.sigstore.json"
_OPENING = "opening/"
_ANSWERS = "answers/"


class Examined(Strict, frozen=True):
    """A model that was asked. One that gave no usable answers has a failure in place of a convention."""

    source: Literal["weights", "endpoint"]
    identity: ModelIdentity
    convention: Convention | None = None
    failure: Text | None = None
    address: Text | None = None
    """An endpoint's, without credentials."""


class Reference(Strict, frozen=True):
    """A further model that answered the challenge. A base is taken out of the verdict, and a control never is."""

    role: Literal["base", "control"]
    identity: ModelIdentity
    convention: Convention
    rounded: Literal["bfloat16"] | None = None
    """Set if its weights were first rounded, as the committed model's are."""


class Audit(Predicate, frozen=True):
    TYPE: ClassVar[str] = "urn:nwaas:audit:1"
    NOUN: ClassVar[str] = "transcript"

    scoring: int
    commitment: Hex32
    nonce: Hex32
    model: Examined
    suspect: Examined
    answers: dict[str, Hex32]
    """The SHA-256 of each file of answers."""
    findings: dict[str, Any]
    references: Annotated[tuple[Reference, ...], Meta(max_length=3 * MOST_BASES)] = ()
    first_seen: Dated | None = None
    """The suspect's first known date, as the verifier attests it."""
    authorities: Annotated[tuple[str, ...], Meta(max_length=MOST_TIMESTAMPS)] = ()
    """The roots by which the verifier judged priority, in base64. A court uses its own."""

    def about(self) -> ModelIdentity:
        return self.suspect.identity


def answer_hashes(answers: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in answers.items()}


@dataclass(frozen=True)
class Transcript:
    """A transcript whose signatures and hashes hold together. Its findings have not been worked out again."""

    audit: Signed[Audit]
    commitment: Signed[Commitment]
    opening: Opening
    answers: dict[str, bytes]

    def encode(self) -> bytes:
        members = {_STATEMENT: self.audit.encoded, _COMMITMENT: self.commitment.encoded}
        for folder, inside in ((_OPENING, self.opening.members()), (_ANSWERS, self.answers)):
            members |= {folder + name: data for name, data in inside.items()}
        return archive.pack(members)

    @classmethod
    def check(cls, data: bytes) -> Self:
        """Steps 1 to 5 of `protocol/records.md`, section 8."""
        # 1. The container.
        members = archive.unpack(data, "transcript")
        for name in (_STATEMENT, _COMMITMENT):
            if name not in members:
                raise InvalidRecordError(f"The transcript has no {name}.", "container")
        for name in members:
            if name not in (_STATEMENT, _COMMITMENT) and not name.startswith((_OPENING, _ANSWERS)):
                raise InvalidRecordError(f"The transcript has a member that nobody signed: {name!r}.", "container")

        def inside(folder: str) -> dict[str, bytes]:
            return {name.removeprefix(folder): data for name, data in members.items() if name.startswith(folder)}

        # 2. The verifier's signature.
        audit = bundle.check(members[_STATEMENT], Audit)
        # 3. The owner's signature, on the commitment that was audited.
        commitment = bundle.check(members[_COMMITMENT], Commitment)
        commitment.content.predecessor()
        if commitment.id != audit.content.commitment:
            message = "The commitment in the transcript is not the one that the verifier signed for."
            raise InvalidRecordError(message, "commitment")
        # 4. The opening.
        opening = Opening.check(inside(_OPENING), commitment.content)
        # 5. The answers.
        answers = inside(_ANSWERS)
        if changed := answer_hashes(answers).items() ^ audit.content.answers.items():
            raise InvalidRecordError(f"{_ANSWERS}{min(changed)[0]} differs from what the verifier signed.", "answers")
        return cls(audit, commitment, opening, answers)
