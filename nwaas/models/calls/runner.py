"""Asking a network questions under one calling convention: arrays go in, and 16-bit images come out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, Self, TypeVar

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from nwaas.description import RANGES, Convention, ImageConvention, LatentConvention, NoiseConvention, Range
from nwaas.errors import NoAnswerError
from nwaas.models.network import Network, first_line, seeded
from nwaas.progress import progress

C = TypeVar("C", ImageConvention, LatentConvention, NoiseConvention)
Questions = tuple[NDArray[Any], ...]
_CPU_PIXELS, _ACCELERATOR_PIXELS = 1 << 14, 1 << 16


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except NoAnswerError:
        raise
    except Exception as error:  # Somebody else's network can raise anything.
        raise NoAnswerError(f"it failed with {type(error).__name__}: {first_line(error)}") from error


@contextmanager
def running(network: Network, seed: int = 0, gradients: bool = False) -> Iterator[None]:
    """Seeded, in full precision, and with any failure as a `NoAnswerError`."""
    exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
    with seeded(seed, network.device), exact, torch.set_grad_enabled(gradients), _failing():
        yield


def call_as_is(network: Network, arrays: Sequence[NDArray[Any]]) -> NDArray[np.float32]:
    """For a server. It touches no global state, so threads may call it at once."""
    with torch.no_grad(), _failing():
        inputs = (
            torch.from_numpy(np.array(a, np.int64 if a.dtype.kind == "i" else np.float32, order="C")) for a in arrays
        )
        return network.call(*(tensor.to(network.device) for tensor in inputs)).float().cpu().numpy()


def as_tensors(network: Network, arrays: Questions) -> tuple[Tensor, ...]:
    return tuple(torch.from_numpy(array).to(network.device, torch.float32) for array in arrays)


def image_size(answers: Tensor) -> tuple[int, int]:
    if answers.ndim != 4 or answers.shape[1] not in (1, 3):
        raise NoAnswerError(f"its output has the shape {tuple(answers.shape)}, which is no grey or RGB image.")
    return answers.shape[2], answers.shape[3]


class Runner(ABC, Generic[C]):
    def __init__(self, network: Network, convention: C) -> None:
        self.network = network
        self.convention: C = convention
        self._batch: int | None = None

    @property
    def grid(self) -> int:
        return 1

    @property
    def range(self) -> Range | None:
        return getattr(self.convention, "range", None)

    @abstractmethod
    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        """The answers in [0, 1], not yet clamped."""

    @abstractmethod
    def pixels(self, sample: tuple[Tensor, ...]) -> int:
        """The size of one question's work, to choose a batch by."""

    def natural_range(self, sample: Questions) -> Range | None:
        """The range that the network seems to be trained for, if it gives images."""
        return None

    def disguises(self, colour: bool) -> list[dict[str, object]]:
        """Changes to the convention that would cost a thief nothing."""
        changes: list[dict[str, object]] = [{"range": name} for name in RANGES if name != self.range]
        return [*changes, {"order": "bgr"}] if colour else changes

    def matched_to(self, wanted: Convention, sample: Questions) -> Self:
        """This network, asked as another one has to be asked."""
        return self

    def varied(self, **changes: object) -> Self:
        return type(self)(self.network, msgspec.structs.replace(self.convention, **changes))

    def _batch_size(self, inputs: tuple[Tensor, ...]) -> int:
        """As many as stay in the cache, unless the network treats a batch otherwise than single questions."""
        pair, single = (tuple(tensor[start:2] for tensor in inputs) for start in (0, 1))
        try:
            with running(self.network):
                size = (_CPU_PIXELS if self.network.device.type == "cpu" else _ACCELERATOR_PIXELS) // self.pixels(
                    single
                )
                alike = size > 1 and torch.allclose(self.forward(*pair)[1:], self.forward(*single), atol=1e-3)
        except NoAnswerError:
            return 1
        return size if alike else 1

    def _chunks(self, questions: Questions, *extras: NDArray[Any]) -> list[tuple[Tensor, ...]]:
        tensors = as_tensors(self.network, (*questions, *extras))
        self._batch = self._batch or self._batch_size(tensors[: len(questions)])
        return list(zip(*(torch.split(tensor, self._batch) for tensor in tensors), strict=True))

    def answer(self, questions: Questions, seed: int, label: str) -> NDArray[np.uint16]:
        chunks = self._chunks(questions)
        with running(self.network, seed):
            return np.concatenate([_recorded(self.forward(*chunk)) for chunk in progress(chunks, label)])

    def pull(self, questions: Questions, weights: NDArray[Any]) -> tuple[NDArray[np.uint16], NDArray[Any]]:
        """The answers, and the gradient of their weighted sum for the first input."""
        answers, gradients, chunks = [], [], self._chunks(questions, weights)
        with running(self.network, gradients=True):
            for first, *others, weight in chunks:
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
