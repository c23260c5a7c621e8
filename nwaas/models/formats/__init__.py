"""Weight files, one format to a file. A file is recognised by its content, and nothing in it is ever executed."""

from collections.abc import Callable
from pathlib import Path

from nwaas.errors import InputError
from nwaas.locator import WEIGHT_SUFFIXES
from nwaas.models.formats import onnx, pytorch, safetensors, sharded
from nwaas.models.formats.contents import Graph, Weights

_Format = tuple[Callable[[bytes], bool], Callable[[Path], Weights | Graph]]
_FORMATS: list[_Format] = [
    (safetensors.recognises, safetensors.read),
    (pytorch.recognises, pytorch.read),
    (sharded.recognises, sharded.read),
    (onnx.recognises, onnx.read),
]


def _only_model_in(folder: Path) -> Path:
    visible = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    found = [path for path in visible if path.name.endswith(".safetensors.index.json")]
    found = found or [path for path in visible if path.suffix.lower() in WEIGHT_SUFFIXES]
    if len(found) != 1:
        names = ", ".join(path.name for path in found[:5]) or "none"
        raise InputError(f"The folder {folder} should hold one model, and holds {names}. Name the weights file.")
    return found[0]


def read_model_file(path: Path) -> Weights | Graph:
    try:
        path = _only_model_in(path) if path.is_dir() else path
        with path.open("rb") as file:
            start = file.read(512)
        for recognises, read in _FORMATS:
            if recognises(start):
                return read(path)
    except OSError as error:
        raise InputError(f"Can't read {error.filename or path}: {error.strerror or error}.") from error
    if not start:
        raise InputError(f"{path} is empty. Download or copy it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the weights. Run `git lfs pull` in its repository.")
    if b"<html" in start.lower() or b"<!doctype" in start.lower():
        raise InputError(f"{path} is an HTML page, not the weights. Download the file itself, not the page about it.")
    raise InputError(f"{path} is not a safetensors, PyTorch or ONNX file. If it is an archive, unpack it first.")


def read_weights(path: Path) -> Weights:
    if isinstance(contents := read_model_file(path), Graph):
        raise InputError(f"{path} is an ONNX graph, where weights by name are needed.")
    return contents
