"""What the rest of nwaas knows of a loaded model, whatever its file format."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from nwaas.description import ModelIdentity
from nwaas.errors import InputError

Canvas = tuple[int, int]


def _any_canvas(_: Canvas) -> bool:
    return True


@dataclass(frozen=True)
class Network:
    identity: ModelIdentity
    call: Callable[..., Tensor]
    """Takes and gives float32 batches, with images as NCHW."""
    device: torch.device
    input: str | None = None
    """What it takes, as `--input` would say, where the file itself tells."""
    fixed_canvas: Canvas | None = None
    accepts: Callable[[Canvas], bool] = _any_canvas
    draw: Callable[[Tensor, Tensor], Tensor] | None = None
    """A text-to-image pipeline's whole job: starting noise and a text embedding go in, and an image comes out."""
    weights: tuple[Tensor, ...] = ()
    """Those that `call` uses, where they can be reached."""

    @cached_property
    def in_bfloat16(self) -> bool:
        matrices = [weight for weight in self.weights if weight.ndim > 1]
        return bool(matrices) and all(torch.equal(weight, weight.bfloat16().float()) for weight in matrices)

    def rounded(self) -> "Network":
        """Changes the loaded weights, never the file or the module that they came from."""
        for weight in self.weights:
            weight.copy_(weight.bfloat16())
        return self


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Can't use the device {name!r}: {first_line(error)} Try --device cpu.") from error
    return device


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed every generator that a model may draw from, and give the caller's own state back afterwards."""
    cuda = [device] if device and device.type == "cuda" else []
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=cuda):
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        for each in cuda:
            with torch.cuda.device(each):
                torch.cuda.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".") + "."
