"""Calling diffusers' modules in the one way in which nwaas calls every model of their kind."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from nwaas.models.diffusion.folder import Config
from nwaas.models.diffusion.modules import AUTOENCODERS, DENOISERS
from nwaas.models.network import Network

_SAMPLER_STEPS = 4


def _fitted(values: Tensor, width: int) -> Tensor:
    return F.pad(values, (0, width - values.shape[-1]))


def _denoise(unet: Any, latents: Tensor, times: Tensor, text: Tensor) -> Tensor:
    """An inpainter's further channels are left blank, and a predicted variance is dropped."""
    config, channels, extras = unet.config, latents.shape[1], dict[str, object]()
    if width := config.get("encoder_hid_dim") or config.get("cross_attention_dim"):
        extras["encoder_hidden_states"] = _fitted(text, width)
    if config.get("addition_embed_type") == "text_time":
        # SDXL embeds a pooled text and six sizes as one vector. Sizes of zero fit the refiner's five as well.
        pooled = config.projection_class_embeddings_input_dim - 6 * config.addition_time_embed_dim
        sizes = torch.zeros(len(text), 6).to(text)
        extras["added_cond_kwargs"] = {"text_embeds": _fitted(text[:, 0], pooled), "time_ids": sizes}
    if config.get("num_class_embeds"):
        extras["class_labels"] = torch.zeros_like(times)
    blank = latents.new_zeros(len(latents), max(config.in_channels - channels, 0), *latents.shape[2:])
    answer: Tensor = unet(torch.cat([latents, blank], 1), times, **extras).sample
    return answer[:, :channels]


def adapted(network: Network, module: Any) -> Network:
    """The network as it is, unless its module is a denoiser or an autoencoder of diffusers'."""
    classes = {each.__name__ for each in type(module).__mro__ if each.__module__.startswith("diffusers.")}
    if classes & set(DENOISERS):
        channels = min(module.config.in_channels, module.config.out_channels)
        return replace(network, call=lambda *inputs: _denoise(module, *inputs), input=f"noise:{channels}")
    if classes & set(AUTOENCODERS):
        return replace(network, call=lambda images: (module(2 * images - 1).sample + 1) / 2)
    return network


def sampler(network: Network, parts: Callable[[], tuple[Any, Config]]) -> Callable[[Tensor, Tensor], Tensor]:
    """(starting noise, text embedding) -> an image in [0, 1], by a few DDIM steps that keep their gradients."""

    def draw(latents: Tensor, text: Tensor) -> Tensor:
        from diffusers import DDIMScheduler

        vae, schedule = parts()
        ddim = DDIMScheduler.from_config(schedule, clip_sample=False)
        ddim.set_timesteps(_SAMPLER_STEPS)
        for time in ddim.timesteps:
            noise = network.call(latents, time.to(latents.device).expand(len(latents)), text)
            latents = ddim.step(noise, time, latents).prev_sample
        image: Tensor = vae.decode(latents / vae.config.scaling_factor).sample
        return (image + 1) / 2

    return draw
