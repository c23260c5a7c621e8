"""Putting the challenge and the triggers to a suspect, under the convention that shows most of the owner's model."""

import contextlib
from dataclasses import replace

import numpy as np

from nwaas.errors import NoAnswerError
from nwaas.evidence.challenge import Challenge
from nwaas.evidence.exact import Array, resample
from nwaas.evidence.leaves import SIDE
from nwaas.evidence.residual import Residual
from nwaas.evidence.verdict import COPY_LIKENESS, compare
from nwaas.jobs.kit import Kit
from nwaas.jobs.subject import Subject
from nwaas.models.fitting import fit_geometry, varied
from nwaas.models.network import Network
from nwaas.models.runner import RANGES
from nwaas.records.archive import Tensors


def _on_same_canvas(owner: Subject, suspect: Subject) -> Subject:
    """Where a suspect needs larger images, the owner's model gets the very same ones, if it can take them."""
    own, wanted = owner.runner.convention, suspect.runner.convention
    if own.canvas != wanted.canvas:
        found = fit_geometry(owner.runner.network, SIDE, wanted).convention
        if (found.canvas, found.answer_side) == (wanted.canvas, own.answer_side) and found.grid >= wanted.grid:
            return replace(owner, runner=varied(owner.runner, canvas=wanted.canvas, grid=wanted.grid))
    return owner


def _undisguised(owner: Subject, suspect: Subject, seed: bytes, count: int) -> Subject:
    """Try the other ranges, then BGR, on pilot probes. A change is taken only if it passes, and does better."""
    kind, probes = owner.kind, owner.kind.draw(seed, count)
    reference = owner.ask(probes, seed, "Pilot probes")
    natural = suspect.runner.convention
    changes = [{}, *({"range": name} for name in RANGES if name != natural.range)]
    changes += [{"order": "bgr"}] if probes.shape[1] == natural.channels == 3 else []
    best, best_score, own = suspect, 0.0, None
    for change in changes:
        candidate = replace(best, runner=varied(best.runner, **change))
        with contextlib.suppress(NoAnswerError):
            answers = candidate.ask(probes, seed, "Pilot probes")
            own = own or Residual(kind, probes, reference, kind.common_shape([reference.shape[2:], answers.shape[2:]]))
            trial = compare(own, Residual(kind, probes, answers, own.shape))
            if trial.score > max(best_score, (trial.threshold or 1) if change else 0):
                best, best_score = candidate, trial.score
        if best_score >= COPY_LIKENESS:
            break
    return best


def pair_up(owner: Subject, network: Network, kit: Kit, challenge: Challenge) -> tuple[Subject, Subject]:
    """The two models as they are to be asked."""
    suspect = Subject(owner.kind, fit_geometry(network, SIDE, owner.runner.convention), "suspect").with_natural_range()
    owner = _on_same_canvas(owner, suspect)
    return owner, _undisguised(owner, suspect, challenge.pilot_seed, max(len(kit.encoder.correction) // 2, 2))


def question(suspect: Subject, probes: Array, kit: Kit, challenge: Challenge) -> Tensors:
    kind, reads = suspect.kind, kit.decoder.reads
    asked = {
        "challenge": (probes, challenge.seed),
        "right_key": (kit.encoder.triggers(kind, kit.key), kit.key),
        "wrong_key": (kit.encoder.triggers(kind, challenge.wrong_key), challenge.wrong_key),
    }
    answers = {name: suspect.ask(*question, "Asking the suspect") for name, question in asked.items()}
    # Detail beyond twice the owner's size is never compared, and would only swell the transcript.
    if answers["challenge"].shape[-1] >= 2 * reads[-1]:
        return {name: resample(found, reads).astype(np.uint16) for name, found in answers.items()}
    return answers
