"""safetensors files."""

import json
from pathlib import Path

import safetensors.torch

from nwaas.errors import InputError
from nwaas.models.formats.contents import Weights, appended

_LONGEST_HEADER = 100_000_000


def recognises(start: bytes) -> bool:
    return start[8:9] == b"{" and int.from_bytes(start[:8], "little") <= _LONGEST_HEADER


def read(path: Path) -> Weights:
    size = path.stat().st_size
    truncated = InputError(f"{path} is truncated: it ends before its last tensor. Download or copy it again.")
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            if 8 + length > size:
                raise truncated
            header = json.loads(file.read(length))
            ends = [entry["data_offsets"][1] for name, entry in header.items() if name != "__metadata__"]
            end = 8 + length + max(ends, default=0)
            if end > size:
                raise truncated
            # The library refuses a file with bytes after its end, and one added byte must not defeat an audit.
            file.seek(0)
            tensors = safetensors.torch.load_file(path) if end == size else safetensors.torch.load(file.read(end))
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is a damaged safetensors file: {error}.") from error
    return Weights((path,), tensors, appended(size - end), header.get("__metadata__") or {})
