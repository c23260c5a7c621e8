"""What the rest of nwaas knows of a loaded model, whatever its file format."""

from collections.abc import Callable
from dataclasses import dataclass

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
    channels: int | None = None
    """The channels that it takes, where the file says so."""
    fixed_canvas: Canvas | None = None
    accepts: Callable[[Canvas], bool] = _any_canvas


def choose_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Can't use the device {name!r}: {first_line(error)} Try --device cpu.") from error
    return device


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".") + "."
