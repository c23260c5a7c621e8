"""From a diffusers folder or a single-file checkpoint, with any LoRAs, to a network."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import torch

from nwaas.description import Loader
from nwaas.errors import InputError, UnknownArchitectureError
from nwaas.locator import Locator
from nwaas.models.diffusion import calling, lora, modules
from nwaas.models.diffusion.folder import Config, Folder
from nwaas.models.diffusion.hub import fetched
from nwaas.models.digests import identify
from nwaas.models.formats import read_weights
from nwaas.models.formats.contents import Weights
from nwaas.models.network import Network
from nwaas.models.state import plain_state
from nwaas.models.torch_module import torch_network


class BareLoraError(InputError):
    """The file is a LoRA, and needs a model to go on."""


def claims(locator: Locator, weights: Weights) -> bool:
    """Whether a file is one for `load`."""
    if lora.is_lora(weights.tensors):
        raise BareLoraError(f"{locator.weights} is a LoRA. Name it with its model, as MODEL+LORA, or give --base.")
    own_config = weights.paths[0].name.startswith("diffusion_pytorch_model") and Folder.at(weights.paths[0].parent)
    return bool(locator.configs or locator.loras or own_config or modules.is_single_file(weights.tensors))


def _wiring(locator: Locator, weights: Weights) -> tuple[Folder | None, Config]:
    folder = Folder.at(fetched(locator.configs, weights=False) if locator.configs else weights.paths[0].parent)
    if folder:
        return folder, folder.config("main")
    if not locator.configs and (config := modules.standard_config(weights.tensors)):
        return None, config
    raise UnknownArchitectureError(
        f"{locator.weights} needs the configs of a diffusers folder, which needn't hold weights. Name it as "
        "WEIGHTS@FOLDER."
    )


def load(locator: Locator, source: Folder | Weights, device: torch.device) -> Network:
    """Every component's files are hashed. Only the denoiser is built, and the VAE if a picture is ever drawn."""
    folder: Folder | None
    if isinstance(source, Folder):
        folder, config, weights = source, source.config("main"), read_weights(source.weights("main"))
        paths = [*weights.paths, *source.files()]
    else:
        (folder, config), weights, paths = _wiring(locator, source), source, list(source.paths)
    loras = [(read_weights(fetched(path)), scale) for path, scale in locator.loras]
    paths += [path for each, _ in loras for path in (*each.paths, *lora.settings_file(each))]

    wiring = {name: value for name, value in config.items() if not name.startswith("_")}, [s for _, s in loras]
    code = hashlib.sha256(msgspec.json.encode(wiring, order="sorted")).hexdigest()
    hashes = (found for each in (weights, *(each for each, _ in loras)) for found in each.hashes())
    root = source.root if isinstance(source, Folder) else None
    loader = Loader("diffusers", str(config.get("_class_name"))[:100], code)
    identity = identify(list(dict.fromkeys(paths)), hashes, weights.notes, root)(loader)
    try:
        module = modules.build(plain_state(weights.tensors), config)
    except InputError as error:
        raise InputError(f"{locator.weights}: {error}") from error
    for each, scale in loras:
        lora.merge(module, each, scale)
    network = torch_network(module, identity, device)
    if not folder or not {"vae", "scheduler", "text_encoder"} <= folder.parts.keys():
        return network
    vae_file: Path | None = None if root else weights.paths[0]

    @cache
    def parts() -> tuple[Any, Config]:
        vae = modules.build(plain_state(read_weights(vae_file or folder.weights("vae")).tensors), folder.config("vae"))
        return vae.to(device).eval().requires_grad_(False), folder.config("scheduler")

    return replace(network, draw=calling.sampler(network, parts))
