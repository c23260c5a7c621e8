"""Diffusion denoisers, asked a small step to either side of a point, along several directions.

Flips are no symmetry of a latent space. But whatever its VAE and its data, an ideal denoiser is the gradient of a
log density: a step along u changes its answer along v just as a step along v does along u. A trained one never quite
obeys, and that curl is an accident of its training run.
"""

import math
import re
from typing import ClassVar, Self

import numpy as np

from nwaas.evidence.exact import NORMAL_LIMIT, NORMAL_UNIT, WHITE, Array, interpolate, normal, stream
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.hashing import tagged_hash

_SPEC = re.compile(r"noise:([1-9]|1[0-6])")
_SIDE, _DIRECTIONS, _STEP = 8, 12, 0.25
_TINT, _TEXT_STRENGTH = 2, 3
_TOKENS, _TEXT_WIDTH = 2, 2048


def _directions(probes: Array) -> Array:
    """Signs of shape (probes, directions, values), drawn from each probe's own values."""
    seeds = (tagged_hash("directions", probe.astype(">i2").tobytes()) for probe in probes)
    return np.stack([1 - 2 * (stream(seed, "signs", (_DIRECTIONS, probes[0].size), "u1") & 1) for seed in seeds])


class NoiseKind(Kind):
    views = 2 * _DIRECTIONS
    parts: ClassVar = {"curl": ((1,),)}
    disguises: ClassVar = {"none": (0,)}
    fewest_parts = 1
    thresholds = ((0.0, 0.58), (1.0, 0.58))
    stranger_nearness = (-math.inf, -math.inf)
    training_steps = 0
    unit = NORMAL_UNIT
    limits = (-(1 + _TINT) * NORMAL_LIMIT, (1 + _TINT) * NORMAL_LIMIT)
    not_ruled_out = (
        "a model distilled from the owner's",
        "a copy that was trained much further",
        "a copy of the VAE or the text encoder alone",
    )
    method = (
        "Each was noise, nudged along several directions. An ideal denoiser responds along one direction to a nudge "
        "along another just as it does the other way round."
    )
    side = "text"

    def __init__(self, spec: str, channels: int) -> None:
        self.spec, self.answer_channels, self._shape = spec, (channels,), (channels, _SIDE, _SIDE)

    @classmethod
    def parse(cls, spec: str) -> Self | None:
        match = _SPEC.fullmatch(spec)
        return cls(spec, int(match[1])) if match else None

    def counts(self, answer: Shape) -> tuple[int, int]:
        return 32, 12

    def draw(self, seed: bytes, count: int) -> Array:
        """Tinted noise. Far from the training data, what two runs have both learned counts for least."""
        tints = normal(seed, "tints", (count, self._shape[0]))[..., None, None]
        return np.asarray(normal(seed, "noise", (count, *self._shape)) + _TINT * tints)

    def questions(self, probes: Array, seed: bytes, grid: int) -> tuple[Array, ...]:
        count, steps = len(probes), _STEP * _directions(probes).reshape(len(probes), -1, *self._shape)
        points = probes[:, None] / self.unit + np.concatenate([steps, -steps], 1)
        times = 100 + stream(seed, "times", (count,), ">u4") % 800
        text = (_TEXT_STRENGTH * normal(seed, "text", (count, _TOKENS, _TEXT_WIDTH)) / self.unit).astype(np.float32)
        return self.spread(points.astype(np.float32), grid), times.repeat(self.views), text.repeat(self.views, 0)

    def probe_gradient(self, gradient: Array, count: int, grid: int) -> Array:
        return np.asarray(self.gather(gradient, count, grid).sum(1))

    def common_shape(self, answers: list[Shape]) -> Shape:
        return self._shape

    def sibling_threshold(self, threshold: float, inherited: float, learned: float) -> float:
        """Siblings agree most when both have moved some way, towards images that look alike."""
        corners = ((0.0, 0.0), (0.3, 0.72), (0.93, 0.72), (0.96, 0.66), (0.99, 0.66), (1.0, 0.56))
        return max(threshold, interpolate(corners, inherited))

    def window(self, probes: Array, answers: Array) -> Array:
        """The curl in each pair of directions. No probe counts for more than the median one."""
        count, values = len(answers), super().window(probes, answers)
        changes = values[:, :_DIRECTIONS] - values[:, _DIRECTIONS:]
        along = changes @ _directions(probes).swapaxes(1, 2)
        rows, columns = np.triu_indices(_DIRECTIONS, 1)
        curl = np.rint((along[:, rows, columns] - along[:, columns, rows]) / math.isqrt(values.shape[2]))
        # Clipping has a curl of its own, which strangers would share.
        curl[((values == 0) | (values == WHITE)).any((1, 2))] = 0
        energies = np.square(curl).sum(1, keepdims=True)
        median = np.sort(energies, 0)[count // 2]
        return np.asarray(np.rint(curl * np.sqrt(median / np.maximum(energies, np.maximum(median, 1))))[:, None])

    def twins(self, values: Array) -> Array:
        return values[:, 0]

    def accident(self, probes: Array, window: Array) -> tuple[Array, float]:
        return window, 0.0
