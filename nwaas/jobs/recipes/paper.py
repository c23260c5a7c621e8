"""The paper's recipe: deep G and D, and one trigger. Its mark passes through innocent models too."""

import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np

from nwaas.description import DecoderName, EncoderName, Paper
from nwaas.errors import InputError, InvalidRecordError
from nwaas.evidence.exact import NORMAL_UNIT, WHITE, Array, normal, resample
from nwaas.evidence.kinds.base import Kind, Shape
from nwaas.jobs.recipes.kit import DECODER, ENCODER, Basics, Kit
from nwaas.locator import PathArgument
from nwaas.models.paper.channel import Channel
from nwaas.pictures.image import random_crops
from nwaas.records.archive import Tensors, load_tensors
from nwaas.records.opening import Opening

if TYPE_CHECKING:
    from nwaas.jobs.subject import Subject
    from nwaas.models.calls.runner import Questions, Runner

_NORMAL_QUERIES = 128


@dataclass(frozen=True)
class PaperRecipe:
    """The paper's recipe, for `commit`. The default G is its most used: `cgan` for images, `mlp` for generators."""

    encoder: EncoderName | None = None
    decoder: DecoderName = "ceilnet"
    width: int = 100
    """Of the networks, in percent of the paper's."""
    minutes: float = 30
    """When to stop, if the NCC hasn't reached 0.99."""
    data: PathArgument | None = None
    """A folder of pictures for the normal queries. The default is public probes."""

    def settled(self, probe: Shape) -> Paper:
        usual = {1: "mlp", 2: "upsampler", 3: "cgan"}[len(probe)]
        encoder = self.encoder or usual
        if len(probe) != 3 and (encoder != usual or self.data):
            raise InputError(f"This model takes no pictures: its encoder is {usual}, and it needs no --data.")
        if len(probe) == 3 and encoder == "upsampler":
            raise InputError("The upsampler makes a text embedding, which only a diffusion pipeline takes.")
        try:
            return msgspec.convert({"encoder": encoder, "decoder": self.decoder, "width": self.width}, Paper)
        except msgspec.ValidationError as error:
            raise InputError(f"Can't use this recipe: {error}.") from error


class PaperKit(Kit):
    tolerance = 1e-3
    trigger_count = 1

    def __init__(self, basics: Basics, recipe: Paper) -> None:
        super().__init__(basics)
        self.recipe = recipe
        probe, answer = self._shapes()
        if self.mark.shape[1:] != answer[1:] or min(answer[1:]) < 4:
            raise InvalidRecordError("The mark doesn't have the size of the model's answers, or that is under 4x4.")
        if recipe.encoder not in {1: ("mlp",), 2: ("upsampler",), 3: ("unet", "resnet", "cgan", "mlp")}[len(probe)]:
            raise InvalidRecordError("The commitment's encoder doesn't suit its kind of model.")
        self._channel = Channel(recipe, probe, answer, self.mark.shape)

    def _shapes(self) -> tuple[Shape, Shape]:
        """Of what G gives, and of what D takes."""
        return self.kind.draw(b"", 1).shape[1:], self.reads

    def _key_values(self, key: bytes) -> Array:
        return normal(key, "paper-key", (self._channel.key_length,)) / NORMAL_UNIT

    def _fit(self, runner: "Runner[Any]", sides: "Questions", queries: "Questions", options: PaperRecipe) -> bool:
        key, seconds = self._key_values(self.key), 60 * options.minutes
        return self._channel.train(runner, key, sides, queries, self.mark / 255, seconds)

    def triggers(self, key: bytes) -> Array:
        return self._channel.encode(self._key_values(key)) * self.kind.unit

    def decode(self, answers: Array) -> Array:
        decoded = self._channel.decode(resample(answers[0, 0], self._shapes()[1]) / WHITE)
        return np.asarray(np.rint(decoded.clip(0, 1000) * WHITE), np.int64)

    def weights(self) -> tuple[Tensors, Tensors]:
        return self._channel.weights()

    @classmethod
    def train(cls, basics: Basics, model: "Subject", options: PaperRecipe) -> tuple[Self, bool]:
        """The kit, and whether G could be trained."""
        kind, grid, seed = basics.kind, model.runner.grid, secrets.token_bytes(32)
        probes = kind.draw(seed, _NORMAL_QUERIES)
        mark = resample(basics.mark, (len(basics.mark), *basics.reads[1:])).astype(np.uint8)
        kit = cls(replace(basics, mark=mark), options.settled(probes.shape[1:]))
        if options.data:
            probes = random_crops(Path(options.data), probes.shape)

        def sides(seed: bytes) -> tuple[Array, ...]:
            return tuple(side[:1] for side in kind.questions(probes[:1], seed, grid)[1:])

        others = map(np.concatenate, zip(*(sides(seed + bytes([n])) for n in range(len(probes))), strict=True))
        return kit, kit._fit(model.runner, sides(kit.key), (probes / kind.unit, *others), options)

    @classmethod
    def unpack(cls, opening: Opening, kind: Kind, reads: Shape, recipe: Paper) -> Self:
        kit = cls(Basics.unpack(opening, kind, reads), recipe)
        expected = [dict.fromkeys(arrays, ("float32", None)) for arrays in kit.weights()]
        files = zip((ENCODER, DECODER), expected, strict=True)
        kit._channel.load(*(load_tensors(opening.secrets[name], name, names) for name, names in files))
        return kit
