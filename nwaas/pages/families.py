"""The geometry of a family's drawing: its members in a column, with an arc for each hit."""

from collections.abc import Sequence
from dataclasses import dataclass

_ROW, _SPINE = 18, 130


@dataclass(frozen=True)
class Drawing:
    members: list[tuple[str, int]]
    arcs: list[tuple[str, float]]
    """Each one's SVG path, and its score."""
    height: int
    spine: int = _SPINE


def drawing(family: Sequence[str], links: Sequence[tuple[str, str, float]]) -> Drawing:
    rows = {name: _ROW * number + _ROW // 2 for number, name in enumerate(family)}
    arcs = []
    for first, second, score in (link for link in links if link[0] in rows):
        top, bottom = sorted((rows[first], rows[second]))
        bend = _SPINE - 160 * ((bottom - top) / (_ROW * len(family))) ** 0.6
        arcs.append((f"M{_SPINE} {top} C{bend:.0f} {top} {bend:.0f} {bottom} {_SPINE} {bottom}", score))
    return Drawing(list(rows.items()), arcs, _ROW * len(family))
