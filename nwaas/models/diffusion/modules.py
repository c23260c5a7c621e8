"""From tensors and a config to one of diffusers' own modules."""

import re
from typing import Any

import torch
from torch import Tensor

from nwaas.errors import InputError
from nwaas.models.diffusion.folder import Config
from nwaas.models.network import first_line
from nwaas.models.state import fill, no_larger_than

DENOISERS = ("UNet2DConditionModel", "UNet2DModel")
AUTOENCODERS = ("AutoencoderKL", "AutoencoderTiny", "VQModel")
_OLD_NAMES = {"query": "to_q", "key": "to_k", "value": "to_v", "proj_attn": "to_out.0"}
_OLD_NAME = re.compile(rf"(?<=attentions\.\d\.)({'|'.join(_OLD_NAMES)})(?=\.)")
_SINGLE_FILE = "model.diffusion_model."
_SD1 = {"_class_name": DENOISERS[0], "sample_size": 64, "cross_attention_dim": 768}
STANDARD_CONFIGS: dict[int, Config] = {
    768: _SD1,
    1024: _SD1 | {"cross_attention_dim": 1024, "attention_head_dim": [5, 10, 20, 20], "use_linear_projection": True},
    2048: {
        **_SD1,
        "sample_size": 128,
        "cross_attention_dim": 2048,
        "block_out_channels": [320, 640, 1280],
        "down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"],
        "up_block_types": ["CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"],
        "transformer_layers_per_block": [1, 2, 10],
        "attention_head_dim": [5, 10, 20],
        "use_linear_projection": True,
        "addition_embed_type": "text_time",
        "addition_time_embed_dim": 256,
        "projection_class_embeddings_input_dim": 2816,
    },
}
"""The denoisers of Stable Diffusion 1, 2 and XL, by the width of their text embedding."""


def is_single_file(tensors: dict[str, Tensor]) -> bool:
    return any(name.startswith(_SINGLE_FILE) for name in tensors)


def standard_config(tensors: dict[str, Tensor]) -> Config | None:
    """For a single-file checkpoint that has the sizes of a stock Stable Diffusion."""
    first = tensors.get(f"{_SINGLE_FILE}input_blocks.0.0.weight")
    text = tensors.get(f"{_SINGLE_FILE}middle_block.1.transformer_blocks.0.attn2.to_k.weight")
    if first is None or text is None or (first.ndim, text.ndim) != (4, 2) or len(first) != 320:
        return None
    config = STANDARD_CONFIGS.get(text.shape[1])
    return config and config | {"in_channels": first.shape[1]}


def _in_diffusers_names(tensors: dict[str, Tensor], config: Any, denoiser: bool) -> dict[str, Tensor]:
    from diffusers.loaders import single_file_utils

    if denoiser and is_single_file(tensors):
        return dict(single_file_utils.convert_ldm_unet_checkpoint(tensors, config))
    if not denoiser and any("encoder.down.0." in name for name in tensors):
        return dict(single_file_utils.convert_ldm_vae_checkpoint(tensors, config))
    return {_OLD_NAME.sub(lambda match: _OLD_NAMES[match[1]], name): tensor for name, tensor in tensors.items()}


def build(tensors: dict[str, Tensor], config: Config) -> Any:
    """The module takes the tensors themselves, so that a large model is in memory only once."""
    import diffusers

    name = config.get("_class_name")
    if name not in (*DENOISERS, *AUTOENCODERS):
        raise InputError(f"nwaas builds {', '.join((*DENOISERS, *AUTOENCODERS))}, and not {name!r:.80}.")
    try:
        with torch.device("meta"), no_larger_than(tensors):
            module = getattr(diffusers, name).from_config(config)
        state = _in_diffusers_names(tensors, module.config, name in DENOISERS)
    except Exception as error:  # A config that isn't the weights' own can fail anywhere.
        raise InputError(f"The config of {name} doesn't suit the weights: {first_line(error)}") from error
    fill(module, {key: tensor for key, tensor in state.items() if tensor is not None}, name, assign=True)
    return module
