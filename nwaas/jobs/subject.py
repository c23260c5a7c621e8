"""A loaded model together with its kind: something that answers probes."""

import contextlib
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from nwaas.description import Convention, Range
from nwaas.errors import InputError, UnknownArchitectureError
from nwaas.evidence.challenge import FIXED_COUNT, FIXED_SEED, fixed_sample
from nwaas.evidence.exact import Array
from nwaas.evidence.kinds import parse_kind
from nwaas.evidence.kinds.base import Kind
from nwaas.hashing import tagged_hash
from nwaas.locator import Locator, PathArgument
from nwaas.models import calls
from nwaas.models.calls.runner import Questions, Runner
from nwaas.models.diffusion.loading import BareLoraError
from nwaas.models.loading import load_file, load_module
from nwaas.models.network import Network, choose_device

if TYPE_CHECKING:
    from torch import nn

Model: TypeAlias = "PathArgument | Locator | nn.Module"


def locate(model: "Model | None") -> Locator | None:
    if isinstance(model, Locator):
        return model
    return Locator.parse(model) if isinstance(model, str | os.PathLike) else None


@dataclass(frozen=True)
class Loading:
    """Loads the models of one case. What a file leaves unsaid is taken from the committed model, or from its base."""

    device: str | None = None
    model: Locator | None = None
    base: Locator | None = None

    def __call__(self, model: Model) -> Network:
        return self.completed(model)[0]

    def with_base(self, base: "Model | None") -> Self:
        return replace(self, base=locate(base))

    def completed(self, model: Model) -> tuple[Network, Locator | None]:
        """The network, and the full name under which it loaded."""
        locator, device = locate(model), choose_device(self.device)
        if not locator:
            return load_module(model, device), None
        try:
            return load_file(locator, device), locator
        except BareLoraError:
            if not self.base:
                raise
            return self.completed(replace(self.base, loras=(*self.base.loras, (locator.weights, 1.0), *locator.loras)))
        except UnknownArchitectureError:
            for other in filter(None, (self.model, self.base)):  # A copy most often has the owner's architecture.
                with contextlib.suppress(InputError):
                    return load_file(locator.wired_as(other), device), locator.wired_as(other)
            raise


def sample_questions(kind: Kind, grid: int = 1) -> Questions:
    return kind.questions(kind.draw(FIXED_SEED, FIXED_COUNT), FIXED_SEED, grid)


def kind_of(network: Network) -> Kind:
    """For a model of which nobody said what it takes."""
    if network.input:
        return parse_kind(network.input)
    colour = parse_kind("rgb")
    channels = calls.fit(network, sample_questions(colour), "none").convention.channels
    return colour if channels == 3 else parse_kind("grey")


@dataclass(frozen=True)
class Subject:
    kind: Kind
    runner: Runner[Any]
    role: str
    """Seeds a random model's noise. Two models never get the same noise, or they would agree in it."""

    @classmethod
    def fit(
        cls, kind: Kind, network: Network, role: str, like: Convention | None = None, value_range: Range | None = None
    ) -> Self:
        runner = calls.fit(network, sample_questions(kind), kind.side, like)
        if runner.range:
            runner = runner.varied(range=value_range or runner.natural_range(sample_questions(kind, runner.grid)))
        return cls(kind, runner, role)

    def ask(self, probes: Array, seed: bytes, label: str) -> Array:
        grid, noise = self.runner.grid, tagged_hash("noise", seed, self.role.encode())
        questions = self.kind.questions(probes, seed, grid)
        return self.kind.gather(self.runner.answer(questions, int.from_bytes(noise[:7]), label), len(probes), grid)

    def pull(self, probes: Array, seed: bytes, weights: Array) -> tuple[Array, Array]:
        kind, grid = self.kind, self.runner.grid
        answers, gradient = self.runner.pull(kind.questions(probes, seed, grid), kind.spread(weights, grid))
        return kind.gather(answers, len(probes), grid), kind.probe_gradient(gradient, len(probes), grid)

    def varied(self, **changes: object) -> Self:
        return replace(self, runner=self.runner.varied(**changes))

    def matched_to(self, convention: Convention) -> Self:
        """This model, given the very images that another one needs."""
        return replace(self, runner=self.runner.matched_to(convention, sample_questions(self.kind)))

    def again(self) -> Self:
        """The same model, with other noise."""
        return replace(self, role=f"{self.role} again")

    def fixed_answers(self) -> Array:
        return fixed_sample(self.ask(self.kind.draw(FIXED_SEED, FIXED_COUNT), FIXED_SEED, "Fixed probes"))
