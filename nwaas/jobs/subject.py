"""A loaded model together with its kind: something that answers probes."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from nwaas.description import Convention, Range
from nwaas.evidence.challenge import FIXED_COUNT, FIXED_SEED, fixed_sample
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds.base import Kind
from nwaas.hashing import tagged_hash
from nwaas.locator import Locator, PathArgument
from nwaas.models import calls
from nwaas.models.calls.runner import Questions, Runner
from nwaas.models.loading import load_file, load_module
from nwaas.models.network import Network, choose_device

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "PathArgument | nn.Module"


def locate(model: Model) -> Locator | None:
    return Locator.parse(model) if isinstance(model, str | os.PathLike) else None


def load(model: "Model | Locator", device: str | None) -> Network:
    locator = model if isinstance(model, Locator) else locate(model)
    return load_file(locator, choose_device(device)) if locator else load_module(model, choose_device(device))


def sample_questions(kind: Kind, grid: int = 1) -> Questions:
    return kind.questions(kind.draw(FIXED_SEED, FIXED_COUNT), FIXED_SEED, grid)


@dataclass(frozen=True)
class Subject:
    kind: Kind
    runner: Runner[Any]
    role: str
    """Seeds a random model's noise. Two models never get the same noise, or they would agree in it."""

    @classmethod
    def fit(
        cls, kind: Kind, network: Network, role: str, like: Convention | None = None, value_range: Range | None = None
    ) -> "Subject":
        runner = calls.fit(network, sample_questions(kind), kind.side, like)
        value_range = value_range or runner.natural_range(sample_questions(kind, runner.grid))
        return cls(kind, runner.varied(range=value_range), role)

    def ask(self, probes: Array, seed: bytes, label: str) -> Array:
        grid, noise = self.runner.grid, tagged_hash("noise", seed, self.role.encode())
        questions = self.kind.questions(probes, seed, grid)
        return self.kind.gather(self.runner.answer(questions, int.from_bytes(noise[:7]), label), len(probes), grid)

    def pull(self, probes: Array, seed: bytes, weights: Array) -> tuple[Array, Array]:
        kind, grid = self.kind, self.runner.grid
        answers, gradient = self.runner.pull(kind.questions(probes, seed, grid), kind.spread(weights, grid))
        return kind.gather(answers, len(probes), grid), kind.probe_gradient(gradient, len(probes), grid)

    def again(self) -> "Subject":
        """The same model, with other noise."""
        return Subject(self.kind, self.runner, f"{self.role} again")

    def fixed_answers(self) -> Array:
        return fixed_sample(self.ask(self.kind.draw(FIXED_SEED, FIXED_COUNT), FIXED_SEED, "Fixed probes"))
