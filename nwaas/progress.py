"""Progress bars, on standard error, and only where it is a terminal."""

from collections.abc import Sequence
from typing import TypeVar, cast

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Sequence[T], label: str) -> Sequence[T]:
    return cast("Sequence[T]", tqdm(items, label, leave=False, disable=None, delay=0.2))
