"""The paper's choices of G. Each turns a key of 256 values (the upsampler: 77) into one input of the model."""

import itertools
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nwaas.description import EncoderName

KEY_VALUES = 256


def _stage(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
    # The batch is one right key and one wrong one, so normalising over it would leak one into the other.
    return nn.Sequential(layer, nn.GroupNorm(1, layer.out_channels), nn.LeakyReLU(0.2))


class _Hourglass(nn.Module):
    """4x4 stride-2 convolutions, mirrored by deconvolutions: with skips a pix2pix UNet, without a CGAN generator."""

    def __init__(self, widths: list[int], channels: int, skips: bool) -> None:
        super().__init__()
        pairs = list(itertools.pairwise([1, *widths]))
        self.down = nn.ModuleList(_stage(nn.Conv2d(a, b, 4, 2, 1)) for a, b in pairs)
        taken = [b * (2 if skips and n < len(pairs) - 1 else 1) for n, (_, b) in enumerate(pairs)]
        ups = [_stage(nn.ConvTranspose2d(b, a, 4, 2, 1)) for (a, _), b in zip(pairs[1:], taken[1:], strict=True)]
        self.up, self.out = nn.ModuleList(reversed(ups)), nn.ConvTranspose2d(taken[0], channels, 4, 2, 1)
        self.skips = skips

    def forward(self, x: Tensor) -> Tensor:
        levels = []
        for stage in self.down:
            levels.append(x := stage(x))
        for stage, level in zip(self.up, reversed(levels[:-1]), strict=True):
            x = torch.cat([stage(x), level], 1) if self.skips else stage(x)
        return torch.as_tensor(self.out(x))


class _BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.body = nn.Sequential(
            _stage(nn.Conv2d(inputs, outputs, 3, stride, 1)),
            nn.Conv2d(outputs, outputs, 3, 1, 1),
            nn.GroupNorm(1, outputs),
        )
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.body(x) + self.shortcut(x))


def _resnet(base: int, channels: int) -> nn.Module:
    widths = [base, base, 2 * base, 4 * base, 8 * base]
    pairs = list(itertools.pairwise(widths))
    return nn.Sequential(
        _stage(nn.Conv2d(1, base, 7, 2, 3)),
        nn.MaxPool2d(3, 2, 1),
        *(_BasicBlock(a, b) for a, b in pairs),
        *(_stage(nn.ConvTranspose2d(b, a, 4, 2, 1)) for a, b in reversed(pairs)),
        nn.ConvTranspose2d(base, channels, 4, 2, 1),
    )


_CONVOLUTIONAL: dict[str, Callable[[int, int], nn.Module]] = {
    "unet": lambda base, channels: _Hourglass([base * n for n in (1, 2, 4, 8, 8)], channels, skips=True),
    "cgan": lambda base, channels: _Hourglass([base * n for n in (1, 2, 4, 8)], channels, skips=False),
    "resnet": _resnet,
}


def build_encoder(name: EncoderName, width: int, shape: tuple[int, ...]) -> nn.Module:
    """An encoder whose output has this shape: an image in [0, 1], a latent, or a text embedding."""
    base, last = math.ceil(64 * width / 100), nn.Sigmoid() if len(shape) == 3 else nn.Identity()
    if name == "upsampler":
        tokens, features = shape
        mixed = [nn.Linear(tokens, tokens * base), nn.LeakyReLU(0.2), nn.Unflatten(1, (tokens, base))]
        return nn.Sequential(*mixed, nn.Linear(base, features), nn.LayerNorm(features, elementwise_affine=False))
    if name == "mlp":
        hidden = [layer for size in (KEY_VALUES, 8 * base) for layer in (nn.Linear(size, 8 * base), nn.LeakyReLU(0.2))]
        return nn.Sequential(*hidden, nn.Linear(8 * base, math.prod(shape)), nn.Unflatten(1, shape), last)
    square = nn.Unflatten(1, (1, 16, 16))
    return nn.Sequential(square, nn.Upsample(shape[1:]), _CONVOLUTIONAL[name](base, shape[0]), last)
