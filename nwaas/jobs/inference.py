"""The two things that a served model does: answer its users, and answer a key."""

from collections.abc import Sequence

import numpy as np

from nwaas.description import RANGES
from nwaas.errors import InputError, NoAnswerError
from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import Array
from nwaas.jobs.claim import Claim
from nwaas.jobs.subject import Subject
from nwaas.models.calls.runner import call_as_is
from nwaas.pictures.comparison import as_png, both_marks
from nwaas.pictures.image import read_pixels

MOST_PIXELS = 1 << 22
MOST_VALUES = 3 * MOST_PIXELS
_MOST_PADDING = 512


def answer_tensors(model: Subject, inputs: Sequence[Array]) -> Array:
    try:
        answer = call_as_is(model.runner.network, inputs)
    except NoAnswerError as error:
        raise InputError(f"The model can't answer that: {error}") from error
    if not np.isfinite(answer).all():
        raise InputError("The model answers that with NaN or infinite values.")
    return answer


def answer_picture(model: Subject, picture: bytes) -> bytes:
    """A model that needs certain sizes gets the picture padded, as spandrel would pad it."""
    if model.kind.spec not in ("rgb", "grey"):
        raise InputError(
            f"This model takes {model.kind.spec}, and not one picture. Send tensors to /v2/models/model/infer."
        )
    convention, accepts = model.runner.convention, model.runner.network.accepts
    pixels, (black, span) = read_pixels(picture, convention.channels, MOST_PIXELS), RANGES[convention.range]
    size = pixels.shape[1:]
    padded = [next((n for n in range(side, side + _MOST_PADDING) if accepts((n, n))), side) for side in size]
    padded = padded if accepts((padded[0], padded[1])) else [max(padded)] * 2
    question = np.pad(
        pixels, [(0, 0), *((0, whole - part) for whole, part in zip(padded, size, strict=True))], "reflect"
    )
    answer = answer_tensors(model, [question[None].astype(np.float32) / 255 * span + black])[0]
    height, width = (
        round(found * part / whole) for found, part, whole in zip(answer.shape[1:], size, padded, strict=True)
    )
    return as_png((answer[:, :height, :width] - black) / span * 255)


def read_key(claim: Claim, key: bytes) -> tuple[float, bytes]:
    """The NCC, and the decoded image as a PNG."""
    extracted = claim.kit.decode(claim.kit.ask(claim.model, key))
    return ncc(extracted, claim.kit.mark), both_marks(claim.kit.mark, extracted)[1]
