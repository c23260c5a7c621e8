"""Weight files as people really save them."""

import hashlib
import json
import os
import pickle
import zipfile
from pathlib import Path

import onnx
import pytest
import safetensors.torch
import torch
from spandrel.architectures.Compact import Compact
from torch import nn

import nwaas
from benchmarks.disguises import Wrapped, to_onnx
from nwaas.hashing import hash_span
from nwaas.jobs.subject import Loading
from nwaas.models.toy import Upscaler
from tests.conftest import cli

EXAMPLE = torch.rand(1, 3, 64, 64)


def prefixed(state, prefix):
    return {prefix + name: tensor for name, tensor in state.items()}


def zeros(state):
    return {name: tensor * 0 for name, tensor in state.items()}


CHECKPOINTS = {
    "bare.PTH": lambda state: state,
    "parallel.pt": lambda state: prefixed(state, "module."),
    "nested.bin": lambda state: prefixed(state, "netG.module._orig_mod."),
    "ema.pth": lambda state: {"params": zeros(state), "params_ema": state},
    "lightning.ckpt": lambda state: {"epoch": 3, "state_dict": prefixed(state, "net."), "optimizer_states": [{}]},
    "resume.pkl": lambda state: {"model": state, "optimizer": {"state": zeros(state)}, "loss": torch.ones(1)},
    "misnamed.safetensors": lambda state: {"weights": state, "optimizer": {"state": {}}},
}


def same_model(story, path):
    found, wanted = (Loading("cpu")(spec) for spec in (f"{path}{story.factory}", story.model))
    return found.identity.tensors == wanted.identity.tensors and torch.equal(found.call(EXAMPLE), wanted.call(EXAMPLE))


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("name", CHECKPOINTS)
def test_checkpoints(story, name, zipped):
    torch.save(CHECKPOINTS[name](story.module().state_dict()), name, _use_new_zipfile_serialization=zipped)
    assert same_model(story, name)


def test_the_choice_of_weights_is_recorded(story):
    torch.save(CHECKPOINTS["ema.pth"](story.module().state_dict()), "ema.pth")
    assert Loading("cpu")(f"ema.pth{story.factory}").identity.notes == ("weights taken from params_ema",)


@pytest.mark.parametrize("tail", [b"\n", b"\0junk" * 30_000], ids=len)
@pytest.mark.parametrize("form", ["safetensors", "pth", "old pth", "onnx"])
def test_appended_bytes(story, form, tail):
    if form == "onnx":
        to_onnx(story.module(), Path("clean"), EXAMPLE)
    elif form == "safetensors":
        Path("clean").write_bytes(story.weights.read_bytes())
    else:
        torch.save(story.module().state_dict(), "clean", _use_new_zipfile_serialization=form == "pth")
    Path("longer").write_bytes(Path("clean").read_bytes() + tail)
    clean, longer = (Loading("cpu")(name + story.factory * (form != "onnx")).identity for name in ("clean", "longer"))
    assert (clean.notes, longer.notes) == ((), (f"{len(tail)} bytes after the end of the model were ignored",))
    assert clean.tensors == longer.tensors


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float8_e4m3fn, torch.int64, torch.bool])
def test_a_digest_is_the_same_in_any_container(dtype):
    state = {"a": torch.rand(300, 1000).to(dtype), "b": torch.tensor(1).to(dtype), "c": torch.empty(0, 2)}
    safetensors.torch.save_file(state, "one.safetensors", {"note": "kept out"})
    torch.save({f"renamed.{name}": tensor for name, tensor in reversed(state.items())}, "other.pth")
    first, second = (json.loads(cli("digest", name, "--json").stdout) for name in ("one.safetensors", "other.pth"))
    assert first["tensors"] == second["tensors"]
    assert first["files"][0]["sha256"] == hashlib.sha256(Path("one.safetensors").read_bytes()).hexdigest()


