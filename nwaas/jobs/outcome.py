"""What an audit found, as `audit` and `verify` both return it."""

from dataclasses import dataclass

from nwaas.evidence.findings import Findings
from nwaas.evidence.verdict import Verdict
from nwaas.records.commitment import Commitment
from nwaas.records.transcript import Audit


@dataclass(frozen=True)
class Outcome:
    findings: Findings
    audit: Audit
    commitment: Commitment

    @property
    def verdict(self) -> Verdict:
        return self.findings.challenge.verdict

    @property
    def score(self) -> float:
        return self.findings.challenge.score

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
