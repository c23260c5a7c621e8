"""Time every command and the Python API on five models, and against a bare script and OpenSSF's model-signing."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import httpx
import torch
from safetensors.torch import save_file
from spandrel.architectures.ESRGAN import ESRGAN
from spandrel.architectures.SwinIR import SwinIR

import nwaas
from benchmarks import denoisers, hosts, zoo
from benchmarks.case import print_table, print_targets
from benchmarks.timing import NWAAS, run, seconds
from nwaas.jobs import subject

Row = tuple[str, str, str, bool]
RLFN = "real/team04_rlfn"
_BARE = """import json, runpy, sys, torch, safetensors.torch

def load(name):
    weights, _, factory = name.partition("@")
    if not factory and "." not in weights.rpartition("/")[2]:
        import diffusers
        return diffusers.UNet2DConditionModel.from_pretrained(weights, subfolder="unet")
    state = torch.load(weights) if weights.endswith(".pth") else safetensors.torch.load_file(weights)
    if not factory:
        import spandrel
        return spandrel.ModelLoader().load_from_state_dict(state).model.eval()
    file, _, function = factory.rpartition(":")
    model = runpy.run_path(file)[function]()
    model.load_state_dict(state)
    return model.eval()

models = [load(sys.argv[1]), load(sys.argv[1])]
with torch.no_grad():
    for number, (first, *others) in enumerate(json.loads(sys.argv[2])):
        models[number % 2](torch.rand(first), *[300, torch.rand(first[0], 2, 32)] * bool(others))
