"""The measured rate of false accusations. `python -m benchmarks.errors` writes the counts beside this file."""

import json
import re
from importlib.resources import files


def family_of(spec: str) -> str:
    """An input without its sizes."""
    return re.sub(":[0-9]+", "", spec)


def error_rate(spec: str) -> str:
    counts = json.loads(files(__package__).joinpath("error_rates.json").read_bytes()).get(family_of(spec))
    if not counts:
        return "No error rate has been measured for this kind of model."
    return (
        "On the held-out benchmark of small {jobs}, {accused_pairs} of {pairs} unrelated pairs were accused "
        "({accused_models} of {models} models, {accused_lineages} of {lineages} lineages). "
        "No rate is known for other jobs."
    ).format_map(counts)
