"""Check a folder of models against protected ones, or against each other."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from nwaas import pages
from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence.kinds import parse_kind
from nwaas.hashing import describe_file, tagged_hash
from nwaas.jobs.discovery import commitments_in
from nwaas.jobs.scanning import pools
from nwaas.jobs.scanning.leads import Entry, Hit, families, find_hits
from nwaas.jobs.scanning.prints import Cache, Print, Settings
from nwaas.jobs.scanning.survey import Item, models_in
from nwaas.locator import Locator, PathArgument
from nwaas.pages.families import drawing
from nwaas.progress import counted
from nwaas.records import files
from nwaas.records.commitment import Commitment, read_commitment
from nwaas.records.home import Home

_DIED = "Loading or running it crashed, or went past the limit on memory or time."


@dataclass(frozen=True)
class Scanned:
    hits: list[Hit]
    families: list[list[str]]
    skipped: dict[str, str]
    """Each file whose behaviour couldn't be compared, and why."""
    models: int
    compared: int
    """The number of pairs."""
    ran: int
    """The number of models that weren't in the cache."""


def _registered(argument: str) -> tuple[str, str, str]:
    match = re.fullmatch(r"(.+\.py):(\w+)", argument, re.DOTALL)
    file, name = match.groups() if match else (argument, "")
    try:
        return os.path.abspath(file), name, describe_file(Path(file)).sha256
    except OSError as error:
        raise InputError(f"Can't read the class file {file}: {error.strerror}.") from error


def _protected(against: Sequence[Locator], skipped: dict[str, str]) -> tuple[list[Item], dict[Path, Commitment]]:
    items, commitments = list[Item](), {}
    for path in (each.weights for each in against):
        if not path.exists():
            raise InputError(f"There is no {path} to scan against.")
        listed = commitments_in(path if path.is_dir() else path.parent)
        if path in listed:
            commitments[path] = read_commitment(path).content
            continue
        items += models_in(path)
        for inside in listed if path.is_dir() else ():
            try:
                commitments[inside] = read_commitment(inside).content
            except InvalidRecordError as error:
                skipped[str(inside)] = str(error)
    return items, commitments


def _entries(
    items: Sequence[Item], cache: Cache, settings: Settings, ray: str | None, workers: int | None
) -> tuple[list[Entry], int]:
    hashes = cache.hashes([path for item in items for path in item.files])

    def digest(item: Item) -> str:
        if not all(path in hashes for path in item.files):
            return ""
        names = [os.fsencode(path.name) for path in item.files] * (len(item.files) > 1)
        return tagged_hash("model", *names, *(hashes[path].encode() for path in item.files)).hex()

    digests = list(map(digest, items))
    prints = {name: cache.print_of(name, settings) for name in digests} | {"": Print(failure="It can't be read.")}
    tasks = {name: item.path.absolute() for name, item in zip(digests, items, strict=True) if not prints[name]}
    if tasks:
        results = pools.on_ray(tasks, settings, ray) if ray else pools.locally(tasks, settings, workers)
        for name, found in counted(results, len(tasks), "Running models"):
            prints[name] = found
            if found:
                cache.keep(name, found)
    classes = {code: file for file, _, code in settings.classes}

    def entry(item: Item, name: str) -> Entry:
        found, path = (
            prints[name] or Print(failure=_DIED),
            os.path.join(*["."] * str(item.path).startswith("-"), item.path),
        )
        wiring = f"@{classes[found.factory[0]]}:{found.factory[1]}" if found.factory else ""
        return Entry(item.path, path + wiring, name, found)

    return list(map(entry, items, digests)), len(tasks)


def scan(
    folder: PathArgument,
    *,
    against: Sequence[PathArgument] = (),
    classes: Sequence[str] = (),
    inputs: Sequence[str] = (),
    html: PathArgument | None = None,
    ray: str | None = None,
    workers: int | None = None,
    gigabytes: float = 16,
    minutes: float = 30,
    device: str | None = None,
    home: Home | None = None,
) -> Scanned:
    """`against` holds models, commitments, or folders of both. Without it, the models are compared with each other."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder.")
    if html is not None:
        files.check_writable(Path(html))
    named, skipped = list(map(Locator.parse, against)), dict[str, str]()
    if any(each.loras or each.configs for each in named):
        raise InputError("A scan takes whole models. Merge the LoRA, or save the checkpoint as a diffusers folder.")
    protected, commitments = _protected(named, skipped)
    items = list(models_in(Path(folder)))
    wirings = [*classes, *(f"{each.factory[0]}:{each.factory[1]}" for each in named if each.factory)]
    specs = [parse_kind(spec).spec for spec in inputs] + sorted({each.input for each in commitments.values()})
    with closing(Cache((home or Home()).path)) as cache:
        settings = Settings(cache.seed, tuple(map(_registered, wirings)), tuple(specs), device, gigabytes, 60 * minutes)
        entries, ran = _entries([*items, *protected], cache, settings, ray, workers)
    skipped |= {str(entry.path): entry.print.failure for entry in entries if entry.print.failure}
    hits, compared = find_hits(entries[: len(items)], entries[len(items) :] if against else None, commitments)
    done = Scanned(hits, list(families(hits)), skipped, len(items), compared, ran)
    if html is not None:
        links = [(hit.suspect, hit.matches, hit.score or 1) for hit in hits]
        files.create(Path(html), pages.render("scan", done=done, drawings=[drawing(f, links) for f in done.families]))
    return done
