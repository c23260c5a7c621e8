"""RFC 3161 timestamps on a signature: asking an authority for one, and checking one offline.

The libraries are imported where they are used, so that a record without a timestamp doesn't wait for them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.serialization import Encoding

from nwaas.errors import InputError, InvalidRecordError
from nwaas.records import files

if TYPE_CHECKING:
    from cryptography.x509 import Certificate, Name
    from rfc3161_client import TimeStampResponse

_LARGEST_REPLY = 1 << 16
_LARGEST_ROOTS = 1 << 22
_PATIENCE = 30
_HASHES = {f"2.16.840.1.101.3.4.2.{n}": name for n, name in enumerate(("sha256", "sha384", "sha512"), 1)}
Root: TypeAlias = "Certificate"


def read_roots(paths: Sequence[Path]) -> list[Root]:
    roots = []
    for path in paths:
        from cryptography import x509

        data = files.read(path, "root certificate", _LARGEST_ROOTS)
        try:
            roots += x509.load_pem_x509_certificates(data) if b"-----" in data else [root_from(data)]
        except ValueError as error:
            raise InputError(f"{path} is not an X.509 certificate. Get the root from the authority.") from error
    return roots


def root_from(der: bytes) -> Root:
    from cryptography import x509

    return x509.load_der_x509_certificate(der)


def root_bytes(root: Root) -> bytes:
    return root.public_bytes(Encoding.DER)


@dataclass(frozen=True)
class Timestamp:
    """An authority's reply that is about the right signature. Whether the authority is real is another question."""

    reply: TimeStampResponse
    signature: bytes
    time: datetime
    """The latest time that it can mean."""
    issuers: frozenset[Name]

    @classmethod
    def check(cls, data: bytes, signature: bytes) -> Self:
        import rfc3161_client as tsp
        from cryptography import x509

        try:
            reply = tsp.decode_timestamp_response(data)
            if reply.status != tsp.PKIStatus.GRANTED:
                raise ValueError(f"the authority refused with status {reply.status}")
            info, signed = reply.tst_info, reply.signed_data
            algorithm, digest = info.message_imprint.hash_algorithm, info.message_imprint.message
            time = info.gen_time + timedelta(seconds=1 + ((info.accuracy and info.accuracy.seconds) or 0))
            issuers = {root_from(der).issuer for der in signed.certificates} | {
                each.issuer for each in signed.signer_infos
            }
        except (ValueError, OverflowError, TypeError, x509.InvalidVersion) as error:
            raise InvalidRecordError(f"A timestamp is damaged: {error}.", "timestamp") from error
        name = _HASHES.get(algorithm.dotted_string)
        if not name or hashlib.new(name, signature).digest() != digest:
            raise InvalidRecordError("A timestamp is not for the signature that it stands beside.", "timestamp")
        return cls(reply, signature, time, frozenset(issuers))

    def chain(self, roots: Sequence[Root]) -> list[Root]:
        """Those of the roots that it names, and those that they name in turn."""
        found = [root for root in roots if root.subject in self.issuers]
        for link in found:
            found += [root for root in roots if root.subject == link.issuer and root not in found]
        return found

    def authority(self, roots: Sequence[Root]) -> str | None:
        """The trusted root that vouches for it, as things stood at its own time. One that names none is untrusted."""
        import rfc3161_client as tsp

        named = self.chain(roots)
        if not named:
            return None
        try:
            tsp.VerifierBuilder(roots=named).build().verify_message(self.reply, self.signature)
        except (tsp.VerificationError, ValueError) as error:
            authority = named[0].subject.rfc4514_string()
            raise InvalidRecordError(f"A timestamp claims {authority}, and fails: {error}.", "timestamp") from error
        return named[0].subject.rfc4514_string()


def check_url(url: str) -> None:
    if not url.lower().startswith(("http://", "https://")):
        raise InputError("A timestamp authority is named by its http:// or https:// address.")


def request(url: str, signature: bytes) -> bytes:
    """The authority's reply, byte for byte. The authority learns only a hash of the signature."""
    import httpx
    import rfc3161_client as tsp

    check_url(url)
    query, data = tsp.TimestampRequestBuilder(signature, tsp.HashAlgorithm.SHA256).build(), b""
    headers = {"Content-Type": "application/timestamp-query"}
    try:
        host = urlsplit(url).hostname
        with httpx.stream("POST", url, content=query.as_bytes(), headers=headers, timeout=_PATIENCE) as response:
            if response.status_code != httpx.codes.OK:
                raise InputError(f"The timestamp authority at {host} answered with HTTP {response.status_code}.")
            for chunk in response.iter_bytes():
                if len(data := data + chunk) > _LARGEST_REPLY:
                    raise InvalidRecordError(f"It is over {_LARGEST_REPLY:,} bytes.")
        if Timestamp.check(data, signature).reply.tst_info.nonce != query.nonce:
            raise InvalidRecordError("It answers another request.")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise InputError(f"Can't reach the timestamp authority: {error or type(error).__name__}.") from error
    except InvalidRecordError as error:
        raise InputError(f"The reply from {host} is no timestamp for this record. {error}") from error
    return data
