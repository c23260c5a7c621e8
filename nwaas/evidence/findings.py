"""Everything that follows from an audit's answers. `audit` records it, and `verify` works it out again."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import Judgement, Reason, Verdict, compare, with_bases
from nwaas.hashing import tagged_hash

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
    probes: str
    """Their hash. It ties the findings to the nonce, also where no score depends on the probes' values."""
    challenge: Judgement
    mark: MarkReading | None = None
    explaining_controls: list[int] = field(default_factory=list)
    """The references that would make the verdict `shared-ancestor`, if they were older than the commitment."""
    priority: str = "unproven"
    """Whether the commitment is shown to be older than the suspect. The score alone shows no direction."""


@dataclass(frozen=True)
class Answers:
    """To one challenge. A suspect that failed has none. Bases and controls go by their number among the references."""

    owner: Array
    suspect: dict[str, Array]
    bases: dict[int, Array]
    controls: dict[int, Array]


def find(
    kind: Kind, seed: bytes, answers: Answers, mark: Array, decode: Callable[[Array], Array]
) -> tuple[Findings, Array | None]:
    """The findings, and the mark as extracted from the suspect."""
    asked, probes = answers.suspect, kind.draw(seed, len(answers.owner))
    digest = tagged_hash("probes", probes.astype(">i2").tobytes()).hex()
    if not asked:
        return Findings(digest, Judgement(Verdict.INCONCLUSIVE, Reason.NO_ANSWER)), None
    shape = kind.common_shape([answers.owner.shape[2:], asked["challenge"].shape[2:]])

    def residuals(given: dict[int, Array]) -> dict[int, Residual]:
        return {number: Residual(kind, probes, found, shape) for number, found in given.items()}

    owner, suspect = residuals({0: answers.owner, 1: asked["challenge"]}).values()
    judgement, explaining = compare(owner, suspect), []
    bases = residuals(answers.bases) if judgement.verdict.accuses else {}
    judgement = with_bases(judgement, owner, suspect, bases)
    for number, control in residuals(answers.controls if judgement.verdict.accuses else {}).items():
        if not with_bases(judgement, owner, suspect, bases | {number: control}).verdict.accuses:
            explaining.append(number)
    if "right_key" not in asked:
        return Findings(digest, judgement, None, explaining), None
    # Among strangers the best disguise is a matter of chance, and would only dress their noise up.
    order = kind.disguises[judgement.disguise if judgement.verdict != Verdict.NO_EVIDENCE else "none"]
    keyed = (asked[name] for name in ("right_key", "wrong_key"))
    extracted, wrong = (decode(found[:, order] if found.shape[1] == len(order) else found) for found in keyed)
    reading = MarkReading.of(ncc(extracted, mark), ncc(wrong, mark))
    return Findings(digest, judgement, reading, explaining), extracted
