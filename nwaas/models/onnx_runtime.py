"""An ONNX graph, run through ONNX Runtime. It gives no gradients."""

from functools import cache

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from nwaas.description import ModelIdentity
from nwaas.errors import InputError
from nwaas.models.network import Network, first_line

_MOST_MEMORY = 8 << 30
_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8, "int64": np.int64}


@cache
def _cap_memory() -> None:
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({"max_mem": _MOST_MEMORY}))


def _start(serialised: bytes, device: torch.device) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A few bytes of graph can ask for any amount of memory. Folding constants would do so outside the capped arena.
    _cap_memory()
    options.add_session_config_entry("session.use_env_allocators", "1")
    providers: list[object] = ["CPUExecutionProvider"]
    if device.type == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": device.index or 0, "use_tf32": 0}))
    try:
        return onnxruntime.InferenceSession(serialised, options, providers, disabled_optimizers=["ConstantFolding"])
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise InputError(f"ONNX Runtime can't load the model: {first_line(error)}") from error


def onnx_network(serialised: bytes, identity: ModelIdentity, device: torch.device) -> Network:
    session = _start(serialised, device)
    slots = session.get_inputs()
    if not slots:
        raise InputError("The ONNX model takes no input.")
    shape = [size if isinstance(size, int) and size > 0 else None for size in slots[0].shape]
    channels_last = len(shape) == 4 and shape[3] in (1, 3) and shape[1] not in (1, 3)
    if channels_last:
        shape = [shape[0], shape[3], shape[1], shape[2]]

    def run(inputs: tuple[Tensor, ...]) -> Tensor:
        feed = {}
        for slot, tensor in zip(slots, inputs, strict=True):
            dtype = _TYPES.get(slot.type[len("tensor(") : -1], np.float32)
            array = (tensor.permute(0, 2, 3, 1) if channels_last and tensor.ndim == 4 else tensor).detach().numpy()
            feed[slot.name] = np.ascontiguousarray(array if np.issubdtype(dtype, np.floating) else array.round(), dtype)
        answer = torch.from_numpy(session.run(None, feed)[0]).float()
        last = answer.ndim == 4 and answer.shape[3] in (1, 3) and answer.shape[1] not in (1, 3)
        return answer.permute(0, 3, 1, 2) if last else answer

    def call(*inputs: Tensor) -> Tensor:
        count = len(inputs[0])
        batch = (shape and shape[0]) or count
        chunks = (torch.arange(start, start + batch) % count for start in range(0, count, batch))
        return torch.cat([run(tuple(tensor[chunk] for tensor in inputs)) for chunk in chunks])[:count]

    height, width = shape[2:] if len(shape) == 4 else (None, None)
    return Network(identity, call, torch.device("cpu"), fixed_canvas=(height, width) if height and width else None)
