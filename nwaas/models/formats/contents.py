"""What a model file turns out to hold."""

from dataclasses import dataclass, field
from pathlib import Path

from torch import Tensor


@dataclass(frozen=True)
class Weights:
    """Named tensors, which still need an architecture."""

    paths: tuple[Path, ...]
    tensors: dict[str, Tensor]
    notes: tuple[str, ...] = ()
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    """An ONNX model, which is its own architecture."""

    paths: tuple[Path, ...]
    tensors: list[Tensor]
    serialised: bytes
    code: str
    notes: tuple[str, ...] = ()


def appended(count: int) -> tuple[str, ...]:
    return (f"{count} bytes after the end of the model were ignored",) if count else ()
