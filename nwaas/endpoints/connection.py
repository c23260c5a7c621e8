"""HTTP to one service: its credentials, its limits, and its wishes about when to ask again."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from nwaas.errors import InputError, NoAnswerError
from nwaas.locator import without_credentials

LARGEST_REPLY = 1 << 27
_LONGEST_WAIT = 600
_MOST_TRIES = 8


class RefusedError(NoAnswerError):
    def __init__(self, status: int) -> None:
        super().__init__(f"it refused with HTTP {status} {httpx.codes.get_reason_phrase(status)}.")
        self.status = status


def _headers_from_environment() -> dict[str, str]:
    lines = (line.partition(":") for line in os.environ.get("NWAAS_API_HEADERS", "").splitlines() if line.strip())
    token = os.environ.get("NWAAS_API_TOKEN", "").strip()
    return ({"Authorization": f"Bearer {token}"} if token else {}) | {n.strip(): v.strip() for n, _, v in lines}


@dataclass(frozen=True)
class Access:
    """How to reach a suspect's API. The default headers come from `NWAAS_API_TOKEN` and `NWAAS_API_HEADERS`."""

    headers: Mapping[str, str] = field(default_factory=_headers_from_environment, repr=False)
    timeout: float = 300
    """Seconds for one reply."""
    upscaler: str | None = None
    """Which of AUTOMATIC1111's upscalers is the suspect."""


def _wait(response: httpx.Response, attempt: int) -> float:
    wish = response.headers.get("Retry-After", "").strip()
    try:
        return float(wish) if wish.isdecimal() else (parsedate_to_datetime(wish) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return float(2**attempt)


class Connection:
    """Every request goes to the host that the user named. No redirect or link leads the credentials elsewhere."""

    def __init__(self, url: str, access: Access) -> None:
        try:
            self._url, self.access = httpx.URL(url), access
        except httpx.InvalidURL as error:
            raise InputError(f"{without_credentials(url)} is no address.") from error
        if not all(
            name and f"{name}{value}".isascii() and value.isprintable() for name, value in access.headers.items()
        ):
            raise InputError("An API header is written `Name: value`, in ASCII, one to a line.")
        self.path = self._url.path
        self.address = without_credentials(url)
        self._client = httpx.Client(headers=access.headers, timeout=access.timeout)

    def close(self) -> None:
        self._client.close()

    def redacted(self, reply: bytes) -> bytes:
        """Some services echo the request. A short value could be part of a picture by chance, and is no secret."""
        words = (word for value in self.access.headers.values() for word in value.split())
        for secret in (*words, self._url.password, *self._url.params.values()):
            reply = reply.replace(secret.encode(), b"*" * len(secret)) if len(secret) >= 8 else reply
        return reply

    def _read(self, response: httpx.Response) -> bytes:
        deadline, body = time.monotonic() + self.access.timeout, bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > LARGEST_REPLY:
                raise NoAnswerError(f"its reply is over {LARGEST_REPLY:,} bytes.")
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
        return bytes(body)

    def send(self, method: str, path: str, **content: Any) -> bytes:
        try:
            for attempt in range(_MOST_TRIES):
                with self._client.stream(method, self._url.copy_with(path=path), **content) as response:
                    if response.is_success:
                        return self._read(response)
                busy = response.status_code == 429 or (
                    response.status_code == 503 and "Retry-After" in response.headers
                )
                if not busy or (wait := _wait(response, attempt)) > _LONGEST_WAIT or attempt == _MOST_TRIES - 1:
                    break
                time.sleep(max(wait, 0))
        except httpx.TimeoutException as error:
            raise NoAnswerError(f"it didn't answer within {self.access.timeout:g} seconds.") from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # Their messages can quote the credentials.
            raise NoAnswerError(f"the connection to it failed with {type(error).__name__}.") from error
        raise RefusedError(response.status_code)
