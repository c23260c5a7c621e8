"""A diffusers folder, written as one checkpoint under the original Stable Diffusion's names."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from safetensors.torch import load_file, save_file

Rule = tuple[str, str | Callable[[re.Match], str]]


def _unet_rules(config: dict) -> list[Rule]:
    per_level = config["layers_per_block"] + 1

    def block(match: re.Match) -> str:
        down, level, layer = match[1] == "down", int(match[2]), int(match[4])
        return f"{'in' if down else 'out'}put_blocks.{level * per_level + layer + down}.{int(match[3] != 'resnets')}"

    def upsampler(match: re.Match) -> str:
        attends = "Attn" in config["up_block_types"][int(match[1])]
        return f"output_blocks.{(int(match[1]) + 1) * per_level - 1}.{1 + attends}"

    inside = {"norm1": "in_layers.0", "conv1": "in_layers.2", "norm2": "out_layers.0", "conv2": "out_layers.3"}
    inside |= {"time_emb_proj": "emb_layers.1", "conv_shortcut": "skip_connection"}
    return [
        (rf"(resnets\.\d\.)({'|'.join(inside)})", lambda m: m[1] + inside[m[2]]),
        (r"(down|up)_blocks\.(\d)\.(resnets|attentions)\.(\d)", block),
        (r"down_blocks\.(\d)\.downsamplers\.0\.conv", lambda m: f"input_blocks.{(int(m[1]) + 1) * per_level}.0.op"),
        (r"up_blocks\.(\d)\.upsamplers\.0", upsampler),
        (r"mid_block\.resnets\.(\d)", lambda m: f"middle_block.{2 * int(m[1])}"),
        (r"mid_block\.attentions\.0", "middle_block.1"),
        (r"time_embedding\.linear_(\d)", lambda m: f"time_embed.{2 * int(m[1]) - 2}"),
        (r"add_embedding\.linear_(\d)", lambda m: f"label_emb.0.{2 * int(m[1]) - 2}"),
        *(("^conv_in", "input_blocks.0.0"), ("^conv_norm_out", "out.0"), ("^conv_out", "out.2")),
    ]


def _vae_rules(config: dict) -> list[Rule]:
    last = len(config["block_out_channels"]) - 1
    return [
        (r"up_blocks\.(\d)", lambda m: f"up.{last - int(m[1])}"),
        (r"mid_block\.resnets\.(\d)", lambda m: f"mid.block_{int(m[1]) + 1}"),
        *((r"mid_block\.attentions\.0", "mid.attn_1"), ("down_blocks", "down"), ("resnets", "block")),
        *((r"samplers\.0", "sample"), ("conv_shortcut", "nin_shortcut"), ("conv_norm_out", "norm_out")),
        *(
            ("group_norm", "norm"),
            (r"to_out\.0|proj_attn", "proj_out"),
            (r"to_([qkv])|(q)uery|(k)ey|(v)alue", r"\1\2\3\4"),
        ),
    ]


def write(folder: Path, out: Path) -> Path:
    checkpoint = {}
    for part, prefix, rules in (
        ("unet", "model.diffusion_model.", _unet_rules),
        ("vae", "first_stage_model.", _vae_rules),
    ):
        renamings = rules(json.loads((folder / part / "config.json").read_text()))
        for name, tensor in load_file(folder / part / "diffusion_pytorch_model.safetensors").items():
            for pattern, replacement in renamings:
                name = re.sub(pattern, replacement, name)
            checkpoint[prefix + name] = tensor[..., None, None] if part == "vae" and tensor.ndim == 2 else tensor
    text = load_file(folder / "text_encoder" / "model.safetensors")
    save_file(checkpoint | {f"cond_stage_model.transformer.{name}": tensor for name, tensor in text.items()}, out)
    return out
