"""When things happened, who says so, and whether that puts the owner first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from nwaas.description import Dated
from nwaas.errors import InputError, InvalidRecordError
from nwaas.records.bundle import Signed
from nwaas.records.commitment import Commitment
from nwaas.records.timestamps import Root

UNPROVEN, OWNER_FIRST = "unproven", "owner-first"
_EARLIEST_ZONE = timedelta(hours=14)
_LONGEST_SOURCE = 1000


def _written(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def _start(dated: Dated) -> datetime:
    """A bare date names no time zone, so it starts when it does anywhere."""
    try:
        time = datetime.fromisoformat(dated.date)
        return time if time.tzinfo else time.replace(tzinfo=UTC) - _EARLIEST_ZONE
    except (ValueError, OverflowError) as error:
        raise InvalidRecordError(f"{dated.date} is not a date.") from error


def dated(when: str | date | None, source: str | None, option: str) -> Dated | None:
    """A date as a user gives it, with the place where anyone can check it."""
    if when is None and source is None:
        return None
    if when is None or not source or not source.strip() or len(source) > _LONGEST_SOURCE:
        raise InputError(f"{option} and --source go together: a date, and in one line where anyone can check it.")
    text = str(when).strip()
    try:
        time = datetime.fromisoformat(text)
        found = Dated(_written(time) if time.tzinfo else time.date().isoformat(), source)
        if _start(found) > datetime.now(UTC):
            raise InputError(f"{option} {text} lies in the future.")
    except (ValueError, OverflowError, InvalidRecordError) as error:
        raise InputError(f"{option} takes a date as 2026-05-31 or 2026-05-31T14:00Z, and not {text!r}.") from error
    return found


@dataclass(frozen=True)
class Moment:
    time: str
    authority: str | None = None
    """The trusted timestamp authority that vouches for it. Without one it is the signer's own word."""

    def __str__(self) -> str:
        return f"{self.time} ({f'timestamped by {self.authority}' if self.authority else 'self-declared'})"


def generations(commitment: Signed[Commitment]) -> Iterator[Signed[Commitment]]:
    yield commitment
    if earlier := commitment.content.predecessor():
        yield from generations(earlier)


def moment(records: Sequence[Signed[Any]], roots: Sequence[Root]) -> Moment:
    """The earliest time that a trusted authority vouches for, or else the earliest that a signer declared."""
    stamps = (Moment(_written(each.time), each.authority(roots)) for record in records for each in record.timestamps)
    trusted = [stamp for stamp in stamps if stamp.authority]
    return min(trusted or [Moment(record.content.signer.time) for record in records], key=lambda each: each.time)


def priority(committed: Moment, first_seen: Dated | None) -> str:
    start = first_seen and _start(first_seen)
    return OWNER_FIRST if start and committed.authority and committed.time < _written(start) else UNPROVEN
