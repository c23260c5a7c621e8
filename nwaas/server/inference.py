"""The model's own answers: for a picture, and over the Open Inference Protocol v2."""

import math
import os
from typing import Annotated, Any, Literal

import anyio
import msgspec
import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from msgspec import Meta, Struct

from nwaas.errors import InputError
from nwaas.jobs.claim import Claim
from nwaas.jobs.inference import MOST_VALUES, answer_picture, answer_tensors

NAME = "model"
_TYPES = {"FP16": "<f2", "FP32": "<f4", "FP64": "<f8", "UINT8": "u1", "INT32": "<i4", "INT64": "<i8"}
_HEADER_LENGTH = "Inference-Header-Content-Length"
BINARY = {"schema": {"type": "string", "format": "binary"}}


class _Input(Struct):
    name: str
    datatype: Literal["FP16", "FP32", "FP64", "UINT8", "INT32", "INT64"]
    shape: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=5)]
    data: list[Any] | None = None
    parameters: dict[str, Any] = {}


class _Output(Struct):
    name: str = "output"
    parameters: dict[str, Any] = {}


class _Request(Struct):
    inputs: Annotated[list[_Input], Meta(min_length=1, max_length=4)]
    id: str | None = None
    outputs: list[_Output] = []
    parameters: dict[str, Any] = {}


def _schema() -> dict[str, Any]:
    """With its parts written in place, since OpenAPI would look for them elsewhere."""
    parts = msgspec.json.schema(_Request)["$defs"]
    for field, part in (("inputs", "_Input"), ("outputs", "_Output")):
        parts["_Request"]["properties"][field]["items"] = parts[part]
    return dict(parts["_Request"])


def _parsed(body: bytes, header_length: str | None) -> tuple[_Request, list[np.typing.NDArray[Any]]]:
    try:
        position, arrays = int(header_length or len(body)), []
        request = msgspec.json.decode(body[:position], type=_Request)
        for each in request.inputs:
            if (count := math.prod(each.shape)) > MOST_VALUES:
                raise HTTPException(413, f"{each.name!r:.80} is over the limit of {MOST_VALUES:,} values.")
            if each.data is None:
                arrays.append(np.frombuffer(body, _TYPES[each.datatype], count, position).reshape(each.shape))
                position += arrays[-1].nbytes
            else:
                arrays.append(np.array(each.data, _TYPES[each.datatype]).reshape(each.shape))
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"That is no inference request: {error!s:.200}.") from error
    return request, arrays


def _infer(claim: Claim, body: bytes, header_length: str | None) -> Response:
    request, arrays = _parsed(body, header_length)
    answer = answer_tensors(claim.model, arrays)
    output: dict[str, object] = {"name": "output", "datatype": "FP32", "shape": answer.shape}
    reply = {"model_name": NAME, "outputs": [output]} | ({} if request.id is None else {"id": request.id})
    if request.parameters.get("binary_data_output") or any(o.parameters.get("binary_data") for o in request.outputs):
        output["parameters"] = {"binary_data_size": answer.nbytes}
        head = msgspec.json.encode(reply)
        return Response(head + answer.tobytes(), 200, {_HEADER_LENGTH: str(len(head))}, "application/octet-stream")
    output["data"] = answer.ravel().tolist()
    return Response(msgspec.json.encode(reply), media_type="application/json")


def routes(claim: Claim) -> APIRouter:
    router, cores = APIRouter(tags=["inference"]), anyio.CapacityLimiter(os.cpu_count() or 1)

    def check(name: str) -> None:
        if name != NAME:
            raise HTTPException(404, f"The only model here is called {NAME!r}.")

    @router.post(
        "/infer",
        response_class=Response,
        responses={200: {"content": {"image/png": BINARY}}},
        openapi_extra={"requestBody": {"required": True, "content": {"image/png": BINARY, "image/jpeg": BINARY}}},
    )
    async def infer_picture(request: Request) -> Response:
        """The model's answer to the picture in the body, as a PNG."""
        answer = await anyio.to_thread.run_sync(answer_picture, claim.model, await request.body(), limiter=cores)
        return Response(answer, media_type="image/png")

    @router.post(
        "/v2/models/{name}/infer",
        openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _schema()}}}},
    )
    async def infer_tensors(name: str, request: Request) -> Response:
        """The model's answer to its own input tensors, bit for bit. The binary data extension is supported."""
        check(name)
        body, header_length = await request.body(), request.headers.get(_HEADER_LENGTH)
        return await anyio.to_thread.run_sync(_infer, claim, body, header_length, limiter=cores)

    @router.get("/v2")
    async def server() -> dict[str, object]:
        return {"name": "nwaas", "version": "2", "extensions": ["binary_tensor_data"]}

    @router.get("/v2/health/live")
    async def live() -> dict[str, bool]:
        return {"live": True}

    @router.get("/v2/health/ready")
    async def ready() -> dict[str, bool]:
        return {"ready": True}

    @router.get("/v2/models/{name}/ready")
    async def model_ready(name: str) -> dict[str, object]:
        check(name)
        return {"name": NAME, "ready": True}

    @router.get("/v2/models/{name}")
    async def model(name: str) -> dict[str, object]:
        """Shapes are given for a model that takes one image."""
        check(name)
        runner, plain = claim.model.runner, claim.kit.kind.spec in ("rgb", "grey")
        shape = [-1, runner.convention.channels, *(runner.network.fixed_canvas or (-1, -1))] if plain else []
        inputs = [{"name": "input", "datatype": "FP32", "shape": shape}] * plain
        outputs = [{"name": "output", "datatype": "FP32", "shape": [-1] * 4}]
        return {"name": NAME, "platform": "nwaas", "inputs": inputs, "outputs": outputs}

    return router
