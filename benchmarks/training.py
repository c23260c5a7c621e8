"""Photos, and a training loop, for the models that the benchmarks train. The photos ship with scikit-image."""

from collections.abc import Callable

import skimage.data
import torch
from torch import Tensor, nn
from torch.nn import functional as F

Pairs = Callable[[], tuple[tuple[Tensor, ...], Tensor]]
"""Gives a batch of a model's inputs, and the answers wanted."""
ALBUMS = {
    "a": ("astronaut", "coffee", "rocket"),
    "b": ("chelsea", "immunohistochemistry", "stereo_motorcycle"),
}


def photos(album: str) -> list[Tensor]:
    loaded = [getattr(skimage.data, name)() for name in ALBUMS[album]]
    return [torch.tensor(p[0] if isinstance(p, tuple) else p).permute(2, 0, 1) / 255 for p in loaded]


def crops(album: list[Tensor], count: int, size: int, flips: bool) -> Tensor:
    batch = []
    for choice, y, x in torch.rand(count, 3).tolist():
        photo = album[int(choice * len(album))]
        top, left = int(y * (photo.shape[1] - size)), int(x * (photo.shape[2] - size))
        batch.append(photo[:, top : top + size, left : left + size])
    stacked = torch.stack(batch)
    if flips:
        stacked = stacked.rot90(int(torch.randint(4, ())), (2, 3))
        stacked = stacked.flip(3) if torch.rand(()) < 0.5 else stacked
    return stacked


def upscaling(album: list[Tensor], scale: int, count: int = 4) -> Pairs:
    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        sharp = crops(album, count, 24 * scale, flips=True)
        return (F.interpolate(sharp, scale_factor=1 / scale, mode="bicubic", antialias=True),), sharp

    return pairs


def train(model: nn.Module, pairs: Pairs, steps: int, rate: float, loss: Callable[..., Tensor] = F.l1_loss) -> None:
    model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        question, wanted = pairs()
        optimiser.zero_grad()
        loss(model(*question), wanted).backward()
        optimiser.step()
        schedule.step()
    model.to(memory_format=torch.contiguous_format)
