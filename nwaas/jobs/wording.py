"""An outcome in plain words, and as one flat object."""

from collections.abc import Iterator

import msgspec

from nwaas.evidence.error_rates import error_rate
from nwaas.evidence.findings import PAPER_NCC, PAPER_NCCD
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.verdict import Reason, Verdict
from nwaas.jobs.dating import OWNER_FIRST
from nwaas.jobs.outcome import Outcome

FINDINGS = {
    Verdict.COPY: "The suspect is a copy of the committed model: its quirks are the same, or very nearly.",
    Verdict.RELATED: "The suspect is related to the committed model: they share quirks that strangers don't.",
    Verdict.SHARED_ANCESTOR: "The two models share quirks, but a common ancestor can account for them.",
    Verdict.NO_EVIDENCE: "Nothing links the suspect to the committed model: they agree no more than strangers do.",
    Verdict.INCONCLUSIVE: "The test neither links the suspect to the committed model nor clears it.",
}
_REASONS = {
    Reason.NO_ANSWER: "The suspect gave no usable answers:",
    Reason.CLIPPED: "The answers are nearly all black or white.",
    Reason.MODEL_TOO_PLAIN: "The committed model can't be told from a plain filter.",
    Reason.SUSPECT_TOO_PLAIN: "The suspect has too few quirks: it is a plain filter, or averages flipped answers.",
    Reason.WEAK_AGREEMENT: "The two agree more than most strangers do, but not clearly past the threshold.",
    Reason.PARTIAL_AGREEMENT: "The two agree strongly in some parts only, as a shared design or job can make them.",
    Reason.CLOSE_ANSWERS: "The answers are unusually close to the owner's, though the quirks don't line up.",
}


def _reference(outcome: Outcome, number: int) -> str:
    identity = outcome.audit.references[number].identity
    return f"{identity.label} ({identity.tensors[:12]})"


def measurements(outcome: Outcome) -> Iterator[str]:
    judgement, suspect = outcome.findings.challenge, outcome.audit.suspect
    if judgement.reason:
        yield f"{_REASONS[judgement.reason]} {suspect.failure or ''}".strip()
    if judgement.threshold is not None:
        yield f"Score: {judgement.score:.3f}, against a threshold of {judgement.threshold:.3f}."
    if left := judgement.without_bases:
        bases = " and ".join(dict.fromkeys(_reference(outcome, number) for number in left.bases))
        if left.is_base:
            which = "the suspect" if left.suspect_left <= left.model_left else "the committed model"
            yield f"With {bases} taken out, nothing is left of {which}: it is the base itself."
        else:
            yield f"With {bases} taken out: {left.score:.3f}, against {left.threshold:.3f}."
    for number in outcome.findings.explaining_controls:
        yield f"Shared ancestor, if this control is older than the commitment: {_reference(outcome, number)}."
    if outcome.same_tensors:
        yield "The suspect's tensors are the committed ones, bit for bit."
    yield from (f"About the suspect: {note}." for note in suspect.identity.notes)
    bgr = sum(getattr(each.convention, "order", None) == "bgr" for each in (suspect, outcome.audit.model)) == 1
    if outcome.verdict.accuses and (disguises := [judgement.disguise] * (judgement.disguise != "none") + ["BGR"] * bgr):
        yield f"The match was found behind a disguise: {', '.join(disguises)}."


def mark_reading(outcome: Outcome) -> Iterator[str]:
    if mark := outcome.findings.mark:
        original, surrogate = ("pass" if p else "fail" for p in (mark.passes_original_test, mark.passes_surrogate_test))
        yield (
            f"Mark: NCC {mark.ncc:.3f} (the paper's test, over {PAPER_NCC}: {original}), "
            f"NCCD {mark.nccd:.3f} (over {PAPER_NCCD}: {surrogate})."
        )
        if (mark.passes_original_test or mark.passes_surrogate_test) != outcome.verdict.accuses:
            yield "The mark and the challenge disagree. The challenge decides, because the owner chose the mark."


