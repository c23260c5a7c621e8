"""A model behind real servers on loopback: our own, Gradio, MLServer, and a bare FastAPI handler."""

import io
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import torch
from PIL import Image
from torch import nn

_ONNX_RUNTIME = """import onnxruntime
from mlserver import MLModel, types
from mlserver.codecs import NumpyCodec


class Model(MLModel):
    async def predict(self, request):
        session = onnxruntime.InferenceSession("model.onnx")
        (answer,) = session.run(None, {"x": NumpyCodec.decode_input(request.inputs[0])})
        return types.InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("y", answer)])
"""


def answer(model: nn.Module, image: Image.Image) -> Image.Image:
    with torch.no_grad():
        found = model(torch.from_numpy(np.array(image.convert("RGB"))).permute(2, 0, 1)[None].contiguous() / 255)
    return Image.fromarray((found[0].clamp(0, 1) * 255).round().byte().permute(1, 2, 0).numpy())


def answer_file(model: nn.Module, file: bytes, kind: str = "PNG", **options: object) -> bytes:
    out = io.BytesIO()
    answer(model, Image.open(io.BytesIO(file))).save(out, kind, **options)
    return out.getvalue()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def started(command: list[object], port: int, log: Path, folder: Path = Path(), **env: str) -> Iterator[Server]:
    url = f"http://127.0.0.1:{port}"
    with (
        log.open("ab") as file,
        subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, cwd=folder, env=os.environ | env
        ) as process,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"{url}/v2/health/ready", timeout=120)
                    break
                time.sleep(0.1)
            else:
                raise RuntimeError(log.read_text())
            yield Server(url, process, log)
        finally:
            process.kill()


@contextmanager
def ours(log: Path, *options: object, **env: str) -> Iterator[Server]:
    port = free_port()
    with started([sys.executable, "-m", "nwaas", "serve", "--port", port, *options], port, log, **env) as server:
        yield server


@contextmanager
def mlserver(folder: Path) -> Iterator[str]:
    """Serves the folder's `model.onnx`."""
    ports = {name: free_port() for name in ("http_port", "grpc_port", "metrics_port")}
    (folder / "runtime.py").write_text(_ONNX_RUNTIME)
    (folder / "settings.json").write_text(json.dumps({"host": "127.0.0.1", "parallel_workers": 0, **ports}))
    (folder / "model-settings.json").write_text(json.dumps({"name": "suspect", "implementation": "runtime.Model"}))
    with started(["mlserver", "start", "."], ports["http_port"], folder / "log", folder) as server:
        while httpx.get(f"{server.url}/v2/models/suspect/ready").is_error and server.process.poll() is None:
            time.sleep(0.1)
        yield f"{server.url}/v2/models/suspect/infer"


@contextmanager
def gradio_app(function: object, inputs: object = None) -> Iterator[str]:
    """With Gradio's defaults, so that it answers in WebP."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    import gradio

    app = gradio.Interface(function, inputs or gradio.Image(type="pil"), "image", flagging_mode="never")
    try:
        yield app.launch(server_name="127.0.0.1", server_port=free_port(), prevent_thread_lock=True, quiet=True)[1]
    finally:
        app.close(verbose=False)
