"""The opening: the secrets behind a commitment, and the sealed file in which they are kept and sent."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from nwaas.description import Hex32
from nwaas.errors import InputError, InvalidRecordError
from nwaas.hashing import tagged_hash
from nwaas.records import archive, files, strict_json
from nwaas.records.bundle import Signed
from nwaas.records.commitment import Commitment
from nwaas.records.keys import FINGERPRINT, PrivateKey, PublicKey

_SALTS = "salts.json"
_HEADER = re.compile(rb"nwaas-opening/1 ([0-9a-f]{64}) (%b)\n" % FINGERPRINT.pattern.encode())
HEADER_SIZE = 132


@dataclass(frozen=True)
class Opening:
    secrets: dict[str, bytes] = field(repr=False)
    salts: dict[str, str] = field(repr=False)

    @classmethod
    def salted(cls, members: dict[str, bytes]) -> Self:
        return cls(members, {name: secrets.token_hex(32) for name in members})

    def hashes(self, owner: PublicKey) -> dict[str, str]:
        return {
            name: tagged_hash("secret", owner.raw, name.encode(), bytes.fromhex(self.salts[name]), data).hex()
            for name, data in self.secrets.items()
        }

    def members(self) -> dict[str, bytes]:
        return {_SALTS: strict_json.encode(self.salts), **self.secrets}

    @classmethod
    def check(cls, members: dict[str, bytes], commitment: Commitment) -> Self:
        """The opening in these members, if it is the one that was committed to."""
        salts = strict_json.decode(members.get(_SALTS, b""), dict[str, Hex32], "opening's list of salts")
        opening = cls({name: data for name, data in members.items() if name != _SALTS}, salts)
        if not salts.keys() == opening.secrets.keys() == commitment.secrets.keys():
            raise InvalidRecordError("The opening doesn't match the commitment: it has other members.", "opening")
        for name, found in opening.hashes(commitment.signer.key).items():
            if found != commitment.secrets[name]:
                raise InvalidRecordError(f"The opening doesn't match the commitment: {name} differs.", "opening")
        return opening

    def seal(self, commitment_id: str, recipient: PublicKey) -> bytes:
        header = f"nwaas-opening/1 {commitment_id} {recipient.fingerprint}\n".encode()
        return header + recipient.seal(archive.pack(self.members()))


def addressed(start: bytes) -> tuple[str, str] | None:
    """The commitment's ID and the recipient's fingerprint, if these are the first bytes of a sealed opening."""
    match = _HEADER.match(start)
    return (match[1].decode(), match[2].decode()) if match else None


def read_opening(path: Path, commitment: Signed[Commitment], key: PrivateKey) -> Opening:
    data = files.read(path, "opening", archive.LIMIT)
    if not (address := addressed(data)):
        raise InputError(f"{path} is not an opening. The owner makes one with `nwaas disclose`.")
    if address[0] != commitment.id:
        raise InputError(f"The opening {path} belongs to commitment {address[0][:12]}, not to {commitment.id[:12]}.")
    if address[1] != key.public.fingerprint:
        raise InputError(
            f"The opening {path} is sealed to {address[1]}, and your key is {key.public.fingerprint}. "
            "Check NWAAS_HOME, or ask the owner to disclose it to your key."
        )
    return Opening.check(archive.unpack(key.unseal(data[HEADER_SIZE:]), "opening"), commitment.content)
