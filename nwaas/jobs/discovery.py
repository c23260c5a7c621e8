"""Finding the commitment, its opening and its models among the files at hand, by their content."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nwaas.description import ModelIdentity
from nwaas.errors import InputError, InvalidRecordError, NwaasError
from nwaas.hashing import first_missing
from nwaas.locator import Locator, is_hub_name
from nwaas.records.bundle import MEDIA_TYPE, Signed
from nwaas.records.commitment import Commitment, read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import HEADER_SIZE, addressed


def _entries(*folders: Path) -> list[Path]:
    distinct = {folder.resolve(): folder for folder in folders}.values()
    return [path for folder in distinct for path in sorted(folder.iterdir()) if not path.name.startswith(".")]


def _starts(*folders: Path) -> Iterator[tuple[Path, bytes]]:
    for path in filter(Path.is_file, _entries(*folders)):
        with contextlib.suppress(OSError), path.open("rb") as file:
            yield path, file.read(HEADER_SIZE)


def commitments_in(folder: Path) -> list[Path]:
    return [p for p, start in _starts(folder) if p.name.endswith(".commitment.json") or MEDIA_TYPE.encode() in start]


def find_commitment() -> Path:
    """The one commitment here, apart from any that it supersedes."""
    found, superseded, damaged = {}, set(), None
    for path in commitments_in(Path()):
        try:
            commitment = read_commitment(path)
            earlier = commitment.content.predecessor()
        except NwaasError as error:
            damaged = InvalidRecordError(f"{path}: {error}")
            continue
        superseded |= {earlier.id} if earlier else set()
        found[commitment.id, len(commitment.timestamps)] = path
    best_stamped = {name: found[name, stamps] for name, stamps in sorted(found) if name not in superseded}
    if len(best_stamped) > 1:
        names = ", ".join(sorted(map(str, best_stamped.values())))
        raise InputError(f"This folder holds several commitments: {names}. Choose one with --commitment.")
    if not best_stamped:
        raise damaged or InputError("This folder holds no commitment. Name one with --commitment.")
    return next(iter(best_stamped.values()))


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


@dataclass(frozen=True)
class Search:
    """Where to look for a recorded model: this folder, the record's, and where its owner last had it."""

    folder: Path
    remembered: Sequence[str] = ()
    classes: Path | None = None
    """A class file that the user named. None is ever looked for, since finding one would run it."""

    def _places(self, model: ModelIdentity) -> Iterator[Locator]:
        for text in self.remembered:
            with contextlib.suppress(InputError):
                yield Locator.parse(text)
        yield from map(Locator, _entries(Path(), self.folder))
        yield Locator(self.folder)

    def find(self, model: ModelIdentity, what: str, option: str) -> Locator:
        if not model.files:
            raise InputError(f"{what} is a Python module. Name it with {option} WEIGHTS@FILE.py:NAME.")
        for place in self._places(model):
            with contextlib.suppress(OSError):
                if is_hub_name(place.weights) and model.hub == place.weights.as_posix():
                    break
                if not first_missing(model.files, place):
                    break
        else:
            raise InputError(f"{what}, {model.label}, is not in this folder. Name it with {option}.")
        if model.loader.kind != "class":
            return place
        if not self.classes:
            raise InputError(
                f"{what} is built by a class, and nwaas runs code only when you name it. "
                f"Add {option} {place}@FILE.py:{model.loader.name}."
            )
        return replace(place, factory=(self.classes, model.loader.name))
