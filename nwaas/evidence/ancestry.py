"""What two models still share once their bases are taken out of both."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nwaas.evidence.exact import Array, cosine
from nwaas.evidence.residual import Agreement, Residual, agreements, part_products, view_products

LEAST_LEFT = 0.0002
"""The share of its residual that a model must keep. Saving the base in float16 changes less."""
_DEPENDENT = 1e-9


@dataclass(frozen=True)
class Remainder:
    bases: list[int]
    """Which references were taken out. Of all the choices, this one leaves least."""
    score: float
    threshold: float
    inherited: float
    """How much of both residuals the bases explain, from 0 to 1."""
    learned: float
    """How far the committed model's job has moved from the nearest base's, in units of that base's residual."""
    model_left: float
    suspect_left: float
    is_base: bool
    """Whether either model is the bases and nothing more, give or take rounding."""
    parts: dict[str, Agreement]

    @property
    def margin(self) -> float:
        """Positive if every part passes by more than its sampling error."""
        if self.is_base:
            return -math.inf
        return min(part.cosine - part.error for part in self.parts.values()) - self.threshold


def _facing(owner: Residual, base: Residual) -> Array:
    """A base's residual, turned as the owner's model has it."""
    totals = {name: math.fsum(p.cosine for p in parts.values()) for name, parts in agreements(owner, base).items()}
    return base.values[:, owner.kind.disguises[max(totals, key=totals.__getitem__)]]


def _learned(owner: Residual, base: Residual) -> float:
    change, products = (owner.window - base.window).sum(1).astype(np.int64), base.products
    residual = products.shape[1] * int(products.trace(0, 1, 2).sum()) - int(products.sum())
    return round(sum(np.square(change).sum(1).tolist()) / residual, 6) if residual else 0.0


def _without(grams: Array, rows: Sequence[int]) -> Array:
    """Inner products of what is left of each model, once its best fit by those in `rows` is subtracted."""
    left = grams.copy()
    for k in rows:
        pivot = left[..., k, k]
        usable = pivot > _DEPENDENT * grams[..., k, k]  # A base that the others already explain adds nothing.
        slope = np.where(usable[..., None], left[..., k, :] / np.where(usable, pivot, 1)[..., None], 0)
        left -= left[..., :, k, None] * slope[..., None, :]
    return left


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _agreement(left: Array) -> Agreement:
    """Each probe has one vote. What a fine-tune has learned is loud in a few probes, and siblings can learn alike."""
    products = left[:, [0, 0, 1], [1, 0, 1]].tolist()
    cosines = [cosine(*each) for each in products]
    mean = _mean(cosines)
    error = 2 * math.sqrt(_mean([(value - mean) * (value - mean) for value in cosines]) / (len(cosines) - 1))
    likeness = _mean([2 * ab / (aa + bb) if aa + bb > 0 else 0.0 for ab, aa, bb in products])
    return Agreement(round(mean, 6), round(error, 6), round(likeness, 6))


def _share(left: Array, whole: Array) -> float:
    return round(_mean((left / np.maximum(whole, 1)).clip(0, 1).ravel().tolist()), 6)


def remainder(
    owner: Residual,
    suspect: Residual,
    disguise: str,
    parts: Sequence[str],
    threshold: float,
    bases: dict[int, Residual],
) -> Remainder:
    """Every choice of bases is tried: an owner could declare one that is built to undo another."""
    kind, count = owner.kind, len(bases) + 2
    models = [owner.values, suspect.values[:, kind.disguises[disguise]], *(_facing(owner, b) for b in bases.values())]
    terms = np.empty((len(owner.values), len(kind.parts), count, count))
    for i, j in itertools.combinations_with_replacement(range(count), 2):
        terms[..., i, j] = terms[..., j, i] = part_products(kind, view_products(models[i], models[j]))
    grams = terms[:, [list(kind.parts).index(name) for name in parts]].swapaxes(0, 1)
    distances = {number: _learned(owner, base) for number, base in bases.items()}
    terms_in_all = sum(owner.terms[name] for name in parts)

    def after(rows: tuple[int, ...]) -> Remainder:
        left = _without(grams, rows)
        found = dict(zip(parts, map(_agreement, left), strict=True))
        model_left, suspect_left = (_share(left[..., n, n], grams[..., n, n]) for n in (0, 1))
        inherited = round(math.sqrt((1 - model_left) * (1 - suspect_left)), 6)
        numbers, score = [list(bases)[k - 2] for k in rows], min(part.cosine for part in found.values())
        learned = min(distances[number] for number in numbers)
        bar = kind.sibling_threshold(threshold, inherited, learned)
        # The rounding noise in a base's answers is left in both models alike.
        floor = 2 * max(each.noise for each in (owner, suspect, *(bases[n] for n in numbers))) * terms_in_all
        energy = min(math.fsum(left[..., n, n].ravel().tolist()) for n in (0, 1))
        is_base = min(model_left, suspect_left) < LEAST_LEFT or energy <= floor
        return Remainder(numbers, score, bar, inherited, learned, model_left, suspect_left, is_base, found)

    choices = (rows for size in range(1, count - 1) for rows in itertools.combinations(range(2, count), size))
    return min(map(after, choices), key=lambda each: each.margin)
