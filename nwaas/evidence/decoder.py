"""The decoder D: each value of the mark is a weighted sum of a few scattered values of the twin residual."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from nwaas.evidence.exact import Array, centred, cosine, resample, stream
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import threshold_for

MOST_PIXELS = 4096
TAPS_PER_PIXEL = 192
_ROW_NORM = 256
_DAMPING = 8
_LEAST_ALIGNMENT = 0.2
_CONTRAST_AT_THRESHOLD = 0.68
"""The mark's strength against its noise for a suspect that just passes. More would make it legible for strangers."""
_CONTRAST_BY_CHANCE = 0.025
"""Its typical strength for a wrong key."""


def _read(kind: Kind, window: Array) -> Array:
    return kind.twins(centred(window)).ravel()


@lru_cache(1)
def scattered_taps(seed: bytes, shape: Shape, values: int) -> Array:
    return stream(seed, "taps", shape, ">u4") % values


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("...k,...k->...", a, b))


@dataclass(frozen=True)
class Decoder:
    seed: bytes
    weights: Array
    """8-bit, of shape (channels, height, width, taps)."""
    reads: Shape
    """The shape of one answer, as D reads it."""

    def decode(self, kind: Kind, triggers: Array, answers: Array) -> Array:
        """The extracted mark, as integers of no fixed scale. `triggers` are the right key's, whatever was asked."""
        residual = _read(kind, kind.window(triggers, resample(answers, self.reads)))
        return _dot(residual[scattered_taps(self.seed, self.weights.shape, len(residual))], self.weights).astype(
            np.int64
        )

    @classmethod
    def fit(cls, kind: Kind, seed: bytes, mark: Array, triggers: Array, answers: Array, others: Residual) -> Self:
        """Fit D so that the answers to the triggers give the mark, and answers like `others` give noise."""
        reads = kind.common_shape([answers.shape[2:]])
        window = kind.window(triggers, resample(answers, reads))
        residual = _read(kind, window)
        # The rows point along what strangers don't share. A cap spreads their weight over many values.
        direction = kind.twins(kind.accident(triggers, window)[0])
        # Patterns that recur from one trigger to the next also recur for a wrong key, so they are played down.
        overlaps = direction @ direction.T
        direction = np.linalg.solve(overlaps / overlaps.diagonal().mean() + _DAMPING * np.eye(len(overlaps)), direction)
        direction = direction.clip(-direction.std(), direction.std())
        chance = (
            direction @ kind.twins(centred(others.window)).T * len(direction) ** 0.5 / (direction.ravel() @ residual)
        )
        gain = min(
            _CONTRAST_AT_THRESHOLD / threshold_for(kind, others.plainness),
            _CONTRAST_BY_CHANCE / np.sqrt(np.mean(chance**2)),
        )

        taps = scattered_taps(seed, (*mark.shape, TAPS_PER_PIXEL // len(mark)), len(residual))
        rows = _rows(seed, mark - mark.mean(), residual[taps], direction.ravel()[taps], gain * residual.std())
        return cls(seed, np.rint(rows * _ROW_NORM).clip(-127, 127).astype(np.int8), reads)


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.maximum(np.sqrt(_dot(rows, rows)), 1e-9)[..., None])


def _rows(seed: bytes, target: Array, seen: Array, along: Array, contrast: float) -> Array:
    """Rows of norm 1 whose products with `seen` are in proportion to `target`, with a spread of up to `contrast`."""
    first, along = _unit(seen), _unit(along)
    along = _unit(along + first * np.maximum(_LEAST_ALIGNMENT - _dot(along, first), 0)[..., None])
    reach = np.maximum(_dot(along, seen), 1)
    scale = min(contrast / target.std(), np.quantile(reach, 0.01) / np.abs(target).max())
    share = (scale * target / reach).clip(-1, 1)[..., None]
    # Rows of unequal norm would show the mark's outline to a stranger, as a patch of stronger noise.
    pad = stream(seed, "padding", seen.shape, "u1") - 127.5
    for basis in (first, _unit(along - _dot(along, first)[..., None] * first)):
        pad -= _dot(pad, basis)[..., None] * basis
    return np.asarray(along * share + _unit(pad) * np.sqrt(1 - share**2))


def ncc(extracted: Array, mark: Array) -> float:
    """Normalised cross-correlation, centred on one mean over all channels."""
    x, y = extracted.ravel().tolist(), mark.ravel().tolist()

    def covariance(a: list[int], b: list[int]) -> float:
        return float(len(a) * sum(map(int.__mul__, a, b)) - sum(a) * sum(b))

    return round(cosine(covariance(x, y), covariance(x, x), covariance(y, y)), 6)
