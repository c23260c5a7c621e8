"""How several values, or a file, become one hash."""

import hashlib
import mmap
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

from nwaas.description import ModelFile
from nwaas.errors import InputError
from nwaas.locator import Locator

_WINDOW = 1 << 23


def tagged_hash(tag: str, *fields: bytes) -> bytes:
    """SHA-256 of a domain tag and the fields, each behind its length, so that no two lists collide."""
    digest = hashlib.sha256()
    for field in (f"nwaas/1/{tag}".encode(), *fields):
        digest.update(len(field).to_bytes(8, "big"))
        digest.update(field)
    return digest.digest()


def hash_span(file: BinaryIO, start: int, end: int) -> bytes:
    """The SHA-256 of part of a file. Mapping a window at a time spares a copy, and keeps memory flat."""
    digest = hashlib.sha256()
    for position in range(start, end, _WINDOW):
        lead = position % mmap.ALLOCATIONGRANULARITY
        length = lead + min(_WINDOW, end - position)
        with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_COPY, offset=position - lead) as window:
            digest.update(memoryview(window)[lead:])
    return digest.digest()


def describe_file(path: Path, root: Path | None = None) -> ModelFile:
    """A file's name within its model, its size and its SHA-256. The rest of its path is nobody else's business."""
    name = path.relative_to(root).as_posix() if root and path.is_relative_to(root) else path.name
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        return ModelFile(os.fsencode(name).decode(errors="replace"), size, hash_span(file, 0, size).hex())


def tensor_hash(dtype: str, shape: Sequence[int], data_digest: bytes) -> bytes:
    return tagged_hash("tensor", dtype.encode(), ",".join(map(str, shape)).encode(), data_digest)


def tensors_digest(hashes: Iterable[bytes]) -> str:
    """Names, order and repeats don't count, so the digest survives renamed keys and tied tensors left out."""
    return tagged_hash("tensors", *sorted(set(hashes))).hex()


def both_digests(
    paths: Sequence[Path], hashes: Iterable[bytes], root: Path | None = None
) -> tuple[str, tuple[ModelFile, ...]]:
    """Of the tensors and of the files, side by side."""
    try:
        with ThreadPoolExecutor() as pool:
            files = pool.map(lambda path: describe_file(path, root), paths)
            return tensors_digest(hashes), tuple(files)
    except OSError as error:
        raise InputError(f"Can't read {error.filename}: {error.strerror}.") from error


def _is(path: Path, file: ModelFile) -> bool:
    return os.path.isfile(path) and path.stat().st_size == file.size and describe_file(path).sha256 == file.sha256


def first_missing(files: Sequence[ModelFile], locator: Locator) -> ModelFile | None:
    """The first of a model's recorded files that is not where the locator points. The first file holds weights."""
    named = [locator.weights, *filter(None, [locator.configs]), *(path for path, _ in locator.loras)]
    whole = locator.weights.is_dir() or locator.weights.name.endswith(".index.json")
    for number, file in enumerate(files):
        inside = Path(*(part for part in file.name.split("/") if part != ".."))
        places = [place for path in named for place in (path, (path if path.is_dir() else path.parent) / inside)]
        if not any(_is(place, file) for place in dict.fromkeys(places if number or whole else places[:1])):
            return file
    for lora, _ in locator.loras:  # With a LoRA that isn't recorded, it is another model.
        if not any(_is(place, file) for file in files for place in (lora, lora / Path(file.name).name)):
            return files[0]
    return None
