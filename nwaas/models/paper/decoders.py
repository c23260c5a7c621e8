"""The paper's choices of D. Each turns one answer of the model into a mark of the same size."""

import math

import torch
from torch import Tensor, nn

from nwaas.description import DecoderName


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, dilation * (size // 2), dilation)


def _normed(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, nn.InstanceNorm2d(layer.out_channels, affine=True), nn.ReLU()]


class _Residual(nn.Module):
    def __init__(self, *paths: nn.Module, join: nn.Module) -> None:
        super().__init__()
        self.paths, self.join = nn.ModuleList(paths), join

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.join(torch.cat([path(x) for path in self.paths], 1)))


def _ceilnet(inputs: int, outputs: int, width: int) -> nn.Module:
    def block(dilation: int) -> nn.Module:
        first, second = (_normed(_conv(width, width, dilation=dilation)) for _ in range(2))
        return _Residual(nn.Sequential(*first), join=nn.Sequential(*second[:2]))

    last = _conv(width, outputs, 1)
    nn.init.constant_(torch.as_tensor(last.bias), 0.5)  # Or half of the pixels would start dead behind the ReLU.
    return nn.Sequential(
        *_normed(_conv(inputs, width)),
        *_normed(_conv(width, width)),
        *_normed(_conv(width, width, stride=2)),
        *map(block, (2, 2, 2, 2, 4, 4, 4, 4, 1)),
        *_normed(nn.ConvTranspose2d(width, width, 4, 2, 1)),
        *_normed(_conv(width, width)),
        last,
        nn.ReLU(),
    )


class _EeeNet(nn.Module):
    """Its second branch takes a key in its original use. Here D must not see the key, so it takes the brightness."""

    def __init__(self, inputs: int, outputs: int, share: float) -> None:
        super().__init__()
        n12, n24, n32, n48 = (math.ceil(count * share) for count in (12, 24, 32, 48))

        def inception() -> nn.Module:
            paths = (nn.Sequential(*_normed(_conv(n32, n32, size))) for size in (1, 3, 5))
            return _Residual(*paths, join=_conv(3 * n32, n32, 1))

        self.image = nn.Sequential(*_normed(_conv(inputs, n32)), inception(), inception(), _conv(n32, 3))
        self.branch = nn.Sequential(*_normed(_conv(1, n12)), *_normed(_conv(n12, n48)))
        self.out = nn.Sequential(*_normed(_conv(3 + n48, n48)), *_normed(_conv(n48, n24)), _conv(n24, outputs))

    def forward(self, x: Tensor) -> Tensor:
        both = torch.cat([self.image(x), self.branch(x.mean(1, keepdim=True))], 1)
        return (torch.tanh(self.out(both)) + 1) / 2


def build_decoder(name: DecoderName, width: int, inputs: int, mark: tuple[int, ...]) -> nn.Module:
    if name == "ceilnet":
        body = _ceilnet(inputs, mark[0], math.ceil(128 * width / 100))
    else:
        body = _EeeNet(inputs, mark[0], width / 100)
    return nn.Sequential(body, nn.AdaptiveAvgPool2d((mark[1], mark[2])))
