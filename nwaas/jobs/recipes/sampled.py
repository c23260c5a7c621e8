"""The paper's recipe for a text-to-image pipeline: G makes a text embedding, and D reads the picture drawn from it."""

import secrets
from dataclasses import replace
from typing import Self

import numpy as np

from nwaas.errors import InputError
from nwaas.evidence.exact import NORMAL_UNIT, Array, normal, resample
from nwaas.evidence.kinds.base import Kind
from nwaas.evidence.kinds.image import ImageKind
from nwaas.jobs.recipes.kit import Basics
from nwaas.jobs.recipes.paper import PaperKit, PaperRecipe
from nwaas.jobs.subject import Subject
from nwaas.models.paper.sampling import PICTURE, TEXT, SamplingRunner

_NORMAL_QUERIES = 16
_LATENT_SIDE = 16


class _Pictures(ImageKind):
    views = 1


class SampledKit(PaperKit):
    def _shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return TEXT, PICTURE

    @property
    def asked_as(self) -> Kind:
        return _Pictures("rgb", 3)

    def _start(self, seed: bytes, count: int = 1) -> Array:
        """The noise that the sampler starts from."""
        return normal(seed, "start", (count, self.reads[0], _LATENT_SIDE, _LATENT_SIDE)) / NORMAL_UNIT

    def reaches(self, subject: Subject) -> bool:
        return subject.runner.network.draw is not None

    def ask(self, subject: Subject, key: bytes) -> Array:
        questions = (self.triggers(key) / self.kind.unit, self._start(key))
        return SamplingRunner.around(subject.runner).answer(questions, 0, "Drawing the mark")[None]

    @classmethod
    def train(cls, basics: Basics, model: Subject, options: PaperRecipe) -> tuple[Self, bool]:
        if not model.runner.network.draw:
            raise InputError("The paper's recipe needs a whole text-to-image pipeline, with its VAE and scheduler.")
        mark = resample(basics.mark, (len(basics.mark), *PICTURE[1:])).astype(np.uint8)
        kit, seed = cls(replace(basics, mark=mark), options.settled(TEXT)), secrets.token_bytes(32)
        queries = normal(seed, "text", (_NORMAL_QUERIES, *TEXT)) / NORMAL_UNIT, kit._start(seed, _NORMAL_QUERIES)
        return kit, kit._fit(SamplingRunner.around(model.runner), (kit._start(kit.key),), queries, options)
