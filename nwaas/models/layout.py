"""Where a safetensors file keeps each tensor. That is enough to hash it without torch, in constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import msgspec

from nwaas.errors import InputError
from nwaas.hashing import hash_span, tensor_hash

_LONGEST_HEADER = 100_000_000
_PREFIXES = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}
_TYPES = {f"{short}{bits}": f"{long}{bits}" for short, long in _PREFIXES.items() for bits in (8, 16, 32, 64)}
_TYPES |= {"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2", "F8_E8M0": "float8_e8m0fnu"}
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[_Count, ...]
    data_offsets: tuple[_Count, _Count]


def is_safetensors(start: bytes) -> bool:
    return start[8:9] == b"{" and int.from_bytes(start[:8], "little") <= _LONGEST_HEADER


@dataclass(frozen=True)
class Layout:
    path: Path
    start: int
    end: int
    entries: list[_Entry]
    metadata: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        truncated = InputError(f"{path} is truncated: it ends before its last tensor. Download or copy it again.")
        with path.open("rb") as file:
            size, start = path.stat().st_size, 8 + int.from_bytes(file.read(8), "little")
            if start > min(size, 8 + _LONGEST_HEADER):
                raise truncated
            try:
                header = msgspec.json.decode(file.read(start - 8), type=dict[str, object])
                metadata = msgspec.convert(header.pop("__metadata__", None) or {}, dict[str, str])
                entries = sorted(msgspec.convert(list(header.values()), list[_Entry]), key=lambda e: e.data_offsets)
            except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
                raise InputError(f"{path} is a damaged safetensors file: {error}.") from error
        edges = [0, *(offset for entry in entries for offset in entry.data_offsets)]
        if edges[0:-1:2] != edges[1::2] or edges != sorted(edges):
            raise InputError(f"{path} is a damaged safetensors file: its tensors overlap, or leave gaps.")
        if start + edges[-1] > size:
            raise truncated
        return cls(path, start, start + edges[-1], entries, metadata)

    def tensor_hashes(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for entry in self.entries:
                digest = hash_span(file, *(self.start + offset for offset in entry.data_offsets))
                yield tensor_hash(_TYPES.get(entry.dtype, entry.dtype.lower()), entry.shape, digest)
