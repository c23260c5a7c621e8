"""The owner's second job: hand a commitment's secrets to one verifier, or take out its key."""

from pathlib import Path

from nwaas.errors import InputError
from nwaas.jobs.identity import find_key
from nwaas.locator import PathArgument
from nwaas.records import files, strict_json
from nwaas.records.commitment import read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import Opening, read_opening


def _own_opening(commitment: PathArgument, out: PathArgument, home: Home) -> tuple[str, Opening]:
    signed = read_commitment(Path(commitment))
    files.check_writable(Path(out))
    if not (kept := home.opening_path(signed.id)).exists():
        raise InputError(f"{home.path} has no opening for {commitment}. Set NWAAS_HOME to the folder that made it.")
    return signed.id, read_opening(kept, signed, home.key)


def disclose(commitment: PathArgument, *, to: PathArgument, out: PathArgument, home: Home | None = None) -> str:
    """Write the opening, sealed to the key `to`, and return that key's fingerprint."""
    home = home or Home()
    recipient = find_key(to, home)
    name, opening = _own_opening(commitment, out, home)
    files.create(Path(out), opening.seal(name, recipient), 0o600)
    return recipient.fingerprint


def export_key(commitment: PathArgument, *, out: PathArgument, home: Home | None = None) -> None:
    """Write k as the JSON that a server's `/verify` takes."""
    _, opening = _own_opening(commitment, out, home or Home())
    files.create(Path(out), strict_json.encode({"key": opening.secrets["key"].hex()}), 0o600)
