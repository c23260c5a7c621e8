"""Making one's own key, and naming somebody else's."""

import os
from dataclasses import dataclass
from pathlib import Path

from nwaas.errors import InputError, InvalidRecordError
from nwaas.locator import PathArgument
from nwaas.records import files
from nwaas.records.home import KEY_LIMIT, Home
from nwaas.records.keys import FINGERPRINT, PublicKey


@dataclass(frozen=True)
class Identity:
    fingerprint: str
    name: str
    pem: str
    encrypted: bool
    new: bool


def keygen(name: str = "", *, out: PathArgument | None = None, home: Home | None = None) -> Identity:
    """Make the signing identity, or return the one that is there. `out` gets the public key."""
    home = home or Home()
    new = home.ensure_identity(name)
    key = home.public_key
    if out is not None and not _holds(Path(out), key):
        files.check_writable(Path(out))
        files.create(Path(out), key.pem)
    return Identity(key.fingerprint, home.name, key.pem.decode(), home.encrypted, new)


def _holds(path: Path, key: PublicKey) -> bool:
    try:
        return read_key(path) == key
    except InputError:
        return False


def read_key(path: Path) -> PublicKey:
    try:
        return PublicKey.from_pem(files.read(path, "public key", KEY_LIMIT), str(path))
    except InvalidRecordError as error:
        raise InputError(f"{path} can't be used. {error}") from error


def fingerprint_of(key: PathArgument) -> str:
    """A key is named by its file or by its fingerprint."""
    text = os.fspath(key)
    if not text.strip().startswith("SHA256:"):
        return read_key(Path(text)).fingerprint
    if not FINGERPRINT.fullmatch(text.strip()):
        raise InputError(f"{text!r} is not a whole fingerprint, which has 43 characters after SHA256:.")
    return text.strip()


def find_key(key: PathArgument, home: Home) -> PublicKey:
    """A fingerprint is not enough to encrypt to, so its key is looked for among the `.pub` files at hand."""
    wanted = fingerprint_of(key)
    for path in (Path(key), *Path().glob("*.pub"), *home.path.glob("*.pub")):
        try:
            if (found := read_key(path)).fingerprint == wanted:
                return found
        except InputError:
            continue
    raise InputError(f"No .pub file in this folder holds {wanted}. Ask for the file from `nwaas keygen --out`.")
