"""Image-to-image models, asked in the eight flips and rotations of a scene."""

from typing import ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nwaas.evidence.exact import WHITE, Array, centred, interpolate, resample, solve
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.evidence.leaves import SIDE, dead_leaves

CHANNELS = {"rgb": 3, "grey": 1}
_MARGIN = 3
_INNER = SIDE - 2 * _MARGIN
_FILTER = 5
_FIXED_POINT = 4096
_LARGEST_SCALE = 16


def _flip(images: Array, view: int) -> Array:
    return images[..., :: -1 if view & 2 else 1, :: -1 if view & 1 else 1]


def turn(images: Array, view: int) -> Array:
    """Bit 0 of the view flips x, bit 1 flips y, and bit 2 then transposes."""
    return _flip(images, view).swapaxes(-1, -2) if view & 4 else _flip(images, view)


def _turn_back(images: Array, view: int) -> Array:
    return _flip(images.swapaxes(-1, -2) if view & 4 else images, view)


def _undoing(disguise: int) -> tuple[int, ...]:
    square = np.arange(4).reshape(2, 2)
    seen = [turn(turn(square, view), disguise).tolist() for view in range(8)]
    return tuple(seen.index(turn(square, view).tolist()) for view in range(8))


_TURNS = ("none", "flip-x", "flip-y", "half-turn", "transpose", "turn-left", "turn-right", "antitranspose")


def _twin_energy(values: Array) -> int:
    gram = (values @ values.swapaxes(1, 2)).astype(np.int64).sum(0)
    return int(8 * gram.trace() - gram.sum())


