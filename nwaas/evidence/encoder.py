"""The key encoder G: probes drawn from the key, plus a small learned correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nwaas.evidence.exact import Array, stream
from nwaas.evidence.kinds.base import Kind

_BOUND = 6 / 255

Pull = Callable[[Array, Array], tuple[Array, Array]]
"""(probes, weights on the answers) -> (answers, gradient of the weighted sum of the answers for the probes)."""


def _signs(key: bytes, shape: tuple[int, ...]) -> Array:
    return 1 - 2 * (stream(key, "signs", shape, "u1") & 1)


def _blur(images: Array) -> Array:
    for axis in range(2, images.ndim)[-2:]:
        images = (np.roll(images, 1, axis) + 2 * images + np.roll(images, -1, axis)) / 4
    return images


def _coarse_residual(answers: Array) -> Array:
    """The twin residual of the brightness, in the coarse detail that compression keeps."""
    brightness = answers.mean(2, np.float32, keepdims=True)
    return _blur(brightness - brightness.mean(1, keepdims=True))


@dataclass(frozen=True)
class Encoder:
    correction: Array
    """Stored behind key-drawn signs, so that it is only noise to any other key."""

    def triggers(self, kind: Kind, key: bytes) -> Array:
        drawn = kind.draw(key, len(self.correction))
        return np.asarray((drawn + _signs(key, drawn.shape) * self.correction).clip(*kind.limits))

    @classmethod
    def train(cls, kind: Kind, key: bytes, answers: Array, pull: Pull, steps: Sequence[int]) -> Self:
        """Bring the residual everywhere towards twice its mean strength. `answers` are those to the drawn probes.

        A free hand would drive the model into a few unstable patterns, which innocent models show too. So the
        correction is small and smooth, and a residual that overshoots is pushed back.
        """
        drawn = kind.draw(key, len(answers))
        bound, correction, momentum = _BOUND * kind.unit, np.zeros(drawn.shape), np.zeros(drawn.shape)
        usual = np.abs(_coarse_residual(answers)).mean()
        for _ in steps:
            # Each step weighs by the answers of the step before, so that it needs one pass and not two.
            residual = _coarse_residual(answers)
            shortfall = (2 - np.abs(residual).mean(1, keepdims=True) / usual).clip(-1, 1)
            slope = _blur(np.sign(residual) * shortfall)
            weights = np.broadcast_to(slope - slope.mean(1, keepdims=True), answers.shape)
            answers, gradient = pull((drawn + correction).clip(*kind.limits), weights)
            momentum = momentum / 2 + np.nan_to_num(gradient)
            correction = (correction + _blur(np.sign(_blur(momentum))) * bound * 2 / len(steps)).clip(-bound, bound)
        return cls((np.rint(correction) * _signs(key, drawn.shape)).astype(np.int16))
