"""A state dict as its architecture expects it: bare names, and float32 values."""

import re

import torch
from torch import Tensor

from nwaas.errors import InputError

_WRAPPERS = re.compile(r"^(?:(?:module|_orig_mod|netG)\.)+|(?<=\.)_orig_mod\.")
_QUANTISED = (torch.int8, torch.uint8)


def bare_name(key: str) -> str:
    return _WRAPPERS.sub("", key)


def plain_state(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    packed = any(t.dtype in _QUANTISED or (t.is_floating_point() and t.itemsize == 1) for t in tensors.values())
    if packed and (scales := [key for key in tensors if "scale" in key.rpartition(".")[2]]):
        raise InputError(
            f"The weights are quantised, with scales such as {', '.join(map(repr, scales[:3]))} whose rule nwaas "
            "can't know. Multiply them out and save floats, or export the model to ONNX."
        )
    state = {bare_name(key): t.float() if t.is_floating_point() else t for key, t in tensors.items()}
    if len(state) < len(tensors):
        raise InputError("The file holds two networks whose tensors have the same names. Save one by itself.")
    return state
