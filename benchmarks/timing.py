"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

NWAAS = (sys.executable, "-m", "nwaas")
_WATCHER = """import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    """The peak of its resident memory."""
    output: str


def run(folder: Path, *command: object, expect: int = 0) -> Run:
    """A small process starts it, since a child's peak memory begins at its parent's."""
    env = os.environ | {"NWAAS_HOME": str(folder / "home")}
    with tempfile.NamedTemporaryFile("r") as figures:
        watched = [sys.executable, "-c", _WATCHER, figures.name, *map(str, command)]
        done = subprocess.run(watched, cwd=folder, env=env, capture_output=True, text=True)
        seconds, kilobytes = map(float, figures.read().split())
    if done.returncode != expect:
        raise click.ClickException(done.stderr)
    return Run(seconds, kilobytes * 1024 / 1e9, done.stdout)


def seconds(work: Callable[[int], object], repeats: int = 3) -> float:
    """The median."""

    def once(repeat: int) -> float:
        start = time.perf_counter()
        done = work(repeat)
        return done.seconds if isinstance(done, Run) else time.perf_counter() - start

    return statistics.median(map(once, range(repeats)))
