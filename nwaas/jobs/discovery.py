"""Finding the commitment, its opening and its model among the files at hand, by their content."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError, NwaasError
from nwaas.hashing import describe_file
from nwaas.locator import Locator
from nwaas.records.bundle import MEDIA_TYPE, Signed
from nwaas.records.commitment import Commitment, read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import HEADER_SIZE, addressed


def _files(*folders: Path) -> list[Path]:
    distinct = {folder.resolve(): folder for folder in folders}.values()
    return [path for folder in distinct for path in sorted(folder.iterdir()) if path.is_file()]


def _starts(*folders: Path) -> Iterator[tuple[Path, bytes]]:
    for path in _files(*folders):
        with contextlib.suppress(OSError), path.open("rb") as file:
            yield path, file.read(HEADER_SIZE)


def find_commitment() -> Path:
    found, damaged = {}, None
    for path, start in _starts(Path()):
        if path.name.endswith(".commitment.json") or MEDIA_TYPE.encode() in start:
            try:
                found[read_commitment(path).id] = path
            except NwaasError as error:
                damaged = InvalidRecordError(f"{path}: {error}")
    if len(found) > 1:
        names = ", ".join(map(str, found.values()))
        raise InputError(f"This folder holds several commitments: {names}. Choose one with --commitment.")
    if not found:
        raise damaged or InputError("This folder holds no commitment. Name one with --commitment.")
    return next(iter(found.values()))


def find_opening(commitment: Signed[Commitment], folder: Path, home: Home) -> Path:
    if (own := home.opening_path(commitment.id)).exists():
        return own
    addresses = ((path, addressed(start)) for path, start in _starts(Path(), folder))
    found = {address[1]: path for path, address in addresses if address and address[0] == commitment.id}
    if not found:
        raise InputError(
            "There is no opening for this commitment here. Send the owner your key from `nwaas keygen --out`, and "
            "ask for the file from `nwaas disclose`. If you have it already, name it with --opening."
        )
    return found.get(home.public_key.fingerprint) or next(iter(found.values()))


def find_model(commitment: Signed[Commitment], folder: Path, home: Home, named: list[Locator]) -> Locator:
    """The committed file. Its class is taken only from a model that the user named, since finding it would run it."""
    model = commitment.content.model
    if not model.files:
        raise InputError("The commitment is to a Python module. Name the model with --model WEIGHTS@FILE.py:NAME.")
    first, loader = model.files[0], model.loader
    places = [*_files(Path(), folder), *filter(None, [home.last_seen(commitment.id)])]
    for place in places:
        with contextlib.suppress(OSError):
            if place.is_dir() or place.name.endswith(".index.json"):
                path = (place if place.is_dir() else place.parent) / Path(first.name).name
            else:
                path = place
            if path.stat().st_size == first.size and describe_file(path).sha256 == first.sha256:
                break
    else:
        raise InputError(f"The committed model, {first.name}, is not in this folder. Name it with --model.")
    if loader.kind != "class":
        return Locator(place)
    if not (factories := [each.factory for each in named if each.factory]):
        raise InputError(
            "The committed model is built by the owner's class, and nwaas runs code only when you name it. "
            f"Add --model {place}@FILE.py:{loader.name}."
        )
    return Locator(place, (factories[0][0], loader.name))
