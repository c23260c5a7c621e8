"""Calling conventions, one kind of call to a file. Each is found by trial, from a closed list."""

from typing import Any

from nwaas.description import Convention, ImageConvention
from nwaas.models.calls.image import ImageRunner
from nwaas.models.calls.latent import LatentRunner
from nwaas.models.calls.noise import NoiseRunner
from nwaas.models.calls.runner import Questions, Runner
from nwaas.models.network import Network


def fit(network: Network, sample: Questions, side: str, like: Convention | None = None) -> Runner[Any]:
    """A runner that can ask the network questions such as `sample`. What worked for `like` is tried first."""
    if side == "text":
        return NoiseRunner.fit(network, sample)
    if sample[0].ndim == 2:
        return LatentRunner.fit(network, sample)
    return ImageRunner.fit(network, sample, side, like if isinstance(like, ImageConvention) else None)
