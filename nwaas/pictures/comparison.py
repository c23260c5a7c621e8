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


def side_by_side(mark: NDArray[Any], extracted: NDArray[Any] | None, caption: str) -> bytes:
    """A PNG file. A suspect that gave no answers has a blank panel."""
    zoom = max(_PANEL // max(mark.shape[1:]), 1)
    width, height = mark.shape[2] * zoom, mark.shape[1] * zoom
    column = max(width, _PANEL) + _BORDER
    sheet = Image.new("RGB", (2 * column + _BORDER, height + _CAPTION + 2 * _BORDER), "#e8e8e8")
    found = np.full(mark.shape, 128) if extracted is None else _levelled(extracted, mark)
    for left, values, words in ((_BORDER, mark, "The owner's mark"), (column + _BORDER, found, caption)):
        sheet.paste(_picture(values).resize((width, height), Image.Resampling.NEAREST), (left, _BORDER + _CAPTION))
        ImageDraw.Draw(sheet).text((left, _BORDER), words, "black", ImageFont.load_default(17))
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()