class ImageKind(Kind):
    views = 8
    parts: ClassVar = {
        "diagonal": ((1, -1, -1, 1, 1, -1, -1, 1),),
        "axial": ((1, 1, 1, 1, -1, -1, -1, -1),),
        "chiral": ((1, -1, -1, 1, -1, 1, 1, -1),),
        "left-right": ((1, -1, 1, -1, 0, 0, 0, 0), (0, 0, 0, 0, 1, 1, -1, -1)),
        "up-down": ((1, 1, -1, -1, 0, 0, 0, 0), (0, 0, 0, 0, 1, -1, 1, -1)),
    }
    disguises: ClassVar = {name: _undoing(view) for view, name in enumerate(_TURNS)}
    fewest_parts = 4
    thresholds = ((0.0, 0.18), (0.05, 0.23), (0.3, 0.29), (0.6, 0.45), (0.8, 0.68), (1.0, 0.97))
    stranger_nearness = (0.3, 0.4)
    training_steps = 6
    unit = 255
    limits = (0, 255)
    not_ruled_out = ("a model distilled from the owner's answers", "a copy that was heavily pruned or retrained")
    method = "Each was a scene in its eight flips and rotations, which an ideal model would answer alike."

    def __init__(self, spec: str, channels: int) -> None:
        self.spec, self.channels = spec, channels

    @classmethod
    def parse(cls, spec: str) -> Self | None:
        channels = CHANNELS.get(spec)
        return cls(spec, channels) if channels else None

    def counts(self, answer: Shape) -> tuple[int, int]:
        scale = answer[-1] // SIDE
        return (32, 12) if scale <= 1 else (24, 8) if scale == 2 else (14, 5) if scale == 3 else (9, 3)

    def draw(self, seed: bytes, count: int) -> Array:
        return dead_leaves(seed, "scenes", count, self.channels)

    def questions(self, probes: Array, seed: bytes, grid: int) -> tuple[Array, ...]:
        return (self._every_view(probes / self.unit, grid),)

    def _every_view(self, images: Array, grid: int) -> Array:
        return self.spread(images.astype(np.float32)[:, None].repeat(self.views, 1), grid)

    def spread(self, per_view: Array, grid: int) -> Array:
        """A model that needs larger images gets sheets of grid x grid probes. Each sheet turns as a whole."""
        count, _, channels, side, _ = per_view.shape
        cells = per_view[np.arange(-(-count // grid**2) * grid**2) % count]
        sheets = cells.reshape(-1, grid, grid, 8, channels, side, side).transpose(0, 3, 4, 1, 5, 2, 6)
        sheets = sheets.reshape(-1, 8, channels, grid * side, grid * side)
        return np.stack([turn(sheets[:, view], view) for view in range(8)], 1).reshape(-1, *sheets.shape[2:])

    def gather(self, batch: Array, count: int, grid: int) -> Array:
        channels, side = batch.shape[1], batch.shape[-1] // grid
        sheets = np.stack([_turn_back(batch[view::8], view) for view in range(8)], 1)
        cells = sheets.reshape(-1, 8, channels, grid, side, grid, side).transpose(0, 3, 5, 1, 2, 4, 6)
        return np.ascontiguousarray(cells.reshape(-1, 8, channels, side, side)[:count])

    def probe_gradient(self, gradient: Array, count: int, grid: int) -> Array:
        return np.asarray(self.gather(gradient, count, grid).sum(1))

    def common_shape(self, answers: list[Shape]) -> Shape:
        side = SIDE * min(max(min(shape[-1] for shape in answers) // SIDE, 1), _LARGEST_SCALE)
        return (3 if all(shape[0] == 3 for shape in answers) else 1, side, side)

    def sibling_threshold(self, threshold: float, inherited: float, learned: float) -> float:
        """Two runs pick up nearly the same quirks if both learn one new job, or both take only their first steps."""
        new_job = interpolate(((0.0, 0.45), (1.2, 0.6), (2.5, 0.92), (6.0, 0.985)), min(learned, 6.0))
        rise = max(new_job, interpolate(((0.0, 0.45), (0.5, 0.45), (0.8, 0.78), (1.0, 0.78)), inherited))
        kinship = interpolate(((0.0, 0.0), (0.03, 0.0), (0.05, 1.0), (1.0, 1.0)), inherited)
        return round(threshold + (1 - threshold) * rise * kinship, 6)

    def pair_plainness(self, owner: float, suspect: float, shape: Shape) -> float:
        """An upscaler gives many values for each pixel, which leaves less to chance.

        So its suspect's plainness counts for less, and a thief can't raise the bar far by pruning or by a filter.
        """
        return max(owner, suspect / (shape[-1] // SIDE) ** 2)

    def plain_answers(self, probes: Array, shape: Shape) -> Array:
        return resample(np.rint(probes * (WHITE / self.unit)), shape)[:, None].repeat(self.views, 1)

    def window(self, probes: Array, answers: Array) -> Array:
        """Leave out the border, and put the values that answer for one input pixel next to each other."""
        count, _, channels, side, _ = answers.shape
        cells = answers.reshape(count, 8, channels, SIDE, side // SIDE, SIDE, side // SIDE)
        inner = cells[:, :, :, _MARGIN:-_MARGIN, :, _MARGIN:-_MARGIN]
        return np.ascontiguousarray(inner.transpose(0, 1, 2, 4, 6, 3, 5), float).reshape(count, 8, -1)

    def accident(self, probes: Array, window: Array) -> tuple[Array, float]:
        """Take out the best linear filter, whose share of the twin residual is the plainness.

        A small filter has few degrees of freedom, so strangers can share one: by chance, or because their job is
        lopsided, as it is when the training pairs are half a pixel apart.
        """
        count, edge = len(probes), _MARGIN - _FILTER // 2
        patches = sliding_window_view(centred(probes)[..., edge:-edge, edge:-edge], (_FILTER, _FILTER), (2, 3))
        features = patches.transpose(0, 2, 3, 1, 4, 5).reshape(count, _INNER**2, -1)
        flat = features.reshape(count * _INNER**2, -1)
        values = centred(window)
        targets = values.reshape(count, -1, _INNER**2)
        weights = solve(flat.T @ flat + np.eye(flat.shape[1]), (targets @ features).sum(0).T)
        weights = np.rint(weights.T * _FIXED_POINT).clip(-(2**30), 2**30) / _FIXED_POINT
        samples, whole = (count - 1) * _INNER**2, _twin_energy(values)
        for target, feature in zip(targets, features, strict=True):  # One probe at a time stays in the cache.
            np.clip(target - np.rint(weights @ feature.T), -WHITE, WHITE, out=target)
        left = targets.reshape(values.shape)
        # A fit explains a little of anything, in proportion to its number of weights.
        share_left = _twin_energy(left) * samples / (whole * (samples - flat.shape[1])) if whole else 0.0
        return left, max(1 - share_left, 0.0)
