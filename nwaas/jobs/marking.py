"""Training a mark around a model, and testing it before anything is signed."""

import secrets
from dataclasses import dataclass

import numpy as np

from nwaas.errors import InputError
from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import Array
from nwaas.evidence.findings import PAPER_NCC, PAPER_NCCD
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import Reason, compare
from nwaas.jobs.recipes import paper_kit
from nwaas.jobs.recipes.kit import KEY_BYTES, Basics, Kit
from nwaas.jobs.recipes.paper import PaperRecipe
from nwaas.jobs.recipes.twins import TwinKit
from nwaas.jobs.subject import Subject

WRONG_KEYS = 3
_MOST_TEST_PROBES = 256
NOISE_NCC = 0.2
_PLAIN = (
    "This model can't be told from a plain filter: it answers every flip and rotation of an image alike, or differs "
    "only as a linear filter would. Innocent models could match it, so nothing was signed. If it averages flipped "
    "answers (a self-ensemble), commit the network inside."
)
_REFUSALS = {
    Reason.MODEL_TOO_PLAIN: _PLAIN,
    Reason.SUSPECT_TOO_PLAIN: _PLAIN,
    Reason.CLIPPED: (
        "This model's answers are nearly all black or white, so it can't be told from a plain filter, and nothing was "
        "signed. If it expects another range of values, say so with --range."
    ),
}
_FEW_WAYS = (
    "This model's images vary in so few ways, or its latent is so short, that it can't be told from a plain filter or "
    "from a stranger. Nothing was signed."
)
_TOO_RANDOM = "This model's answers are so random that it fails to match itself, so nothing was signed. Fix its noise."


@dataclass(frozen=True)
class SelfTest:
    ncc: float
    """The mark's NCC from the model itself."""
    wrong_key_ncc: float
    """The highest among the wrong keys."""
    plain_filter_ncc: float | None
    """None for a generator, which has no plain counterpart."""
    repeatability: float
    """The model's score against a second run of itself: 1 unless it is random."""
    threshold: float
    encoder_trained: bool


def _distinctive_residual(model: Subject, random: bool) -> tuple[Residual, float, float]:
    """Audit the model against itself. A model that fails that would never be found, or could accuse a stranger."""
    kind, seed = model.kind, secrets.token_bytes(32)
    shape = kind.common_shape([model.ask(kind.draw(seed, 1), seed, "Testing the model").shape[2:]])
    probes = kind.draw(seed, min(kind.counts(shape)[0], _MOST_TEST_PROBES))
    first = Residual(kind, probes, model.ask(probes, seed, "Testing the model"), shape)
    second = Residual(kind, probes, model.again().ask(probes, seed, "Testing it again"), shape) if random else first
    judgement = compare(first, second)
    if judgement.threshold == 1:
        raise InputError(_FEW_WAYS)
    if not judgement.verdict.accuses or judgement.threshold is None:
        raise InputError(_REFUSALS.get(judgement.reason or Reason.NO_ANSWER, _TOO_RANDOM))
    return first, judgement.score, judgement.threshold


def make_kit(model: Subject, mark: Array, steps: int, paper: PaperRecipe | None) -> tuple[Kit, SelfTest]:
    kind, fixed = model.kind, model.fixed_answers()
    random = not np.array_equal(fixed, model.again().fixed_answers())
    residual, repeatability, threshold = _distinctive_residual(model, random)

    basics = Basics(kind, residual.shape, secrets.token_bytes(KEY_BYTES), mark, fixed)
    kit, trained = (
        paper_kit(kind).train(basics, model, paper) if paper else TwinKit.train(basics, model, residual, steps)
    )

    def reading(key: bytes) -> float:
        return ncc(kit.decode(kit.ask(model.again(), key)), kit.mark)

    resized = kind.plain_answers(kit.triggers(kit.key), kit.reads)
    test = SelfTest(
        ncc=reading(kit.key),
        wrong_key_ncc=max(reading(secrets.token_bytes(KEY_BYTES)) for _ in range(WRONG_KEYS)),
        plain_filter_ncc=None if resized is None else ncc(kit.decode(resized), kit.mark),
        repeatability=repeatability,
        threshold=threshold,
        encoder_trained=trained,
    )
    noise = max(test.wrong_key_ncc, test.plain_filter_ncc or 0)
    # The paper's mark is reported as it came out: nothing in its loss could make it pass these tests.
    if not paper and (test.ncc <= (PAPER_NCCD if random else PAPER_NCC) or noise >= NOISE_NCC):
        raise InputError(
            f"The mark failed its test, so nothing was signed: NCC {test.ncc:.2f} from the model, and up to "
            f"{noise:.2f} from wrong keys and plain resizing. Try a mark with more contrast."
        )
    return kit, test
