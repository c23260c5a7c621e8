"""The hashes that identify a model."""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from nwaas.description import Loader, ModelIdentity
from nwaas.hashing import both_digests, tagged_hash, tensor_hash

Identify = Callable[[Loader], ModelIdentity]


def hashes_of(tensors: Iterable[Tensor]) -> Iterator[bytes]:
    for tensor in tensors:
        data = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data
        yield tensor_hash(str(tensor.dtype).removeprefix("torch."), tensor.shape, hashlib.sha256(data).digest())


def identify(
    paths: Sequence[Path], hashes: Iterable[bytes], notes: tuple[str, ...], root: Path | None = None
) -> Identify:
    """Take both digests now, before any call can change the weights. The loader is known only later."""
    digest, files = both_digests(paths, hashes, root)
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
