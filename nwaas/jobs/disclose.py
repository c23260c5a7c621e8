"""The owner's second job: hand a commitment's secrets to one verifier."""

from pathlib import Path

from nwaas.errors import InputError
from nwaas.jobs.identity import find_key
from nwaas.locator import PathArgument
from nwaas.records import files
from nwaas.records.commitment import read_commitment
from nwaas.records.home import Home
from nwaas.records.opening import read_opening


def disclose(commitment: PathArgument, *, to: PathArgument, out: PathArgument, home: Home | None = None) -> str:
    """Write the opening, sealed to the key `to`, and return that key's fingerprint."""
    home, signed = home or Home(), read_commitment(Path(commitment))
    recipient, kept = find_key(to, home), home.opening_path(signed.id)
    files.check_writable(Path(out))
    if not kept.exists():
        raise InputError(f"{home.path} has no opening for {commitment}. Set NWAAS_HOME to the folder that made it.")
    files.create(Path(out), read_opening(kept, signed, home.key).seal(signed.id, recipient), 0o600)
    return recipient.fingerprint
