"""Finding, by trial, the convention under which a network can be asked."""

import contextlib
import math
from typing import Any, Literal

import msgspec
import torch
from numpy.typing import NDArray
from torch.nn import functional as F

from nwaas.description import Convention
from nwaas.errors import NoAnswerError
from nwaas.models.network import Canvas, Network
from nwaas.models.runner import RANGES, Runner, running

_SIDES = (32, 64, 48, 96, 128, 192, 224, 256, 384, 512, 1024)
_LARGEST_ANSWER = 1024
_CLEARLY_BETTER = 3


def _answer_size(network: Network, channels: int, canvas: Canvas) -> Canvas:
    with running(network, 0), torch.no_grad():
        shape = network.call(torch.rand(1, channels, *canvas).to(network.device)).shape
    if len(shape) != 4 or shape[1] not in (1, 3):
        raise NoAnswerError(f"its output has the shape {tuple(shape)}, which is no grey or RGB image.")
    return shape[2], shape[3]


def _on_canvas(network: Network, channels: Literal[1, 3], canvas: Canvas, probe: int) -> Convention:
    height, width = _answer_size(network, channels, canvas)
    scale = height / canvas[0]
    if not network.fixed_canvas:
        # A network without padding trims its answer. Only a second size tells that from a smaller scale.
        with contextlib.suppress(NoAnswerError):
            growth = _answer_size(network, channels, (canvas[0] + probe, canvas[1] + probe))[0] - height
            scale = max(scale, growth / probe)
    if abs((canvas[0] * scale - height) - (canvas[1] * scale - width)) > 1:
        raise NoAnswerError(f"it answers {canvas} with {(height, width)}, which is not to scale.")
    side = round(probe * scale)
    if not 0 < side <= _LARGEST_ANSWER or min(canvas) < probe or min(height, width) < side:
        raise NoAnswerError(f"it answers {canvas} with {(height, width)}, which can't hold a {probe}-pixel probe.")
    return Convention("unit", "rgb", channels, canvas, min(min(canvas) // probe, min(height, width) // side), side)


def fit_geometry(network: Network, probe: int, like: Convention | None = None) -> Runner:
    """A runner on the first canvas that works, starting with that of `like`. Its range is still to be found."""
    canvases = [*([like.canvas] if like else []), *((side, side) for side in _SIDES)]
    options: list[Literal[1, 3]] = [1, 3] if like and like.channels == 1 else [3, 1]
    failure = None
    for canvas in [network.fixed_canvas] if network.fixed_canvas else filter(network.accepts, canvases):
        for channels in options:
            try:
                if network.channels in (None, channels):
                    return Runner(network, _on_canvas(network, channels, canvas, probe))
            except NoAnswerError as error:
                failure = failure or error
    raise failure or NoAnswerError("it takes no grey or RGB image of up to 1024 pixels.")


def varied(runner: Runner, **changes: object) -> Runner:
    return Runner(runner.network, msgspec.structs.replace(runner.convention, **changes))


def fit_range(runner: Runner, sample: NDArray[Any]) -> Runner:
    """Take [0, 1], unless the answer stays clearly closer to the sample in another range."""
    images = torch.from_numpy(sample).to(runner.network.device)

    def error(candidate: Runner) -> float:
        try:
            with running(runner.network, 0), torch.no_grad():
                answers = candidate.forward(images)
                shrunk = F.adaptive_avg_pool2d(answers.mean(1), (images.shape[2], images.shape[3]))
                distance = float(F.mse_loss(shrunk, images.mean(1)))
        except NoAnswerError:
            return math.inf
        return distance if math.isfinite(distance) else math.inf

    candidates = [varied(runner, range=name) for name in RANGES]
    errors = [error(each) + 1e-4 for each in candidates]
    best = min(range(len(errors)), key=errors.__getitem__)
    return candidates[best if errors[best] * _CLEARLY_BETTER < errors[0] else 0]
