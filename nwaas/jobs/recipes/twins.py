"""The default recipe: G corrects key-drawn probes, and a linear D reads the twin residual."""

import contextlib
import secrets
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from nwaas.description import Twins
from nwaas.errors import InvalidRecordError, NoAnswerError
from nwaas.evidence.decoder import MOST_PIXELS, TAPS_PER_PIXEL, Decoder
from nwaas.evidence.encoder import Encoder
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.evidence.residual import Residual
from nwaas.jobs.recipes.kit import DECODER, ENCODER, Basics, Kit
from nwaas.progress import progress
from nwaas.records.archive import Tensors, load_tensors
from nwaas.records.opening import Opening

if TYPE_CHECKING:
    from nwaas.jobs.subject import Subject


class TwinKit(Kit):
    recipe = Twins()

    def __init__(self, basics: Basics, encoder: Encoder, decoder: Decoder) -> None:
        super().__init__(basics)
        self.encoder, self.decoder, self.trigger_count = encoder, decoder, len(encoder.correction)

    def triggers(self, key: bytes) -> Array:
        return self.encoder.triggers(self.kind, key)

    def decode(self, answers: Array) -> Array:
        return self.decoder.decode(self.kind, self._own_triggers, answers)

    @cached_property
    def _own_triggers(self) -> Array:
        return self.triggers(self.key)

    def weights(self) -> tuple[Tensors, Tensors]:
        seed = np.frombuffer(self.decoder.seed, np.uint8)
        return {"correction": self.encoder.correction}, {"seed": seed, "weights": self.decoder.weights}

    @classmethod
    def train(cls, basics: Basics, model: "Subject", others: Residual, steps: int) -> tuple[Self, bool]:
        """The kit, and whether G could be trained."""
        kind, key = basics.kind, basics.key
        drawn = kind.draw(key, kind.counts(basics.reads)[1])

        def pull(probes: Array, weights: Array) -> tuple[Array, Array]:
            return model.pull(probes, key, weights)

        encoder = Encoder(np.zeros(drawn.shape, np.int16))
        if steps:
            with contextlib.suppress(NoAnswerError):  # The model gives no gradients.
                answers = model.ask(drawn, key, "Triggers")
                encoder = Encoder.train(kind, key, answers, pull, progress(range(steps), "Training G"))
        triggers = encoder.triggers(kind, key)
        answers = model.ask(triggers, key, "Triggers")
        decoder = Decoder.fit(kind, secrets.token_bytes(32), basics.mark, triggers, answers, others)
        return cls(basics, encoder, decoder), bool(encoder.correction.any())

    @classmethod
    def unpack(cls, opening: Opening, kind: Kind, reads: Shape) -> Self:
        basics = Basics.unpack(opening, kind, reads)
        correction = load_tensors(opening.secrets[ENCODER], ENCODER, {"correction": ("int16", None)})["correction"]
        decoder = load_tensors(opening.secrets[DECODER], DECODER, {"seed": ("uint8", 1), "weights": ("int8", 4)})
        mark = basics.mark
        if correction.shape != (kind.counts(reads)[1], *kind.draw(b"", 1).shape[1:]):
            raise InvalidRecordError("The opening's encoder has the wrong shape.")
        if mark[0].size > MOST_PIXELS or decoder["weights"].shape != (*mark.shape, TAPS_PER_PIXEL // len(mark)):
            raise InvalidRecordError("The opening's decoder has the wrong shape.")
        return cls(basics, Encoder(correction), Decoder(decoder["seed"].tobytes(), decoder["weights"], reads))
