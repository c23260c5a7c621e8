"""Tampering with a transcript, with or without the verifier's key."""

import base64
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nwaas.records import archive, bundle, strict_json
from nwaas.records.keys import PrivateKey

AUDIT, COMMITMENT = "audit.sigstore.json", "commitment.sigstore.json"


def members_of(transcript: Path) -> dict[str, bytes]:
    return archive.unpack(transcript.read_bytes(), "transcript")


def payload_of(encoded: bytes) -> bytes:
    return base64.b64decode(json.loads(encoded)["dsseEnvelope"]["payload"])


def signed_again(encoded: bytes, key: PrivateKey, edit: Callable[[dict[str, Any]], object]) -> bytes:
    """A bundle whose predicate was edited, with a right signature."""
    statement = json.loads(payload_of(encoded))
    edit(statement["predicate"])
    return strict_json.encode(bundle.wrap(json.dumps(statement).encode(), key))


def flipped(data: bytes, position: int) -> bytes:
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


def with_signed_byte_changed(name: str, data: bytes, where: float) -> bytes:
    """One bit flipped, at a share `where` of the way through what is signed of a member."""
    if name not in (AUDIT, COMMITMENT):
        return flipped(data, int(where * len(data)))
    payload = payload_of(data)
    return data.replace(base64.b64encode(payload), base64.b64encode(flipped(payload, int(where * len(payload)))))


def forged(transcript: Path, out: Path, changes: dict[str, bytes]) -> Path:
    out.write_bytes(archive.pack(members_of(transcript) | changes))
    return out
