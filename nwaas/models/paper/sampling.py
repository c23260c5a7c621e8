"""Asking a whole text-to-image pipeline: a text embedding and starting noise go in, and a small picture comes out."""

from typing import Any, Self

from torch import Tensor
from torch.nn import functional as F

from nwaas.description import NoiseConvention
from nwaas.errors import NoAnswerError
from nwaas.models.calls.runner import Runner

TEXT = (77, 2048)
"""As wide as any pipeline's embedding. A narrower one takes the first values."""
PICTURE = (3, 32, 32)


class SamplingRunner(Runner[NoiseConvention]):
    @classmethod
    def around(cls, denoiser: Runner[Any]) -> Self:
        return cls(denoiser.network, denoiser.convention)

    def pixels(self, sample: tuple[Tensor, ...]) -> int:
        return 1 << 20

    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        if not self.network.draw:
            raise NoAnswerError("it has no VAE to draw with.")
        return F.adaptive_avg_pool2d(self.network.draw(others[0], first), PICTURE[1:])
