"""Stable Diffusion pipelines of any size, with random weights, in the forms in which people pass them around."""

import shutil
import string
from functools import cache
from pathlib import Path

import torch
from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from huggingface_hub import snapshot_download
from torch import Tensor
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

BETAS = {"beta_start": 0.00085, "beta_end": 0.012, "beta_schedule": "scaled_linear"}
TEXT_WIDTH = 32


def unet(widths: tuple[int, ...] = (32, 64), **settings: object) -> UNet2DConditionModel:
    small = {
        "sample_size": 16,
        "layers_per_block": 1,
        "norm_num_groups": 8,
        "attention_head_dim": 2,
        "cross_attention_dim": TEXT_WIDTH,
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
        "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    }
    return UNet2DConditionModel(block_out_channels=widths, **(small | settings))


def small_vae() -> AutoencoderKL:
    blocks = {"down_block_types": ("DownEncoderBlock2D",) * 2, "up_block_types": ("UpDecoderBlock2D",) * 2}
    return AutoencoderKL(block_out_channels=(16, 16), norm_num_groups=4, **blocks)


@cache
def text_parts() -> tuple[CLIPTokenizer, CLIPTextModel]:
    """The same for every pipeline. The tokenizer spells."""
    letters = [letter + end for letter in string.ascii_lowercase + "_" for end in ("", "</w>")]
    vocabulary = {token: n for n, token in enumerate(["<|startoftext|>", "<|endoftext|>", *letters])}
    sizes = {"hidden_size": TEXT_WIDTH, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        encoder = CLIPTextModel(CLIPTextConfig(vocab_size=len(vocabulary), bos_token_id=0, eos_token_id=1, **sizes))
    return CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=77), encoder.eval()


def embed(captions: list[str]) -> Tensor:
    tokenizer, encoder = text_parts()
    with torch.no_grad():
        return encoder(
            tokenizer(captions, padding="max_length", max_length=20, truncation=True, return_tensors="pt").input_ids
        )[0]


def save(folder: Path, denoiser: UNet2DConditionModel, vae: str | AutoencoderKL) -> Path:
    """A VAE that is given by its Hub name is linked, not copied."""
    tokenizer, encoder = text_parts()
    scheduler = PNDMScheduler(**BETAS, skip_prk_steps=True, steps_offset=1)
    own = small_vae() if isinstance(vae, str) else vae
    StableDiffusionPipeline(own, encoder, tokenizer, denoiser, scheduler, None, None, None, False).save_pretrained(
        folder
    )
    if isinstance(vae, str):
        shutil.rmtree(folder / "vae")
        (folder / "vae").symlink_to(snapshot_download(vae, allow_patterns=["*.json", "*.safetensors"]))
    return folder
