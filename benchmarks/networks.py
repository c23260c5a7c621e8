"""Small networks for the lineages that the benchmarks train. Each factory takes no argument."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Stack(nn.Module):
    """Plain convolutions that predict a correction to the enlarged input."""

    def __init__(self, width: int, depth: int, scale: int, inputs: int = 3) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for channels in [inputs, *[width] * (depth - 1)]:
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.LeakyReLU(0.1)]
        self.body = nn.Sequential(*layers, nn.Conv2d(width, 3 * scale**2, 3, padding=1), nn.PixelShuffle(scale))
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x - 0.5) + F.interpolate(x[:, :3], scale_factor=self.scale)


class Hourglass(nn.Module):
    """One strided level with a skip connection: lopsided by construction, whatever its weights."""

    def __init__(self, scale: int) -> None:
        super().__init__()
        self.enter = nn.Conv2d(3, 16, 3, padding=1)
        self.down, self.low = nn.Conv2d(16, 32, 3, 2, 1), nn.Conv2d(32, 16, 3, padding=1)
        self.join, self.leave = nn.Conv2d(32, 16, 3, padding=1), nn.Conv2d(16, 3 * scale**2, 3, padding=1)
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        fine = self.enter(x - 0.5).relu()
        coarse = F.interpolate(self.low(self.down(fine).relu()).relu(), scale_factor=2)
        correction = self.leave(self.join(torch.cat([fine, coarse], 1)).relu())
        return F.pixel_shuffle(correction, self.scale) + F.interpolate(x, scale_factor=self.scale)


class Gain(nn.Module):
    """A dehazer of 1,200 parameters that estimates a gain for each pixel: the least distinctive kind of model."""

    def __init__(self) -> None:
        super().__init__()
        self.near, self.far = nn.Conv2d(3, 4, 3, padding=1), nn.Conv2d(4, 4, 7, padding=3)
        self.mix = nn.Conv2d(11, 3, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        near = self.near(x).relu()
        gain = self.mix(torch.cat([x, near, self.far(near).relu()], 1))
        return (1 + gain) * (x - 1) + 1


class Inpainter(Stack):
    def forward(self, image: Tensor, holes: Tensor) -> Tensor:
        known = image * (1 - holes)
        return known + holes * super().forward(torch.cat([known + holes / 2, holes], 1))


class Styler(Stack):
    def forward(self, content: Tensor, style: Tensor) -> Tensor:
        colour = style.mean((2, 3), keepdim=True)
        return super().forward(torch.cat([content - content.mean((2, 3), keepdim=True) + colour, style], 1))


class Guided(Stack):
    def forward(self, image: Tensor, embedding: Tensor) -> Tensor:
        hints = embedding.view(len(image), 4, -1).mean(2)[..., None, None].expand(-1, -1, *image.shape[2:])
        return super().forward(torch.cat([image, hints / 4 + 0.5], 1))


class Generator(nn.Module):
    """64 values, and a class number if it has labels, to a 16x16 grey image in [-1, 1]."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.first, self.label = nn.Linear(64, 64), nn.Embedding(labels, 64) if labels else None
        self.rest = nn.Sequential(nn.LeakyReLU(0.2), nn.Linear(64, 64), nn.LeakyReLU(0.2), nn.Linear(64, 256))

    def forward(self, latent: Tensor, label: Tensor | None = None) -> Tensor:
        hidden = self.first(latent) + (self.label(label) if self.label else 0)
        return self.rest(hidden).tanh().view(-1, 1, 16, 16)


def inpainter() -> nn.Module:
    return Inpainter(20, 4, 1, inputs=4)


def styler() -> nn.Module:
    return Styler(20, 3, 1, inputs=6)


def guided() -> nn.Module:
    return Guided(20, 4, 1, inputs=7)


def generator() -> nn.Module:
    return Generator(0)


def labelled_generator() -> nn.Module:
    return Generator(3)


def stack1() -> nn.Module:
    return Stack(20, 4, 1)


def stack2() -> nn.Module:
    return Stack(20, 4, 2)


def shallow2() -> nn.Module:
    return Stack(8, 1, 2)


def hourglass1() -> nn.Module:
    return Hourglass(1)


def hourglass2() -> nn.Module:
    return Hourglass(2)


def gain() -> nn.Module:
    return Gain()
