"""An outcome in plain words, and as one flat object."""

from collections.abc import Iterator

from nwaas.evidence.error_rates import error_rate
from nwaas.evidence.findings import PAPER_NCC, PAPER_NCCD
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.verdict import Reason, Verdict
from nwaas.jobs.outcome import Outcome

_FINDINGS = {
    Verdict.COPY: "The suspect is a copy of the committed model: its quirks are the same, or very nearly.",
    Verdict.RELATED: "The suspect is related to the committed model: they share quirks that strangers don't.",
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


def _mark(outcome: Outcome) -> Iterator[str]:
    if mark := outcome.findings.mark:
        original, surrogate = ("pass" if p else "fail" for p in (mark.passes_original_test, mark.passes_surrogate_test))
        yield (
            f"Mark: NCC {mark.ncc:.3f} (the paper's test, over {PAPER_NCC}: {original}), "
            f"NCCD {mark.nccd:.3f} (over {PAPER_NCCD}: {surrogate})."
        )
        if (mark.passes_original_test or mark.passes_surrogate_test) != outcome.verdict.accuses:
            yield "The mark and the challenge disagree. The challenge decides, because the owner chose the mark."


def explain(outcome: Outcome) -> Iterator[str]:
    judgement, suspect = outcome.findings.challenge, outcome.audit.suspect
    yield _FINDINGS[outcome.verdict]
    if judgement.reason:
        yield f"{_REASONS[judgement.reason]} {suspect.failure or ''}".strip()
    if judgement.threshold is not None:
        yield f"Score: {judgement.score:.3f}, against a threshold of {judgement.threshold:.3f}."
    yield from _mark(outcome)
    if outcome.same_tensors:
        yield "The suspect's tensors are the committed ones, bit for bit."
    yield from (f"About the suspect's file: {note}." for note in suspect.identity.notes)
    if outcome.verdict.accuses:
        bgr = suspect.convention is not None and suspect.convention.order == "bgr"
        if disguises := [judgement.disguise] * (judgement.disguise != "none") + ["BGR"] * bgr:
            yield f"The match was found behind a disguise: {', '.join(disguises)}."
        yield "Priority is unproven: this shows shared lineage, not who copied whom."
        yield "A public parent, or training again from the same seed on the same data, would also explain it."
        yield error_rate(outcome.commitment.input)
    if outcome.verdict == Verdict.NO_EVIDENCE:
        yield f"Not ruled out: {'; '.join(parse_kind(outcome.commitment.input).not_ruled_out)}."
    if outcome.self_audit:
        yield "This is a self-audit: the owner and the verifier have the same key."


def next_step(outcome: Outcome) -> str:
    if outcome.verdict.accuses:
        keep = "keep the transcript and the suspect's file, and gather proof of which model is older."
        return f"have a third party repeat the audit; {keep}" if outcome.self_audit else keep
    if outcome.verdict == Verdict.NO_EVIDENCE:
        return "make no accusation on the strength of this audit."
    return "make no accusation. Check that the suspect is loaded as its maker runs it, or get its unwrapped weights."


def summary(outcome: Outcome) -> dict[str, object]:
    judgement, mark = outcome.findings.challenge, outcome.findings.mark
    return {
        "verdict": outcome.verdict,
        "reason": judgement.reason,
        "score": outcome.score,
        "threshold": judgement.threshold,
        "ncc": outcome.ncc,
        "nccd": outcome.nccd,
        "passes_original_test": bool(mark and mark.passes_original_test),
        "passes_surrogate_test": bool(mark and mark.passes_surrogate_test),
        "priority": outcome.findings.priority,
        "same_tensors": outcome.same_tensors,
        "self_audit": outcome.self_audit,
        "commitment": outcome.audit.commitment,
        "owner": outcome.commitment.signer.key.fingerprint,
        "verifier": outcome.audit.signer.key.fingerprint,
        "explanation": " ".join(explain(outcome)),
    }
