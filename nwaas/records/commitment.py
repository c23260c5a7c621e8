"""The commitment: what an owner publishes."""

from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from nwaas.description import Convention, Dated, Hex32, ModelIdentity, Paper, Size, Text, Twins
from nwaas.errors import InvalidRecordError
from nwaas.records import bundle, files, strict_json
from nwaas.records.bundle import Bundle, Predicate, Signed

MOST_BASES = 6


class Commitment(Predicate, frozen=True):
    TYPE: ClassVar[str] = "urn:nwaas:commitment:1"
    NOUN: ClassVar[str] = "commitment"

    model: ModelIdentity
    input: Text
    convention: Convention
    answer_shape: tuple[Size, Size, Size]
    """The channels, height and width in which the model's answers are read."""
    recipe: Twins | Paper
    secrets: dict[str, Hex32]
    """For each member of the opening, a salted hash that is bound to the owner's key."""
    bases: Annotated[tuple[ModelIdentity, ...], Meta(max_length=MOST_BASES)] = ()
    """The parents that the owner declares."""
    released: Dated | None = None
    """An earlier release, by the owner's own word."""
    supersedes: Bundle | None = None
    """An earlier commitment to the same model, whose date this one keeps."""

    def about(self) -> ModelIdentity:
        return self.model

    def departure_from(self, earlier: "Commitment") -> str | None:
        """What keeps this from inheriting an earlier commitment's date, if anything does."""
        if earlier.signer.public_key != self.signer.public_key:
            return "another key signed that one"
        if (self.input, self.convention) != (earlier.input, earlier.convention):
            return "the model is called in another way"
        if {base.tensors for base in earlier.bases} - {base.tensors for base in self.bases}:
            return "a declared base is missing"
        return self.model.difference(earlier.model)

    def predecessor(self) -> "Signed[Commitment] | None":
        if not self.supersedes:
            return None
        earlier = bundle.check(strict_json.encode(self.supersedes), Commitment)
        if departure := self.departure_from(earlier.content):
            raise InvalidRecordError(f"The commitment can't supersede the one it holds: {departure}.", "commitment")
        earlier.content.predecessor()
        return earlier


def read_commitment(path: Path) -> Signed[Commitment]:
    return bundle.check(files.read(path, "commitment", strict_json.LIMIT), Commitment)
