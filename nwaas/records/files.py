"""Reading files within a limit, and writing them whole or not at all."""

import os
import secrets
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError


def read(path: Path, what: str, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # A pipe has none.
            data = file.read((size or limit) + 1) if size <= limit else None
    except OSError as error:
        raise InputError(f"Can't read the {what} {path}: {error.strerror}.") from error
    if data is None or len(data) > limit:
        raise InvalidRecordError(f"{path} is too large to be a {what}: the limit is {limit:,} bytes.")
    return data


def check_writable(path: Path) -> None:
    """Fail now, and not after the work whose result would go there."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and nwaas overwrites nothing. Move it, or choose another --out.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Can't write {path}: {folder} is not a writable folder. Choose another --out.")


def create(path: Path, data: bytes, mode: int = 0o666, replace: bool = False) -> None:
    """Make a file that is on the disk, whole, before it has its name. One of that name stays, unless `replace`."""
    draft = path.with_name(f".nwaas-{secrets.token_hex(8)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (os.replace if replace else _name)(draft, path)
        finally:
            draft.unlink(missing_ok=True)
        sync(path.parent)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from error


def _name(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:  # Memory sticks and cloud drives have no hard links: claim the name, then fill it.
        path.touch(exist_ok=False)
        draft.replace(path)


def sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
