"""A residual folded down to a few thousand values, so that a whole collection can be compared at once.

Folding under random signs keeps cosines to about 0.01. That is enough for a lead, and never gives a verdict.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nwaas.evidence.exact import Array, stream
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.residual import Residual, part_products
from nwaas.evidence.verdict import threshold_for

_LENGTH = 8192
_BLOCK = 1024


@lru_cache(4)
def _signs(seed: bytes, count: int) -> Array:
    return (1 - 2 * (stream(seed, "sketch", (count,), "u1") & 1)).astype(np.float32)


@dataclass(frozen=True)
class Sketch:
    values: bytes
    """float16, of shape (views, length). A part that is only rounding noise is zero."""
    plainness: float

    @classmethod
    def of(cls, residual: Residual, seed: bytes) -> "Sketch":
        kind, views = residual.kind, residual.values.shape[1]
        flat = residual.values.swapaxes(0, 1).reshape(views, -1).astype(np.float32)
        folded = np.pad(flat * _signs(seed, flat.shape[1]), ((0, 0), (0, -flat.shape[1] % _LENGTH)))
        heard = zip(kind.parts.values(), residual.audible(kind.disguises["none"]), strict=True)
        rows = np.array([row for part, audible in heard for row in part if audible], np.float32)
        kept = (rows.T / np.square(rows).sum(1)) @ rows @ folded.reshape(views, -1, _LENGTH).sum(1)
        return cls((kept / kept.std()).astype(np.float16).tobytes(), residual.plainness)

    @property
    def array(self) -> Array:
        return np.frombuffer(self.values, np.float16).reshape(-1, _LENGTH).astype(np.float32)


def _score(kind: Kind, first: Array, second: Array) -> float:
    """The weakest part that both have, under the best disguise."""
    cross, own, other = first @ second.T, first @ first.T, second @ second.T
    scores = [0.0]
    for order in kind.disguises.values():
        ab, aa, bb = part_products(kind, np.stack([cross[:, order], own, other[np.ix_(order, order)]]))
        heard = np.minimum(aa, bb) > 1
        scores += (
            [float((ab[heard] / np.sqrt(aa[heard] * bb[heard])).min())] if heard.sum() >= kind.fewest_parts else []
        )
    return max(scores)


def _screens(kind: Kind, sketches: Sequence[Sketch]) -> tuple[Array, Array]:
    """The parts that a disguise can only negate, at unit length, and which of them are silent."""
    rows = np.array([part[0] for part in kind.parts.values() if len(part) == 1], np.float32)
    parts = np.stack([rows @ sketch.array for sketch in sketches], 1)
    lengths = np.linalg.norm(parts, axis=2)
    return parts / np.maximum(lengths, 1)[..., None], lengths <= 1


def matches(
    kind: Kind, found: Sequence[Sketch], against: Sequence[Sketch] | None
) -> Iterator[tuple[int, int, float, float]]:
    """Each pair that passes: two numbers, a score and a threshold. Without `against`, the pairs within `found`."""
    others = found if against is None else against
    mine, mine_silent = _screens(kind, found)
    theirs, their_silent = (mine, mine_silent) if against is None else _screens(kind, against)
    bars = [np.array([threshold_for(kind, each.plainness) for each in group]) for group in (found, others)]
    for start in range(0, len(found), _BLOCK):
        block = slice(start, start + _BLOCK)
        silent = mine_silent[:, block, None] | their_silent[:, None]
        best_case = np.where(silent, 1, np.abs(mine[:, block] @ theirs.swapaxes(1, 2))).min(0)
        thresholds = np.maximum(bars[0][block, None], bars[1])
        for row, column in np.argwhere(best_case > thresholds).tolist():
            if against is None and column >= start + row:
                continue
            score, threshold = _score(kind, found[start + row].array, others[column].array), thresholds[row, column]
            if score > threshold:
                yield start + row, column, round(min(score, 1.0), 3), round(float(threshold), 3)