def test_shards_in_a_hub_cache(story):
    state, shards = story.module().state_dict(), {}
    for folder in ("blobs", "snapshot/.git"):
        Path(folder).mkdir(parents=True)
    for number, names in enumerate((list(state)[:3], list(state)[3:])):
        safetensors.torch.save_file({name: state[name] for name in names}, f"blobs/{number}")
        os.symlink(f"../blobs/{number}", f"snapshot/{number}.safetensors")
        shards |= dict.fromkeys(names, f"{number}.safetensors")
    Path("snapshot/model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    assert same_model(story, "snapshot")
    done = story.auditor.audit(f"snapshot{story.factory}")
    assert [file.name for file in done.audit.suspect.identity.files] == ["0.safetensors", "1.safetensors"]
    assert nwaas.verify(done.transcript, suspect="snapshot").suspect_checked


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_runs_in_float32(story, dtype):
    safetensors.torch.save_file(story.module().to(dtype).state_dict(), "half")
    done = story.auditor.audit(f"half{story.factory}")
    assert (done.verdict, done.ncc >= 0.99, done.same_tensors) == ("copy", True, False)


def test_fp8_scales_are_named(story):
    state = story.module().state_dict()
    state |= {"body.0.weight": state["body.0.weight"].to(torch.float8_e4m3fn), "body.0.weight_scale": torch.ones(1)}
    safetensors.torch.save_file(state, "fp8")
    with pytest.raises(nwaas.InputError, match=r"body\.0\.weight_scale"):
        Loading("cpu")(f"fp8{story.factory}")


def test_tied_weights_are_restored_and_missing_ones_refused():
    Path("layers.py").write_text("from torch.nn import Conv2d, Sequential")
    Path("net.py").write_text(
        "from layers import *\n"
        "def tied(): return Sequential(*[Conv2d(3, 3, 1)] * 2)\n"
        "def loose(): return Sequential(Conv2d(3, 3, 1), Conv2d(3, 3, 1))\n"
    )
    module = nn.Sequential(*[nn.Conv2d(3, 3, 1)] * 2)
    safetensors.torch.save_model(module, "tied")
    assert torch.allclose(Loading("cpu")("tied@net.py:tied").call(EXAMPLE), module(EXAMPLE))
    with pytest.raises(nwaas.InputError, match=r"also needs '1\.weight'"):
        Loading("cpu")("tied@net.py:loose")


@pytest.mark.parametrize(("start", "end"), [(0, 0), (0, 9_000_001), (4097, 4099), (5, 2**23 + 5), (70_001, 9_000_000)])
def test_any_span_of_a_file_is_hashed(start, end):
    Path("file").write_bytes(data := os.urandom(9_000_001))
    with open("file", "rb") as file:
        assert hash_span(file, start, end) == hashlib.sha256(data[start:end]).digest()


def test_spandrel_recognises_the_weights_alone():
    safetensors.torch.save_file(Compact(num_feat=16, num_conv=2, upscale=2).state_dict(), "model.safetensors")
    nwaas.commit("model.safetensors")
    done = nwaas.audit("model.safetensors")
    assert (done.verdict, done.commitment.model.loader.name) == ("copy", "Compact")


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def write_bad_files(story):
    whole = story.weights.read_bytes()
    Path("pointer").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    Path("page").write_text("\n<!DOCTYPE html><html>")
    Path("cut").write_bytes(whole[:-10])
    Path("empty").touch()
    torch.save(story.module().state_dict(), "whole")
    Path("cut-zip").write_bytes(Path("whole").read_bytes()[:5000])
    torch.save(story.module(), "module")
    torch.save({"weight": Payload()}, "payload")
    Path("raw-pickle").write_bytes(pickle.dumps(Payload()))
    torch.jit.script(nn.Conv2d(3, 3, 1)).save("script")
    torch.save({"weight": torch.zeros(1).expand(1 << 30)}, "bomb")
    with zipfile.ZipFile("zip", "w") as archive:
        archive.writestr("readme", "")


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_bad_files_get_their_own_message_and_never_run(story):
    write_bad_files(story)
    messages = {
        "pointer": "git lfs pull",
        "page": "HTML page",
        "cut": "truncated",
        "cut-zip": "truncated",
        "empty": "is empty",
        "module": "export the weights",
        "payload": "export the weights",
        "raw-pickle": "export the weights",
        "script": "TorchScript",
        "bomb": "would expand",
        "zip": "Unpack it",
        "whole": "WEIGHTS@FILE.py:NAME",
        "missing": "No such file",
        "whole@net.py": "WEIGHTS@FILE.py:NAME",
        "whole@net.py:make": "class file",
        f"whole{story.factory}2": "failed with AttributeError",
    }
    for name, message in messages.items():
        with pytest.raises(nwaas.InputError, match=message):
            Loading("cpu")(name)
    assert not Path("ran").exists()


def nhwc(model):
    return Wrapped(model, lambda m, x: m(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))


EXPORTS = {
    "free": lambda model, path: to_onnx(model, path, EXAMPLE),
    "fixed": lambda model, path: to_onnx(model, path, EXAMPLE, free=()),
    "fixed batch, not square": lambda model, path: to_onnx(model, path, torch.rand(3, 3, 48, 80), free=()),
    "NHWC": lambda model, path: to_onnx(nhwc(model), path, EXAMPLE.permute(0, 2, 3, 1), free=(0, 1, 2)),
    "fp16": lambda model, path: to_onnx(model.half(), path, EXAMPLE.half()),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_onnx_suspects(story, name):
    done = story.auditor.audit(EXPORTS[name](story.module(), Path("model.onnx")))
    assert (done.verdict, done.ncc >= 0.99) == ("copy", True)


def test_an_onnx_owner_with_external_data(story):
    graph = onnx.load(to_onnx(story.module(), Path("inline"), EXAMPLE))
    onnx.save(graph, "model.onnx", save_as_external_data=True, location="model.data")
    assert not nwaas.commit("model.onnx").test.encoder_trained
    done = nwaas.audit(story.copy)
    assert done.verdict == "related"
    assert [file.name for file in done.commitment.model.files] == ["model.onnx", "model.data"]


@pytest.mark.parametrize("location", ["../secret", "link"])
def test_onnx_data_outside_the_folder_is_refused(location):
    graph = onnx.load(to_onnx(Upscaler(), Path("inline"), EXAMPLE))
    Path("folder").mkdir()
    Path("secret").write_bytes(graph.graph.initializer[0].raw_data)
    os.symlink("../secret", "folder/link")
    graph.graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    graph.graph.initializer[0].external_data.add(key="location", value=location)
    Path("folder/model.onnx").write_bytes(graph.SerializeToString())
    with pytest.raises(nwaas.InputError, match="outside its own folder"):
        Loading("cpu")("folder/model.onnx")
