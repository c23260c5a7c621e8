"""One commitment in a scratch folder, and the plumbing that every benchmark shares."""

import multiprocessing
import os
import platform
import secrets
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import torch
from tqdm import tqdm

import nwaas
from nwaas.evidence.decoder import ncc
from nwaas.evidence.exact import Array

workers_option = click.option("--workers", default=os.cpu_count(), help="Processes, of one thread each.")


@dataclass(frozen=True)
class Case:
    folder: Path
    home: nwaas.Home
    committed: nwaas.Committed
    auditor: nwaas.Auditor
    seconds: float
    """What the commit took."""

    def audit(self, suspect: Any, keep: bool = False) -> nwaas.Audited:
        done = self.auditor.audit(suspect, self.folder)
        if not keep:
            done.transcript.unlink()
        return done

    def reading(self, probes: Array, seed: bytes) -> float:
        """The mark's NCC from the owner's model, asked these probes in the place of the triggers."""
        model, kit = self.auditor.model, self.auditor.kit
        return ncc(kit.decode(model.ask(probes, seed, "")), kit.mark)

    def wrong_key(self) -> float:
        key = secrets.token_bytes(32)
        return self.reading(self.auditor.kit.triggers(key), key)


@contextmanager
def committed(model: Any, auditing: dict[str, Any] | None = None, **options: Any) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        folder, home = Path(name), nwaas.Home(Path(name, "home"))
        start = time.perf_counter()
        done = nwaas.commit(model, out=folder / "commitment.json", home=home, **options)
        seconds = time.perf_counter() - start
        auditing = {"bases": options.get("bases", ())} | (auditing or {})
        yield Case(folder, home, done, nwaas.Auditor(done.path, model=model, home=home, **auditing), seconds)


def _one_thread() -> None:
    torch.set_num_threads(1)


def in_parallel(job: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], workers: int) -> list[Any]:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _one_thread) as pool:
        results = list(tqdm(pool.map(job, *zip(*tasks, strict=True)), total=len(tasks), disable=None))
    del os.environ["OPENBLAS_NUM_THREADS"]
    return results


def _call(job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return job(*arguments)


def each_in_parallel(tasks: Sequence[tuple[Callable[..., Any], tuple[Any, ...]]], workers: int) -> list[Any]:
    return in_parallel(_call, tasks, workers)


def print_targets(rows: Sequence[tuple[str, str, str, bool]]) -> None:
    """Exits with 1 if one was missed."""
    print_table((machine(), "target", "measured", "met"), rows)
    sys.exit(0 if all(row[-1] for row in rows) else 1)


def tally(audits: Iterable[nwaas.Audited]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in Counter(done.verdict for done in audits).most_common())


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        cells = (("yes" if cell else "NO") if isinstance(cell, bool) else str(cell) for cell in row)
        click.echo(f"| {' | '.join(cells)} |")
    click.echo()


def machine() -> str:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return f"{os.cpu_count()} {platform.machine()} cores, {device}, torch {torch.__version__}"
