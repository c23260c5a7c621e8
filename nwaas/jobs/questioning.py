"""Putting the challenge and the triggers to a model, under the convention that shows most of the owner's."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nwaas.errors import NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import Array, resample
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import COPY_LIKENESS, Judgement, compare
from nwaas.jobs.recipes.kit import Kit
from nwaas.jobs.subject import Subject
from nwaas.records.archive import Tensors

_CLEARLY_BETTER = 0.01


def clearly_better(trial: Judgement, than: float) -> bool:
    """A change of convention is taken only if it passes, and by more than chance would give."""
    return trial.score > max(than + _CLEARLY_BETTER, trial.threshold or 1)


@dataclass(frozen=True)
class Questioning:
    kit: Kit
    challenge: Challenge
    packed: bool = False
    """Whether all the probes share their sheets, as they do where each question costs money."""

    @cached_property
    def probes(self) -> Array:
        return self.kit.kind.draw(self.challenge.seed, self.kit.kind.counts(self.kit.reads)[0])

    @cached_property
    def pilot(self) -> Array:
        return self.kit.kind.draw(self.challenge.pilot_seed, max(self.kit.kind.counts(self.kit.reads)[1] // 2, 2))

    @property
    def _keys(self) -> dict[str, bytes]:
        return {"right_key": self.kit.key, "wrong_key": self.challenge.wrong_key}

    @cached_property
    def everything(self) -> Tensors:
        triggers = {name: np.rint(self.kit.triggers(key)) for name, key in self._keys.items()}
        return {"challenge": self.probes, **triggers, "pilot": self.pilot}

    def _as_recorded(self, answers: Array) -> Array:
        """Detail from twice the owner's size on is never compared, and would only swell the transcript."""
        reads = self.kit.reads
        large = answers.shape[-1] >= 2 * reads[-1] and answers.shape[1] == self.kit.kind.views
        return resample(answers, reads).astype(np.uint16) if large else answers

    def all_at_once(self, ask: Callable[[Array], Array]) -> Tensors:
        answers = self._as_recorded(ask(np.concatenate(list(self.everything.values()))))
        ends = np.cumsum(list(map(len, self.everything.values())))
        return dict(zip(self.everything, np.split(answers, ends[:-1]), strict=True))

    def challenged(self, subject: Subject) -> Array:
        def ask(probes: Array) -> Array:
            return subject.ask(probes, self.challenge.seed, f"Asking the {subject.role}")

        return self.all_at_once(ask)["challenge"] if self.packed else self._as_recorded(ask(self.probes))

    def in_full(self, suspect: Subject) -> Tensors:
        keyed = {name: self.kit.ask(suspect, key) for name, key in self._keys.items() if self.kit.reaches(suspect)}
        return {"challenge": self.challenged(suspect), **{name: self._as_recorded(a) for name, a in keyed.items()}}

    def undisguised(self, owner: Subject, other: Subject) -> Subject:
        """Try each change of convention on the pilot probes."""
        if not (changes := other.runner.disguises(colour=self.kit.reads[0] == 3)):
            return other
        kind, seed, probes = owner.kind, self.challenge.pilot_seed, self.pilot
        reference = owner.ask(probes, seed, "Pilot probes")
        best, best_score, own = other, 0.0, None
        for change in ({}, *changes):
            candidate = best.varied(**change) if change else best
            with contextlib.suppress(NoAnswerError):
                answers = candidate.ask(probes, seed, "Pilot probes")
                shape = kind.common_shape([reference.shape[2:], answers.shape[2:]])
                own = own or Residual(kind, probes, reference, shape)
                trial = compare(own, Residual(kind, probes, answers, own.shape))
                if not change or clearly_better(trial, best_score):
                    best, best_score = candidate, trial.score
            if best_score >= COPY_LIKENESS:
                break
        return best
