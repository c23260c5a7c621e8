"""G and D as a pair, trained around a frozen model with the paper's three losses."""

import secrets
import time
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from nwaas.description import Paper
from nwaas.errors import InvalidRecordError, NoAnswerError
from nwaas.models.calls.runner import Questions, Runner, as_tensors, running
from nwaas.models.network import seeded
from nwaas.models.paper.decoders import build_decoder
from nwaas.models.paper.encoders import KEY_VALUES, build_encoder
from nwaas.progress import progress

Array = NDArray[Any]
Shape = tuple[int, ...]
_EPSILON = 1e-4
_GOAL = 0.99
_MOST_STEPS = 1_000_000


def _ncc(first: Tensor, second: Tensor) -> float:
    return float(torch.corrcoef(torch.stack([first.detach().flatten(), second.flatten()]))[0, 1])


class Channel:
    def __init__(self, recipe: Paper, probe: Shape, answer: Shape, mark: Shape) -> None:
        with seeded(secrets.randbits(63)):
            self.encoder = build_encoder(recipe.encoder, recipe.width, probe)
            self.decoder = build_decoder(recipe.decoder, recipe.width, answer[0], mark)
        self._answer, self.key_length = answer, probe[0] if recipe.encoder == "upsampler" else KEY_VALUES

    def weights(self) -> tuple[dict[str, Array], dict[str, Array]]:
        first, second = ({k: v.numpy() for k, v in net.state_dict().items()} for net in (self.encoder, self.decoder))
        return first, second

    def load(self, encoder: dict[str, Array], decoder: dict[str, Array]) -> None:
        for network, arrays in ((self.encoder, encoder), (self.decoder, decoder)):
            try:
                network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
            except RuntimeError as error:
                raise InvalidRecordError(
                    "The opening's G or D is not the network that the commitment names."
                ) from error

    def encode(self, key: Array) -> Array:
        return _apply(self.encoder, key[None])

    def decode(self, answer: Array) -> Array:
        return np.asarray(_apply(self.decoder, answer[None])[0])

    def _ask(self, runner: Runner[Any], first: Tensor, others: list[Tensor]) -> Tensor:
        """One question at a time, as some networks demand. A larger canvas is tiled with it."""
        grid = runner.grid
        questions = [first.repeat(1, 1, grid, grid) if grid > 1 else first, *others]
        answers = torch.cat([runner.forward(*row) for row in zip(*(torch.split(q, 1) for q in questions), strict=True)])
        cell = answers[:, :, : answers.shape[2] // grid, : answers.shape[3] // grid].clamp(0, 1)
        return F.adaptive_avg_pool2d(cell, (self._answer[1], self._answer[2]))

    def train(
        self, runner: Runner[Any], key: Array, sides: Questions, normal: Questions, mark: Array, seconds: float
    ) -> bool:
        """Train until the right key's NCC reaches 0.99 or time is up. Say whether gradients reached G.

        `sides` are the right key's side inputs. `normal` holds ordinary questions, whose side inputs wrong keys share.
        """
        network, deadline = runner.network, time.monotonic() + seconds
        right, wanted, *own_sides = as_tensors(network, (key[None], mark, *sides))
        queries, *other_sides = as_tensors(network, normal)
        both = nn.ModuleList([self.encoder, self.decoder]).to(network.device)
        optimiser = torch.optim.Adam(both.parameters(), 2e-4, (0.5, 0.999), fused=True)
        try:
            with running(network, gradients=True):
                through = self._ask(runner, self.encoder(right), own_sides).requires_grad
        except NoAnswerError:
            through = False
        with running(network, secrets.randbits(63), gradients=True):
            for _ in progress(range(_MOST_STEPS), "Training G and D"):
                pick = torch.randint(len(queries), (1,))
                picked = [side[pick] for side in other_sides]
                with torch.set_grad_enabled(through):
                    triggers = self.encoder(torch.cat([right, torch.randn_like(right)]))
                    keyed = self._ask(
                        runner, triggers, [torch.cat(pair) for pair in zip(own_sides, picked, strict=True)]
                    )
                decoded = self.decoder(torch.cat([keyed, self._ask(runner, queries[pick], picked)]))
                if _ncc(decoded[0], wanted) > _GOAL or time.monotonic() > deadline:
                    break
                errors = (decoded - wanted).square().mean((1, 2, 3))
                optimiser.zero_grad()
                torch.autograd.backward(errors[0] + (1 / (errors[1:] + _EPSILON)).sum())
                optimiser.step()
        both.cpu()
        return through


def _apply(network: nn.Module, values: Array) -> Array:
    with torch.no_grad():
        return np.asarray(network(torch.tensor(values, dtype=torch.float32)).nan_to_num(0, 0, 0).numpy())
