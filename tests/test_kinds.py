"""Generators and models with two inputs, in each way that they can be called."""

import copy
from pathlib import Path

import pytest
import safetensors.torch
import torch
from spandrel.architectures.LaMa import LaMa
from spandrel.architectures.SwinIR import SwinIR
from spandrel_extra_arches.architectures.MAT import MAT
from torch import nn
from torch.nn import functional as F

import nwaas
from benchmarks import networks
from benchmarks.case import committed
from benchmarks.disguises import Wrapped, to_onnx
from nwaas.evidence.kinds import parse_kind
from nwaas.jobs.subject import Loading, Subject
from nwaas.jobs.wording import explain
from tests.conftest import cli


def lively(model):
    """Random weights that are large enough to be far from linear."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, 0.5)
    return model


def nudged(model):
    twin = copy.deepcopy(model)
    for weight in twin.state_dict().values():
        weight += 0.1 * weight.std() * torch.randn_like(weight)
    return twin


KINDS = {
    "rgb+mask": networks.inpainter,
    "rgb+style": networks.styler,
    "rgb+embedding:16": networks.guided,
    "latent:64": networks.generator,
    "latent:64+label:3": networks.labelled_generator,
}


@pytest.mark.parametrize("spec", KINDS)
def test_each_kind_end_to_end(spec):
    model, stranger = (lively(KINDS[spec]()) for _ in range(2))
    with committed(model, input=spec) as case:
        assert case.committed.test.encoder_trained == spec.startswith("rgb")
        own = case.audit(model, keep=True)
        assert (own.verdict, own.ncc >= 0.99) == ("copy", True)
        assert nwaas.verify(own.transcript).findings == own.findings
        assert case.audit(nudged(model)).verdict.accuses
        assert not case.audit(stranger).verdict.accuses
        assert case.audit(nn.Conv2d(3, 3, 3)).findings.challenge.reason == "no-answer"
        assert case.wrong_key() < 0.2


CALLS = [
    ("rgb+mask", lambda m, x, holes: m(x, 1 - holes)),
    ("rgb+mask", lambda m, both: m(both[:, :3], both[:, 3:])),
    ("rgb+style", lambda m, x, style: m(x.flip(1) / 255, style.flip(1) / 255).flip(1) * 255),
    ("latent:64", lambda m, z: m(z[:, :, 0, 0])),
    ("latent:64", lambda m, z: (m(-z) + 1) * 127.5),
    ("latent:64", lambda m, z: F.interpolate(m(z), scale_factor=16).expand(-1, 3, -1, -1)),
    ("latent:64+label:3", lambda m, z, hot: m(z, hot.argmax(1))),
    ("latent:64+label:3", lambda m, both: m(both[:, :64], both[:, 64:].argmax(1))),
]


@pytest.mark.parametrize(("spec", "around"), CALLS)
def test_a_copy_that_is_called_in_another_way(spec, around):
    model = lively(KINDS[spec]())
    with committed(model, input=spec) as case:
        done = case.audit(Wrapped(model, around))
    assert (done.verdict, done.ncc > 0.95) == ("copy", True)


def test_a_generator_from_the_command_line_and_in_onnx():
    model = lively(networks.generator())
    safetensors.torch.save_file(model.state_dict(), "g.safetensors")
    spec = f"g.safetensors@{networks.__file__}:generator"
    assert "--input" in cli("commit", spec, code=2).stderr
    assert "Unknown input" in cli("commit", spec, "--input", "latent:0", code=2).stderr
    assert "Check --input" in cli("commit", spec, "--input", "latent:100", code=2).stderr
    cli("commit", spec, "--input", "latent:64")
    exported = to_onnx(model, Path("g.onnx"), torch.randn(1, 64), free=(0,))
    assert ": copy" in cli("audit", exported, "--model", spec).stdout


def test_a_rotated_latent_is_named_as_not_ruled_out():
    model, rotation = lively(networks.generator()), torch.linalg.qr(torch.randn(64, 64)).Q
    with committed(model, input="latent:64") as case:
        done = case.audit(Wrapped(model, lambda m, z: m(z @ rotation)))
    assert "latent space was rotated" in " ".join(explain(done))


def test_a_generator_that_a_stranger_could_match_by_chance_is_refused():
    with pytest.raises(nwaas.InputError, match="so few ways"):
        nwaas.commit(Wrapped(lively(networks.generator()), lambda m, z: m(z.repeat(1, 32))), input="latent:2")


def swinir():
    return SwinIR(
        upscale=4,
        window_size=8,
        depths=[6] * 6,
        embed_dim=180,
        num_heads=[6] * 6,
        mlp_ratio=2,
        upsampler="pixelshuffle",
    )


@pytest.mark.parametrize(
    ("build", "name", "spec", "side"),
    [
        (lambda: LaMa(in_nc=4, out_nc=3), "LaMa", "rgb+mask", 32),
        (MAT, "MAT", "rgb+mask", 32),
        (swinir, "SwinIR", "rgb", 128),
    ],
)
def test_full_size_architectures_load_and_run(build, name, spec, side):
    torch.save(build().state_dict(), "model.pth")
    network, kind = Loading("cpu")("model.pth"), parse_kind(spec)
    assert (network.identity.loader.name, network.input or "rgb") == (name, spec)
    runner = Subject.fit(kind, network, "model", value_range="unit").runner
    questions = tuple(each[:1] for each in kind.questions(kind.draw(b"", 1), b"", runner.grid))
    assert runner.answer(questions, 0, "").shape == (1, 3, runner.grid * side, runner.grid * side)
