"""Dead-leaves scenes: overlapping discs of power-law sizes, which have a photo's edges and none of its content."""

import math
from functools import lru_cache

import numpy as np

from nwaas.evidence.exact import Array, stream

SIDE = 32
_FINE = 4 * SIDE
_DISCS = 225
_OFFSETS = np.arange(-_FINE, _FINE) ** 2
_DISTANCE = (_OFFSETS[:, None] + _OFFSETS).astype(np.int32)


def _topmost(discs: Array) -> Array:
    """For each fine pixel, the number of the smallest disc that covers it. The background is number `_DISCS`."""
    squared_radii = 36 * 66112 // (discs[:, 0] + 576)
    order = np.argsort(discs[:, 0], kind="stable")
    canvas = np.full((_FINE, _FINE), _DISCS, np.uint8)
    table = np.column_stack([order, squared_radii[order], discs[order, 1:3] >> 9])
    for number, squared, x, y in table.tolist():
        reach = math.isqrt(squared)
        top, bottom, left, right = max(y - reach, 0), y + reach + 1, max(x - reach, 0), x + reach + 1
        distance = _DISTANCE[_FINE - y : 2 * _FINE - y, _FINE - x : 2 * _FINE - x][top:bottom, left:right]
        canvas[top:bottom, left:right][distance < squared] = number
    return canvas


@lru_cache(8)
def dead_leaves(seed: bytes, label: str, count: int, channels: int) -> Array:
    """8-bit scenes of shape (count, channels, SIDE, SIDE)."""
    scenes = []
    for discs in stream(seed, label, (count, _DISCS, 7)):
        colours = 32 + (discs[:, 3:4] * 192 >> 16) + (discs[:, 4 : 4 + channels] * 61 >> 16) - 30
        palette = np.vstack([colours, [128] * channels]).astype(np.int16)
        fine = palette.take(_topmost(discs).reshape(SIDE, 4, SIDE, 4).transpose(1, 3, 0, 2), 0)
        scenes.append((fine.sum((0, 1)) + 8).transpose(2, 0, 1) // 16)
    drawn = np.stack(scenes)
    drawn.flags.writeable = False
    return drawn
