import base64
import email
import io
import json
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import torch
from PIL import Image, ImageFilter

import nwaas
from benchmarks import disguises, forgery, hosts
from benchmarks.authority import on_loopback
from benchmarks.disguises import Wrapped
from tests.conftest import cli


class Service:
    """A plain endpoint. `trouble` maps a request's number to the reply that it gets in place of an answer."""

    def __init__(self, model, trouble=(), **saving):
        self.model, self.trouble, self.saving, self.requests = model, dict(trouble), saving, []

    def __call__(self, request, body):
        if request.command == "GET":
            return 404, {}, b""
        self.requests.append((time.monotonic(), request))
        good = hosts.answer_file(self.model, body, **self.saving)
        return self.trouble.get(len(self.requests), lambda _: (200, {}, good))(good)


@pytest.fixture
def stolen(story):
    return story.module("fine-tuned-copy")


@pytest.fixture
def auditor(story):
    """With a home of its own, where unfinished audits are kept."""
    nwaas.keygen(out="own.pub")
    nwaas.disclose(story.commitment, to="own.pub", out="own.opening", home=story.owner)
    return nwaas.Auditor(story.commitment, opening="own.opening", model=story.model)


def test_a_plain_endpoint_takes_eight_requests_and_leaves_no_credentials(story, stolen):
    secrets = {"NWAAS_API_TOKEN": "bearer-secret", "NWAAS_API_HEADERS": "X-Key: header-secret"}
    with on_loopback(service := Service(stolen, kind="JPEG", quality=95)) as url:
        address = url.replace("//", "//me:password-secret@") + "/up?key=query-secret"
        result = cli("audit", address, "--model", story.model, "--json", **story.hand_over(), **secrets)
    found, (_, request) = json.loads(result.stdout), service.requests[0]
    assert (found["verdict"], found["suspect"], len(service.requests)) == ("related", f"{url}/up", 8)
    assert (request.path, request.headers["X-Key"]) == ("/up?key=query-secret", "header-secret")
    assert "the verifier's testimony" in found["explanation"]
    members = forgery.members_of(Path(found["transcript"]))
    assert [data[:2] for name, data in members.items() if "replies/" in name] == [b"\xff\xd8"] * 8
    assert b"-secret" not in b"".join(
        [*members.values(), forgery.payload_of(members[forgery.AUDIT]), result.output.encode()]
    )
    assert f"the endpoint {url}/up" in cli("verify", found["transcript"], *story.pins).output
    assert "wasn't asked again" in cli("replay", found["transcript"], "--model", story.model).output


def test_a_stranger_is_not_accused_and_the_service_is_not_cleared(story, auditor):
    with on_loopback(Service(story.module("innocent"))) as url:
        done = auditor.audit(url)
    assert done.verdict == "no-evidence"
    assert "A negative doesn't clear the service" in cli("verify", done.transcript, code=3).output


def test_bgr_and_an_odd_size_cost_no_further_request(auditor, stolen):
    odd = Wrapped(stolen, lambda m, x: torch.nn.functional.interpolate(m(x.flip(1)).flip(1), 401, mode="bicubic"))
    with on_loopback(service := Service(odd)) as url:
        assert (auditor.audit(url).verdict, len(service.requests)) == ("related", 8)


def test_an_endpoint_that_wants_a_form(auditor, stolen):
    def handle(request, body):
        form = email.message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + body)
        files = [part for part in form.walk() if part.get_param("name", header="Content-Disposition") == "file"]
        return (200, {}, hosts.answer_file(stolen, files[0].get_payload(decode=True))) if files else (422, {}, b"")

    with on_loopback(handle) as url:
        assert auditor.audit(url).verdict == "related"


def test_retry_after_is_honoured(auditor, stolen):
    waits = {
        2: lambda _: (429, {"Retry-After": "1"}, b""),
        5: lambda _: (503, {"Retry-After": formatdate(time.time() + 2, usegmt=True)}, b""),
    }
    with on_loopback(service := Service(stolen, waits)) as url:
        assert auditor.audit(url).verdict == "related"
    times = [when for when, _ in service.requests]
    assert (len(times), times[2] - times[1] >= 1, times[5] - times[4] >= 1) == (10, True, True)


def blurred(good):
    out = io.BytesIO()
    Image.open(io.BytesIO(good)).filter(ImageFilter.GaussianBlur(12)).save(out, "PNG")
    return 200, {}, out.getvalue()


