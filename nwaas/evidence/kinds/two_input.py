"""Image models with a second input: an inpainter's mask, a style image, or a fixed embedding."""

import re
from typing import Self

import numpy as np

from nwaas.evidence.exact import NORMAL_UNIT, Array, normal
from nwaas.evidence.kinds.image import CHANNELS, ImageKind
from nwaas.evidence.leaves import dead_leaves

_SPEC = re.compile(r"(rgb|grey)\+(?:(mask|style)|embedding:([1-9][0-9]{0,3}))")


class TwoInputKind(ImageKind):
    """Masks and styles turn with the scene. Left upright, they would make the job lopsided for strangers too."""

    def __init__(self, spec: str, channels: int, side: str, size: int) -> None:
        super().__init__(spec, channels)
        self.side, self._size = side, size

    @classmethod
    def parse(cls, spec: str) -> Self | None:
        match = _SPEC.fullmatch(spec)
        return cls(spec, CHANNELS[match[1]], match[2] or "embedding", int(match[3] or 0)) if match else None

    def questions(self, probes: Array, seed: bytes, grid: int) -> tuple[Array, ...]:
        (images,) = super().questions(probes, seed, grid)
        if self.side == "mask":
            return images, self._every_view(dead_leaves(seed, "masks", len(probes), 1) > 128, grid)
        if self.side == "style":
            style = dead_leaves(seed, "style", 1, self.channels) / self.unit
            return images, self._every_view(style.repeat(len(probes), 0), grid)
        embedding = normal(seed, "embedding", (1, self._size)) / NORMAL_UNIT
        return images, embedding.astype(np.float32).repeat(len(images), 0)
