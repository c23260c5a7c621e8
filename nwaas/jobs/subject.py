"""A loaded model together with its kind: something that answers probes."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from nwaas.evidence.challenge import FIXED_COUNT, FIXED_SEED, fixed_sample
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind
from nwaas.hashing import tagged_hash
from nwaas.locator import Locator, PathArgument
from nwaas.models.fitting import fit_range
from nwaas.models.loading import load_file, load_module
from nwaas.models.network import Network, choose_device
from nwaas.models.runner import Runner

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "PathArgument | nn.Module"


def locate(model: Model) -> Locator | None:
    return Locator.parse(model) if isinstance(model, str | os.PathLike) else None


def load(model: "Model | Locator", device: str | None) -> Network:
    locator = model if isinstance(model, Locator) else locate(model)
    return load_file(locator, choose_device(device)) if locator else load_module(model, choose_device(device))


@dataclass(frozen=True)
class Subject:
    kind: Kind
    runner: Runner
    role: str
    """Seeds a random model's noise. Two models never get the same noise, or they would agree in it."""

    def with_natural_range(self) -> "Subject":
        sample = self.kind.questions(self.kind.draw(FIXED_SEED, 1), FIXED_SEED, self.runner.convention.grid)
        return Subject(self.kind, fit_range(self.runner, sample[0][:1]), self.role)

    def ask(self, probes: Array, seed: bytes, label: str) -> Array:
        grid, noise = self.runner.convention.grid, tagged_hash("noise", seed, self.role.encode())
        questions = self.kind.questions(probes, seed, grid)
        return self.kind.gather(self.runner.answer(questions, int.from_bytes(noise[:7]), label), len(probes), grid)

    def pull(self, probes: Array, seed: bytes, weights: Array) -> tuple[Array, Array]:
        kind, grid = self.kind, self.runner.convention.grid
        answers, gradient = self.runner.pull(kind.questions(probes, seed, grid), kind.spread(weights, grid))
        return kind.gather(answers, len(probes), grid), kind.probe_gradient(gradient, len(probes), grid)

    def again(self) -> "Subject":
        """The same model, with other noise."""
        return Subject(self.kind, self.runner, f"{self.role} again")

    def fixed_answers(self) -> Array:
        return fixed_sample(self.ask(self.kind.draw(FIXED_SEED, FIXED_COUNT), FIXED_SEED, "Fixed probes"))