def black(good):
    out = io.BytesIO()
    Image.new("RGB", Image.open(io.BytesIO(good)).size).save(out, "PNG")
    return 200, {}, out.getvalue()


@pytest.mark.parametrize(
    ("trouble", "cause", "asked_in_all"),
    [
        (lambda _: (402, {}, b""), "HTTP 402", 9),
        (lambda _: (307, {"Location": "/elsewhere"}, b""), "HTTP 307", 9),
        (lambda _: (429, {"Retry-After": "86400"}, b""), "HTTP 429", 9),
        (lambda good: (time.sleep(2.5), (200, {}, good))[1], "within 2 seconds", 9),
        (lambda _: (200, {}, b"<html>"), "not a picture", 9),
        (black, "filtered", 16),
        (blurred, "filtered", 16),
    ],
)
def test_a_failure_is_inconclusive_and_the_audit_resumes(auditor, stolen, trouble, cause, asked_in_all):
    with on_loopback(service := Service(stolen, {4: trouble})) as url:
        failed, resumed = (auditor.audit(url, access=nwaas.Access(timeout=2)) for _ in range(2))
    assert (failed.verdict, nwaas.verify(failed.transcript).verdict) == ("inconclusive", "inconclusive")
    assert cause in failed.audit.suspect.failure
    assert (resumed.verdict, len(service.requests)) == ("related", asked_in_all)
    assert not list(Path("home/unfinished").iterdir())


def test_automatic1111(auditor, stolen):
    """As its source has it: BGR, then Lanczos to the size asked for, and plain resizing by default."""
    swapped = Wrapped(stolen, lambda model, x: model(x.flip(1)).flip(1))

    def handle(request, body):
        if request.path == "/sdapi/v1/upscalers":
            return 200, {}, json.dumps([{"name": name} for name in ("None", "Lanczos", "4x_mine")]).encode()
        asked, out = json.loads(body), io.BytesIO()
        image = Image.open(io.BytesIO(base64.b64decode(asked["image"])))
        found = hosts.answer(swapped, image) if asked.get("upscaler_1") == "4x_mine" else image
        found.resize([int(side * asked["upscaling_resize"]) for side in image.size], Image.LANCZOS).save(out, "PNG")
        reply = {"html_info": request.headers["Authorization"], "image": base64.b64encode(out.getvalue()).decode()}
        return 200, {}, json.dumps(reply).encode()

    with on_loopback(handle) as url:
        with pytest.raises(nwaas.InputError, match=r"--upscaler\. It has: 4x_mine"):
            auditor.audit(f"{url}/sdapi/v1/extra-single-image")
        done = auditor.audit(url, access=nwaas.Access({"Authorization": "Basic echoed-secret"}, upscaler="4x_mine"))
    assert (done.verdict, done.ncc > 0.5) == ("related", True)
    assert b"echoed-secret" not in done.transcript.read_bytes()


def test_gradio(auditor, stolen):
    import gradio

    calls = []

    def upscale(image, strength):
        calls.append(strength)
        return hosts.answer(stolen, image)

    with hosts.gradio_app(upscale, [gradio.Image(type="pil"), gradio.Slider(value=7)]) as url:
        done = auditor.audit(url)
    assert (done.verdict, calls) == ("related", [7] * 8)
    assert forgery.members_of(done.transcript)["answers/replies/000"][8:12] == b"WEBP"
    with hosts.gradio_app(lambda prompt: None, "text") as url, pytest.raises(nwaas.InputError, match="takes text"):
        auditor.audit(url)


@pytest.mark.needs("mlserver")
def test_mlserver(auditor, stolen):
    disguises.to_onnx(stolen, Path("model.onnx"), torch.rand(1, 3, 32, 32))
    with hosts.mlserver(Path()) as url:
        done = auditor.audit(url)
    assert (done.verdict, done.audit.suspect.identity.loader.name) == ("related", "open-inference")


@pytest.mark.parametrize(("path", "advice"), [("/files/4x.pth", "Download it"), ("/sdapi/v1/txt2img", "takes text")])
def test_a_link_that_is_no_image_api_is_not_even_asked(auditor, path, advice):
    asked = []
    with on_loopback(lambda *request: asked.append(request)) as url, pytest.raises(nwaas.InputError, match=advice):
        auditor.audit(url + path)
    assert not asked


def test_a_model_page_is_refused_before_any_request():
    from nwaas.endpoints import connect

    with pytest.raises(nwaas.InputError, match="page about a model"):
        connect("https://huggingface.co/someone/upscaler", nwaas.Access())
