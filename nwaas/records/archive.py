"""The containers: named members in a ZIP file, and named arrays in safetensors."""

import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from nwaas.errors import InvalidRecordError

LIMIT = 1 << 30
_MOST_MEMBERS = 1024
Tensors = dict[str, NDArray[Any]]


def pack(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def unpack(data: bytes, what: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if len(entries) > _MOST_MEMBERS or sum(entry.file_size for entry in entries) > LIMIT:
                problem = f"is over the limit of {_MOST_MEMBERS} members or {LIMIT:,} bytes"
            elif len({entry.filename for entry in entries}) < len(entries):
                problem = "has two members of one name"
            elif any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
                problem = "has a member that is neither stored nor deflated"
            else:
                return {entry.filename: archive.open(entry).read(entry.file_size + 1) for entry in entries}
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError) as error:
        problem = f"is damaged, or is no {what} at all: {error}"
    raise InvalidRecordError(f"The {what} {problem}.", "container")


def save_tensors(tensors: Tensors) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in tensors.items()})


def load_tensors(
    data: bytes, what: str, expected: Mapping[str, tuple[str, int | None]], optional: Sequence[str] = ()
) -> Tensors:
    """Load exactly the expected arrays, or all but the optional ones. Each has a type and a number of dimensions."""
    try:
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
        raise InvalidRecordError(f"{what} is not a safetensors file of integers: {error}.") from error
    if tensors.keys() not in (expected.keys(), expected.keys() - set(optional)):
        raise InvalidRecordError(f"{what} holds {sorted(tensors)}, and should hold {sorted(expected)}.")
    for name, array in tensors.items():
        dtype, dimensions = expected[name]
        if array.dtype != dtype or dimensions not in (None, array.ndim) or not array.size or not array.ndim:
            raise InvalidRecordError(f"In {what}, {name} has the wrong type or shape: {array.dtype} {array.shape}.")
    return tensors
