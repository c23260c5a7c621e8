"""The commitment: what an owner publishes."""

from pathlib import Path
from typing import ClassVar

from nwaas.description import Convention, Hex32, ModelIdentity, Paper, Size, Text, Twins
from nwaas.records import bundle, files, strict_json
from nwaas.records.bundle import Predicate, Signed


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

    def about(self) -> ModelIdentity:
        return self.model


def read_commitment(path: Path) -> Signed[Commitment]:
    return bundle.check(files.read(path, "commitment", strict_json.LIMIT), Commitment)
