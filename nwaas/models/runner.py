"""Asking a network questions under one calling convention: arrays in [0, 1] go in, and come out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from nwaas.description import Convention, Range
from nwaas.errors import NoAnswerError
from nwaas.models.network import Network, first_line
from nwaas.progress import progress

Questions = tuple[NDArray[Any], ...]
RANGES: dict[Range, tuple[float, float]] = {"unit": (0, 1), "signed": (-1, 2), "byte": (0, 255)}
"""Each range's black, and its distance to white."""
_BATCH_PIXELS = {"cpu": 1 << 14}
_ACCELERATED_BATCH_PIXELS = 1 << 16


@contextmanager
def running(network: Network, seed: int) -> Iterator[None]:
    """Seeded, in full precision, and with any failure as a `NoAnswerError`. The caller's own state is restored."""
    cuda = [network.device] if network.device.type == "cuda" else []
    with (
        torch.random.fork_rng(devices=cuda),
        torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
    ):
        torch.default_generator.manual_seed(seed)
        for device in cuda:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        try:
            yield
        except NoAnswerError:
            raise
        except Exception as error:  # Somebody else's network can raise anything.
            raise NoAnswerError(f"it failed with {type(error).__name__}: {first_line(error)}") from error


def _middle(size: int, wanted: int) -> slice:
    return slice((size - wanted) // 2, (size - wanted) // 2 + wanted)


@dataclass(frozen=True)
class Runner:
    network: Network
    convention: Convention

    def _pad(self, images: Tensor) -> Tensor:
        rows, columns = (whole - part for whole, part in zip(self.convention.canvas, images.shape[-2:], strict=True))
        sides = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        return F.pad(images, sides, "replicate") if any(sides) else images

    def forward(self, images: Tensor) -> Tensor:
        """The answers, not yet clamped."""
        convention, (count, channels) = self.convention, images.shape[:2]
        black, span = RANGES[convention.range]
        by_channel = channels > convention.channels
        images = images.flip(1) if convention.order == "bgr" else images
        images = images.flatten(0, 1)[:, None] if by_channel else images.expand(-1, convention.channels, -1, -1)
        answers = (self.network.call(self._pad(images) * span + black).float() - black) / span
        answers = answers.mean(1).reshape(count, channels, *answers.shape[2:]) if by_channel else answers
        answers = answers.flip(1) if convention.order == "bgr" else answers
        side = convention.grid * convention.answer_side
        if len(answers) != count or min(answers.shape[2:]) < side:
            raise NoAnswerError(f"it answered {count} images with the shape {tuple(answers.shape)}.")
        return answers[:, :, _middle(answers.shape[2], side), _middle(answers.shape[3], side)]

    @cached_property
    def _batch(self) -> int:
        """As many images as stay in the cache, unless the network treats a batch otherwise than single images."""
        height, width = self.convention.canvas
        size = _BATCH_PIXELS.get(self.network.device.type, _ACCELERATED_BATCH_PIXELS) // (height * width)
        if size < 2:
            return 1
        try:
            with running(self.network, 0), torch.no_grad():
                pair = torch.rand(2, self.convention.channels, height, width).to(self.network.device)
                alike = torch.allclose(self.forward(pair)[1:], self.forward(pair[1:]), atol=1e-3)
        except NoAnswerError:
            return 1
        return size if alike else 1

    def _chunks(self, arrays: Questions) -> list[tuple[Tensor, ...]]:
        tensors = (torch.from_numpy(array).to(self.network.device, torch.float32) for array in arrays)
        return list(zip(*(torch.split(tensor, self._batch) for tensor in tensors), strict=True))

    def answer(self, questions: Questions, seed: int, label: str) -> NDArray[np.uint16]:
        chunks = self._chunks(questions)
        with running(self.network, seed), torch.no_grad():
            return np.concatenate([_recorded(self.forward(*chunk)) for chunk in progress(chunks, label)])

    def pull(self, questions: Questions, weights: NDArray[Any]) -> tuple[NDArray[np.uint16], NDArray[Any]]:
        """The answers, and the gradient of their weighted sum for the first input."""
        answers, gradients, chunks = [], [], self._chunks((weights, *questions))
        with running(self.network, 0), torch.enable_grad():
            for weight, first, *others in chunks:
                leaf = first.clone().requires_grad_()
                answer = self.forward(leaf, *others)
                (gradient,) = torch.autograd.grad((answer.clamp(0, 1) * weight).sum(), leaf)
                answers.append(_recorded(answer.detach()))
                gradients.append(gradient.cpu().numpy())
        return np.concatenate(answers), np.concatenate(gradients)


def _recorded(answers: Tensor) -> NDArray[np.uint16]:
    """Clamp, then round to 16 bits."""
    values = answers.cpu().numpy()
    if not np.isfinite(values).all():
        raise NoAnswerError("it gave NaN or infinite values.")
    return np.asarray(np.rint(values.clip(0, 1) * 65535), np.uint16)
