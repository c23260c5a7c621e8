"""Adding a timestamp to a commitment or a transcript that exists."""

from dataclasses import replace
from pathlib import Path

from nwaas.errors import InputError
from nwaas.locator import PathArgument
from nwaas.records import archive, bundle, files
from nwaas.records.commitment import Commitment
from nwaas.records.transcript import Transcript


def stamp(record: PathArgument, *, tsa: str, out: PathArgument | None = None) -> Path:
    """Everything that the record held stays in it, so it is changed in place unless `out` names a new file."""
    path = Path(record if out is None else out)
    if out is not None:
        files.check_writable(path)
    data = files.read(Path(record), "record", archive.LIMIT)
    if data.startswith(b"PK"):
        transcript = Transcript.check(data)
        data = replace(transcript, audit=transcript.audit.stamped(tsa)).encode()
    else:
        data = bundle.check(data, Commitment).stamped(tsa).encoded
    files.create(path.resolve(), data, Path(record).stat().st_mode & 0o777, replace=out is None)
    return path


def stamp_new(path: Path, tsa: str) -> None:
    """A new record is written first, so that an authority that is down costs none of the work."""
    try:
        stamp(path, tsa=tsa)
    except InputError as error:
        raise InputError(f"{error} {path} is written, without a timestamp. Add one with `nwaas stamp`.") from error
