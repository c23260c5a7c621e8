"""Time and memory for Stable Diffusion 1.x at full size, built from its config with random weights."""

import json
import shutil
import tempfile
from pathlib import Path

import click
import torch
from diffusers import UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel

from benchmarks import denoisers, pipelines
from benchmarks.case import print_targets
from benchmarks.timing import NWAAS, run, seconds
from nwaas.models.diffusion.modules import STANDARD_CONFIGS

_CLIP_L = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}


def _prepare(folder: Path, timed_steps: int) -> float:
    """Write a base, a fine-tune and a copy of that in fp16. Return the seconds for one 512x512 image at 50 steps."""
    unet = UNet2DConditionModel.from_config(STANDARD_CONFIGS[768]).requires_grad_(False)
    guided = (torch.randn(2, 4, 64, 64), 500, torch.randn(2, 77, 768))
    image = 50 * seconds(lambda _: unet(*guided), timed_steps)
    CLIPTextModel(CLIPTextConfig(**_CLIP_L)).save_pretrained(folder / "clip")
    for name in ("base", "owner", "suspect"):
        for weight in unet.parameters() if name == "owner" else ():
            weight += 0.03 * weight.std() * torch.randn_like(weight)
        pipelines.save(folder / name, unet.half() if name == "suspect" else unet, denoisers.VAE)
        shutil.rmtree(folder / name / "text_encoder")
        (folder / name / "text_encoder").symlink_to(folder / "clip")
    return image


@click.command(help=__doc__)
@click.option("--timed-steps", default=3, help="Of the sampler. Their median counts for all 50, and the VAE for none.")
def main(timed_steps: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        image = _prepare(folder := Path(name), timed_steps)
        commit = run(folder, *NWAAS, "commit", "owner", "--base", "base")
        audit = run(folder, *NWAAS, "audit", "suspect", "--json")
    verdict, peak = json.loads(audit.output)["verdict"], max(commit.gigabytes, audit.gigabytes)
    times = f"{audit.seconds:.0f} s against {image:.0f} s; commit {commit.seconds:.0f} s"
    print_targets(
        [
            (
                "commit and audit, base declared",
                "12 GB",
                f"{commit.gigabytes:.1f} and {audit.gigabytes:.1f} GB",
                peak <= 12,
            ),
            ("audit", "one image at 50 steps", times, audit.seconds <= image),
            ("the fine-tune in fp16", "related or copy", verdict, verdict in ("related", "copy")),
        ]
    )


if __name__ == "__main__":
    main()
