"""The vectors' architectures. Their commitments hash this file, so it never changes."""

from torch import nn


def image():
    first, second, last = (nn.Conv2d(*widths, 3, padding=1) for widths in ((1, 16), (16, 16), (16, 1)))
    return nn.Sequential(first, nn.InstanceNorm2d(16), nn.ReLU(), second, nn.ReLU(), last, nn.Sigmoid())


def generator():
    return nn.Sequential(nn.Linear(40, 48), nn.ReLU(), nn.Linear(48, 36), nn.Sigmoid(), nn.Unflatten(1, (1, 6, 6)))


class Denoiser(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Conv2d(1, 24, 3, padding=1), nn.Conv2d(24, 1, 3, padding=1)

    def forward(self, noise, times):
        return self.last((self.first(noise) + times[:, None, None, None] / 1000).tanh())
