"""The measured rate of false accusations. `python -m benchmarks.errors` writes the counts beside this file."""

import json
from importlib.resources import files


def error_rate(spec: str) -> str:
    counts = json.loads(files(__package__).joinpath("error_rates.json").read_bytes()).get(spec)
    if not counts:
        return "No error rate has been measured for this kind of model."
    return (
        "On the held-out benchmark of small {jobs}, {accused_pairs} of {pairs} unrelated pairs were accused "
        "({accused_models} of {models} models, {accused_lineages} of {lineages} lineages). "
        "No rate is known for other jobs."
    ).format_map(counts)
