"""The paper's second channel: a key goes in, and only the decoded image and its NCC come out."""

import base64
import math
import time
from collections import deque
from typing import Annotated

import anyio
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from nwaas.jobs.claim import Claim
from nwaas.jobs.inference import read_key


class Key(BaseModel):
    key: Annotated[str, Field(pattern=r"^\s*[0-9a-fA-F]{64}\s*$", description="In hex, as `nwaas key` writes it.")]


class Decoded(BaseModel):
    ncc: float
    image: Annotated[str, Field(description="A PNG file, in base64.")]


def routes(claim: Claim, keys_a_minute: int) -> APIRouter:
    router, recent, one = APIRouter(tags=["verification"]), deque[float](maxlen=keys_a_minute), anyio.CapacityLimiter(1)

    @router.post("/verify", responses={429: {"description": "Over the rate, which all clients share."}})
    async def verify(asked: Key) -> Decoded:
        """Decode the model's answer to a key's triggers. Neither the triggers nor that answer ever leave."""
        now = time.monotonic()
        if len(recent) == keys_a_minute and (wait := recent[0] + 60 - now) > 0:
            raise HTTPException(429, f"At most {keys_a_minute} keys a minute.", {"Retry-After": str(math.ceil(wait))})
        recent.append(now)
        ncc, image = await anyio.to_thread.run_sync(read_key, claim, bytes.fromhex(asked.key.strip()), limiter=one)
        return Decoded(ncc=ncc, image=base64.b64encode(image).decode())

    return router
