"""Checking the verifier: run a transcript's audit again, with its nonce, on the models themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from nwaas.description import ModelIdentity
from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence.challenge import TOLERANCE
from nwaas.evidence.findings import Findings
from nwaas.jobs.claim import Claim, named_classes
from nwaas.jobs.discovery import Search
from nwaas.jobs.evaluation import MODEL, REPLIES, SUSPECT
from nwaas.jobs.hearing import Hearing, conclude, hear_weights
from nwaas.jobs.references import Witness
from nwaas.jobs.subject import Loading, Model, locate
from nwaas.jobs.verify import Verified, verify
from nwaas.locator import PathArgument
from nwaas.records.archive import Tensors
from nwaas.records.home import Home

SCORE_TOLERANCE = 0.01
_GREY_LEVEL = 257


@dataclass(frozen=True)
class Replayed:
    recorded: Verified
    findings: Findings
    """As they came out this time."""
    differences: dict[str, float]
    """For each file of answers, the largest root mean square difference, in grey levels."""


def _mismatch(what: str) -> InvalidRecordError:
    return InvalidRecordError(f"The replay differs from the transcript: {what}.", "replay")


def _distance(first: Tensors, second: Tensors) -> float:
    if {name: array.shape for name, array in first.items()} != {name: array.shape for name, array in second.items()}:
        return math.inf
    return max(math.sqrt(np.square(first[name] - second[name].astype(np.float32)).mean()) for name in first)


def _witnesses(done: Verified, named: Sequence[Model], search: Search, loading: Loading) -> list[Witness]:
    sources = {Witness.called("base", each, loading).identity.tensors: each for each in named}
    found = []
    for each in (each for each in done.audit.references if not each.rounded):
        source = sources.get(each.identity.tensors)
        source = search.find(each.identity, f"A {each.role}", f"--{each.role}") if source is None else source
        found.append(Witness.called(each.role, source, loading))
        _check(each.role, found[-1].identity, each.identity)
    return found


def _check(role: str, given: ModelIdentity, recorded: ModelIdentity) -> None:
    if difference := given.difference(recorded):
        raise InputError(f"That is not the {role} that was audited: {difference.replace('committed', 'recorded')}.")


def _hear_again(done: Verified, claim: Claim, suspect: "Model | None", loading: Loading) -> Hearing:
    recorded = done.audit.suspect
    if recorded.source == "endpoint":
        from nwaas.jobs.remote import hear_replies

        return hear_replies(claim, done.audit.nonce, recorded, done.record.answers)
    network = loading(claim.search.find(recorded.identity, "The suspect", "--suspect") if suspect is None else suspect)
    _check("suspect", network.identity, recorded.identity)
    return hear_weights(claim, network, done.audit.nonce)


def replay(
    transcript: PathArgument,
    *,
    model: "Model | None" = None,
    suspect: "Model | None" = None,
    references: Sequence[Model] = (),
    device: str | None = None,
    home: Home | None = None,
) -> Replayed:
    """Raise `InvalidRecordError` unless the models give the recorded answers. What isn't named is looked for."""
    done = verify(transcript)
    record, remembered = done.record, (home or Home()).last_seen(done.record.commitment.id)
    search = Search(Path(transcript).parent, remembered, named_classes([model, suspect, *references]))
    loading = Loading(device, base=locate(references[0]) if references else None)
    claim = Claim(record.commitment, record.opening, model, search, loading)
    witnesses = _witnesses(done, references, search, claim.loading)
    hearing = _hear_again(done, claim, suspect, claim.loading.with_base(witnesses[0].source if witnesses else None))
    answers, _, findings, _ = conclude(claim, hearing, witnesses)

    differences = {}
    for name in sorted({name for name in (*answers, *record.answers) if not name.startswith(REPLIES)}):
        if name not in answers or name not in record.answers:
            raise _mismatch(f"{name} is {'not ' * (name in answers)}recorded, but that model does otherwise here")
        distance = _distance(*(safetensors.numpy.load(each[name]) for each in (answers, record.answers)))
        differences[name] = round(distance / _GREY_LEVEL, 4)
        if distance > TOLERANCE:
            whose = {MODEL: "the committed model", SUSPECT: "the suspect"}.get(name, name.partition(".")[0])
            raise _mismatch(
                f"{whose} answers {differences[name]:.2f} grey levels away from the record, where another processor "
                f"makes up to {TOLERANCE / _GREY_LEVEL:.2f}. A random model must be replayed on the same kind of device"
            )
    # A tiny model's whole residual can lie within that tolerance, so the findings must come out the same too.
    now, then = findings.challenge, done.findings.challenge
    if now.verdict != then.verdict or abs(now.score - then.score) > SCORE_TOLERANCE:
        raise _mismatch(f"it gives {now.verdict} at {now.score:.3f}, and not {then.verdict} at {then.score:.3f}")
    return Replayed(done, findings, differences)
