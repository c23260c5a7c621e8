"""The envelope: an in-toto statement, signed with DSSE, inside a Sigstore bundle. Checking it is how you read it."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from msgspec import Meta, field

from nwaas.description import Hex32, ModelIdentity, Strict, Text
from nwaas.errors import InputError, InvalidRecordError
from nwaas.records import strict_json, timestamps
from nwaas.records.keys import PrivateKey, PublicKey
from nwaas.records.timestamps import Timestamp

MEDIA_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
MOST_TIMESTAMPS = 16


class Signature(Strict, frozen=True):
    sig: str
    keyid: str


class Envelope(Strict, frozen=True, rename="camel"):
    payload: str
    payload_type: str
    signatures: tuple[Signature]


class KeyHint(Strict, frozen=True):
    hint: str


class Reply(Strict, frozen=True, rename="camel"):
    signed_timestamp: str


class Replies(Strict, frozen=True):
    replies: Annotated[tuple[Reply, ...], Meta(max_length=MOST_TIMESTAMPS)] = field(name="rfc3161Timestamps")


class Material(Strict, frozen=True, rename="camel"):
    public_key: KeyHint
    timestamp_verification_data: Replies | None = None

    @property
    def replies(self) -> tuple[Reply, ...]:
        return self.timestamp_verification_data.replies if self.timestamp_verification_data else ()


class Bundle(Strict, frozen=True, rename="camel"):
    media_type: str
    verification_material: Material
    dsse_envelope: Envelope


class Signer(Strict, frozen=True):
    """The name and the time are the signer's own word."""

    public_key: Hex32
    name: Text
    time: Annotated[str, Meta(pattern=r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$", max_length=20)]

    @classmethod
    def now(cls, key: PublicKey, name: str) -> "Signer":
        return cls(key.raw.hex(), name, datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))

    @property
    def key(self) -> PublicKey:
        return PublicKey(bytes.fromhex(self.public_key))


class Predicate(Strict, frozen=True):
    TYPE: ClassVar[str]
    NOUN: ClassVar[str]
    signer: Signer

    def about(self) -> ModelIdentity:
        """The model that is the statement's subject."""
        raise NotImplementedError


class Subject(Strict, frozen=True):
    name: Text
    digest: dict[Literal["sha256"], Hex32]


P = TypeVar("P", bound=Predicate)


class Statement(Strict, Generic[P], frozen=True, rename="camel"):
    type: str = field(name="_type")
    subject: tuple[Subject, ...]
    predicate_type: str
    predicate: P


@dataclass(frozen=True)
class Signed(Generic[P]):
    """A statement whose signature is right for the key that it names. Whose key that is, is another question."""

    content: P
    id: str
    """The SHA-256 of the signed payload."""
    bundle: Bundle
    timestamps: tuple[Timestamp, ...]

    @property
    def encoded(self) -> bytes:
        return strict_json.encode(self.bundle)

    def stamped(self, url: str) -> "Signed[P]":
        """With one more timestamp. The signature and the ID stay as they are."""
        material, (signature,) = self.bundle.verification_material, self.bundle.dsse_envelope.signatures
        if len(material.replies) == MOST_TIMESTAMPS:
            raise InputError(f"The record has {MOST_TIMESTAMPS} timestamps already, which is the limit.")
        reply = Reply(base64.b64encode(timestamps.request(url, base64.b64decode(signature.sig))).decode())
        material = Material(material.public_key, Replies((*material.replies, reply)))
        return check(strict_json.encode(Bundle(MEDIA_TYPE, material, self.bundle.dsse_envelope)), type(self.content))


def _subjects(model: ModelIdentity) -> tuple[Subject, ...]:
    files = (Subject(file.name, {"sha256": file.sha256}) for file in model.files)
    return (*files, Subject("(tensors)", {"sha256": model.tensors}))


def _pre_authentication(payload: bytes) -> bytes:
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def from_base64(text: str, what: str) -> bytes:
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError as error:
        raise InvalidRecordError(f"The {what} is not base64.") from error
    if base64.b64encode(data).decode() != text:
        raise InvalidRecordError(f"The {what} is not canonical base64.")
    return data


def wrap(payload: bytes, key: PrivateKey) -> Bundle:
    signature = Signature(base64.b64encode(key.sign(_pre_authentication(payload))).decode(), key.public.fingerprint)
    envelope = Envelope(base64.b64encode(payload).decode(), PAYLOAD_TYPE, (signature,))
    return Bundle(MEDIA_TYPE, Material(KeyHint(signature.keyid)), envelope)


def sign(content: P, key: PrivateKey) -> Signed[P]:
    payload = strict_json.encode(Statement(STATEMENT_TYPE, _subjects(content.about()), content.TYPE, content))
    # Reading it back means that nothing is ever handed out that a checker would refuse.
    return check(strict_json.encode(wrap(payload, key)), type(content))


def check(data: bytes, shape: type[P]) -> Signed[P]:
    noun = shape.NOUN
    bundle = strict_json.decode(data, Bundle, f"{noun}'s bundle")
    envelope = bundle.dsse_envelope
    if (bundle.media_type, envelope.payload_type) != (MEDIA_TYPE, PAYLOAD_TYPE):
        raise InvalidRecordError(f"The {noun} is not an in-toto statement in a Sigstore bundle v0.3.")
    payload = from_base64(envelope.payload, f"{noun}'s payload")
    statement = strict_json.decode(payload, Statement[shape], f"{noun}'s statement")  # type: ignore[valid-type]
    content: P = statement.predicate
    key, (signature,) = content.signer.key, envelope.signatures
    raw = from_base64(signature.sig, f"{noun}'s signature")
    if not key.signed(_pre_authentication(payload), raw):
        raise InvalidRecordError(
            f"The {noun}'s signature is wrong: it was changed after signing, or signed by a key other than its own.",
            "signature",
        )
    if not key.fingerprint == signature.keyid == bundle.verification_material.public_key.hint:
        raise InvalidRecordError(f"The {noun}'s key ID is not the fingerprint of the key that signed it.", "signature")
    if (statement.type, statement.predicate_type) != (STATEMENT_TYPE, shape.TYPE):
        raise InvalidRecordError(f"The statement is a {statement.predicate_type!r}, and not a {shape.TYPE}.")
    if statement.subject != _subjects(content.about()):
        raise InvalidRecordError(f"The {noun}'s subject is not the model that it describes.")
    replies = (from_base64(each.signed_timestamp, "timestamp") for each in bundle.verification_material.replies)
    stamps = tuple(Timestamp.check(reply, raw) for reply in replies)
    return Signed(content, hashlib.sha256(payload).hexdigest(), bundle, stamps)
