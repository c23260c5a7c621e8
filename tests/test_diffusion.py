import json
import shutil
from pathlib import Path

import peft
import pytest
import safetensors.torch
import torch
from diffusers import StableDiffusionPipeline, UNet2DConditionModel, UNet2DModel
from diffusers.utils import convert_state_dict_to_kohya

import nwaas
from benchmarks import denoisers, pipelines, single_file
from benchmarks.case import committed
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.leaves import dead_leaves
from nwaas.evidence.verdict import judge
from nwaas.jobs.subject import Loading
from nwaas.models.diffusion.folder import counted
from nwaas.models.diffusion.modules import STANDARD_CONFIGS, standard_config
from tests.conftest import cli

WIDTHS = (16, 32)
XL = {"addition_embed_type": "text_time", "addition_time_embed_dim": 8, "projection_class_embeddings_input_dim": 80}


def pictures(name):
    scenes = torch.tensor(dead_leaves(name.encode(), "latents", 6, 3)) / 64 - 2
    return {name + "abcdef"[n]: torch.cat([scene, scene[:1].flip(1)]) for n, scene in enumerate(scenes)}


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """A base, a stranger and two fine-tunes, which all share one VAE and one text encoder."""
    torch.manual_seed(0)
    folder, vae = tmp_path_factory.mktemp("pipelines"), pipelines.small_vae()
    base, stranger = (denoisers.teach(pipelines.unet(WIDTHS), pictures("shared"), 120, 3e-3) for _ in range(2))
    owner, sibling = (denoisers.tuned(base, pictures(name), 20) for name in ("own", "other"))
    models = {"base": base, "stranger": stranger, "owner": owner, "sibling": sibling}
    for name, unet in (models | {"merge": denoisers.blended(owner, sibling)}).items():
        pipelines.save(folder / name, unet, vae)
    return folder


def unet_of(folder):
    return UNet2DConditionModel.from_pretrained(folder / "unet")


def answer(model):
    inputs = torch.linspace(-2, 2, 256).view(1, 4, 8, 8), torch.tensor([300]), torch.linspace(-1, 1, 64).view(1, 2, 32)
    return Loading("cpu")(model).call(*inputs)


def test_the_verdict_is_about_the_denoiser(hub):
    pipelines.save(Path("repackaged"), unet_of(hub / "owner").half(), pipelines.small_vae())
    single_file.write(hub / "owner", Path("one-file.safetensors"))
    assert "No base is declared" in cli("commit", hub / "owner").output
    suspects = ("repackaged", "one-file.safetensors", hub / "base", hub / "stranger")
    found = [json.loads(line) for line in cli("audit", *suspects, "--json").stdout.splitlines()]
    assert [each["verdict"] for each in found[:2]] == ["copy", "copy"]
    assert min(each["ncc"] for each in found[:2]) >= 0.99
    assert found[1]["transcript"].count("one-file")
    assert (found[2]["verdict"] in ("related", "copy"), found[3]["verdict"]) == (True, "no-evidence")
    cli("verify", found[0]["transcript"], "--suspect", "repackaged", code=3)
    cli("verify", found[0]["transcript"], "--suspect", hub / "owner", code=1)


def test_with_the_base_declared(hub):
    with committed(hub / "owner", bases=[hub / "base"]) as case:
        found = {name: case.audit(hub / name).verdict for name in ("owner", "merge", "sibling", "base")}
    assert found == {"owner": "copy", "merge": "related", "sibling": "shared-ancestor", "base": "shared-ancestor"}


def test_a_lora_declares_its_model_as_the_base(hub):
    for name in ("own", "other"):
        denoisers.adapted(unet_of(hub / "base"), pictures(name), 30).save_pretrained(name)
    assert "Declared base" in cli("commit", f"{hub / 'base'}+own").output
    lines = cli("audit", "own", "other", "--json").stdout.splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["copy", "shared-ancestor"]
    assert "is a LoRA" in cli("commit", "other", code=2).output


@pytest.mark.parametrize("form", ["diffusers", "peft", "kohya", "half strength"])
def test_each_form_of_lora_gives_the_merged_model(hub, form):
    settings = peft.LoraConfig(r=2, lora_alpha=6, target_modules=["to_q", "to_v", "to_out.0"], init_lora_weights=False)
    lora = peft.get_peft_model(unet_of(hub / "base"), settings)
    layers = {k.removeprefix("base_model.model."): v for k, v in peft.get_peft_model_state_dict(lora).items()}
    if form == "peft":
        lora.save_pretrained("lora")
    elif form == "kohya":
        state = convert_state_dict_to_kohya({f"unet.{name}": tensor for name, tensor in layers.items()})
        Path("lora").mkdir()
        state = {name: torch.tensor(6.0) if name.endswith("alpha") else tensor for name, tensor in state.items()}
        safetensors.torch.save_file(state, "lora/style.safetensors")
    else:
        StableDiffusionPipeline.save_lora_weights("lora", layers, unet_lora_adapter_metadata=settings.to_dict())
    merged, scale = lora.merge_and_unload(), ":0.5" * (form == "half strength")
    merged = denoisers.blended(merged, unet_of(hub / "base")) if scale else merged
    assert torch.allclose(answer(f"{hub / 'base'}+lora{scale}"), answer(merged), atol=1e-4)
    assert not torch.allclose(answer(hub / "base"), answer(merged), atol=1e-2)


def test_a_lora_for_another_model_is_refused(hub):
    denoisers.adapted(pipelines.unet((16, 48)), pictures("own"), 1).save_pretrained("lora")
    assert "doesn't fit the denoiser" in cli("commit", f"{hub / 'base'}+lora", code=2).output


