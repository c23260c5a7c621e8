"""JSON that has only one reading: no duplicate keys, no NaN, no unknown fields."""

import json
from collections import Counter
from typing import NoReturn, TypeVar

import msgspec

from nwaas.errors import InvalidRecordError

T = TypeVar("T")
LIMIT = 1 << 20


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"duplicate key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r}")
    return found


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON number")


def decode(data: bytes, shape: type[T], what: str) -> T:
    if len(data) > LIMIT:
        raise InvalidRecordError(f"The {what} is over the limit of {LIMIT:,} bytes.")
    try:
        return msgspec.convert(json.loads(data, object_pairs_hook=_unique, parse_constant=_refuse), shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InvalidRecordError(f"The {what} is malformed: {error}.") from error


def encode(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
