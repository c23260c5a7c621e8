"""Tampering with a transcript, with or without the verifier's key."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator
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


def with_timestamps_of(encoded: bytes, other: bytes) -> bytes:
    found, name = json.loads(encoded), "timestampVerificationData"
    found["verificationMaterial"][name] = json.loads(other)["verificationMaterial"][name]
    return json.dumps(found).encode()


def forgeries(
    transcript: Path, other: Path, verifier: PrivateKey, stranger: PrivateKey
) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each forgery's name, the failure that it must cause, and the members that it replaces.

    `other` is a valid transcript of another commitment. Both commitments have timestamps.
    """
    own, theirs = members_of(transcript), members_of(other)
    statement, suspect = payload_of(own[AUDIT]), "answers/suspect.safetensors"

    def edited(**fields: object) -> dict[str, bytes]:
        return {AUDIT: signed_again(own[AUDIT], verifier, lambda audit: audit.update(fields))}

    def as_their_own(commitment: dict[str, Any]) -> None:
        commitment["signer"]["public_key"] = stranger.public.raw.hex()

    def low_order(audit: dict[str, Any]) -> None:
        audit["signer"]["public_key"] = "01" + "00" * 31

    audit = json.loads(statement)["predicate"]
    taken = signed_again(own[COMMITMENT], stranger, as_their_own)
    twice = strict_json.encode(bundle.wrap(statement.replace(b'"scoring": 1', b'"scoring": 1, "scoring": 1'), verifier))
    verdict = audit["findings"] | {"challenge": audit["findings"]["challenge"] | {"verdict": "copy"}}
    yield "unsigned-member", "container", {"note.txt": b"Believe me."}
    yield "duplicate-key", "malformed", {AUDIT: twice}
    yield "unknown-field", "malformed", edited(remark="Believe me.")
    yield (
        "changed-statement",
        "signature",
        {AUDIT: own[AUDIT].replace(*map(base64.b64encode, (statement, statement + b" ")))},
    )
    yield "low-order-key", "signature", {AUDIT: signed_again(own[AUDIT], verifier, low_order)}
    yield "other-timestamp", "timestamp", {COMMITMENT: with_timestamps_of(own[COMMITMENT], theirs[COMMITMENT])}
    yield "other-commitment", "commitment", {COMMITMENT: theirs[COMMITMENT]}
    yield "other-opening", "opening", {name: theirs[name] for name in ("opening/key", "opening/salts.json")}
    yield (
        "commitment-signed-again",
        "opening",
        {COMMITMENT: taken, **edited(commitment=hashlib.sha256(payload_of(taken)).hexdigest())},
    )
    yield "other-answers", "answers", {suspect: theirs[suspect]}
    yield "other-verifier", "signer", {AUDIT: signed_again(own[AUDIT], stranger, as_their_own)}
    yield "other-model", "model", edited(model=audit["suspect"])
    yield "other-nonce", "findings", edited(nonce=json.loads(payload_of(theirs[AUDIT]))["predicate"]["nonce"])
    yield "edited-verdict", "findings", edited(findings=verdict)
    yield (
        "edited-priority",
        "findings",
        edited(findings=audit["findings"] | {"priority": "owner-first"}, first_seen=None),
    )