def dates(outcome: Outcome) -> Iterator[str]:
    if released := outcome.commitment.released:
        yield f'The owner claims a release on {released.date} (self-declared), citing "{released.source}".'
    if seen := outcome.audit.first_seen:
        yield f'The verifier attests that the suspect was first seen on {seen.date}, citing "{seen.source}".'
    if outcome.priority == OWNER_FIRST:
        yield f"Priority: the commitment is older than that. It dates from {outcome.committed_at}."
    elif outcome.verdict.accuses:
        yield "Priority is unproven: this shows shared lineage, not who copied whom."
    if outcome.stamped and not outcome.committed_at.authority:
        yield "The commitment has a timestamp, which counts only if you trust its authority: see --tsa-root."


def limits(outcome: Outcome) -> Iterator[str]:
    """What the finding doesn't show."""
    if outcome.verdict.accuses:
        if outcome.findings.challenge.without_bases:
            yield "Another public parent, or fine-tuning that base on nearly the same images, would also explain it."
        else:
            yield "A public parent, or training again from the same seed on the same data, would also explain it."
    if outcome.verdict == Verdict.SHARED_ANCESTOR:
        yield "Not ruled out: a copy of the owner's fine-tune that was merged with others, or trained on at length."
    if outcome.verdict == Verdict.NO_EVIDENCE:
        yield f"Not ruled out: {'; '.join(parse_kind(outcome.commitment.input).not_ruled_out)}."
    if outcome.audit.suspect.source == "endpoint":
        yield (
            "The suspect was an endpoint, so its answers are the verifier's testimony: nobody can ask for them again. "
            "A negative doesn't clear the service, which may answer others with another model."
        )
    if outcome.self_audit:
        yield "This is a self-audit: the owner and the verifier have the same key."


def explain(outcome: Outcome) -> list[str]:
    rate = [
        error_rate(outcome.commitment.input, bool(outcome.findings.challenge.without_bases))
    ] * outcome.verdict.accuses
    return [
        FINDINGS[outcome.verdict],
        *measurements(outcome),
        *mark_reading(outcome),
        *dates(outcome),
        *limits(outcome),
        *rate,
    ]


def next_step(outcome: Outcome) -> str:
    if outcome.verdict.accuses:
        proof = "." if outcome.priority == OWNER_FIRST else ", and gather proof of which model is older."
        keep = f"keep the transcript and the suspect's file{proof}"
        return f"have a third party repeat the audit; {keep}" if outcome.self_audit else keep
    if outcome.verdict != Verdict.INCONCLUSIVE:
        return "make no accusation on the strength of this audit."
    if outcome.audit.suspect.source == "endpoint" and outcome.audit.suspect.failure:
        return "make no accusation. Run the same command again: it goes on from the replies that it has."
    return "make no accusation. Check that the suspect is loaded as its maker runs it, or get its unwrapped weights."


def summary(outcome: Outcome) -> dict[str, object]:
    judgement, mark = outcome.findings.challenge, outcome.findings.mark
    left = judgement.without_bases
    return {
        "verdict": outcome.verdict,
        "reason": judgement.reason,
        "score": outcome.score,
        "threshold": judgement.threshold,
        "score_without_bases": left and left.score,
        "threshold_without_bases": left and left.threshold,
        "explaining_controls": [_reference(outcome, number) for number in outcome.findings.explaining_controls],
        "ncc": outcome.ncc,
        "nccd": outcome.nccd,
        "passes_original_test": bool(mark and mark.passes_original_test),
        "passes_surrogate_test": bool(mark and mark.passes_surrogate_test),
        "priority": outcome.priority,
        "committed_at": msgspec.to_builtins(outcome.committed_at),
        "audited_at": msgspec.to_builtins(outcome.audited_at),
        "first_seen": msgspec.to_builtins(outcome.audit.first_seen),
        "source": outcome.audit.suspect.source,
        "same_tensors": outcome.same_tensors,
        "self_audit": outcome.self_audit,
        "commitment": outcome.audit.commitment,
        "owner": outcome.commitment.signer.key.fingerprint,
        "verifier": outcome.audit.signer.key.fingerprint,
        "explanation": " ".join(explain(outcome)),
    }
