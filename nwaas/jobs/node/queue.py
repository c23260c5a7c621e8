"""Accepted audits, one to a folder. The disk holds all their state, so they survive a kill."""

import contextlib
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import msgspec

from nwaas.errors import InputError
from nwaas.records import files

SUSPECT, RESULT, TRANSCRIPT, REPORT = "suspect", "result.json", "transcript.zip", "report.html"
_ID = re.compile(r"[0-9a-f]{48}")


@dataclass(frozen=True)
class Terms:
    """What each audit's process is told, on its standard input."""

    home: str
    passphrase: str | None
    commitment: str | None
    opening: str | None
    model: str | None
    bases: tuple[str, ...]
    tsa: str | None
    device: str | None
    gigabytes: float
    seconds: float


class Queue:
    def __init__(self, folder: Path, terms: Terms) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder, self._terms, self._lock = folder, terms, filelock.FileLock(folder / "lock")
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError("Another server is running for this commitment and this NWAAS_HOME.") from error
        for unaccepted in folder.glob("*.part"):
            shutil.rmtree(unaccepted)
        self._running: str | None = None
        self._work, self.waiting = threading.Semaphore(0), [job for job in self.jobs() if not self.file(job, RESULT)]
        for _ in self.waiting:
            self._work.release()
        threading.Thread(target=self._serve, daemon=True).start()

    def jobs(self) -> list[str]:
        """The oldest first."""
        return sorted(filter(_ID.fullmatch, os.listdir(self._folder)))

    def file(self, job: str, name: str) -> Path | None:
        return path if _ID.fullmatch(job) and (path := self._folder / job / name).exists() else None

    @contextlib.contextmanager
    def upload(self, name: str) -> Iterator[tuple[str, BinaryIO]]:
        """The job is accepted when this ends without an error, and by then it is on the disk."""
        job = f"{time.time_ns():016x}{secrets.token_hex(16)}"
        draft = self._folder / f"{job}.part"
        try:
            (draft / SUSPECT).mkdir(parents=True)
            with (draft / SUSPECT / name).open("wb") as file:
                yield job, file
                file.flush()
                os.fsync(file.fileno())
            draft.rename(self._folder / job)
            files.sync(self._folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        self.waiting.append(job)
        self._work.release()

    def state(self, job: str) -> dict[str, Any] | None:
        if result := self.file(job, RESULT):
            return {"id": job, **msgspec.json.decode(result.read_bytes())}
        return {"id": job, "state": "running" if job == self._running else "queued"} if self.file(job, "") else None

    def delete(self, job: str) -> None:
        shutil.rmtree((self._folder / job).rename(self._folder / f"{job}.part"))

    def _audit(self, folder: Path) -> str:
        """The process writes the result. What is returned is the cause, in case it didn't."""
        command = [sys.executable, "-P", "-m", "nwaas.jobs.node.worker", str(folder)]
        environment = {name: value for name, value in os.environ.items() if name != "NWAAS_TOKEN"}
        # In its own session a Ctrl-C doesn't reach it. It ends when its input closes, so when this process does.
        with subprocess.Popen(command, 0, stdin=subprocess.PIPE, env=environment, start_new_session=True) as process:
            try:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.write(msgspec.json.encode(self._terms) + b"\n")  # type: ignore[union-attr]
                process.wait(self._terms.seconds)
            except subprocess.TimeoutExpired:
                process.kill()
                return f"The audit went past the limit of {self._terms.seconds:g} seconds."
        return f"The audit crashed, or went past the limit of {self._terms.gigabytes:g} GB of memory."

    def _serve(self) -> None:
        while self._work.acquire():
            self._running = self.waiting[0]
            folder = self._folder / self._running
            with contextlib.suppress(InputError, OSError):  # With a full disk, the job waits for the next start.
                cause = self._audit(folder)
                if not (folder / RESULT).exists():
                    files.create(folder / RESULT, msgspec.json.encode({"state": "failed", "error": cause}))
                shutil.rmtree(folder / SUSPECT)
            self._running = None
            del self.waiting[0]
