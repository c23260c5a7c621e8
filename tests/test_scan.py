import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
import torch

import nwaas
from benchmarks import disguises
from benchmarks.cluster import losing_a_worker
from benchmarks.disguises import Wrapped
from nwaas.jobs.scanning.survey import models_in
from tests.conftest import cli

ODD = "<b>it's $(mine).safetensors"


@pytest.fixture
def hub(story):
    """Returns the option that registers the story's architecture."""
    Path("hub/deep").mkdir(parents=True)
    for name, upload in (("owner", "original.safetensors"), ("fine-tuned-copy", ODD), ("innocent", "innocent.bin")):
        shutil.copy(story.folder / f"{name}.safetensors", Path("hub", upload))
    torch.save({"params": story.module().state_dict()}, "hub/deep/resaved.pth")
    flipped = Wrapped(story.module(), lambda model, x: model(x.flip(3)).flip(3))
    disguises.to_onnx(flipped, Path("hub/deep/flipped.onnx"), torch.rand(1, 3, 32, 32))
    Path("hub/broken.pth").write_bytes(b"PK\x03\x04 and no more")
    Path("hub/README.md").write_text("No model.")
    return str(story.folder / "upscaler.py")


def lines(*options):
    found = [json.loads(line) for line in cli("scan", "hub", "--json", "--workers", 1, *options).stdout.splitlines()]
    return [[line for line in found if line["type"] == kind] for kind in ("hit", "skipped")]


FAMILY = sorted(f"hub/{name}" for name in ("original.safetensors", ODD, "deep/resaved.pth", "deep/flipped.onnx"))


@pytest.mark.needs("chromium")
def test_families_and_the_cache(hub, browse):
    hits, skipped = lines("--class", hub, "--html", "scan.html")
    assert sorted({name for hit in hits for name in (hit["suspect"], hit["matches"])}) == FAMILY
    assert [(each["file"], "truncated" in each["reason"]) for each in skipped] == [("hub/broken.pth", True)]
    page = browse("scan.html")
    assert "Models: 6. Pairs compared: 10. Hits: 6. Files skipped: 1." in page.inner_text(".finding")
    assert (page.locator("svg path").count(), page.locator("b").count(), ODD in page.inner_text("#hits")) == (
        6,
        0,
        True,
    )

    os.rename("hub/innocent.bin", "hub/renamed.bin")
    again = nwaas.scan("hub", classes=[hub])
    assert (again.ran, again.families) == (0, [FAMILY])
    shutil.copy("hub/renamed.bin", Path("hub", ODD))
    assert [f"hub/{ODD}", "hub/renamed.bin"] in nwaas.scan("hub", classes=[hub]).families

    hit = next(hit for hit in hits if "flipped" in hit["command"] and "original" in hit["command"])
    *_, audit = (cli(*shlex.split(command)[1:]) for command in hit["command"].split("; "))
    assert ": copy" in audit.output


def test_a_commitment_matches_by_digest_and_with_its_model_by_behaviour(story, hub):
    hits, skipped = lines("--against", story.commitment)
    assert [(hit["suspect"], hit["by"]) for hit in hits] == [
        ("hub/deep/resaved.pth", "digest"),
        ("hub/original.safetensors", "digest"),
    ]
    assert "no architecture that spandrel knows" in next(
        each["reason"] for each in skipped if "innocent" in each["file"]
    )
    hits, _ = lines("--against", story.commitment, "--against", story.model)
    assert sorted(hit["suspect"] for hit in hits) == FAMILY
    command = shlex.split(next(hit["command"] for hit in hits if ODD in hit["suspect"]))
    assert ": related" in cli(*command[1:], NWAAS_HOME=str(story.owner.path)).output


def test_a_model_that_kills_its_worker_is_skipped(story):
    Path("hub").mkdir()
    shutil.copy(story.weights, "hub")
    Path("fatal.py").write_text("import os\nos._exit(9)\n")
    assert "crashed" in nwaas.scan("hub", classes=["fatal.py"]).skipped["hub/owner.safetensors"]


def test_ray_gives_the_local_result_though_a_worker_dies(hub):
    with losing_a_worker() as (address, killed):
        on_ray = nwaas.scan("hub", classes=[hub], ray=address)
    assert killed.is_set()
    assert (on_ray.families, list(on_ray.skipped), on_ray.compared) == ([FAMILY], ["hub/broken.pth"], 10)


def test_what_counts_as_one_model():
    shards = [f"big/m-0000{n}-of-00002.safetensors" for n in (1, 2)]
    others = [
        "sd/model_index.json",
        "sd/unet/diffusion_pytorch_model.bin",
        ".git/x.pth",
        "a.onnx",
        "a.onnx.data",
        "B.PTH",
    ]
    for path in map(Path, ["big/m.safetensors.index.json", *shards, *others]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    found = {str(item.path): len(item.files) for item in models_in(Path())}
    assert found == {"B.PTH": 1, "a.onnx": 2, "big/m.safetensors.index.json": 3, "sd": 2}
