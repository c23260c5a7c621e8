"""State dicts written by `torch.save`, read with torch's weights-only unpickler."""

import io
import mmap
import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

import torch
from torch import Tensor

from nwaas.errors import InputError
from nwaas.models.formats.contents import Weights, appended
from nwaas.models.network import first_line

_WRAPPERS = (
    *("params_ema", "params-ema", "state_dict_ema", "model_ema", "ema", "g_ema"),
    *("params", "state_dict", "model_state_dict", "model", "net", "generator", "netG"),
)
_DIRECTORY_END, _DIRECTORY_END_SIZE = b"PK\x05\x06\0\0\0\0", 22
_DEEPEST = 8
_MOST_EXPANSION = 100
_EXPORT = (
    "nwaas never runs code from a model file. If you trust this one, load it yourself and export the weights: "
    "safetensors.torch.save_model(model, 'weights.safetensors')."
)


def recognises(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"\x80"))


def _check_expansion(path: Path, size: int) -> None:
    if size > _MOST_EXPANSION * path.stat().st_size:
        raise InputError(f"{path} would expand over {_MOST_EXPANSION} times, which no real checkpoint does.")


def _archive(path: Path) -> tuple[BinaryIO, int]:
    """The ZIP file without any bytes after its directory, which could hide that from a reader; and their number."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(_DIRECTORY_END) + _DIRECTORY_END_SIZE
        return (path.open("rb"), 0) if end >= len(data) else (io.BytesIO(data[:end]), len(data) - end)


def _check_archive(path: Path, file: BinaryIO) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError) as error:
        raise InputError(f"{path} is truncated or damaged: its directory is gone. Download it again.") from error
    names = {entry.filename.partition("/")[2] for entry in entries}
    if "constants.pkl" in names:
        raise InputError(f"{path} is a TorchScript program. {_EXPORT}")
    if "archive_format" in names or "serialized_exported_program.json" in names:
        raise InputError(f"{path} is an exported PyTorch program (.pt2). {_EXPORT}")
    if "data.pkl" not in names:
        raise InputError(f"{path} is a ZIP archive, and no PyTorch checkpoint. Unpack it first.")
    _check_expansion(path, sum(entry.file_size for entry in entries))


def _unwrap(path: Path, content: object) -> tuple[dict[str, Tensor], list[str]]:
    """The state dict inside a checkpoint, and the keys that lead to it."""
    route: list[str] = []
    while isinstance(content, Mapping) and len(route) < _DEEPEST:
        inner = [key for key, value in content.items() if isinstance(value, Mapping) and value]
        tensors = {key: value for key, value in content.items() if isinstance(key, str) and isinstance(value, Tensor)}
        choice = next((key for key in _WRAPPERS if key in inner), None)
        if choice is None and tensors:
            return tensors, route
        others = [key for key in inner if not any(word in str(key).lower() for word in ("optim", "sched", "scaler"))]
        if choice is None and len(others) != 1:
            break
        route.append(str(choice or others[0])[:100])
        content = content[choice or others[0]]
    keys = f" Its keys are {', '.join(map(str, list(content)[:8]))}." if isinstance(content, Mapping) else ""
    raise InputError(f"Can't tell which part of {path} holds the weights.{keys} Save the state dict by itself.")


def read(path: Path) -> Weights:
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK"
    source, extra = _archive(path) if zipped else (path.open("rb"), 0)
    with source as file:
        if zipped:
            _check_archive(path, file)
        file.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                content = torch.load(file, "cpu", weights_only=True)
            extra = extra if zipped else path.stat().st_size - file.tell()
        except pickle.UnpicklingError as error:
            raise InputError(f"{path} is a pickle of Python objects, not of weights alone. {_EXPORT}") from error
        except Exception as error:  # The unpickler reports damage with whatever error it happens to meet.
            raise InputError(f"{path} is truncated, damaged or no checkpoint: {first_line(error)} {_EXPORT}") from error
    tensors, route = _unwrap(path, content)
    if any(tensor.layout != torch.strided or tensor.is_quantized or tensor.is_meta for tensor in tensors.values()):
        raise InputError(f"{path} holds sparse, packed or empty tensors. Save them as plain floats, or export to ONNX.")
    _check_expansion(path, sum(tensor.nbytes for tensor in tensors.values()))
    return Weights((path,), tensors, (f"weights taken from {'/'.join(route)}",) * bool(route) + appended(extra))
