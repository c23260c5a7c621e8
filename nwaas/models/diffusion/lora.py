"""LoRAs as diffusers, PEFT and kohya's scripts save them, merged into a denoiser."""

import json
import re
from pathlib import Path
from typing import Any

from torch import Tensor

from nwaas.errors import InputError
from nwaas.models.diffusion.folder import read_config
from nwaas.models.formats.contents import Weights
from nwaas.models.network import first_line

_DOWN = re.compile(r"lora[._](A|down)\.")
_PEFT_PREFIX, _PEFT_CONFIG = "base_model.model.", "adapter_config.json"


def is_lora(tensors: dict[str, Tensor]) -> bool:
    return any(map(_DOWN.search, tensors)) and not any("conv_in." in k and "lora" not in k for k in tensors)


def settings_file(lora: Weights) -> list[Path]:
    """PEFT keeps a LoRA's strength beside its weights."""
    return [lora.paths[0].with_name(_PEFT_CONFIG)] * any(name.startswith(_PEFT_PREFIX) for name in lora.tensors)


def _settings(lora: Weights) -> dict[str, Any] | None:
    for path in settings_file(lora):
        wanted = ("r", "lora_alpha", "target_modules", "rank_pattern", "alpha_pattern", "use_rslora")
        return {name: value for name, value in read_config(path).items() if name in wanted}
    metadata = lora.layouts[0].metadata if lora.layouts else {}
    settings: dict[str, Any] | None = json.loads(metadata.get("lora_adapter_metadata", "null"))
    return settings


def merge(unet: Any, lora: Weights, scale: float) -> None:
    """Any part for the text encoders is left aside: the verdict is about the denoiser."""
    from diffusers.loaders import StableDiffusionLoraLoaderMixin

    path = lora.paths[0]
    if not is_lora(lora.tensors) or any("dora_scale" in name or "magnitude" in name for name in lora.tensors):
        raise InputError(f"{path} is not a plain LoRA. Merge it into its model, and name the result.")
    state = {name.removeprefix(_PEFT_PREFIX): tensor.float() for name, tensor in lora.tensors.items()}
    try:
        state, alphas = StableDiffusionLoraLoaderMixin.lora_state_dict(state, unet_config=unet.config)
        prefix = "unet" if any(name.startswith(("unet.", "text_encoder")) for name in state) else None
        layers = sum(bool(_DOWN.search(name)) and not name.startswith("text_encoder") for name in state)
        if not layers:
            return
        unet.load_lora_adapter(state, prefix, network_alphas=alphas or None, metadata=_settings(lora))
        if sum("lora_A" in name for name, _ in unet.named_parameters()) != layers:
            raise ValueError("its layers are not this denoiser's")
        unet.fuse_lora(lora_scale=scale)
        unet.unload_lora()
    except InputError:
        raise
    except Exception as error:  # Somebody else's names and shapes can fail anywhere in the converters.
        raise InputError(f"The LoRA {path} doesn't fit the denoiser: {first_line(error)}") from error
