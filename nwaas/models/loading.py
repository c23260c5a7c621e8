"""From a path, a `WEIGHTS@FILE.py:NAME` or a module, to a network that is ready to be asked."""

import copy
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from nwaas.description import Loader, ModelIdentity
from nwaas.errors import InputError
from nwaas.hashing import describe_file
from nwaas.locator import Locator
from nwaas.models.digests import structure_digest, tensors_digest
from nwaas.models.formats import read_model_file
from nwaas.models.formats.contents import Graph
from nwaas.models.network import Network, first_line, seeded
from nwaas.models.state import plain_state
from nwaas.models.user_class import UserClass, fill

_Identify = Callable[[Loader], ModelIdentity]


class UnknownArchitectureError(InputError):
    """The weights need a class."""


def _torch_network(module: nn.Module, identity: ModelIdentity, device: torch.device, call: Any = None) -> Network:
    loader = msgspec.structs.replace(identity.loader, structure=structure_digest(module))
    module.to(device).float().eval().requires_grad_(False)

    def first_output(*inputs: Tensor) -> Tensor:
        output = call(module, *inputs) if call else module(*inputs)
        first: Tensor = output[0] if isinstance(output, tuple | list) else output
        return first

    return Network(msgspec.structs.replace(identity, loader=loader), first_output, device)


def _recognised(state: dict[str, Tensor], identify: _Identify, device: torch.device) -> Network:
    with warnings.catch_warnings(action="ignore"), seeded(0):
        import spandrel

        if find_spec("spandrel_extra_arches"):  # Its licences are non-commercial, so installing it is the opt-in.
            import_module("spandrel_extra_arches").install(ignore_duplicates=True)
        try:
            descriptor = spandrel.ModelLoader().load_from_state_dict(state)
        except Exception as error:  # A look-alike of a known architecture can fail anywhere in its loader.
            cause = "" if isinstance(error, spandrel.UnsupportedModelError) else f" ({first_line(error)})"
            raise UnknownArchitectureError(
                f"The weights are of no architecture that spandrel knows{cause}. Name your class as "
                "WEIGHTS@FILE.py:NAME, where NAME() returns the nn.Module, or export the model to ONNX. MAT and "
                "Restormer need the extra `nwaas[noncommercial]`."
            ) from error
    identity = identify(Loader("spandrel", descriptor.architecture.id))
    # The descriptor's own call would pad on one side, which fakes an asymmetry, and would cut off gradients.
    network = _torch_network(descriptor.model, identity, device, descriptor._call_fn)
    needs = descriptor.size_requirements
    return replace(network, takes_mask=descriptor.purpose == "Inpainting", accepts=lambda canvas: needs.check(*canvas))


def load_module(module: object, device: torch.device) -> Network:
    """Works on a copy: some networks rewrite their own weights when they are called."""
    if not isinstance(module, nn.Module):
        raise InputError(f"A model is a path or an nn.Module, and not {type(module).__name__}.")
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
    identity = ModelIdentity(tensors_digest(tensors), (), Loader("module", type(twin).__name__))
    return _torch_network(twin, identity, device)


def load_file(locator: Locator, device: torch.device) -> Network:
    contents = read_model_file(locator.weights)
    # Digests come before any call.
    with ThreadPoolExecutor() as pool:
        files = pool.map(describe_file, contents.paths)
        digest = tensors_digest(contents.tensors if isinstance(contents, Graph) else contents.tensors.values())

    described = tuple(files)

    def identify(loader: Loader) -> ModelIdentity:
        return ModelIdentity(digest, described, loader, contents.notes)

    try:
        if isinstance(contents, Graph):
            if locator.factory:
                raise InputError("An ONNX file is its own architecture. Leave out the part from the @ on.")
            from nwaas.models.onnx_runtime import onnx_network

            return onnx_network(contents.serialised, identify(Loader("onnx", "graph", contents.code)), device)
        state = plain_state(contents.tensors)
        if not locator.factory:
            return _recognised(state, identify, device)
        architecture = UserClass.read(*locator.factory)
        module = architecture.build()
        fill(module.float(), state, architecture.name)
        return _torch_network(module, identify(Loader("class", architecture.name, architecture.code)), device)
    except InputError as error:
        raise type(error)(f"{locator.weights}: {error}") from error


def check_code(factory: tuple[Path, str], committed: Loader) -> None:
    """Refuse a class other than the committed one, before any of it runs."""
    if committed.kind == "class" and UserClass.read(*factory).code != committed.code:
        raise InputError(
            f"The class doesn't match the commitment: {factory[0]} is not the file that defined {committed.name}(). "
            "Name the committed one with --model WEIGHTS@FILE.py:NAME."
        )
