"""Generators, asked for a latent z and for -z, with the label held fixed."""

import math
import re
from typing import ClassVar, Self

import numpy as np

from nwaas.evidence.exact import NORMAL_LIMIT, NORMAL_UNIT, Array, centred, interpolate, normal, stream
from nwaas.evidence.kinds.base import Kind, Shape

_SPEC = re.compile(r"latent:([1-9][0-9]{0,3})(?:\+label:([1-9][0-9]{0,3}))?")
_LARGEST_SIDE = 64


class LatentKind(Kind):
    views = 2
    parts: ClassVar = {"odd": ((1, -1),)}
    disguises: ClassVar = {"none": (0, 1), "negated": (1, 0)}
    fewest_parts = 1
    # Generators keep much of their random start: honest runs from one seed agree far more than image models do.
    thresholds = ((0.0, 0.46), (0.05, 0.46), (0.17, 1.0), (1.0, 1.0))
    stranger_nearness = (0.3, -math.inf)
    training_steps = 0  # The residual is as strong as the image itself, so there is nothing to gain.
    unit = NORMAL_UNIT
    limits = (-NORMAL_LIMIT, NORMAL_LIMIT)
    not_ruled_out = (
        "a copy whose latent space was rotated",
        "a copy whose labels were permuted",
        "a copy that was heavily retrained",
    )
    method = "Each was a latent and its negative, and nothing in the job says how their two images should differ."

    def __init__(self, spec: str, size: int, labels: int) -> None:
        self.spec, self._size, self._labels = spec, size, labels
        self.side = "label" if labels else "none"

    @classmethod
    def parse(cls, spec: str) -> Self | None:
        match = _SPEC.fullmatch(spec)
        return cls(spec, int(match[1]), int(match[2] or 0)) if match else None

    def counts(self, answer: Shape) -> tuple[int, int]:
        return (1024, 256) if math.prod(answer) <= 3 * 32 * 32 else (384, 128)

    def draw(self, seed: bytes, count: int) -> Array:
        return normal(seed, "latents", (count, self._size))

    def questions(self, probes: Array, seed: bytes, grid: int) -> tuple[Array, ...]:
        latents = self.spread(np.stack([probes, -probes], 1).astype(np.float32) / self.unit, grid)
        if not self._labels:
            return (latents,)
        labels = stream(seed, "labels", (len(probes), 1), ">u4") % self._labels
        return latents, (labels.repeat(2, 0) == np.arange(self._labels)).astype(np.float32)

    def probe_gradient(self, gradient: Array, count: int, grid: int) -> Array:
        return np.asarray(gradient[0::2] - gradient[1::2])

    def common_shape(self, answers: list[Shape]) -> Shape:
        height, width = (min(_LARGEST_SIDE, *(shape[axis] for shape in answers)) for axis in (1, 2))
        return (3 if all(shape[0] == 3 for shape in answers) else 1, height, width)

    def sibling_threshold(self, threshold: float, inherited: float, learned: float) -> float:
        return max(threshold, interpolate(((0.0, 0.0), (0.3, 0.85), (1.0, 0.85)), inherited))

    def accident(self, probes: Array, window: Array) -> tuple[Array, float]:
        """Which latent direction makes which change is the accident, so there is nothing to take out.

        The plainness is the spread of the scores between this generator and its own random rotations. It grows as
        the latent shrinks, and as the images vary in fewer ways.
        """
        values = centred(window)
        odd = values[:, 0] - values[:, 1]
        products = odd @ odd.T
        energy, count = math.fsum(products.diagonal().tolist()), len(odd)
        overlap = 2 * math.fsum(np.square(products[np.triu_indices(count, 1)]).tolist()) * count / (count - 1)
        return values, min(math.sqrt(overlap / self._size) / energy, 1.0) if energy else 1.0
