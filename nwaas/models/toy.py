"""The demo's tiny upscaler, and how it is trained. The demo also hands this file to nwaas as the owner's class."""

from typing import Any

import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from nwaas.models.network import seeded
from nwaas.progress import progress


class Upscaler(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [layer for width in (3, 24, 24) for layer in (nn.Conv2d(width, 24, 3, padding=1), nn.ReLU())]
        self.body = nn.Sequential(*layers, nn.Conv2d(24, 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, images: Tensor) -> Tensor:
        detail: Tensor = self.body(4 * images - 2)
        return F.interpolate(images, scale_factor=2) + detail / 4


def trained(scenes: NDArray[Any], seed: int, steps: int, rate: float, start: bytes | None = None) -> bytes:
    """The safetensors file of an upscaler trained on 8-bit scenes, from random weights or from the file `start`."""
    sharp = torch.tensor(scenes).float() / 255
    small = F.interpolate(sharp, scale_factor=0.5, mode="bicubic", antialias=True)
    with seeded(seed), torch.enable_grad():
        model = Upscaler()
        if start:
            model.load_state_dict(safetensors.torch.load(start))
        optimiser = torch.optim.Adam(model.parameters(), rate)
        for _ in progress(range(steps), "Training a tiny upscaler"):
            batch = torch.randint(len(sharp), (8,))
            optimiser.zero_grad()
            torch.autograd.backward(F.l1_loss(model(small[batch]), sharp[batch]))
            optimiser.step()
    return safetensors.torch.save(model.state_dict())
