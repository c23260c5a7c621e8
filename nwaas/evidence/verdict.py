"""From two models' answers to a challenge, to a verdict. `audit` and `verify` both call `judge`."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from nwaas.evidence.ancestry import Remainder, remainder
from nwaas.evidence.exact import Array, interpolate
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.residual import Agreement, Residual, agreements, nearness

COPY_LIKENESS = 0.98
MOST_CLIPPED = 0.75
STRANGER_SCORE = (0.6, 0.35)
"""A stranger's score stays under this share of the threshold, and under this cap."""
STRANGER_PART = (1.5, 0.9)
"""Likewise for each part, of either sign."""


class Verdict(StrEnum):
    COPY = "copy"
    RELATED = "related"
    SHARED_ANCESTOR = "shared-ancestor"
    NO_EVIDENCE = "no-evidence"
    INCONCLUSIVE = "inconclusive"

    @property
    def accuses(self) -> bool:
        return self in (Verdict.COPY, Verdict.RELATED)


class Reason(StrEnum):
    """Why a verdict is `inconclusive`."""

    NO_ANSWER = "no-answer"
    CLIPPED = "clipped"
    MODEL_TOO_PLAIN = "model-too-plain"
    SUSPECT_TOO_PLAIN = "suspect-too-plain"
    WEAK_AGREEMENT = "weak-agreement"
    PARTIAL_AGREEMENT = "partial-agreement"
    CLOSE_ANSWERS = "close-answers"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: Reason | None = None
    score: float = 0.0
    """The cosine of the weakest part."""
    threshold: float | None = None
    plainness: float | None = None
    disguise: str = "none"
    parts: dict[str, Agreement] = field(default_factory=dict)
    nearest_answer: float | None = None
    mean_answer: float | None = None
    without_bases: Remainder | None = None


def threshold_for(kind: Kind, plainness: float) -> float:
    """A plainer model has fewer ways to differ from a stranger, so more is demanded of it."""
    return interpolate(kind.thresholds, plainness)


def _same(parts: dict[str, Agreement]) -> bool:
    return all(part.likeness >= COPY_LIKENESS for part in parts.values())


def judge(kind: Kind, probes: Array, owner_answers: Array, suspect_answers: Array) -> Judgement:
    shape = kind.common_shape([owner_answers.shape[2:], suspect_answers.shape[2:]])
    return compare(Residual(kind, probes, owner_answers, shape), Residual(kind, probes, suspect_answers, shape))


def compare(owner: Residual, suspect: Residual) -> Judgement:
    """The first rule that applies gives the verdict. The numbers are those of `protocol/scoring.md`, section 6."""
    kind, searched = owner.kind, agreements(owner, suspect)
    scores = {name: min((part.cosine for part in parts.values()), default=0.0) for name, parts in searched.items()}
    disguise = max(scores, key=scores.__getitem__)
    parts = searched[disguise]
    plainness = round(kind.pair_plainness(owner.plainness, suspect.plainness, owner.shape), 6)
    threshold = threshold_for(kind, plainness)
    nearest, mean = nearness(owner, suspect)
    open_case = Judgement(
        Verdict.INCONCLUSIVE, None, scores[disguise], threshold, plainness, disguise, parts, nearest, mean
    )

    # 1. The test couldn't be run.
    if max(owner.clipped, suspect.clipped) > MOST_CLIPPED:
        return replace(open_case, reason=Reason.CLIPPED)
    if sum(owner.audible(kind.disguises["none"])) < kind.fewest_parts:
        return replace(open_case, reason=Reason.MODEL_TOO_PLAIN)
    if len(parts) < kind.fewest_parts:
        return replace(open_case, reason=Reason.SUSPECT_TOO_PLAIN)
    # 2. Every part passes by more than its sampling error.
    if all(part.cosine - part.error > threshold for part in parts.values()):
        return replace(open_case, verdict=Verdict.COPY if _same(parts) else Verdict.RELATED)
    # 3. Something lies outside the strangers' range.
    if open_case.score > min(STRANGER_SCORE[0] * threshold, STRANGER_SCORE[1]):
        return replace(open_case, reason=Reason.WEAK_AGREEMENT)
    strongest = max(abs(part.cosine) for each in searched.values() for part in each.values())
    if strongest > min(STRANGER_PART[0] * threshold, STRANGER_PART[1]):
        return replace(open_case, reason=Reason.PARTIAL_AGREEMENT)
    if nearest < kind.stranger_nearness[0] or mean < kind.stranger_nearness[1]:
        return replace(open_case, reason=Reason.CLOSE_ANSWERS)
    # 4. Nothing does.
    return replace(open_case, verdict=Verdict.NO_EVIDENCE)


def with_bases(judgement: Judgement, owner: Residual, suspect: Residual, bases: dict[int, Residual]) -> Judgement:
    """Bases can only weaken an accusation."""
    if not bases or not judgement.verdict.accuses or judgement.threshold is None:
        return judgement
    left = remainder(owner, suspect, judgement.disguise, list(judgement.parts), judgement.threshold, bases)
    if left.margin <= 0:
        return replace(judgement, verdict=Verdict.SHARED_ANCESTOR, without_bases=left)
    return replace(judgement, verdict=judgement.verdict if _same(left.parts) else Verdict.RELATED, without_bases=left)
