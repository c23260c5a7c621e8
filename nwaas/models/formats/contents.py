"""What a model file turns out to hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from nwaas.models.digests import hashes_of
from nwaas.models.layout import Layout


@dataclass(frozen=True)
class Weights:
    """Named tensors, which still need an architecture."""

    paths: tuple[Path, ...]
    tensors: dict[str, Tensor]
    notes: tuple[str, ...] = ()
    layouts: tuple[Layout, ...] = ()
    """Those of its safetensors files."""

    def hashes(self) -> Iterable[bytes]:
        stored = (found for layout in self.layouts for found in layout.tensor_hashes())
        return stored if self.layouts else hashes_of(self.tensors.values())


@dataclass(frozen=True)
class Graph:
    """An ONNX model, which is its own architecture."""

    paths: tuple[Path, ...]
    tensors: list[Tensor]
    serialised: bytes
    code: str
    notes: tuple[str, ...] = ()

    def hashes(self) -> Iterable[bytes]:
        return hashes_of(self.tensors)


def appended(count: int) -> tuple[str, ...]:
    return (f"{count} bytes after the end of the model were ignored",) if count else ()
