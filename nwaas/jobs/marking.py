"""Training a mark around a model, and testing it before anything is signed."""

import secrets
from dataclasses import dataclass

import numpy as np

from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.decoder import Decoder, ncc
from nwaas.evidence.encoder import Encoder
from nwaas.evidence.exact import WHITE, Array, resample
from nwaas.evidence.findings import PAPER_NCC, PAPER_NCCD
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import Reason, compare
from nwaas.jobs.kit import KEY_BYTES, Kit
from nwaas.jobs.subject import Subject
from nwaas.progress import progress

WRONG_KEYS = 3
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
_TOO_RANDOM = "This model's answers are so random that it fails to match itself, so nothing was signed. Fix its noise."


@dataclass(frozen=True)
class SelfTest:
    ncc: float
    """The mark's NCC from the model itself."""
    wrong_key_ncc: float
    """The highest among the wrong keys."""
    plain_filter_ncc: float
    repeatability: float
    """The model's score against a second run of itself: 1 unless it is random."""
    threshold: float
    encoder_trained: bool


def _distinctive_residual(model: Subject, random: bool) -> tuple[Residual, float, float]:
    """Audit the model against itself. A model that fails that would never be found, or could accuse a stranger."""
    kind, seed = model.kind, secrets.token_bytes(32)
    shape = kind.common_shape([model.ask(kind.draw(seed, 1), seed, "Testing the model").shape[2:]])
    probes = kind.draw(seed, kind.counts(shape)[0])
    first = Residual(kind, probes, model.ask(probes, seed, "Testing the model"), shape)
    second = Residual(kind, probes, model.again().ask(probes, seed, "Testing it again"), shape) if random else first
    judgement = compare(first, second)
    if not judgement.verdict.accuses or judgement.threshold is None:
        raise InputError(_REFUSALS.get(judgement.reason or Reason.NO_ANSWER, _TOO_RANDOM))
    return first, judgement.score, judgement.threshold


def _encoder(model: Subject, key: bytes, drawn: Array, steps: int) -> Encoder:
    def pull(probes: Array, weights: Array) -> tuple[Array, Array]:
        return model.pull(probes, key, weights)

    try:
        return Encoder.train(
            model.kind, key, model.ask(drawn, key, "Triggers"), pull, progress(range(steps), "Training G")
        )
    except NoAnswerError:  # The model gives no gradients.
        return Encoder(np.zeros(drawn.shape, np.int16))


def make_kit(model: Subject, mark: Array, steps: int) -> tuple[Kit, SelfTest]:
    kind, fixed = model.kind, model.fixed_answers()
    random = not np.array_equal(fixed, model.again().fixed_answers())
    residual, repeatability, threshold = _distinctive_residual(model, random)

    key = secrets.token_bytes(KEY_BYTES)
    encoder = _encoder(model, key, kind.draw(key, kind.counts(residual.shape)[1]), steps)
    triggers = encoder.triggers(kind, key)
    answers = model.ask(triggers, key, "Triggers")
    decoder = Decoder.fit(kind, secrets.token_bytes(32), mark, triggers, answers, residual)

    def reading(given: Array) -> float:
        return ncc(decoder.decode(kind, given), mark)

    wrong_keys = [secrets.token_bytes(KEY_BYTES) for _ in range(WRONG_KEYS)]
    resized = resample(triggers * (WHITE / kind.unit), answers.shape[2:])[:, None].repeat(kind.views, 1)
    test = SelfTest(
        ncc=reading(model.again().ask(triggers, key, "Triggers") if random else answers),
        wrong_key_ncc=max(reading(model.ask(encoder.triggers(kind, k), k, "Wrong keys")) for k in wrong_keys),
        plain_filter_ncc=reading(resized),
        repeatability=repeatability,
        threshold=threshold,
        encoder_trained=bool(encoder.correction.any()),
    )
    if test.ncc <= (PAPER_NCCD if random else PAPER_NCC) or max(test.wrong_key_ncc, test.plain_filter_ncc) >= NOISE_NCC:
        raise InputError(
            f"The mark failed its test, so nothing was signed: NCC {test.ncc:.2f} from the model, "
            f"{test.wrong_key_ncc:.2f} from a wrong key and {test.plain_filter_ncc:.2f} from plain resizing. "
            "Try a mark with more contrast."
        )
    return Kit(key, encoder, decoder, mark, fixed), test
