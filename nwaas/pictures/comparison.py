"""The owner's mark beside the one extracted from a suspect."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_PANEL = 384
_BORDER = 16
_CAPTION = 32


def _picture(values: NDArray[Any]) -> Image.Image:
    return Image.fromarray(values.clip(0, 255).round().astype(np.uint8).repeat(3 // len(values), 0).transpose(1, 2, 0))


def _levelled(extracted: NDArray[Any], mark: NDArray[Any]) -> NDArray[Any]:
    """The extracted mark has no scale of its own. Lend it the mean and contrast, and nothing else, of the owner's."""
    return np.asarray((extracted - extracted.mean()) / (extracted.std() or 1) * mark.std() + mark.mean())


def _panels(mark: NDArray[Any], extracted: NDArray[Any] | None) -> list[Image.Image]:
    """A suspect that gave no answers has a blank one."""
    zoom = max(_PANEL // max(mark.shape[1:]), 1)
    found = np.full(mark.shape, 128) if extracted is None else _levelled(extracted, mark)
    size = (mark.shape[2] * zoom, mark.shape[1] * zoom)
    return [_picture(values).resize(size, Image.Resampling.NEAREST) for values in (mark, found)]


def _png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def as_png(values: NDArray[Any]) -> bytes:
    """From values of 0 to 255, of shape (channels, height, width)."""
    pixels = values.clip(0, 255).round().astype(np.uint8)
    return _png(Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)))


def both_marks(mark: NDArray[Any], extracted: NDArray[Any] | None) -> list[bytes]:
    """A PNG file of each."""
    return list(map(_png, _panels(mark, extracted)))


def side_by_side(mark: NDArray[Any], extracted: NDArray[Any] | None, caption: str) -> bytes:
    """One PNG file."""
    panels = _panels(mark, extracted)
    column = max(panels[0].width, _PANEL) + _BORDER
    sheet = Image.new("RGB", (2 * column + _BORDER, panels[0].height + _CAPTION + 2 * _BORDER), "#e8e8e8")
    for left, panel, words in zip((_BORDER, column + _BORDER), panels, ("The owner's mark", caption), strict=True):
        sheet.paste(panel, (left, _BORDER + _CAPTION))
        ImageDraw.Draw(sheet).text((left, _BORDER), words, "black", ImageFont.load_default(17))
    return _png(sheet)
