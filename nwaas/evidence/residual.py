"""A model's twin residual, and how closely two residuals agree in each part."""

import math
from dataclasses import dataclass

import numpy as np

from nwaas.evidence.exact import WHITE, Array, cosine, resample
from nwaas.evidence.kinds.base import Kind, Shape

_NOISE_16_BIT = 2
_NOISE_8_BIT = 257**2 // 6


def view_products(a: Array, b: Array) -> Array:
    """Exact inner products of every view of `a` with every view of `b`, for each probe."""
    return np.asarray((a @ b.swapaxes(1, 2)).astype(np.int64))


def part_products(kind: Kind, products: Array) -> Array:
    """From products of views to products of parts, as (probes, parts)."""
    weights = np.array([np.array(rows).T @ np.array(rows) for rows in kind.parts.values()])
    return np.asarray(np.tensordot(products, weights, ((1, 2), (1, 2))))


class Residual:
    """One model's answers to a challenge, in the shape in which they are compared."""

    def __init__(self, kind: Kind, probes: Array, answers: Array, shape: Shape) -> None:
        self.kind, self.shape = kind, shape
        self.clipped = np.count_nonzero((answers == 0) | (answers == WHITE)) / answers.size
        self.noise = _NOISE_16_BIT if any((each % 257).any() for each in answers) else _NOISE_8_BIT
        self.window = kind.window(probes, answers if answers.shape[2:] == shape else resample(answers, shape))
        self.values, self.plainness = kind.accident(probes, self.window)
        self.products = view_products(self.values, self.values)

    def audible(self, order: tuple[int, ...]) -> list[bool]:
        """Which parts stand above the noise of rounding, with the views in this order."""
        energies = part_products(self.kind, self.products[:, order][:, :, order]).sum(0).tolist()
        return [energy > self.noise * terms for energy, terms in zip(energies, self.terms.values(), strict=True)]

    @property
    def terms(self) -> dict[str, int]:
        """For each part, the energy that noise of variance 1 would give it."""
        count, _, size = self.values.shape
        return {name: int(np.square(rows).sum()) * count * size for name, rows in self.kind.parts.items()}


@dataclass(frozen=True)
class Agreement:
    """Two residuals' agreement in one part."""

    cosine: float
    error: float
    """Twice the cosine's standard error, by leaving out one probe at a time."""
    likeness: float
    """Like the cosine, but 1 only if the two are equally strong too."""


def _agreement(terms: Array) -> Agreement:
    total = terms.sum(0)
    ab, aa, bb = map(float, total)
    count = len(terms)
    without = [cosine(*map(float, total - term)) for term in terms]
    mean = math.fsum(without) / count
    variance = math.fsum((value - mean) * (value - mean) for value in without) * (count - 1) / count
    likeness = 2 * ab / (aa + bb) if aa + bb else 0.0
    return Agreement(round(cosine(ab, aa, bb), 6), round(2 * math.sqrt(variance), 6), round(likeness, 6))


def agreements(owner: Residual, suspect: Residual) -> dict[str, dict[str, Agreement]]:
    """For each disguise, the agreement in each part that the suspect has above rounding noise.

    Only the suspect's answers can leave a part out. An owner who could would remove the parts that disagree.
    """
    kind, cross = owner.kind, view_products(owner.values, suspect.values)
    found = {}
    for disguise, order in kind.disguises.items():
        products = (cross[:, :, order], owner.products, suspect.products[:, order][:, :, order])
        terms = np.stack([part_products(kind, product) for product in products], -1)
        parts = zip(kind.parts, terms.swapaxes(0, 1), suspect.audible(order), strict=True)
        found[disguise] = {name: _agreement(term) for name, term, audible in parts if audible}
    return found


def nearness(owner: Residual, suspect: Residual) -> tuple[float, float]:
    """How far the suspect's answers lie from the nearest of the owner's, and their mean from the owner's mean.

    Both are in units of the owner's own spread. They stay small for a thief who shuffles or averages the views,
    which empties the residual.
    """
    views = owner.window.shape[1]
    own, other, cross = (view_products(a.window, b.window) for a, b in ((owner,) * 2, (suspect,) * 2, (owner, suspect)))
    distances = own.diagonal(0, 1, 2)[:, :, None] + other.diagonal(0, 1, 2)[:, None] - 2 * cross
    own_spread, other_spread = (views * int(p.trace(0, 1, 2).sum()) - int(p.sum()) for p in (own, other))
    between = int(own.sum()) + int(other.sum()) - 2 * int(cross.sum())
    if not own_spread:
        return 0.0, 0.0
    nearest = int(distances.min(1).sum()) * (views - 1) / (2 * own_spread)
    return round(nearest, 6), round((between * (views - 1) - other_spread) / own_spread, 6)
