"""The hashes that identify a model."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from torch import Tensor, nn

from nwaas.description import Loader, ModelIdentity
from nwaas.errors import InputError
from nwaas.hashing import describe_file, tagged_hash

Identify = Callable[[Loader], ModelIdentity]


def _tensor_hash(tensor: Tensor) -> bytes:
    data = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data
    dtype, shape = str(tensor.dtype).removeprefix("torch."), ",".join(map(str, tensor.shape))
    return tagged_hash("tensor", dtype.encode(), shape.encode(), hashlib.sha256(data).digest())


def tensors_digest(tensors: Iterable[Tensor]) -> str:
    """Names, order and repeats don't count, so the digest survives renamed keys and tied tensors left out."""
    with ThreadPoolExecutor() as pool:
        return tagged_hash("tensors", *sorted(set(pool.map(_tensor_hash, tensors)))).hex()


def identify(
    paths: Sequence[Path], tensors: Iterable[Tensor], notes: tuple[str, ...], root: Path | None = None
) -> Identify:
    """Take both digests now, before any call can change the weights. The loader is known only later."""
    try:
        with ThreadPoolExecutor() as pool:
            hashing = pool.map(lambda path: describe_file(path, root), paths)
            digest, files = tensors_digest(tensors), tuple(hashing)
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error
    return lambda loader: ModelIdentity(digest, files, loader, notes)


def _source(layer: type) -> str:
    """The code of a class's methods. Torch's own layers count by name, so that upgrading torch changes nothing."""
    if layer.__module__.partition(".")[0] in ("torch", "torchvision", "spandrel", "diffusers", "builtins"):
        return ""
    try:
        return "".join(inspect.getsource(member) for member in vars(layer).values() if inspect.isfunction(member))
    except OSError:  # A class typed at a prompt has no source. The fixed probes still bind it.
        return ""


def structure_digest(module: nn.Module) -> str:
    layers = [f"{name}:{type(layer).__name__}" for name, layer in module.named_modules()]
    classes = {ancestor for layer in module.modules() for ancestor in type(layer).__mro__}
    code = sorted(set(map(_source, classes)))
    return tagged_hash("structure", "\n".join(layers).encode(), "".join(code).encode()).hex()
