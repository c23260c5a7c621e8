"""Progress bars, on standard error, and only where it is a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar, cast

from tqdm import tqdm

T = TypeVar("T")


def counted(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    return tqdm(items, label, total, leave=False, disable=None if label else True, delay=0.2)


def progress(items: Sequence[T], label: str) -> Sequence[T]:
    return cast("Sequence[T]", counted(items, len(items), label))
