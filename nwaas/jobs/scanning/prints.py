"""What a scan keeps of each model, and the cache that keeps it."""

import contextlib
import os
import secrets
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import msgspec

from nwaas.errors import InputError
from nwaas.evidence import SCORING_VERSION
from nwaas.evidence.sketch import Sketch
from nwaas.hashing import describe_file, tagged_hash


@dataclass(frozen=True)
class Settings:
    """What every worker is told."""

    seed: bytes
    classes: tuple[tuple[str, str, str], ...]
    """Each registered file, the name in it or "" for all, and the file's hash."""
    inputs: tuple[str, ...]
    device: str | None
    gigabytes: float
    seconds: float

    @property
    def attempts(self) -> str:
        """A model that couldn't be run is tried again when this changes."""
        return tagged_hash("scan", repr(([each[1:] for each in self.classes], self.inputs)).encode()).hex()


@dataclass(frozen=True)
class Print:
    tensors: str | None = None
    sketch: Sketch | None = None
    input: str = ""
    shape: tuple[int, ...] = ()
    factory: tuple[str, str] | None = None
    """The hash of its class file, and the name in it."""
    failure: str | None = None
    attempts: str = ""

    def holds(self, settings: Settings) -> bool:
        if self.failure:
            return self.attempts == settings.attempts
        return not self.factory or any(self.factory[0] == code for *_, code in settings.classes)


class Cache:
    """The operator's secret seed, the hashes of files that haven't changed, and a print for each digest."""

    def __init__(self, folder: Path) -> None:
        path = folder / f"scan-{SCORING_VERSION}.sqlite"
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=60, isolation_level=None)
            self._db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
            self._db.execute("CREATE TABLE IF NOT EXISTS kept (name TEXT PRIMARY KEY, value BLOB)")
            self._db.execute("INSERT OR IGNORE INTO kept VALUES ('seed', ?)", (secrets.token_bytes(32),))
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Can't use the scan's cache {path}: {error}. It is safe to delete.") from error
        self.seed = self._get("seed") or b""

    def close(self) -> None:
        self._db.close()

    def _get(self, name: str) -> bytes | None:
        row = self._db.execute("SELECT value FROM kept WHERE name = ?", (name,)).fetchone()
        return bytes(row[0]) if row else None

    def _put(self, name: str, value: bytes) -> None:
        with contextlib.suppress(
            sqlite3.OperationalError
        ):  # A full disk costs the next scan time, and this one nothing.
            self._db.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", (name, value))

    def hashes(self, paths: Sequence[Path]) -> dict[Path, str]:
        """Files that can't be read are left out. The time of the last change of status can't be set back."""
        names = {}
        for path in filter(os.path.isfile, paths):
            status = path.stat()
            names[path] = f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        known = {path: kept.hex() for path, name in names.items() if (kept := self._get(name))}
        with ThreadPoolExecutor() as pool:
            for path, hashing in {
                path: pool.submit(describe_file, path) for path in names if path not in known
            }.items():
                with contextlib.suppress(OSError):
                    known[path] = hashing.result().sha256
                    self._put(names[path], bytes.fromhex(known[path]))
        return known

    def print_of(self, digest: str, settings: Settings) -> Print | None:
        found = msgspec.msgpack.decode(kept, type=Print) if (kept := self._get(digest)) else None
        return found if found and found.holds(settings) else None

    def keep(self, digest: str, found: Print) -> None:
        self._put(digest, msgspec.msgpack.encode(found))
