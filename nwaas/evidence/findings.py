"""Everything that follows from an audit's answers. `audit` records it, and `verify` works it out again."""

from collections.abc import Callable
from dataclasses import dataclass

from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.verdict import Judgement, Reason, Verdict, judge

PAPER_NCC = 0.95
PAPER_NCCD = 0.5


@dataclass(frozen=True)
class MarkReading:
    """The paper's measures. The owner chose G and D, so these never decide a verdict."""

    ncc: float
    wrong_key_ncc: float
    nccd: float
    passes_original_test: bool
    passes_surrogate_test: bool

    @classmethod
    def of(cls, right: float, wrong: float) -> "MarkReading":
        difference = round(right - wrong, 6)
        return cls(right, wrong, difference, right > PAPER_NCC, difference > PAPER_NCCD)


@dataclass(frozen=True)
class Findings:
    challenge: Judgement
    mark: MarkReading | None
    priority: str = "unproven"
    """Whether the commitment is shown to be older than the suspect. The score alone shows no direction."""


def find(
    kind: Kind, seed: bytes, mark: Array, decode: Callable[[Array], Array], owner: Array, suspect: dict[str, Array]
) -> tuple[Findings, Array | None]:
    """The findings, and the mark as extracted from the suspect. A suspect that failed has no answers."""
    if not suspect:
        return Findings(Judgement(Verdict.INCONCLUSIVE, Reason.NO_ANSWER), None), None
    judgement = judge(kind, kind.draw(seed, len(owner)), owner, suspect["challenge"])
    # Among strangers the best disguise is a matter of chance, and would only dress their noise up.
    disguise = judgement.disguise if judgement.verdict != Verdict.NO_EVIDENCE else "none"
    extracted, control = (decode(suspect[name][:, kind.disguises[disguise]]) for name in ("right_key", "wrong_key"))
    return Findings(judgement, MarkReading.of(ncc(extracted, mark), ncc(control, mark))), extracted
