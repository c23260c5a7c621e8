"""A text, in any script that the Noto fonts cover, drawn as a mark."""

import itertools
import math
import textwrap
import unicodedata
from functools import cache
from importlib.resources import files

import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, features

from nwaas.errors import InputError
from nwaas.pictures.image import as_mark

LONGEST = 80
_EM = 64
_GAP = 8


@cache
def _fonts() -> list[str]:
    found = [str(file) for package in ("manimgx_fonts", "manimgx_fonts_cjk") for file in files(package).iterdir()]
    upright = [path for path in found if path.endswith((".ttf", ".ttc")) and "Italic[" not in path]
    return sorted(upright, key=lambda path: (not path.endswith("NotoSans[wght].ttf"), path))


@cache
def _characters(font: str) -> set[int]:
    with TTFont(font, fontNumber=0, lazy=True) as opened:
        return set(opened.getBestCmap())


def _runs(line: str) -> list[tuple[str, str]]:
    """Split a line into (font, text), staying in one font for as long as it serves."""
    chosen: list[str] = []
    for character in line:
        invisible = unicodedata.category(character) == "Cf" or "VARIATION" in unicodedata.name(character, "")
        font = next((f for f in chosen[-1:] + _fonts() if invisible or ord(character) in _characters(f)), None)
        if font is None:
            raise InputError(f"No font has {character!r} (U+{ord(character):04X}). Draw the text and use --mark.")
        chosen.append(font)
    groups = itertools.groupby(zip(chosen, line, strict=True), lambda pair: pair[0])
    return [(font, "".join(character for _, character in group)) for font, group in groups]


def _reads_leftwards(text: str) -> bool:
    directions = (unicodedata.bidirectional(character) for character in text)
    return next((direction != "L" for direction in directions if direction in ("L", "R", "AL")), False)


def _draw_line(line: str) -> Image.Image:
    runs = _runs(line)
    leftwards = _reads_leftwards(line)
    if not features.check("raqm") and any(_reads_leftwards(c) or unicodedata.category(c)[0] == "M" for c in line):
        raise InputError("This script needs the FriBiDi library to be laid out. Install it, or use --mark.")
    canvas = Image.new("L", (3 * _EM * (len(line) + 1), 4 * _EM))
    x = float(_EM)
    for path, text in reversed(runs) if leftwards else runs:
        font = ImageFont.truetype(path, _EM)
        font.set_variation_by_axes([700])
        direction = "rtl" if leftwards else None
        ImageDraw.Draw(canvas).text((x, 2.5 * _EM), text, 255, font, "ls", direction=direction)
        x += font.getlength(text, direction=direction)
    return canvas.crop(canvas.getbbox() or (0, 0, 1, 1))


def draw_mark(text: str, pixels: int) -> NDArray[np.uint8]:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not 0 < len(text) <= LONGEST:
        raise InputError(f"The text has {len(text)} characters, and a legible mark needs 1 to {LONGEST}.")
    longest_word = max(map(len, text.split()))
    width = max(round(2.2 * math.sqrt(len(text))), min(longest_word, 20))
    lines = [_draw_line(line) for line in textwrap.wrap(text, width)]
    size = (max(line.width for line in lines) + 2 * _GAP, sum(line.height + _GAP for line in lines) + _GAP)
    page, top = Image.new("L", size, 255), _GAP
    for line in lines:
        page.paste(0, ((page.width - line.width) // 2, top), line)
        top += line.height + _GAP
    return as_mark(page, pixels)
