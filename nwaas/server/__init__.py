"""The HTTP service: inference, verification by key, and a verifier node."""

import ipaddress
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from nwaas.errors import InputError, NwaasError
from nwaas.jobs.claim import Claim
from nwaas.jobs.node.queue import Queue
from nwaas.server import inference, node, verification
from nwaas.server.guard import Guard

_SHORTEST_TOKEN = 16


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Done first, so that a wrong address fails before any model loads."""
    if token is not None and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise InputError(f"NWAAS_TOKEN needs {_SHORTEST_TOKEN} or more ASCII characters. Try `openssl rand -hex 32`.")
    try:
        family, *_, address = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[
            0
        ]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(f"Listening on {host!r} needs a token. Set NWAAS_TOKEN, as from `openssl rand -hex 32`.")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Can't listen on {host}:{port}: {error}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_app(claim: Claim, queue: Queue | None, token: str | None, keys_a_minute: int) -> FastAPI:
    app = FastAPI(title="nwaas", version=version("nwaas"), docs_url=None, redoc_url=None)
    app.include_router(inference.routes(claim))
    app.include_router(verification.routes(claim, keys_a_minute))
    app.include_router(node.routes(queue))
    app.add_middleware(Guard, token=token)

    @app.exception_handler(NwaasError)
    async def refuse(_: Request, error: NwaasError) -> JSONResponse:
        return JSONResponse({"error": str(error)}, 422)

    @app.exception_handler(HTTPException)
    async def explain(_: Request, error: HTTPException) -> JSONResponse:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def complain(_: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own reply would repeat what was sent, which may be a key."""
        return JSONResponse({"error": "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())}, 422)

    @app.exception_handler(ClientDisconnect)
    async def forget(*_: object) -> JSONResponse:
        return JSONResponse({"error": "The request was cut off."}, 400)

    return app


def run(app: FastAPI, listener: socket.socket) -> None:
    """There is no access log: a careless client could put a secret in a URL."""
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", server_header=False)).run([listener])
