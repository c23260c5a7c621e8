"""Calling a network on an image, with or without a second input."""

import contextlib
import itertools
import math
from typing import Any, Literal, Self, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from nwaas.description import RANGES, Convention, ImageConvention, Range
from nwaas.errors import NoAnswerError
from nwaas.models.calls.runner import Questions, Runner, as_tensors, image_size, running
from nwaas.models.network import Canvas, Network

_SIDES = (32, 64, 48, 96, 128, 192, 224, 256, 384, 512, 1024)
_LARGEST_ANSWER = 1024
_LARGEST_CANVAS = 4096
_CLEARLY_BETTER = 3


def _middle(size: int, wanted: int) -> slice:
    return slice((size - wanted) // 2, (size - wanted) // 2 + wanted)


class ImageRunner(Runner[ImageConvention]):
    @property
    def grid(self) -> int:
        return self.convention.grid

    def pixels(self, sample: tuple[Tensor, ...]) -> int:
        return math.prod(self.convention.canvas)

    def _padded(self, images: Tensor) -> Tensor:
        rows, columns = (whole - part for whole, part in zip(self.convention.canvas, images.shape[-2:], strict=True))
        sides = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        return F.pad(images, sides, "replicate") if any(sides) else images

    def _picture(self, images: Tensor) -> Tensor:
        """A network for grey images gets a colour image one channel at a time."""
        convention, (black, span) = self.convention, RANGES[self.convention.range]
        images = images.flip(1) if convention.order == "bgr" else images
        images = images.flatten(0, 1)[:, None] if convention.channels == 1 else images.expand(-1, 3, -1, -1)
        return self._padded(images) * span + black

    def _side_input(self, side: Tensor, count: int) -> Tensor:
        role = self.convention.side
        if role == "style":
            return self._picture(side)
        side = side.repeat_interleave(count // len(side), 0)
        return side if role == "embedding" else self._padded(1 - side if role == "inverted-mask" else side)

    def _whole_answer(self, first: Tensor, *others: Tensor) -> Tensor:
        convention, (black, span) = self.convention, RANGES[self.convention.range]
        picture = self._picture(first)
        inputs = [picture, *(self._side_input(side, len(picture)) for side in others)]
        answers = (self.network.call(*([torch.cat(inputs, 1)] if convention.joined else inputs)).float() - black) / span
        size = image_size(answers)
        if len(answers) != len(picture):
            raise NoAnswerError(f"it answered {len(picture)} images with {len(answers)}.")
        answers = answers.mean(1).reshape(*first.shape[:2], *size) if len(picture) > len(first) else answers
        return answers.flip(1) if convention.order == "bgr" else answers

    def forward(self, first: Tensor, *others: Tensor) -> Tensor:
        answers, side = self._whole_answer(first, *others), self.grid * self.convention.answer_side
        if min(answers.shape[2:]) < side:
            raise NoAnswerError(f"its answer has shrunk to {tuple(answers.shape[2:])}.")
        return answers[:, :, _middle(answers.shape[2], side), _middle(answers.shape[3], side)]

    def _measured(self, sample: tuple[Tensor, ...]) -> Self:
        """This runner, with the grid and the scale that the network turns out to have on its canvas."""
        canvas, probe = self.convention.canvas, sample[0].shape[-1]
        if min(canvas) < probe or max(canvas) > _LARGEST_CANVAS:
            raise NoAnswerError(f"it takes only {canvas}, and nwaas needs sides of {probe} to {_LARGEST_CANVAS}.")
        with running(self.network):
            height, width = self._whole_answer(*sample).shape[2:]
        scale = height / canvas[0]
        if not self.network.fixed_canvas and self.network.accepts(larger := (canvas[0] + probe, canvas[1] + probe)):
            # A network without padding trims its answer. Only a second size tells that from a smaller scale.
            with contextlib.suppress(NoAnswerError), running(self.network):
                scale = max(scale, (self.varied(canvas=larger)._whole_answer(*sample).shape[2] - height) / probe)
        side, to_scale = round(probe * scale), abs((canvas[0] - canvas[1]) * scale - (height - width)) <= 1
        if not to_scale or not 0 < side <= min(height, width, _LARGEST_ANSWER):
            raise NoAnswerError(f"it answers {canvas} with {(height, width)}, which doesn't cover a probe to scale.")
        return self.varied(grid=min(min(canvas) // probe, min(height, width) // side), answer_side=side)

    @classmethod
    def fit(cls, network: Network, sample: Questions, side: str, like: ImageConvention | None) -> Self:
        """The first canvas, number of channels and way to pass the side input that work."""
        inputs = tuple(tensor[:1] for tensor in as_tensors(network, sample))
        wanted = [*([like.canvas] if like else []), *((size, size) for size in _SIDES)]
        canvases: list[Canvas] = (
            [network.fixed_canvas] if network.fixed_canvas else list(filter(network.accepts, wanted))
        )
        channels: tuple[Literal[1, 3], ...] = (1, 3) if inputs[0].shape[1] == 1 else (3, 1)
        joins = (False, True) if side in ("mask", "style") else (False,)
        failure = None
        for canvas, count, joined in itertools.product(canvases, channels, joins):
            try:
                trial = ImageConvention("unit", "rgb", count, canvas, 1, 1, cast("Any", side), joined)
                return cls(network, trial)._measured(inputs)
            except NoAnswerError as error:
                failure = failure or error
        raise failure or NoAnswerError("it takes no square image of up to 1024 pixels.")

    def matched_to(self, wanted: Convention, sample: Questions) -> Self:
        """Where the other needs larger images, this network gets the very same ones, if it can take them."""
        own = self.convention
        if not isinstance(wanted, ImageConvention) or own.canvas == wanted.canvas:
            return self
        if self.network.fixed_canvas or not self.network.accepts(wanted.canvas):
            return self
        try:
            found = self.varied(canvas=wanted.canvas)._measured(tuple(t[:1] for t in as_tensors(self.network, sample)))
        except NoAnswerError:
            return self
        fits = found.convention.answer_side == own.answer_side and found.grid >= wanted.grid
        return found.varied(grid=wanted.grid) if fits else self

    def natural_range(self, sample: Questions) -> Range:
        """[0, 1], unless the answer stays clearly closer to the question in another range."""
        images, *others = (tensor[:1] for tensor in as_tensors(self.network, sample))

        def error(name: Range) -> float:
            try:
                with running(self.network):
                    answers = self.varied(range=name).forward(images, *others).mean(1)
                    shrunk = F.adaptive_avg_pool2d(answers, (images.shape[2], images.shape[3]))
                    return float(F.mse_loss(shrunk, images.mean(1)).nan_to_num(math.inf)) + 1e-4
            except NoAnswerError:
                return math.inf

        errors = {name: error(name) for name in RANGES}
        best = min(errors, key=errors.__getitem__)
        return best if errors[best] * _CLEARLY_BETTER < errors["unit"] else "unit"

    def disguises(self, colour: bool) -> list[dict[str, object]]:
        changes = super().disguises(colour or self.convention.channels == 3)
        return [{"side": "inverted-mask"}, *changes] if self.convention.side == "mask" else changes
