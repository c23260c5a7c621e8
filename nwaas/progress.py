"""Progress bars, on standard error, and only where it is a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar, cast

T = TypeVar("T")


def counted(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    if not (label and sys.stderr and sys.stderr.isatty()):
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=0.2)


def progress(items: Sequence[T], label: str) -> Sequence[T]:
    return cast("Sequence[T]", counted(items, len(items), label))
