"""Probes, scores, the mark and the verdict: pure functions over arrays, with the same result on any machine.

Sums run over integers that float64 holds exactly, so their order doesn't matter. Every other step is one IEEE 754
operation. `protocol/scoring.md` is the normative description.
"""

SCORING_VERSION = 1
