"""From the prints of a collection to its hits and its families."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.sketch import matches
from nwaas.jobs.scanning.prints import Print
from nwaas.records.commitment import Commitment


@dataclass(frozen=True)
class Entry:
    path: Path
    name: str
    """As it would be named on the command line."""
    digest: str
    print: Print


@dataclass(frozen=True)
class Hit:
    """A lead, and no verdict."""

    suspect: str
    matches: str
    """A protected model or its commitment, or another model of the collection."""
    by: Literal["digest", "behaviour"]
    score: float | None
    threshold: float | None
    command: str
    """What would test it."""


def _command(suspect: Entry, model: Entry | None, commitment: Path | None) -> str:
    audit = ["nwaas", "audit", suspect.name, *(["--model", model.name] if model else []), "--commitment"]
    if commitment or not model:
        return shlex.join([*audit, str(commitment)])
    fresh, takes = f"{model.digest[:12]}.commitment.json", ["--input", model.print.input] * bool(model.print.input)
    return f"{shlex.join(['nwaas', 'commit', model.name, *takes, '--out', fresh])}; {shlex.join([*audit, fresh])}"


def _groups(entries: Sequence[Entry]) -> dict[tuple[str, tuple[int, ...]], list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        if entry.print.sketch:
            groups[entry.print.input, entry.print.shape].append(entry)
    return groups


def find_hits(
    found: Sequence[Entry], protected: Sequence[Entry] | None, commitments: dict[Path, Commitment]
) -> tuple[list[Hit], int]:
    """The hits, and the number of pairs whose behaviour was compared. Without `protected`, within the collection."""
    committed = {each.model.tensors: path for path, each in commitments.items()}
    hits, compared = dict[tuple[Path, Path], Hit](), 0

    def add(suspect: Entry, model: Entry, score: float | None, threshold: float | None) -> None:
        by: Literal["digest", "behaviour"] = "digest" if suspect.print.tensors == model.print.tensors else "behaviour"
        command = _command(suspect, model, committed.get(model.print.tensors or ""))
        if suspect.path.resolve() != model.path.resolve():
            hits[suspect.path, model.path] = Hit(str(suspect.path), str(model.path), by, score, threshold, command)

    twins = defaultdict(list)
    for entry in protected or ():
        twins[entry.print.tensors].append(entry)
    for entry in (entry for entry in found if entry.print.tensors):
        for twin in twins[entry.print.tensors]:
            add(entry, twin, None, None)
        if not twins[entry.print.tensors] and (path := committed.get(entry.print.tensors or "")):
            hits[entry.path, path] = Hit(str(entry.path), str(path), "digest", None, None, _command(entry, entry, path))
        twins[entry.print.tensors] += [entry] * (protected is None)

    against = _groups(found if protected is None else protected)
    for (spec, shape), group in _groups(found).items():
        if others := against.get((spec, shape)):
            mine, theirs = ([e.print.sketch for e in entries if e.print.sketch] for entries in (group, others))
            compared += len(group) * (len(group) - 1) // 2 if protected is None else len(group) * len(others)
            for row, column, score, threshold in matches(parse_kind(spec), mine, None if protected is None else theirs):
                add(group[row], others[column], score, threshold)
    return [hits[pair] for pair in sorted(hits)], compared


def families(hits: Sequence[Hit]) -> Iterator[list[str]]:
    """The models that hits connect, the largest family first."""
    family: dict[str, set[str]] = {}
    for hit in hits:
        first, second = (family.setdefault(name, {name}) for name in (hit.suspect, hit.matches))
        if first is not second:
            first |= second
            family |= dict.fromkeys(second, first)
    distinct = {id(members): sorted(members) for members in family.values()}
    return iter(sorted(distinct.values(), key=lambda members: (-len(members), members)))
