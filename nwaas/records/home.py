"""`NWAAS_HOME`: one signing identity, and the openings of its commitments. A copy of the folder is a full backup."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from nwaas.errors import InputError
from nwaas.locator import Locator
from nwaas.records import files
from nwaas.records.bundle import Signed, Signer
from nwaas.records.commitment import Commitment
from nwaas.records.keys import PrivateKey, PublicKey
from nwaas.records.opening import Opening

KEY_LIMIT = 1 << 16
_LONGEST_NAME = 200


class Home:
    """Someone's keys. The defaults come from `NWAAS_HOME` and `NWAAS_PASSPHRASE`.

    `prompt` is asked for the passphrase if there is none, and is told whether the key is a new one.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        passphrase: str | None = None,
        prompt: Callable[[bool], str] | None = None,
    ) -> None:
        self.path = Path(path or os.environ.get("NWAAS_HOME") or "~/.nwaas").expanduser()
        self.passphrase = passphrase or os.environ.get("NWAAS_PASSPHRASE")
        self._prompt = prompt
        self._private, self._public, self._name = (self.path / f"identity.{end}" for end in ("key", "pub", "name"))

    def _ask_passphrase(self, new: bool) -> str | None:
        if not self.passphrase and self._prompt:
            self.passphrase = self._prompt(new)
        return self.passphrase

    @property
    def has_identity(self) -> bool:
        return self._private.exists()

    def ensure_identity(self, name: str = "") -> bool:
        """Make the identity unless there is one, and say whether it is new."""
        published = self._public.exists()
        if self.has_identity:
            return False
        if published:
            raise InputError(f"{self._private} is missing. Restore it from your backup, or use another NWAAS_HOME.")
        if len(name) > _LONGEST_NAME or not name.isprintable():
            raise InputError(f"A name is one line of at most {_LONGEST_NAME} printable characters.")
        key = PrivateKey.generate()
        pem = key.pem(self._ask_passphrase(new=True))
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Can't make the folder {self.path}: {error.strerror}. Set NWAAS_HOME.") from error
        try:
            files.create(self._private, pem, 0o600)
        except InputError as error:
            if isinstance(error.__cause__, FileExistsError):  # Another process was first: its key is the identity.
                return False
            raise
        files.create(self._public, key.public.pem)
        files.create(self._name, name.encode())
        return True

    @property
    def encrypted(self) -> bool:
        return b"ENCRYPTED" in files.read(self._private, "key", KEY_LIMIT)

    @cached_property
    def key(self) -> PrivateKey:
        if not self.has_identity:
            raise InputError(f"There is no identity in {self.path}. Check NWAAS_HOME.")
        passphrase = self._ask_passphrase(new=False) if self.encrypted else None
        if self.encrypted and not passphrase:
            raise InputError(f"The key {self._private} is encrypted. Set NWAAS_PASSPHRASE, or run in a terminal.")
        return PrivateKey.from_pem(files.read(self._private, "key", KEY_LIMIT), passphrase, str(self._private))

    @property
    def public_key(self) -> PublicKey:
        """Needs no passphrase."""
        if self.encrypted and self._public.exists():
            return PublicKey.from_pem(files.read(self._public, "public key", KEY_LIMIT), str(self._public))
        return self.key.public

    @property
    def name(self) -> str:
        return self._name.read_text("utf-8-sig").strip() if self._name.exists() else ""

    def signer(self) -> Signer:
        return Signer.now(self.key.public, self.name)

    def _kept(self, commitment_id: str, name: str) -> Path:
        return self.path / "commitments" / commitment_id / name

    def opening_path(self, commitment_id: str) -> Path:
        return self._kept(commitment_id, "opening")

    def keep(self, commitment: Signed[Commitment], opening: Opening, models: Sequence[Locator]) -> Path:
        """Store the opening first, sealed to this identity, and only then the commitment that needs it."""
        files.create(self.opening_path(commitment.id), opening.seal(commitment.id, self.key.public), 0o600)
        files.create(self._kept(commitment.id, "commitment.json"), commitment.encoded)
        places = (replace(model, factory=None).absolute() for model in models)
        files.create(self._kept(commitment.id, "places"), os.fsencode("\0".join(map(str, places))), 0o600)
        return self._kept(commitment.id, "commitment.json")

    def last_seen(self, commitment_id: str) -> list[str]:
        """Where the model and its bases were when it was committed."""
        note = self._kept(commitment_id, "places")
        return list(filter(None, os.fsdecode(note.read_bytes()).split("\0"))) if note.exists() else []
