"""Calling a diffusion denoiser on noise, a timestep and perhaps a text embedding."""

import itertools
from typing import Any, Self

from torch import Tensor

from nwaas.description import NoiseConvention
from nwaas.errors import NoAnswerError
from nwaas.models.calls.runner import Questions, Runner, as_tensors, running
from nwaas.models.network import Network

_SPAN = 16
"""Predictions from -8 to 8 are recorded."""
_TILES: tuple[Any, ...] = (1, 2, 4, 8)


class NoiseRunner(Runner[NoiseConvention]):
    def pixels(self, sample: tuple[Tensor, ...]) -> int:
        return 2 * (self.convention.tiles * sample[0].shape[-1]) ** 2

    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        """A deep network gets the noise in tiles. Their answers are averaged, since cropping would add a curl."""
        (times, text), width, tiles = others, self.convention.text, self.convention.tiles
        noise = first.repeat(1, 1, tiles, tiles)
        answers = self.network.call(noise, times.long(), *[text[..., :width]] * bool(width)).float()
        if answers.shape != noise.shape:
            raise NoAnswerError(f"it answers noise of {tuple(noise.shape[1:])} with {tuple(answers.shape[1:])}.")
        count, channels, side, _ = first.shape
        return answers.reshape(count, channels, tiles, side, tiles, side).mean((2, 4)) / _SPAN + 0.5

    @classmethod
    def fit(cls, network: Network, sample: Questions) -> Self:
        inputs, failure = tuple(tensor[:1] for tensor in as_tensors(network, sample)), None
        widths: tuple[Any, ...] = (2048,) if network.input else (0, 768, 1024, 2048)
        for tiles, width in itertools.product(_TILES, widths):
            trial = cls(network, NoiseConvention(width, tiles))
            try:
                with running(network):
                    trial.forward(*inputs)
                return trial
            except NoAnswerError as error:
                failure = failure or error
        raise NoAnswerError(str(failure))

    def disguises(self, colour: bool) -> list[dict[str, object]]:
        return []
