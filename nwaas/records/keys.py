"""Ed25519 identities: they sign records, and openings are sealed to them."""

import base64
import hashlib
import re
from dataclasses import dataclass
from typing import Self

import nacl.bindings
import nacl.exceptions
import nacl.public
import nacl.signing
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from nwaas.errors import InputError, InvalidRecordError

FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")


@dataclass(frozen=True)
class PublicKey:
    raw: bytes

    def __post_init__(self) -> None:
        if len(self.raw) != 32 or not nacl.bindings.crypto_core_ed25519_is_valid_point(self.raw):
            message = "The public key is of low order or off the curve: anyone could sign under it."
            raise InvalidRecordError(message, "signature")

    @classmethod
    def from_pem(cls, pem: bytes, source: str) -> Self:
        if b"PRIVATE KEY" in pem:
            raise InputError(f"{source} is a private key. Keep it secret, and use the file from `nwaas keygen --out`.")
        try:
            key = serialization.load_pem_public_key(pem)
        except (ValueError, UnsupportedAlgorithm) as error:
            raise InputError(f"{source} is not a public key in PEM form. `nwaas keygen --out` writes one.") from error
        if not isinstance(key, Ed25519PublicKey):
            raise InputError(f"{source} is not an Ed25519 key. `nwaas keygen --out` writes one.")
        return cls(key.public_bytes_raw())

    @property
    def pem(self) -> bytes:
        key = Ed25519PublicKey.from_public_bytes(self.raw)
        return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)

    @property
    def fingerprint(self) -> str:
        """As OpenSSH prints it, which is also the key ID that Sigstore's tools expect."""
        wire = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + self.raw
        return "SHA256:" + base64.b64encode(hashlib.sha256(wire).digest()).decode().rstrip("=")

    def signed(self, message: bytes, signature: bytes) -> bool:
        try:
            nacl.signing.VerifyKey(self.raw).verify(message, signature)
        except (nacl.exceptions.BadSignatureError, ValueError):
            return False
        return True

    def seal(self, secret: bytes) -> bytes:
        return nacl.public.SealedBox(nacl.signing.VerifyKey(self.raw).to_curve25519_public_key()).encrypt(secret)


class PrivateKey:
    def __init__(self, key: nacl.signing.SigningKey) -> None:
        self._key = key
        self.public = PublicKey(bytes(key.verify_key))

    @classmethod
    def generate(cls) -> Self:
        return cls(nacl.signing.SigningKey.generate())

    @classmethod
    def from_pem(cls, pem: bytes, passphrase: str | None, source: str) -> Self:
        try:
            key = serialization.load_pem_private_key(pem, passphrase.encode() if passphrase else None)
        except (ValueError, TypeError, UnsupportedAlgorithm) as error:
            cause = "the passphrase is wrong" if passphrase else "it is damaged. Restore it from your backup"
            raise InputError(f"Can't open the key {source}: {cause}.") from error
        if not isinstance(key, Ed25519PrivateKey):
            raise InputError(f"{source} is not an Ed25519 key.")
        return cls(nacl.signing.SigningKey(key.private_bytes_raw()))

    def pem(self, passphrase: str | None) -> bytes:
        # `cryptography` reads any PKCS#8 file, but writes only 2,048 rounds of PBKDF2: too few for a passphrase.
        from Cryptodome.PublicKey import ECC

        key = ECC.construct(curve="Ed25519", seed=bytes(self._key))  # type: ignore[arg-type]
        if not passphrase:
            return key.export_key(format="PEM").encode() + b"\n"
        text = key.export_key(
            format="PEM",
            passphrase=passphrase.encode(),
            protection="PBKDF2WithHMAC-SHA512AndAES256-CBC",
            prot_params={"iteration_count": 210_000, "salt_size": 16},
        )
        return text.encode() + b"\n"

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(message).signature

    def unseal(self, sealed: bytes) -> bytes:
        try:
            return nacl.public.SealedBox(self._key.to_curve25519_private_key()).decrypt(sealed)
        except nacl.exceptions.CryptoError as error:
            raise InvalidRecordError("The opening is damaged: it doesn't decrypt. Get a fresh copy.") from error
