"""The error counts and the spread of scores that nwaas states in its output and draws in its reports."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

import nwaas
from nwaas.evidence import error_rates

FILE = Path(error_rates.__file__).with_suffix(".json")


@dataclass(frozen=True)
class Pair:
    models: tuple[str, str]
    lineages: tuple[str, str]
    innocent: bool
    done: nwaas.Audited


def _histogram(pairs: Sequence[Pair]) -> list[int]:
    standings = [error_rates.standing(pair.done.findings.challenge) for pair in pairs]
    return np.histogram([value for value in standings if value is not None], error_rates.BINS, (-1, 1))[0].tolist()


def state(split: str, family: str, jobs: str, pairs: Sequence[Pair]) -> None:
    """Only counts on lineages that didn't set the thresholds are kept."""
    innocents, counts = [pair for pair in pairs if pair.innocent], {}
    for prefix, chosen in (("", innocents), ("accused_", [pair for pair in innocents if pair.done.verdict.accuses])):
        counts[f"{prefix}pairs"] = len(chosen)
        for unit in ("models", "lineages"):
            counts[prefix + unit] = len({name for pair in chosen for name in getattr(pair, unit)})
    click.echo(f"{family}: {json.dumps(counts)}")
    if split == "held-out":
        spread = {"innocents": _histogram(innocents), "relatives": _histogram([p for p in pairs if not p.innocent])}
        stated = json.loads(FILE.read_text()) | {family: {"jobs": jobs, **counts, **spread}}
        FILE.write_text(
            "{\n" + ",\n".join(f' "{name}": {json.dumps(stated[name])}' for name in sorted(stated)) + "\n}\n"
        )
