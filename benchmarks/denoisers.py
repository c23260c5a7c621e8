"""Train small latent denoisers that share a VAE, a text encoder and a data set, and fine-tunes of them.

The VAE is Stable Diffusion's own. The `calibration` split sets the thresholds, and `held-out` only counts errors.
"""

import copy
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import click
import peft
import skimage.data
import torch
from diffusers import AutoencoderKL, DDPMScheduler, UNet2DConditionModel
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from benchmarks import lineages, pipelines, training

CACHE = lineages.CACHE.with_name("denoisers")
VAE = "stabilityai/sd-vae-ft-mse"
SHARED = (*training.ALBUMS["a"], *training.ALBUMS["b"])
SIZES = {"small": (32, 64), "large": (64, 96)}
RUNS = {
    "small-0": ("small", 2500, None),
    "small-1": ("small", 2500, "shared"),
    "small-2": ("small", 2500, "shared"),
    "brief": ("small", 300, None),
    "large-0": ("large", 1500, None),
    "large-1": ("large", 1500, None),
}
"""Each independent run's size, steps and random start. `small-2` sees half of the photos, from `small-1`'s start."""
SUBJECTS = {
    "calibration": ("brick", "grass", "camera", "retina"),
    "held-out": ("gravel", "hubble_deep_field", "coins", "moon"),
}
"""What the fine-tunes learn. Siblings 0 and 1 each learn half of the first, so their images differ and look alike.

Siblings 2 and 3 learn the next two, and 4 and 5 each go on with one half of the shared photos.
"""
PARENTS = ("small-0", "brief", "large-0")
Album = dict[str, Tensor]


@cache
def _vae() -> AutoencoderKL:
    return AutoencoderKL.from_pretrained(VAE)


def _latents(name: str) -> Tensor:
    path = CACHE / "latents" / f"{name}.safetensors"
    if not path.exists():
        photo = getattr(skimage.data, name)()
        photo = torch.tensor(photo[0] if isinstance(photo, tuple) else photo) / 127.5 - 1
        photo = photo.expand(3, -1, -1) if photo.ndim == 2 else photo.permute(2, 0, 1)
        side = 384 if name in SHARED else 256
        with torch.no_grad():
            latents = _vae().encode(F.interpolate(photo[None], (side, side), mode="area")).latent_dist.mode()
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file({"latents": latents[0] * 0.18215}, path)
    return load_file(path)["latents"]


def album(*names: str) -> Album:
    return {name: _latents(name) for name in names}


def teach(unet: UNet2DConditionModel, pictures: Album, steps: int, rate: float) -> UNet2DConditionModel:
    """Train on crops of each latent picture, with its name as the caption."""
    latents, captions = list(pictures.values()), pipelines.embed(list(pictures))
    schedule = DDPMScheduler(**pipelines.BETAS)

    def pairs() -> tuple[tuple[Tensor, ...], Tensor]:
        chosen = torch.randint(len(latents), (16,))
        clean = torch.cat([training.crops([latents[n]], 1, 8, flips=False) for n in chosen])
        noise, times = torch.randn_like(clean), torch.randint(1000, (len(clean),))
        return (schedule.add_noise(clean, noise, times), times, captions[chosen]), noise

    training.train(unet, pairs, steps, rate, lambda answer, wanted: F.mse_loss(answer.sample, wanted))
    return unet


def tuned(parent: UNet2DConditionModel, pictures: Album, steps: int = 100) -> UNet2DConditionModel:
    return teach(copy.deepcopy(parent), pictures, steps, 2e-4)


def adapted(parent: UNet2DConditionModel, pictures: Album, steps: int = 100) -> peft.PeftModel:
    """With a LoRA on the attention layers, as diffusers' training script has it."""
    settings = peft.LoraConfig(r=4, lora_alpha=4, target_modules=["to_q", "to_k", "to_v", "to_out.0"])
    return teach(peft.get_peft_model(copy.deepcopy(parent), settings), pictures, steps, 3e-3)


def blended(first: UNet2DConditionModel, second: UNet2DConditionModel) -> UNet2DConditionModel:
    blend, others = copy.deepcopy(first), second.state_dict()
    blend.load_state_dict({name: (weight + others[name]) / 2 for name, weight in first.state_dict().items()})
    return blend


def _offspring(parent: UNet2DConditionModel, split: str) -> Iterator[tuple[str, UNet2DConditionModel]]:
    """`tuned-N` and `lora-N` are siblings. A longer name is derived from the sibling that it starts with."""
    first, *others = SUBJECTS[split]
    halves = [
        {name: _latents(name).chunk(2, -1)[side] for name in names} for names in ([first], SHARED) for side in (0, 1)
    ]
    albums = [*halves[:2], *map(album, others[:2]), *halves[2:]]
    for method, fit in (("tuned", tuned), ("lora", lambda *given: adapted(*given).merge_and_unload())):
        siblings = [fit(parent, each).requires_grad_() for each in albums]
        yield from ((f"{method}-{n}", sibling) for n, sibling in enumerate(siblings))
        for own, other in ((0, 3), (4, 5)):
            yield f"{method}-{own}-merged", blended(siblings[own], siblings[other])
        yield f"{method}-0-tuned", tuned(siblings[0], album(others[2]), 25)


def folder(split: str) -> Path:
    """A pipeline for each run, and `RUN.NAME` for each of its offspring. What isn't cached is trained first."""
    home = CACHE / split
    for name, (size, steps, start) in RUNS.items():
        if (home / name).exists():
            continue
        torch.manual_seed(zlib.crc32(f"{split}/{start or name}".encode()))
        unet = pipelines.unet(SIZES[size])
        torch.manual_seed(zlib.crc32(f"{split}/{name}/batches".encode()))
        teach(unet, album(*SHARED[: 3 if name == "small-2" else None]), steps, 1e-3)
        for child, model in _offspring(unet, split) if name in PARENTS else ():
            pipelines.save(home / f"{name}.{child}", model, VAE)
        pipelines.save(home / name, unet, VAE)
    return home


@click.command(help=__doc__)
@click.argument("split", type=click.Choice(lineages.SPLITS))
def main(split: str) -> None:
    click.echo(folder(split))


if __name__ == "__main__":
    main()
