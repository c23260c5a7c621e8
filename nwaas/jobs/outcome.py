"""What an audit found, as `audit` and `verify` both return it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nwaas.evidence.findings import Findings
from nwaas.evidence.verdict import Verdict
from nwaas.jobs import dating
from nwaas.jobs.dating import Moment
from nwaas.records.commitment import Commitment
from nwaas.records.timestamps import Root
from nwaas.records.transcript import Audit, Transcript


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    audit: Audit = field(repr=False)
    commitment: Commitment = field(repr=False)
    committed_at: Moment
    audited_at: Moment
    stamped: bool
    """Whether the commitment has any timestamp, trusted or not."""

    @staticmethod
    def of(record: Transcript, findings: Findings, roots: Sequence[Root]) -> "Outcome":
        """Times and priority are as these roots have them, whatever the verifier trusted."""
        audit, generations = record.audit, list(dating.generations(record.commitment))
        committed, audited = dating.moment(generations, roots), dating.moment([audit], roots)
        findings = replace(findings, priority=dating.priority(committed, audit.content.first_seen))
        stamped = any(each.timestamps for each in generations)
        return Outcome(findings, audit.content, record.commitment.content, committed, audited, stamped)

    @property
    def verdict(self) -> Verdict:
        return self.findings.challenge.verdict

    @property
    def score(self) -> float:
        return self.findings.challenge.score

    @property
    def priority(self) -> str:
        return self.findings.priority

    @property
    def ncc(self) -> float:
        return self.findings.mark.ncc if self.findings.mark else 0.0

    @property
    def nccd(self) -> float:
        return self.findings.mark.nccd if self.findings.mark else 0.0

    @property
    def same_tensors(self) -> bool:
        """Reported, and never decisive: the same tensors can be wired into another function."""
        return self.audit.suspect.identity.tensors == self.commitment.model.tensors

    @property
    def self_audit(self) -> bool:
        return self.audit.signer.public_key == self.commitment.signer.public_key
