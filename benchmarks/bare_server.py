"""The least that serves a zoo model, to measure ours against: `python -m benchmarks.bare_server NAME PORT`."""

import sys

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from benchmarks import hosts, zoo

if __name__ == "__main__":
    app, model = FastAPI(), zoo.named(sys.argv[1]).module()

    @app.post("/infer")
    async def infer(request: Request) -> Response:
        answer = await run_in_threadpool(hosts.answer_file, model, await request.body(), compress_level=3)
        return Response(answer, media_type="image/png")

    uvicorn.run(app, port=int(sys.argv[2]), access_log=False)
