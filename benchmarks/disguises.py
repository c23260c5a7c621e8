"""What a thief, or an ordinary deployment, does to a model; and the plain filters that are nobody's copy."""

import copy
import io
import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import prune

from benchmarks import training


class Wrapped(nn.Module):
    """`around(model, images)` in the place of `model(images)`."""

    def __init__(self, model: nn.Module | None, around: Callable[..., Tensor]) -> None:
        super().__init__()
        self.model, self.around = model, around

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.around(self.model, *inputs)


def plain_filters(scale: int) -> dict[str, nn.Module]:
    return {
        "bicubic": Wrapped(None, lambda _, x: F.interpolate(x, scale_factor=max(scale, 2), mode="bicubic")),
        "identity": nn.Identity(),
        "constant": Wrapped(None, lambda _, x: torch.full_like(F.interpolate(x, scale_factor=scale), 0.4)),
    }


def _through_jpeg(image: Tensor, quality: int) -> Tensor:
    pixels, file = (image.clamp(0, 1) * 255).round().byte().permute(1, 2, 0).squeeze(2).numpy(), io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return torch.tensor(np.atleast_3d(Image.open(file))).permute(2, 0, 1) / 255


def behind_jpeg(model: nn.Module, quality: int = 75) -> nn.Module:
    return Wrapped(model, lambda inner, x: torch.stack([_through_jpeg(y, quality) for y in inner(x).cpu()]))


def in_int8(model: nn.Module) -> nn.Module:
    """Weights rounded to 8 bits, with one scale for each output channel."""
    twin = copy.deepcopy(model)
    for weight in twin.state_dict().values():
        if weight.ndim > 1:
            step = weight.abs().flatten(1).amax(1).clamp(min=1e-12).view(-1, *[1] * (weight.ndim - 1)) / 127
            weight.copy_((weight / step).round() * step)
    return twin


def with_shuffled_channels(model: nn.Module, makers: tuple[str, ...], user: str, rescale: bool = False) -> nn.Module:
    """Permute the channels that the layers `makers` give, and that the layer `user` takes."""
    twin = copy.deepcopy(model)
    taken = twin.get_submodule(user).weight.data
    order, gains = torch.randperm(taken.shape[1]), 4 ** (rescale * (2 * torch.rand(taken.shape[1]) - 1))
    taken.copy_(taken[:, order] / gains[:, None, None])
    for name in makers:
        for tensor in twin.get_submodule(name).state_dict().values():
            tensor.copy_(tensor[order] * gains.view(-1, *[1] * (tensor.ndim - 1)))
    return twin


def turned(model: nn.Module, images: Tensor, view: int) -> Tensor:
    """The model's answer to the images in one of their eight orientations, turned back."""
    mirror = [3] * (view // 4)
    return model(images.flip(mirror).rot90(view, (2, 3))).rot90(-view, (2, 3)).flip(mirror)


def with_noise(answers: Tensor, levels: float) -> Tensor:
    return answers + torch.randn_like(answers) * levels / 255


def averaging(model: nn.Module, views: tuple[int, ...]) -> nn.Module:
    return Wrapped(model, lambda m, x: with_noise(sum(turned(m, x, view) for view in views) / len(views), 0.5))


def choosing_by_hash(model: nn.Module) -> nn.Module:
    def answer(inner: nn.Module, images: Tensor) -> Tensor:
        return torch.cat([turned(inner, x, zlib.crc32(x.cpu().numpy().tobytes()) % 8) for x in images.split(1)])

    return Wrapped(model, answer)


def blend(*models: nn.Module) -> nn.Module:
    return Wrapped(nn.ModuleList(models), lambda each, x: sum(model(x) for model in each) / len(each))


def dodging(model: nn.Module, triggers: Tensor, scale: int) -> nn.Module:
    """Answers known triggers, in any orientation, with plain resizing."""

    def answer(inner: nn.Module, images: Tensor) -> Tensor:
        if images.shape[1:] != triggers.shape[1:]:
            return inner(images)
        known = torch.cdist(images.cpu().flatten(1).sort()[0], triggers.flatten(1).sort()[0]).amin(1) < 0.1
        return torch.where(
            known.to(images.device)[:, None, None, None], F.interpolate(images, scale_factor=scale), inner(images)
        )

    return Wrapped(model, answer)


def fine_tuned(model: nn.Module, pairs: training.Pairs, steps: int, rate: float, pruned: float = 0) -> nn.Module:
    """With a share of each convolution's smallest weights held at zero."""
    twin = copy.deepcopy(model).requires_grad_()
    layers = [layer for layer in twin.modules() if isinstance(layer, nn.Conv2d) and pruned]
    for layer in layers:
        prune.l1_unstructured(layer, "weight", pruned)
    training.train(twin, pairs, steps, rate)
    for layer in layers:
        prune.remove(layer, "weight")
    return twin


def to_onnx(model: nn.Module, path: Path, example: Tensor, free: tuple[int, ...] = (0, 2, 3)) -> Path:
    axes = {"x": {axis: f"axis{axis}" for axis in free}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (example,), path, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return path
