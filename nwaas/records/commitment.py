"""The commitment: what an owner publishes."""

from pathlib import Path
from typing import ClassVar, Literal

from nwaas.description import Convention, Hex32, ModelIdentity, Text
from nwaas.records import bundle, files, strict_json
from nwaas.records.bundle import Predicate, Signed


class Commitment(Predicate, frozen=True):
    TYPE: ClassVar[str] = "urn:nwaas:commitment:1"
    NOUN: ClassVar[str] = "commitment"

    model: ModelIdentity
    input: Text
    convention: Convention
    recipe: Literal["twins"]
    secrets: dict[str, Hex32]
    """For each member of the opening, a salted hash that is bound to the owner's key."""

    def about(self) -> ModelIdentity:
        return self.model


def read_commitment(path: Path) -> Signed[Commitment]:
    return bundle.check(files.read(path, "commitment", strict_json.LIMIT), Commitment)
