"""The verifier node: upload a suspect, follow its audit, and fetch the transcript and the report."""

from contextlib import ExitStack
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from nwaas.jobs.node.queue import REPORT, RESULT, TRANSCRIPT, Queue
from nwaas.server.inference import BINARY

MOST_WAITING = 100
_Name = Annotated[str, Query(pattern=r"^\w[\w .()-]*$", max_length=60, description="For the transcript to show.")]


def routes(jobs: Queue | None) -> APIRouter:
    """A transcript reveals the key, so without a token there is no queue."""
    router = APIRouter(prefix="/audits", tags=["verifier node"])

    async def queue() -> Queue:
        if not jobs:
            raise HTTPException(403, "The verifier node needs a token. Start the server with NWAAS_TOKEN set.")
        return jobs

    Jobs = Annotated[Queue, Depends(queue)]  # noqa: N806

    @router.post(
        "",
        status_code=202,
        openapi_extra={"requestBody": {"required": True, "content": {"application/octet-stream": BINARY}}},
    )
    async def submit(request: Request, response: Response, jobs: Jobs, name: _Name = "suspect") -> dict[str, Any]:
        """The body is the suspect's file. Once this is answered, the audit survives a restart."""
        if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
            raise HTTPException(415, "Send the suspect's file as the body itself. nwaas fetches no URL.")
        if len(jobs.waiting) >= MOST_WAITING:
            raise HTTPException(429, f"{MOST_WAITING} audits are waiting already.", {"Retry-After": "60"})
        try:
            with ExitStack() as stack:
                job, file = stack.enter_context(jobs.upload(name))
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
                await run_in_threadpool(stack.close)
        except OSError as error:
            raise HTTPException(507, f"Can't store the suspect: {error.strerror}.") from error
        response.headers["Location"] = f"/audits/{job}"
        return {"id": job, "state": "queued"}

    @router.get("")
    def every_job(jobs: Jobs) -> list[dict[str, Any]]:
        return list(filter(None, map(jobs.state, jobs.jobs())))

    @router.get("/{job}")
    def state(job: str, jobs: Jobs) -> dict[str, Any]:
        """`state` is `queued`, `running`, `failed` with an `error`, or `done` with the fields of `audit --json`."""
        if not (found := jobs.state(job)):
            raise HTTPException(404, "There is no such audit.")
        return found

    def product(job: str, jobs: Queue, name: str) -> FileResponse:
        if state(job, jobs)["state"] != "done" or not (path := jobs.file(job, name)):
            raise HTTPException(409, "That audit isn't done.")
        return FileResponse(path, filename=name)

    @router.get("/{job}/transcript", response_class=FileResponse)
    def transcript(job: str, jobs: Jobs) -> FileResponse:
        return product(job, jobs, TRANSCRIPT)

    @router.get("/{job}/report", response_class=FileResponse)
    def report(job: str, jobs: Jobs) -> FileResponse:
        return product(job, jobs, REPORT)

    @router.delete("/{job}", status_code=204)
    def delete(job: str, jobs: Jobs) -> None:
        """Remove a finished audit, with its transcript."""
        if state(job, jobs) and not jobs.file(job, RESULT):
            raise HTTPException(409, "That audit isn't finished.")
        jobs.delete(job)

    return router
