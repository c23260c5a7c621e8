"""Putting the challenge and the triggers to a suspect, under the convention that shows most of the owner's model."""

import contextlib
from dataclasses import replace

import numpy as np

from nwaas.errors import NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import Array, resample
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import COPY_LIKENESS, compare
from nwaas.jobs.recipes.kit import Kit
from nwaas.jobs.subject import Subject, sample_questions
from nwaas.models.network import Network
from nwaas.records.archive import Tensors

_CLEARLY_BETTER = 0.01


def _undisguised(owner: Subject, suspect: Subject, seed: bytes, count: int) -> Subject:
    """Try each change of convention on pilot probes. One is taken only if it passes, and does clearly better."""
    kind, probes = owner.kind, owner.kind.draw(seed, count)
    reference = owner.ask(probes, seed, "Pilot probes")
    best, best_score, own = suspect, 0.0, None
    for change in ({}, *suspect.runner.disguises(colour=reference.shape[2] == 3)):
        candidate = replace(best, runner=best.runner.varied(**change)) if change else best
        with contextlib.suppress(NoAnswerError):
            answers = candidate.ask(probes, seed, "Pilot probes")
            own = own or Residual(kind, probes, reference, kind.common_shape([reference.shape[2:], answers.shape[2:]]))
            trial = compare(own, Residual(kind, probes, answers, own.shape))
            if not change or trial.score > max(best_score + _CLEARLY_BETTER, trial.threshold or 1):
                best, best_score = candidate, trial.score
        if best_score >= COPY_LIKENESS:
            break
    return best


def pair_up(owner: Subject, network: Network, kit: Kit, challenge: Challenge) -> tuple[Subject, Subject]:
    """The two models as they are to be asked."""
    kind = owner.kind
    suspect = Subject.fit(kind, network, "suspect", like=owner.runner.convention)
    owner = replace(owner, runner=owner.runner.matched_to(suspect.runner, sample_questions(kind)))
    return owner, _undisguised(owner, suspect, challenge.pilot_seed, max(kind.counts(kit.reads)[1] // 2, 2))


def question(suspect: Subject, probes: Array, kit: Kit, challenge: Challenge) -> Tensors:
    asked = {
        "challenge": (probes, challenge.seed),
        "right_key": (kit.triggers(kit.key), kit.key),
        "wrong_key": (kit.triggers(challenge.wrong_key), challenge.wrong_key),
    }
    answers = {name: suspect.ask(*question, "Asking the suspect") for name, question in asked.items()}
    # Detail from twice the owner's size on is never compared, and would only swell the transcript.
    if answers["challenge"].shape[-1] >= 2 * kit.reads[-1]:
        return {name: resample(found, kit.reads).astype(np.uint16) for name, found in answers.items()}
    return answers
