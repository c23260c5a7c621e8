"""Where the workers run: in local processes, or on a Ray cluster. One that dies takes only its own model with it."""

import faulthandler
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from nwaas.confinement import confine
from nwaas.errors import InputError
from nwaas.jobs.scanning.prints import Print, Settings

Results = Iterator[tuple[str, Print | None]]
"""For each digest its print, or None if every worker that tried it died."""
_TRIES = 2


@cache
def _runner() -> Callable[[Path, Settings], Print]:
    """The workers share the cores, so each takes one."""
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    from nwaas.jobs.scanning.worker import take_print

    return take_print


def _task(path: Path, settings: Settings) -> Print:
    confine(settings.gigabytes)
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(settings.seconds, file=nowhere, exit=True)  # It stops native code too.
        try:
            return _runner()(path, settings)
        finally:
            faulthandler.cancel_dump_traceback_later()


def locally(tasks: dict[str, Path], settings: Settings, workers: int | None) -> Results:
    import pebble

    count = min(workers or os.cpu_count() or 1, len(tasks))
    pool: Any = pebble.ProcessPool(count, context=multiprocessing.get_context("spawn"))
    try:
        for _ in range(_TRIES):
            running, tasks = {pool.schedule(_task, [p, settings]): (name, p) for name, p in tasks.items()}, {}
            for future in as_completed(running):
                name, path = running.pop(future)
                if future.exception():
                    tasks[name] = path
                else:
                    yield name, future.result()
        yield from ((name, None) for name in tasks)
    finally:
        pool.stop()
        pool.join()


def on_ray(tasks: dict[str, Path], settings: Settings, address: str) -> Results:
    """Every node needs nwaas, and the collection and the class files at the same paths."""
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs the extra `nwaas[ray]`.") from error
    try:
        context = ray.init(address, logging_level="error", log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise InputError(f"Can't reach the Ray cluster at {address}: {error}") from error
    with context:
        task = ray.remote(num_cpus=1, max_retries=_TRIES - 1)(_task)
        running = {task.remote(path, settings): name for name, path in tasks.items()}
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                found: Print | None = ray.get(done)
            except ray.exceptions.RayError:
                found = None
            yield running.pop(done), found
