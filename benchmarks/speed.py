"""Time the commands as whole processes, in forward passes of the same model, measured in the same run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import torch

from benchmarks import zoo
from benchmarks.case import machine, print_table

REPEATS = 3


def seconds(work: Callable[[int], object]) -> float:
    def once(repeat: int) -> float:
        start = time.perf_counter()
        work(repeat)
        return time.perf_counter() - start

    return statistics.median(once(repeat) for repeat in range(REPEATS))


def measure() -> dict[str, float]:
    """Seconds for a forward pass of RLFN at 256x256 and for `verify`; for the others, less the import of torch."""
    owner, stranger = zoo.named("real/team04_rlfn"), zoo.named("real/rfdn_baseline")
    module, image = owner.module(), torch.rand(1, 3, 256, 256)
    with torch.no_grad():
        module(image)
        forward = seconds(lambda _: module(image))
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments: str, expect: int = 0) -> None:
            env = os.environ | {"NWAAS_HOME": f"{folder}/home"}
            done = subprocess.run([sys.executable, *arguments], cwd=folder, env=env, capture_output=True, text=True)
            if done.returncode != expect:
                raise click.ClickException(done.stderr)

        start_up = seconds(lambda _: python("-c", "import torch"))
        commit = seconds(lambda n: python("-m", "nwaas", "commit", owner.spec, "--text", "ACME", "--out", f"{n}.json"))
        audit = ("-m", "nwaas", "audit", "--commitment", "0.json")
        copy, other = (seconds(lambda _, s=s: python(*audit, s.spec)) for s in (owner, stranger))
        transcript = str(next(Path(folder).glob("*.zip")))
        verify = seconds(lambda _: python("-m", "nwaas", "verify", transcript, expect=3))
    timed = {"commit": commit, "audit of a copy": copy, "audit of a stranger": other}
    return {"forward": forward, **{name: value - start_up for name, value in timed.items()}, "verify": verify}


@click.command(help=__doc__)
def main() -> None:
    times = measure()
    rows = [(name, f"{value:.2f}", f"{value / times['forward']:.1f}") for name, value in times.items()]
    print_table((f"RLFN on {machine()}", "seconds", "forward passes"), rows)


if __name__ == "__main__":
    main()
