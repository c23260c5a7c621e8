"""Audit zoo models behind real APIs, and put `nwaas serve` under load."""

import io
import itertools
import secrets
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import click
import httpx
import psutil
import skimage.data
from PIL import Image

from benchmarks import hosts, zoo
from benchmarks.authority import on_loopback
from benchmarks.case import Case, committed, print_table, print_targets, tally

Row = tuple[str, str, str, bool]
CASES = {
    "real/rfdn_baseline": (("real/team30_RFDN", "real/team06_v1"), ("real/team04_rlfn",)),
    "real/imdn_baseline": (("real/team26_imdn_nb7",), ()),
    "sr/s0": (("sr/s0-ft5", "sr/s0-ft50", "sr/s0-retrain"), ("sr/s2", "sr/sameinit")),
    "dn/s0": (("dn/s0-ft5", "dn/s0-ft50"), ("dn/s1",)),
}


def behind_apis() -> Iterator[Row]:
    served, calls, found, rows = {}, Counter(), defaultdict(list), []

    def upscale(image: Image.Image) -> Image.Image:
        calls[served["name"], "Gradio"] += 1
        return hosts.answer(served["model"], image)

    def jpeg(request: object, body: bytes) -> tuple[int, dict[str, str], bytes]:
        calls[served["name"], "JPEG 75"] += 1
        return (200, {}, hosts.answer_file(served["model"], body, "JPEG", quality=75)) if body else (404, {}, b"")

    with hosts.gradio_app(upscale) as app, on_loopback(jpeg) as plain:
        for owner, (relatives, strangers) in CASES.items():
            with committed(zoo.named(owner).spec, steps=0) as case:
                for name in (*relatives, *strangers):
                    served |= {"name": name, "model": zoo.named(name).module()}
                    found[name in relatives] += (audits := [case.audit(url) for url in (app, plain)])
                    rows.append(
                        (name, *(f"{d.verdict} {d.score:.2f}/{d.findings.challenge.threshold:.2f}" for d in audits))
                    )
    print_table(("suspect", "behind Gradio", "behind JPEG 75"), rows)
    most, caught = max(calls.values()), all(done.verdict.accuses for done in found[True])
    yield (
        "Fine-tunes behind WebP and JPEG 75",
        "related, 16 requests",
        f"{tally(found[True])}; {most}",
        caught and most <= 16,
    )
    yield (
        "Unrelated models behind them",
        "never accused",
        tally(found[False]),
        not any(d.verdict.accuses for d in found[False]),
    )


def picture(side: int) -> bytes:
    file = io.BytesIO()
    Image.fromarray(skimage.data.astronaut()).resize((side, side)).save(file, "PNG")
    return file.getvalue()


def load(url: str, clients: int, seconds: float, ask: Callable[[httpx.Client, int], httpx.Response]) -> list[int]:
    """Every reply's status. 0 stands for a connection that the server closed."""
    deadline, numbers = time.monotonic() + seconds, itertools.count()

    def client(_: int) -> Iterator[int]:
        while time.monotonic() < deadline:
            try:
                yield ask(opened, next(numbers)).status_code
            except httpx.TransportError:
                yield 0

    with (
        httpx.Client(base_url=url, timeout=120, limits=httpx.Limits(max_connections=None)) as opened,
        ThreadPoolExecutor(clients) as pool,
    ):
        return [status for statuses in pool.map(lambda n: list(client(n)), range(clients)) for status in statuses]


def _serving(case: Case, spec: str, **env: str) -> object:
    options = ("--commitment", case.committed.path, "--model", spec)
    return hosts.ours(case.folder / "log", *options, NWAAS_HOME=str(case.home.path), **env)


def throughput(name: str, side: int) -> float:
    """Ours as a share of the bare handler's. The two take turns."""
    spec, port, body, rates = zoo.named(name).spec, hosts.free_port(), picture(side), Counter()
    bare = [sys.executable, "-m", "benchmarks.bare_server", name, port]
    with (
        committed(spec, steps=0) as case,
        _serving(case, spec) as ours,
        hosts.started(bare, port, case.folder / "log") as theirs,
    ):
        for turn, server in itertools.product(range(4), (ours, theirs)):
            start = time.perf_counter()
            answered = load(
                server.url, 4, 2 if turn else 0.5, lambda client, _: client.post("/infer", content=body)
            ).count(200)
            rates[server.url] += answered / (time.perf_counter() - start) * (turn > 0)
    return rates[ours.url] / rates[theirs.url]


def under_load(seconds: float) -> Iterator[Row]:
    spec, token, jobs, memory = zoo.named("sr/s0").spec, secrets.token_hex(16), [], []
    headers, upload = {"Authorization": f"Bearer {token}"}, zoo.named("sr/s0-ft50").path.read_bytes()
    requests = [("/infer", picture(48))] * 12 + [
        ("/infer", b"junk"),
        ("/infer", picture(48)[:99]),
        ("/v2/models/model/infer", b"{"),
    ]
    requests += [("/verify", b'{"key": "%s"}' % (b"ab" * 32)), ("/verify", bytes(1 << 16))]
    oversized = bytes(65 << 20)

    def ask(client: httpx.Client, number: int) -> httpx.Response:
        if number % 1000 == 0:
            jobs.append((reply := client.post("/audits", content=upload, headers=headers)).json()["id"])
            return reply
        path, body = ("/infer", oversized) if number % 250 == 0 else requests[number % len(requests)]
        return client.post(path, content=body, headers=headers | {"Content-Type": "application/json"})

    with committed(spec, steps=0) as case, _serving(case, spec, NWAAS_TOKEN=token) as server:
        statuses = Counter()
        for _ in range(4):
            statuses.update(load(server.url, 32, seconds / 4, ask))
            memory.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
        while {"queued", "running"} & {
            job["state"] for job in httpx.get(f"{server.url}/audits", headers=headers).json()
        }:
            time.sleep(0.5)
        done = sum(
            httpx.get(f"{server.url}/audits/{job}", headers=headers).json().get("verdict") == "related" for job in jobs
        )
    sizes = ", ".join(f"{size:.0f}" for size in memory)
    seen = f"{dict(sorted(statuses.items()))}; {done} of {len(jobs)} jobs; {sizes} MB"
    met = max(statuses) < 500 and done == len(jobs) and memory[-1] < 1.05 * memory[1]
    yield f"32 clients for {seconds:.0f} s, bad requests mixed in", "no 5xx, no lost job, flat memory", seen, met


@click.command(help=__doc__)
@click.option("--seconds", default=60.0, help="Of load.")
def main(seconds: float) -> None:
    shares = {name: throughput(name, side) for name, side in (("real/aod_mayanksingal", 64), ("real/team04_rlfn", 128))}
    seen = "; ".join(f"{name} {share:.2f}" for name, share in shares.items())
    print_targets(
        [
            *behind_apis(),
            ("Throughput, against a bare handler", "0.9", seen, min(shares.values()) >= 0.9),
            *under_load(seconds),
        ]
    )


if __name__ == "__main__":
    main()
