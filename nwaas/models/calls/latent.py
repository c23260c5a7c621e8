"""Calling a generator on a latent, with or without a label."""

import itertools
import math
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from nwaas.description import RANGES, LatentConvention, Range
from nwaas.errors import NoAnswerError
from nwaas.models.calls.runner import Questions, Runner, as_tensors, image_size, running
from nwaas.models.network import Network

_LARGEST_SIDE = 64
_LEEWAY = 0.25
"""How far, as a share of the range, an unclamped generator may overshoot."""


class LatentRunner(Runner[LatentConvention]):
    def _raw(self, latents: Tensor, *labels: Tensor) -> Tensor:
        convention = self.convention
        inputs = [torch.cat([latents, *labels], 1)] if convention.label == "joined" else [latents, *labels]
        inputs = [tensor[..., None, None] for tensor in inputs] if convention.layout == "pixel" else inputs
        if convention.label == "index":
            inputs[1] = labels[0].argmax(1)
        answers = self.network.call(*inputs).float()
        image_size(answers)
        if len(answers) != len(latents):
            raise NoAnswerError(f"it answered {len(latents)} latents with {len(answers)} images.")
        return answers

    def pixels(self, sample: tuple[Tensor, ...]) -> int:
        """Most of a generator's layers are far smaller than its image."""
        return math.prod(image_size(self._raw(*sample))) // 8 + 1

    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        black, span = RANGES[self.convention.range]
        answers = (self._raw(first, *others) - black) / span
        if answers.shape[2:] != self.convention.answer_size:
            answers = F.adaptive_avg_pool2d(answers, self.convention.answer_size)
        return answers.flip(1) if self.convention.order == "bgr" else answers

    @classmethod
    def fit(cls, network: Network, sample: Questions) -> Self:
        inputs = tuple(tensor[:1] for tensor in as_tensors(network, sample))
        layouts: tuple[Any, ...] = ("vector", "pixel")
        labels: tuple[Any, ...] = ("joined", "one-hot", "index") if sample[1:] else ("none",)
        failure = None
        for layout, label in itertools.product(layouts, labels):
            trial = cls(network, LatentConvention("unit", "rgb", layout, label, (1, 1)))
            try:
                with running(network):
                    size = image_size(trial._raw(*inputs))
            except NoAnswerError as error:
                failure = failure or error
                continue
            return trial.varied(answer_size=tuple(min(side, _LARGEST_SIDE) for side in size))
        raise NoAnswerError(str(failure))

    def natural_range(self, sample: Questions) -> Range:
        """The first range that holds nearly all of its images."""
        with running(self.network):
            singles = zip(*(torch.split(tensor, 1) for tensor in as_tensors(self.network, sample)), strict=True)
            values = torch.cat([self._raw(*single) for single in singles])
        for name, (black, span) in RANGES.items():
            if (((values - black) / span - 0.5).abs() > 0.5 + _LEEWAY).float().mean() < 0.01:
                return name
        return "signed"
