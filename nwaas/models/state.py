"""A state dict as its architecture expects it: bare names, and float32 values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from nwaas.errors import InputError

_WRAPPERS = re.compile(r"^(?:(?:module|_orig_mod|netG)\.)+|(?<=\.)_orig_mod\.")
_QUANTISED = (torch.int8, torch.uint8)


def _bare_name(key: str) -> str:
    return _WRAPPERS.sub("", key)


def plain_state(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    packed = any(t.dtype in _QUANTISED or (t.is_floating_point() and t.itemsize == 1) for t in tensors.values())
    if packed and (scales := [key for key in tensors if "scale" in key.rpartition(".")[2]]):
        raise InputError(
            f"The weights are quantised, with scales such as {', '.join(map(repr, scales[:3]))} whose rule nwaas "
            "can't know. Multiply them out and save floats, or export the model to ONNX."
        )
    state = {_bare_name(key): t.float() if t.is_floating_point() else t for key, t in tensors.items()}
    if len(state) < len(tensors):
        raise InputError("The file holds two networks whose tensors have the same names. Save one by itself.")
    return state


@contextmanager
def no_larger_than(tensors: dict[str, Tensor]) -> Iterator[None]:
    """A config, or one tensor's name, is a few bytes, and could ask for a billion layers."""
    layers, values = 4 * len(tensors) + 1000, 4 * sum(tensor.numel() for tensor in tensors.values()) + 10**7

    def count(_layer: nn.Module, _name: str, parameter: Tensor | None) -> None:
        nonlocal layers, values
        layers, values = layers - 1, values - (0 if parameter is None else parameter.numel())
        if min(layers, values) < 0:
            raise ValueError("it asks for far more layers or values than the weights have")

    with nn.modules.module.register_module_parameter_registration_hook(count):
        yield


def fill(module: nn.Module, tensors: dict[str, Tensor], name: str, assign: bool = False) -> None:
    """Load every weight. A tied one may be left out of the file, but none may stay at its random start."""
    state = module.state_dict(keep_vars=True)
    own = {_bare_name(key): key for key in state}
    # A training script's wrapper, such as `model.` or `net_g.`, puts one more prefix on every name.
    while tensors and not tensors.keys() & own.keys() and len({key.partition(".")[0] for key in tensors}) == 1:
        if not all("." in key for key in tensors):
            break
        tensors = {key.partition(".")[2]: tensor for key, tensor in tensors.items()}
    given = {own.get(key, key): tensor for key, tensor in tensors.items()}
    filled = {id(state[key]) for key in given if key in state}
    problems = {
        "has no place for": [key for key in given if key not in state],
        "also needs": [k for k in state if id(state[k]) not in filled and not k.endswith("num_batches_tracked")],
    }
    for problem, keys in problems.items():
        if keys:
            more = f" and {len(keys) - 1} more" if keys[1:] else ""
            raise InputError(f"The weights don't fit {name}(): it {problem} {keys[0]!r}{more}.")
    try:
        module.load_state_dict(given, strict=False, assign=assign)
    except RuntimeError as error:
        raise InputError(f"The weights don't fit {name}(): {str(error).splitlines()[1].strip()}") from error
