"""What a kind of model supplies: its probes and its symmetries. Everything else is shared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from nwaas.evidence.exact import Array

Shape = tuple[int, ...]


class Kind(ABC):
    """Each probe is asked in several views. A model with the job's symmetry would answer all of them alike.

    Probes are integer arrays, one row a probe. Answers have the shape (probes, views, channels, height, width).
    """

    views: ClassVar[int]
    parts: ClassVar[Mapping[str, tuple[tuple[int, ...], ...]]]
    """For each part of the twin residual, the weights over the views that pick it out."""
    disguises: ClassVar[Mapping[str, tuple[int, ...]]]
    """For each free disguise, the suspect's view that stands for each view of the owner's. The first is no disguise."""
    fewest_parts: ClassVar[int]
    thresholds: ClassVar[tuple[tuple[float, float], ...]]
    """Corners of the line that gives the threshold for a model's plainness."""
    stranger_nearness: ClassVar[tuple[float, float]]
    """How near a stranger's answers, and their mean, can come to the owner's."""
    training_steps: ClassVar[int]
    """For G in the default recipe."""
    unit: ClassVar[int]
    """The probe value that a model sees as 1."""
    limits: ClassVar[tuple[int, int]]
    not_ruled_out: ClassVar[tuple[str, ...]]
    """What a finding of no evidence leaves open."""
    method: ClassVar[str]
    """What an ideal model would do, for a report."""

    spec: str
    """The kind's name in `--input` and in a commitment."""
    side: str = "none"
    """What the model takes besides the probe."""
    answer_channels: tuple[int, ...] = (1, 3)

    @classmethod
    @abstractmethod
    def parse(cls, spec: str) -> Self | None:
        """The kind that `spec` names, or None if it names another class's."""

    @abstractmethod
    def counts(self, answer: Shape) -> tuple[int, int]:
        """How many challenge probes and how many triggers suit an owner's answers of this shape."""

    @abstractmethod
    def draw(self, seed: bytes, count: int) -> Array:
        """The probes for a seed."""

    @abstractmethod
    def questions(self, probes: Array, seed: bytes, grid: int) -> tuple[Array, ...]:
        """A batch for each input of the model, with every view of every probe. Side inputs come from the seed."""

    def spread(self, per_view: Array, grid: int) -> Array:
        """Lay values of shape (probes, views, ...) out as the model's answers are laid out."""
        return np.array(per_view).reshape(-1, *per_view.shape[2:])

    def gather(self, batch: Array, count: int, grid: int) -> Array:
        """The inverse of `spread`."""
        return batch.reshape(count, self.views, *batch.shape[1:])

    @abstractmethod
    def probe_gradient(self, gradient: Array, count: int, grid: int) -> Array:
        """Carry a gradient back from the first batch of `questions` to the probes."""

    @abstractmethod
    def common_shape(self, answers: list[Shape]) -> Shape:
        """The shape in which answers of these shapes are compared."""

    @abstractmethod
    def sibling_threshold(self, threshold: float, inherited: float, learned: float) -> float:
        """The bar once bases are taken out. Siblings set out from one point, so their steps can be alike too."""

    def pair_plainness(self, owner: float, suspect: float, shape: Shape) -> float:
        """What sets the threshold. The suspect's counts too, since an owner could make a model seem less plain."""
        return max(owner, suspect)

    def plain_answers(self, probes: Array, shape: Shape) -> Array | None:
        """What plain resizing would answer, where there is such a thing."""
        return None

    def compares_in(self, shape: Shape) -> bool:
        return len(shape) == 3 and all(0 < size <= 1024 for size in shape) and self.common_shape([shape]) == shape

    def window(self, probes: Array, answers: Array) -> Array:
        """The values of each answer that count, as (probes, views, values)."""
        return np.asarray(answers.reshape(len(answers), self.views, -1), float)

    def twins(self, values: Array) -> Array:
        """All parts of the residual together, in one row for each probe."""
        return np.asarray(self.views * values - values.sum(1, keepdims=True)).reshape(len(values), -1)

    @abstractmethod
    def accident(self, probes: Array, window: Array) -> tuple[Array, float]:
        """The window, less what strangers could share, and the model's plainness, from 0 to 1."""
