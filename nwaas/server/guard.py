"""What every request passes first: the token, and the limit on its size."""

import hmac

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LIMITS = {"/audits": 16 << 30, "/verify": 1 << 12}
OTHER_LIMIT = 64 << 20
_OPEN = ("/openapi.json", "/v2/health/live", "/v2/health/ready")


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._authorisation = app, token and f"bearer {token}".encode()

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        if not self._authorisation:
            # A web page could otherwise reach the service through its visitor's browser.
            host = headers.get("host", "localhost").rstrip("0123456789.:")
            if "origin" in headers or host not in ("localhost", "", "[::1]"):
                return JSONResponse({"error": "Without NWAAS_TOKEN, only local programs are served."}, 403)
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if path in _OPEN or hmac.compare_digest(f"{scheme.lower()} {token}".encode(), self._authorisation):
            return None
        return JSONResponse(
            {"error": "Send the token: Authorization: Bearer TOKEN."}, 401, {"WWW-Authenticate": "Bearer"}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, limit, received = Headers(scope=scope), LIMITS.get(scope["path"], OTHER_LIMIT), 0
        if refusal := self._refusal(scope["path"], headers):
            return await refusal(scope, receive, send)

        async def limited() -> Message:
            nonlocal received
            if int(headers.get("content-length", 0)) <= limit:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= limit:
                    return message
            raise HTTPException(413, f"The body is over the limit of {limit:,} bytes.")

        return await self._app(scope, limited, send)
