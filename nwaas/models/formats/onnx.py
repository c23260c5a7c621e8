"""ONNX files, with any external data that lies in the model's own folder."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from nwaas.errors import InputError
from nwaas.models.formats.contents import Graph, appended
from nwaas.models.network import first_line

if TYPE_CHECKING:
    from onnx import TensorProto

_MOST_FIELDS = 100_000


def recognises(start: bytes) -> bool:
    """A model starts with its first field, the version of the format."""
    return len(start) > 2 and start[0] == 0x08 and start[1] < 0x20


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """Its value, and the position after it."""
    size = next((n + 1 for n, byte in enumerate(data[position : position + 10]) if byte < 0x80), len(data))
    return sum(
        (byte & 0x7F) << 7 * n for n, byte in enumerate(data[position : position + min(size, 10)])
    ), position + size


def _model_end(data: bytes) -> int:
    """Where the whole fields end. Any that are whole count, as they would for the thief's own ONNX Runtime."""
    end = 0
    for _ in range(_MOST_FIELDS):
        tag, start = _varint(data, end)
        value, after = _varint(data, start)
        position = {0: after, 1: start + 8, 2: after + value, 5: start + 4}.get(tag & 7)
        if tag < 8 or position is None or position > len(data):
            break
        end = position
    return end


def _within(message: Any, kind: str) -> Iterator[Any]:
    """Every message of one kind, however deep in subgraphs, functions or attributes."""
    for field, value in message.ListFields():
        if field.message_type:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from [child] * (field.message_type.name == kind)
                yield from _within(child, kind) if field.message_type.name != "TensorProto" else ()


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
        data = path.read_bytes()
        model = onnx.load_model_from_string(data[: (end := _model_end(data))])
        if not model.HasField("graph"):
            raise ValueError("it has no graph")
        if any(node.op_type == "Loop" for node in _within(model, "NodeProto")):
            raise InputError(f"{path} has a Loop, which need never end. Export it with its loops unrolled.")
        stored = list(_within(model, "TensorProto"))
        outside = {_inline(tensor, path) for tensor in stored if tensor.data_location == onnx.TensorProto.EXTERNAL}
        arrays = [onnx.numpy_helper.to_array(tensor) for tensor in stored]
        serialised = model.SerializeToString(deterministic=True)
    except (ProtobufError, ValueError, TypeError, KeyError, OverflowError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path} is a truncated or damaged ONNX file: {first_line(error)}") from error
    # Types that torch can't share with NumPy count as their bytes.
    tensors = [
        torch.tensor(a if a.dtype.kind in "biuf" and a.dtype.isbuiltin == 1 else list(a.tobytes())) for a in arrays
    ]
    return Graph(
        (path, *sorted(outside)), tensors, serialised, hashlib.sha256(serialised).hexdigest(), appended(len(data) - end)
    )