"""


def in_forward_passes() -> dict[str, float]:
    """`commit` and `audit` of RLFN, less the import of torch, in passes of the model at 256x256."""
    owner, stranger = zoo.named(RLFN), zoo.named("real/rfdn_baseline")
    module, image = owner.module().requires_grad_(False), torch.rand(1, 3, 256, 256)
    forward = seconds(lambda _: module(image), 5)
    with tempfile.TemporaryDirectory() as name:
        folder, audit = Path(name), (*NWAAS, "audit", "--commitment", "0.json")
        start_up = seconds(lambda _: run(folder, sys.executable, "-c", "import torch"))
        times = {"commit": seconds(lambda n: run(folder, *NWAAS, "commit", owner.spec, "--out", f"{n}.json"))}
        for case, suspect in (("audit of a copy", owner), ("audit of a stranger", stranger)):
            times[case] = seconds(lambda _, s=suspect: run(folder, *audit, s.spec))
    return {case: (value - start_up) / forward for case, value in times.items()}


def _large(folder: Path) -> dict[str, str]:
    """At full size, with random weights. A grey bias keeps their answers off black."""
    swin = SwinIR(
        embed_dim=180,
        depths=[6] * 6,
        num_heads=[6] * 6,
        window_size=8,
        mlp_ratio=2,
        upscale=4,
        upsampler="pixelshuffle",
    )
    list((esrgan := ESRGAN()).parameters())[-1].data.fill_(0.5)
    for name, module in (("ESRGAN", esrgan), ("SwinIR", swin)):
        save_file(
            {key: tensor.contiguous() for key, tensor in module.state_dict().items()}, folder / f"{name}.safetensors"
        )
    return {name: str(folder / f"{name}.safetensors") for name in ("ESRGAN", "SwinIR")}


def _audit_in_python(folder: Path, spec: str) -> tuple[float, list[list[list[int]]]]:
    """Its time, and the shapes of every batch that it puts to a model."""
    batches, load_file = [], subject.load_file

    def watched(*arguments: object) -> object:
        network = load_file(*arguments)
        return replace(
            network, call=lambda *inputs: (batches.append([list(i.shape) for i in inputs]), network.call(*inputs))[1]
        )

    subject.load_file = watched
    try:
        options = {"commitment": folder / "c.json", "out": folder / "api", "home": nwaas.Home(folder / "home")}
        return seconds(lambda _: nwaas.audit(spec, **options), 1), batches
    finally:
        subject.load_file = load_file


def every_command(folder: Path, spec: str, repeats: int) -> dict[str, float]:
    folder.mkdir()
    times = {"commit": run(folder, *NWAAS, "commit", spec, "--out", "c.json").seconds}
    times["audit in Python"], batches = _audit_in_python(folder, spec)
    times["audit"] = seconds(lambda _: run(folder, *NWAAS, "audit", spec), repeats)
    times["bare script"] = seconds(
        lambda _: run(folder, sys.executable, "-c", _BARE, spec, json.dumps(batches)), repeats
    )
    transcript = next(folder.glob("*.zip"))
    times["replay"] = run(folder, *NWAAS, "replay", transcript, "--suspect", spec).seconds
    times["verify"] = seconds(lambda _: run(folder, *NWAAS, "verify", transcript, expect=3), 5)
    times["report"] = run(folder, *NWAAS, "report", transcript, expect=3).seconds
    times["disclose"] = run(folder, *NWAAS, "disclose", "c.json", "--to", "home/identity.pub", "--out", "o").seconds
    with hosts.ours(
        folder / "log", "--commitment", folder / "c.json", "--model", spec, NWAAS_HOME=str(folder / "home")
    ) as server:
        times["serve: a key"] = seconds(
            lambda _: httpx.post(f"{server.url}/verify", json={"key": "ab" * 32}, timeout=600).raise_for_status(), 1
        )
    return times


def against_model_signing(folder: Path, verify: float) -> Iterator[Row]:
    run(folder, "openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", "ec.key")
    run(folder, "openssl", "ec", "-in", "ec.key", "-pubout", "-out", "ec.pub")
    sign, sizes, ours = ("model_signing", "sign", "key", "--private_key", "ec.key", "--signature", "sig"), (0.2, 2), []
    for size in sizes:
        save_file({str(n): torch.full((int(size * 2**22),), n + 0.5) for n in range(64)}, folder / "big.safetensors")
        ours.append(
            min((run(folder, *NWAAS, "digest", "big.safetensors") for _ in range(3)), key=lambda done: done.seconds)
        )
    theirs = min(run(folder, *sign, "big.safetensors").seconds for _ in range(3))
    (folder / "tiny").write_bytes(b"tiny")
    run(folder, *sign, "tiny")
    check = seconds(
        lambda _: run(folder, "model_signing", "verify", "key", "--public_key", "ec.pub", "--signature", "sig", "tiny"),
        5,
    )
    yield "verify, against model_signing", "0.5", f"{verify / check:.2f} ({verify:.2f} s)", verify <= 0.5 * check
    small, large = ours
    memory = ", then ".join(f"{done.gigabytes * 1000:.0f} MB" for done in ours)
    seen = f"{large.seconds / theirs:.2f} ({large.seconds:.1f} s); {memory}"
    yield (
        "Both digests of 2 GiB, against its sign",
        "1.0, flat memory",
        seen,
        large.seconds <= theirs and large.gigabytes < 1.2 * small.gigabytes,
    )
    yield "Ten times the weights", "11", f"{large.seconds / small.seconds:.1f}", large.seconds <= 11 * small.seconds


@click.command(help=__doc__)
@click.option("--large/--no-large", default=True, help="Also ESRGAN and SwinIR.")
def main(large: bool) -> None:
    if not shutil.which("model_signing"):
        raise click.ClickException("Install model-signing, in an environment of its own, and put it on the PATH.")
    with tempfile.TemporaryDirectory() as name:
        folder, dehazer = Path(name), zoo.named("real/aod_mayanksingal").spec
        small = {
            "dehazer": dehazer,
            "RLFN": zoo.named(RLFN).spec,
            "denoiser": str(denoisers.folder("held-out") / "large-0"),
        }
        models = small | (_large(folder) if large else {})
        times = {
            model: every_command(folder / model, spec, 3 if model in small else 1) for model, spec in models.items()
        }
        rows = list(against_model_signing(folder, times["RLFN"]["verify"]))
        few, many = (run(folder / "dehazer", *NWAAS, "audit", *[dehazer] * count).seconds for count in (3, 30))
    print_table(
        ("seconds", *times["RLFN"]), ((model, *(f"{t:.2f}" for t in found.values())) for model, found in times.items())
    )
    ratios, passes = (
        {model: found["audit"] / found["bare script"] for model, found in times.items()},
        in_forward_passes(),
    )
    commit, *audits = passes.values()
    print_targets(
        [
            *rows,
            (
                "audit, against a bare script",
                "1.2",
                "; ".join(f"{m} {r:.2f}" for m, r in ratios.items()),
                max(ratios.values()) <= 1.2,
            ),
            ("Ten times the suspects", "11", f"{many / few:.1f}", many <= 11 * few),
            (
                "RLFN, in forward passes",
                "commit 40, audit 16",
                "; ".join(f"{c} {n:.1f}" for c, n in passes.items()),
                commit <= 40 and max(audits) <= 16,
            ),
        ]
    )


if __name__ == "__main__":
    main()
