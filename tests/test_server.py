import base64
import io
import json
import shutil
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
import torch
from PIL import Image

import nwaas
from benchmarks import hosts
from nwaas.jobs.node.queue import Queue, Terms
from tests.conftest import cli

TOKEN = "a-token-that-must-stay-out-of-logs"
INFER = "/v2/models/model/infer"


def serving(story, log, *options, **env):
    return hosts.ours(log, "--commitment", story.commitment, "--model", story.model, *options, **env)


@pytest.fixture(scope="module")
def server(story):
    with serving(story, story.folder / "server.log", "--rate", 3, NWAAS_HOME=str(story.owner.path)) as running:
        yield running


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server.url, timeout=60) as opened:
        yield opened


def png(size):
    file = io.BytesIO()
    Image.effect_noise(size, 60).convert("RGB").save(file, "PNG")
    return file.getvalue()


def tensor(shape, data, **others):
    return {"inputs": [{"name": "input", "datatype": "FP32", "shape": shape, "data": data} | others]}


def test_inference_is_the_models_own_answer(story, client):
    question, model = torch.rand(1, 3, 9, 14), story.module()
    wanted = model(question).detach().numpy()
    (output,) = client.post(INFER, json=tensor([1, 3, 9, 14], question.tolist())).json()["outputs"]
    assert np.array(output["data"], np.float32).reshape(output["shape"]).tobytes() == wanted.tobytes()

    head = json.dumps(tensor([1, 3, 9, 14], None) | {"parameters": {"binary_data_output": True}}).encode()
    reply = client.post(
        INFER, content=head + question.numpy().tobytes(), headers={"Inference-Header-Content-Length": str(len(head))}
    )
    assert reply.content[int(reply.headers["Inference-Header-Content-Length"]) :] == wanted.tobytes()

    picture = png((21, 13))
    assert (
        Image.open(io.BytesIO(client.post("/infer", content=picture).content)).tobytes()
        == hosts.answer(model, Image.open(io.BytesIO(picture))).tobytes()
    )


@pytest.mark.parametrize("path", ["/infer", INFER])
def test_our_own_server_can_be_audited(story, server, path):
    assert story.auditor.audit(server.url + path).verdict.accuses


@pytest.mark.parametrize(
    ("path", "request_", "status"),
    [
        ("/infer", {"content": b"no picture"}, 422),
        ("/infer", {"content": png((40, 40))[:200]}, 422),
        ("/infer", {"content": png((2049, 2048))}, 422),
        ("/verify", {"content": iter([b" " * 5000])}, 413),
        ("/verify", {"json": {"key": "not a key"}}, 422),
        (INFER, {"json": tensor([1, 5, 2, 2], [0] * 20)}, 422),
        (INFER, {"json": tensor([1, 3, 2, 2], [0] * 11)}, 422),
        (INFER, {"json": tensor([1, 3, 2, 2], [None] * 12)}, 422),
        (INFER, {"json": tensor([1, 3, 2, 2], [{}] * 12)}, 422),
        (INFER, {"json": tensor([10**6] * 4, [])}, 413),
        (INFER, {"content": b"[" * 100_000}, 422),
        ("/v2/models/other/infer", {"json": {}}, 404),
        ("/audits", {"content": b"weights"}, 403),
        ("/infer", {"content": png((8, 8)), "headers": {"Host": "rebound.example"}}, 403),
    ],
)
def test_bad_requests_get_a_reason(client, path, request_, status):
    reply = client.post(path, **request_)
    assert (reply.status_code, list(reply.json())) == (status, ["error"])


def test_a_key_gives_the_decoded_image_and_nothing_else(story, server, client):
    cli("key", story.commitment, "--out", "key.json", NWAAS_HOME=str(story.owner.path))
    key = json.loads(Path("key.json").read_text())
    right, wrong, _, late = (client.post("/verify", json=each) for each in (key, *[{"key": "ab" * 32}] * 3))
    assert (list(right.json()), right.json()["ncc"] >= 0.99, wrong.json()["ncc"] < 0.2) == (
        ["ncc", "image"],
        True,
        True,
    )
    assert Image.open(io.BytesIO(base64.b64decode(right.json()["image"]))).format == "PNG"
    assert (late.status_code, 0 < int(late.headers["Retry-After"]) <= 60) == (429, True)
    assert key["key"] not in server.log.read_text()
    assert Path("key.json").stat().st_mode & 0o777 == 0o600


def test_the_description_names_every_channel(client):
    description = client.get("/openapi.json")
    assert {"/infer", "/v2/models/{name}/infer", "/verify", "/audits/{job}/report"} <= description.json()[
        "paths"
    ].keys()
    assert "$defs" not in description.text


def test_a_public_address_needs_a_real_token():
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", code=2).output
    assert "16 or more" in cli("serve", NWAAS_TOKEN="short", code=2).output


def finished(ask):
    while (state := ask())["state"] in ("queued", "running"):
        time.sleep(0.2)
    return state


def test_accepted_audits_survive_a_kill(story):
    env = {"NWAAS_HOME": str(shutil.copytree(story.verifier.path, Path("node").absolute())), "NWAAS_TOKEN": TOKEN}
    options, headers = (Path("log"), "--opening", story.opening), {"Authorization": f"Bearer {TOKEN}"}
    uploads = {"stolen.safetensors": (story.folder / "fine-tuned-copy.safetensors").read_bytes(), "page.pth": b"<html>"}
    with serving(story, *options, **env) as first, httpx.Client(base_url=first.url, headers=headers) as client:
        assert httpx.post(f"{first.url}/audits", content=b"x").status_code == 401
        for name in ("../up", "w@net.py:Net"):
            assert client.post("/audits", params={"name": name}, content=b"x").status_code == 422
        jobs = [
            client.post("/audits", params={"name": name}, content=data).json()["id"] for name, data in uploads.items()
        ]
        assert client.post("/infer", content=png((8, 8))).status_code == 200
        assert client.get(f"/audits/{jobs[1]}/transcript").status_code == 409
    with serving(story, *options, **env) as second, httpx.Client(base_url=second.url, headers=headers) as client:
        done, failed = (finished(lambda job=job: client.get(f"/audits/{job}").json()) for job in jobs)
        assert (done["verdict"], failed["error"][:24]) == ("related", "page.pth is an HTML page")
        Path("t.zip").write_bytes(client.get(f"/audits/{jobs[0]}/transcript").content)
        assert "Finding: related" in client.get(f"/audits/{jobs[0]}/report").text
        assert httpx.get(f"{second.url}/audits/{jobs[0]}/transcript").status_code == 401
        assert client.delete(f"/audits/{jobs[1]}").status_code == 204
        assert [job["id"] for job in client.get("/audits").json()] == jobs[:1]
    assert nwaas.verify("t.zip", **story.keys).valid
    assert TOKEN not in Path("log").read_text()


@pytest.mark.parametrize(("gigabytes", "seconds", "cause"), [(0.05, 600, "0.05 GB"), (16, 0.2, "0.2 seconds")])
def test_an_audit_is_held_to_its_limits(story, gigabytes, seconds, cause):
    claim = (str(story.commitment), None, story.model, (), None, None)
    queue = Queue(Path("jobs").absolute(), Terms(str(story.owner.path), None, *claim, gigabytes, seconds))
    with queue.upload("suspect") as (job, file):
        file.write(story.weights.read_bytes())
    assert cause in finished(lambda: queue.state(job))["error"]
