"""ONNX files, with any external data that lies in the model's own folder."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from nwaas.errors import InputError
from nwaas.models.formats.contents import Graph
from nwaas.models.network import first_line

if TYPE_CHECKING:
    from onnx import TensorProto


def recognises(start: bytes) -> bool:
    """A model starts with its first field, the version of the format."""
    return len(start) > 2 and start[0] == 0x08 and start[1] < 0x20


def _tensors_in(message: Any) -> Iterator["TensorProto"]:
    """Every tensor, however deep in subgraphs, functions or attributes: any of them can name an outside file."""
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from [child] if field.message_type.name == "TensorProto" else _tensors_in(child)


def _inline(tensor: "TensorProto", model: Path) -> Path:
    place = {entry.key: entry.value for entry in tensor.external_data}
    location = Path(place.get("location", ""))
    path = model.parent / location
    # A model hub's cache links the model and its data alike into one other folder.
    homes = (model.parent.resolve(), model.resolve().parent)
    if location.is_absolute() or ".." in location.parts or not any(map(path.resolve().is_relative_to, homes)):
        raise InputError(f"{model} keeps data outside its own folder, in {str(location)!r}. That is refused.")
    with path.open("rb") as file:
        file.seek(int(place.get("offset", 0)))
        tensor.raw_data = file.read(min(int(place.get("length", -1)), path.stat().st_size))
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return path


def read(path: Path) -> Graph:
    import onnx
    from google.protobuf.message import Error as ProtobufError

    try:
        model = onnx.load_model_from_string(path.read_bytes())
        stored = list(_tensors_in(model))
        outside = {_inline(tensor, path) for tensor in stored if tensor.data_location == onnx.TensorProto.EXTERNAL}
        arrays = [onnx.numpy_helper.to_array(tensor) for tensor in stored]
        serialised = model.SerializeToString(deterministic=True)
    except (ProtobufError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{path} is a truncated or damaged ONNX file: {first_line(error)}") from error
    # Types that torch can't share with NumPy count as their bytes.
    tensors = [
        torch.tensor(a if a.dtype.kind in "biuf" and a.dtype.isbuiltin == 1 else list(a.tobytes())) for a in arrays
    ]
    return Graph((path, *sorted(outside)), tensors, serialised, hashlib.sha256(serialised).hexdigest())
