"""The measured rate of false accusations. `python -m benchmarks.errors` writes the counts beside this file."""

import json
import re
from importlib.resources import files
from typing import Any

from nwaas.evidence.verdict import Judgement

BINS = 40


def family_of(spec: str, with_bases: bool = False) -> str:
    """An input without its sizes."""
    return re.sub(":[0-9]+", "", spec) + " with bases" * with_bases


def measured(spec: str, with_bases: bool) -> dict[str, Any] | None:
    counts: dict[str, dict[str, Any]] = json.loads(files(__package__).joinpath("error_rates.json").read_bytes())
    return counts.get(family_of(spec, with_bases))


def error_rate(spec: str, with_bases: bool) -> str:
    if not (counts := measured(spec, with_bases)):
        return f"No error rate has been measured for this kind of model{' with a base taken out' * with_bases}."
    return (
        "On the held-out benchmark of small {jobs}, {accused_pairs} of {pairs} innocent pairs were accused "
        "({accused_models} of {models} models, {accused_lineages} of {lineages} lineages). "
        "No rate is known for other jobs."
    ).format_map(counts)


def standing(judgement: Judgement) -> float | None:
    """The deciding score, on a scale that has 0 at -1, its threshold at 0, and 1 at 1."""
    left = judgement.without_bases
    score, threshold = (
        (0.0 if left.is_base else left.score, left.threshold) if left else (judgement.score, judgement.threshold)
    )
    if threshold is None:
        return None
    return max(score, 0) / threshold - 1 if score <= threshold else (score - threshold) / (1 - threshold)
