"""A torch module, frozen and ready to be asked."""

from collections.abc import Callable

import msgspec
import torch
from torch import Tensor, nn

from nwaas.description import ModelIdentity
from nwaas.models.diffusion.calling import adapted
from nwaas.models.digests import structure_digest
from nwaas.models.network import Network


def torch_network(
    module: nn.Module, identity: ModelIdentity, device: torch.device, call: Callable[..., Tensor] | None = None
) -> Network:
    loader = msgspec.structs.replace(identity.loader, structure=structure_digest(module))
    module.to(device).float().eval().requires_grad_(False)

    def first_output(*inputs: Tensor) -> Tensor:
        output = call(module, *inputs) if call else module(*inputs)
        first: Tensor = output[0] if isinstance(output, tuple | list) else output
        return first

    identity = msgspec.structs.replace(identity, loader=loader)
    return adapted(Network(identity, first_output, device, weights=tuple(module.parameters())), module)
