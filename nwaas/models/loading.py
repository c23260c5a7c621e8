"""From a model's name, or from a module, to a network that is ready to be asked."""

import copy
import warnings
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import msgspec
import torch
from torch import Tensor, nn

from nwaas.description import Loader, ModelIdentity
from nwaas.errors import InputError, UnknownArchitectureError
from nwaas.hashing import tensors_digest
from nwaas.locator import Locator, is_hub_name
from nwaas.models.diffusion import loading as diffusion
from nwaas.models.diffusion.folder import Folder
from nwaas.models.diffusion.hub import fetched
from nwaas.models.digests import Identify, hashes_of, identify
from nwaas.models.formats import read_model_file
from nwaas.models.formats.contents import Graph
from nwaas.models.network import Network, first_line, seeded
from nwaas.models.state import fill, no_larger_than, plain_state
from nwaas.models.torch_module import torch_network
from nwaas.models.user_class import UserClass


def _recognised(state: dict[str, Tensor], identity_with: Identify, device: torch.device) -> Network:
    with warnings.catch_warnings(action="ignore"), seeded(0):
        import spandrel

        if find_spec("spandrel_extra_arches"):  # Its licences are non-commercial, so installing it is the opt-in.
            import_module("spandrel_extra_arches").install(ignore_duplicates=True)
        try:
            with no_larger_than(state):
                descriptor = spandrel.ModelLoader().load_from_state_dict(state)
        except Exception as error:  # A look-alike of a known architecture can fail anywhere in its loader.
            cause = "" if isinstance(error, spandrel.UnsupportedModelError) else f" ({first_line(error)})"
            raise UnknownArchitectureError(
                f"The weights are of no architecture that spandrel knows{cause}. Name your class as "
                "WEIGHTS@FILE.py:NAME, where NAME() returns the nn.Module, or export the model to ONNX. MAT and "
                "Restormer need the extra `nwaas[noncommercial]`."
            ) from error
    identity = identity_with(Loader("spandrel", descriptor.architecture.id))
    # The descriptor's own call would pad on one side, which fakes an asymmetry, and would cut off gradients.
    network = torch_network(descriptor.model, identity, device, descriptor._call_fn)
    needs = descriptor.size_requirements
    takes = "rgb+mask" if descriptor.purpose == "Inpainting" else None
    return replace(network, input=takes, accepts=lambda canvas: needs.check(*canvas))


def load_module(module: object, device: torch.device) -> Network:
    """Works on a copy: some networks rewrite their own weights when they are called."""
    if not isinstance(module, nn.Module):
        hint = " Save the pipeline and name its folder, or pass its unet." if hasattr(module, "unet") else ""
        raise InputError(f"A model is a path or an nn.Module, and not {type(module).__name__}.{hint}")
    if isinstance(module, nn.DataParallel) or hasattr(module, "_orig_mod"):
        return load_module(next(module.children()), device)
    # Weight normalisation leaves computed tensors on a layer, which refuse to be copied.
    attributes = (value for layer in module.modules() for value in vars(layer).values())
    computed = {id(t): t.detach().clone() for t in attributes if isinstance(t, Tensor) and not t.is_leaf}
    try:
        twin = copy.deepcopy(module, computed)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"Can't copy the module, and won't run the original: {first_line(error)}") from error
    tensors = [value for value in twin.state_dict().values() if isinstance(value, Tensor)]
    identity = ModelIdentity(tensors_digest(hashes_of(tensors)), (), Loader("module", type(twin).__name__))
    return torch_network(twin, identity, device)


def load_file(locator: Locator, device: torch.device) -> Network:
    network = _load(locator, fetched(locator.weights), device)
    hub = locator.weights.as_posix() if is_hub_name(locator.weights) and not locator.loras else None
    return replace(network, identity=msgspec.structs.replace(network.identity, hub=hub))


def _load(locator: Locator, path: Path, device: torch.device) -> Network:
    if not locator.factory and (folder := Folder.at(path)):
        return diffusion.load(locator, folder, device)
    contents = read_model_file(path)
    if not isinstance(contents, Graph) and not locator.factory and diffusion.claims(locator, contents):
        return diffusion.load(locator, contents, device)
    identity_with = identify(contents.paths, contents.hashes(), contents.notes)
    try:
        if isinstance(contents, Graph):
            if locator != Locator(locator.weights):
                raise InputError("An ONNX file is its own architecture. Leave out the part from the @ or the + on.")
            from nwaas.models.onnx_runtime import onnx_network

            return onnx_network(contents.serialised, identity_with(Loader("onnx", "graph", contents.code)), device)
        state = plain_state(contents.tensors)
        if not locator.factory:
            return _recognised(state, identity_with, device)
        architecture = UserClass.read(*locator.factory)
        module = architecture.build()
        fill(module.float(), state, architecture.name)
        return torch_network(module, identity_with(Loader("class", architecture.name, architecture.code)), device)
    except InputError as error:
        raise type(error)(f"{locator.weights}: {error}") from error


def check_code(factory: tuple[Path, str], committed: Loader) -> None:
    """Refuse a class other than the committed one, before any of it runs."""
    if committed.kind == "class" and UserClass.read(*factory).code != committed.code:
        raise InputError(
            f"The class doesn't match the commitment: {factory[0]} is not the file that defined {committed.name}(). "
            "Name the committed one with --model WEIGHTS@FILE.py:NAME."
        )
