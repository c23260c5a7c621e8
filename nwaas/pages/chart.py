"""The geometry of the report's chart: one score, beside the benchmark's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_LEFT, _RIGHT, _ROW, _TOP = 150, 620, 34, 16


@dataclass(frozen=True)
class Row:
    name: str
    y: int
    bars: list[tuple[float, float, float]]
    """The left edge, width and height of each."""


@dataclass(frozen=True)
class Chart:
    rows: list[Row]
    score: float
    threshold: float
    ticks: list[tuple[float, str]]
    height: int
    left: int = _LEFT
    right: int = _RIGHT


def _x(standing: float) -> float:
    return round(_LEFT + (standing + 1) / 2 * (_RIGHT - _LEFT), 1)


def chart(standing: float, histograms: Mapping[str, Sequence[int]]) -> Chart:
    """Standings run from -1, for no agreement, through the threshold at 0, to 1. The bins divide that evenly."""
    rows = []
    for number, (name, counts) in enumerate(histograms.items(), 1):
        step, tallest = 2 / len(counts), max(*counts, 1)
        width = _x(step) - _x(0) - 1
        bars = [(_x(n * step - 1), width, 2 + (_ROW - 8) * count / tallest) for n, count in enumerate(counts) if count]
        rows.append(Row(f"{name}: {sum(counts)}", _TOP + number * _ROW, bars))
    ticks = [(_x(-1), "nothing in common"), (_x(0), "threshold"), (_x(1), "identical")]
    return Chart(rows, _x(standing), _x(0), ticks, _TOP + max(len(rows), 1) * _ROW + 18)
