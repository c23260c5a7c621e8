"""What an opening holds, ready for use: the key, G, D, the mark, and the answers to the fixed probes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from nwaas.description import Paper, Twins
from nwaas.errors import InvalidRecordError
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.records.archive import Tensors, load_tensors, save_tensors
from nwaas.records.opening import Opening

if TYPE_CHECKING:
    from nwaas.jobs.subject import Subject

KEY_BYTES = 32
ENCODER, DECODER, _MARK, _FIXED = (f"{name}.safetensors" for name in ("encoder", "decoder", "mark", "fixed"))


@dataclass(frozen=True)
class Basics:
    """What every recipe has."""

    kind: Kind
    reads: Shape
    key: bytes = field(repr=False)
    mark: Array
    fixed: Array

    @classmethod
    def unpack(cls, opening: Opening, kind: Kind, reads: Shape) -> "Basics":
        members = opening.secrets
        if members.keys() != {"key", ENCODER, DECODER, _MARK, _FIXED} or len(members["key"]) != KEY_BYTES:
            raise InvalidRecordError("The opening doesn't hold a key, G, D, a mark and fixed answers.")
        mark = load_tensors(members[_MARK], _MARK, {"mark": ("uint8", 3)})["mark"]
        if len(mark) not in (1, 3):
            raise InvalidRecordError("The opening's mark is not a grey or RGB image.")
        fixed = load_tensors(members[_FIXED], _FIXED, {"fixed": ("uint16", 1)})["fixed"]
        return cls(kind, reads, members["key"], mark, fixed)


class Kit(ABC):
    tolerance: ClassVar[float] = 0
    """How far the mark's NCC may differ between two machines."""
    recipe: Twins | Paper
    trigger_count: int

    def __init__(self, basics: Basics) -> None:
        self.kind, self.reads, self.key = basics.kind, basics.reads, basics.key
        self.mark, self.fixed = basics.mark, basics.fixed

    @abstractmethod
    def triggers(self, key: bytes) -> Array:
        """G: probes for the model."""

    @property
    def asked_as(self) -> Kind:
        """The kind whose views and channels the answers to the triggers have."""
        return self.kind

    def reaches(self, subject: "Subject") -> bool:
        """Whether the triggers can be put to this model."""
        return True

    def ask(self, subject: "Subject", key: bytes) -> Array:
        return subject.ask(self.triggers(key), key, "Asking for the mark")

    @abstractmethod
    def decode(self, answers: Array) -> Array:
        """D: the extracted mark, as integers of no fixed scale."""

    @abstractmethod
    def weights(self) -> tuple[Tensors, Tensors]:
        """Those of G and of D."""

    def opening(self) -> Opening:
        encoder, decoder = self.weights()
        files = {ENCODER: encoder, DECODER: decoder, _MARK: {"mark": self.mark}, _FIXED: {"fixed": self.fixed}}
        return Opening.salted({"key": self.key, **{name: save_tensors(arrays) for name, arrays in files.items()}})