@pytest.mark.parametrize("part", ["vae/diffusion_pytorch_model.safetensors", "tokenizer/tokenizer.json"])
def test_every_component_is_committed(hub, part):
    copied = shutil.copytree(hub / "owner", Path("model"))
    (copied / "README.md").write_text("No part of the model.")
    done = nwaas.commit(copied)
    assert "README.md" not in [file.name for file in done.content.model.files]
    with (copied / part).open("ab") as file:
        file.write(b" ")
    assert f"its {part} is not the committed one" in cli("audit", hub / "base", "--model", copied, code=2).output


def test_sdxl_as_a_folder_and_as_one_file():
    folder = pipelines.save(Path("xl"), pipelines.unet(WIDTHS, use_linear_projection=True, **XL), pipelines.small_vae())
    single = single_file.write(folder, Path("xl.safetensors"))
    assert "WEIGHTS@FOLDER" in cli("commit", single, code=2).output
    with committed(f"{single}@{folder}") as case:
        assert case.audit(folder).verdict == "copy"


@pytest.mark.parametrize(("width", "parameters"), [(768, 859_520_964), (1024, 865_910_724), (2048, 2_567_463_684)])
def test_the_standard_configs_have_the_published_sizes(width, parameters):
    with torch.device("meta"):
        assert UNet2DConditionModel.from_config(STANDARD_CONFIGS[width]).num_parameters() == parameters
        names = ("input_blocks.0.0.weight", "middle_block.1.transformer_blocks.0.attn2.to_k.weight")
        shapes = zip(names, ((320, 9, 3, 3), (1280, width)), strict=True)
        inpainter = standard_config({f"model.diffusion_model.{name}": torch.empty(shape) for name, shape in shapes})
    assert (inpainter["cross_attention_dim"], inpainter["in_channels"]) == (width, 9)


def test_a_deep_unconditional_model_gets_tiles():
    blocks = {"down_block_types": ("DownBlock2D",) * 5, "up_block_types": ("UpBlock2D",) * 5}
    unet = UNet2DModel(out_channels=6, block_out_channels=(8,) * 5, norm_num_groups=2, layers_per_block=1, **blocks)
    done = nwaas.commit(unet)
    assert (done.content.input, done.content.convention.tiles) == ("noise:3", 2)


def test_an_ideal_denoiser_has_no_curl_even_where_it_clips():
    kind, mixing = parse_kind("noise:4"), torch.randn(256, 256, dtype=torch.float64) / 16
    probes = kind.draw(b"", 32)
    points = torch.tensor(kind.questions(probes, b"", 1)[0]).flatten(1).double()
    for gain in (0.02, 0.2):
        gradient = gain * (points @ mixing) @ mixing.T
        answers = kind.gather(((gradient + 0.5).clamp(0, 1) * 65535).round().view(-1, 4, 8, 8).numpy(), 32, 1)
        assert judge(kind, probes, answers, answers).reason == "model-too-plain"


def test_the_papers_recipe_goes_through_the_sampler(hub):
    single = single_file.write(hub / "owner", Path("one-file.safetensors"))
    with committed(hub / "owner", recipe=nwaas.PaperRecipe(width=6, minutes=0.03)) as case:
        assert (case.committed.content.recipe.encoder, case.committed.test.encoder_trained) == ("upsampler", True)
        done, bare = case.audit(single, keep=True), case.audit(hub / "owner" / "unet")
        assert nwaas.verify(done.transcript).ncc == pytest.approx(case.committed.test.ncc, abs=1e-3)
    assert (bare.verdict, bare.findings.mark) == ("copy", None)


def edited(hub, name, **changes):
    folder = shutil.copytree(hub / "owner", Path("edited"))
    (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes))
    return folder


def test_a_folder_cannot_name_code_to_run(hub):
    folder = edited(hub, "model_index.json", unet=["payload", "Net"])
    (folder / "unet" / "payload.py").write_text("open('ran', 'w')")
    assert "runs no code" in cli("commit", folder, code=2).output
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers_per_block": 10**9}, "far more layers"),
        ({"_class_name": "os.system"}, "nwaas builds"),
        ({"layers_per_block": 2}, "also needs"),
    ],
)
def test_a_config_that_is_not_the_weights_own(hub, changes, message):
    assert message in cli("commit", edited(hub, "unet/config.json", **changes), code=2).output


def test_only_the_weights_that_diffusers_would_load_count():
    stem = "diffusion_pytorch_model"
    variants = [f"{stem}.{end}" for end in ("bin", "fp16.safetensors", "non_ema.safetensors", "safetensors")]
    assert counted([*variants, "config.json", "notes.txt"]) == [variants[3], "config.json"]
    assert counted(variants[:3]) == [variants[0]]
    shards = [f"{stem}-0000{n}-of-00002.safetensors" for n in (1, 2)]
    assert counted([*shards, f"{stem}.safetensors.index.json"]) == [f"{stem}.safetensors.index.json", *shards]


def test_an_autoencoder_by_itself():
    pipelines.small_vae().save_pretrained("vae")
    with committed("vae", steps=0) as case:
        assert case.committed.content.input == "rgb"
        assert case.audit("vae").verdict == "copy"


@pytest.mark.hub
def test_real_weights_by_their_hub_name():
    name = "google/ddpm-cifar10-32"
    network, inputs = Loading("cpu")(name), (torch.randn(1, 3, 8, 8), torch.tensor([300]))
    assert (network.identity.hub, network.input) == (name, "noise:3")
    assert torch.allclose(network.call(*inputs, torch.zeros(1)), UNet2DModel.from_pretrained(name)(*inputs).sample)
