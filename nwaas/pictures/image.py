"""A picture file as a viewer shows it, brought to the size of a mark."""

import io
import math
import random
from collections import Counter
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from nwaas.errors import InputError

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "ICO", "PPM")
_LEAST_CONTRAST = 2
_MOST_PIXELS = 80_000_000


def mark_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """The largest size of about this shape within a number of pixels."""
    across = min(max(round(math.sqrt(pixels * width / height)), 4), pixels // 4)
    return across, pixels // across


def as_mark(image: Image.Image, pixels: int) -> NDArray[np.uint8]:
    """An array of shape (channels, height, width), with one channel if the picture is grey."""
    small = image.convert("RGB").resize(mark_size(*image.size, pixels), Image.Resampling.LANCZOS, reducing_gap=3)
    mark = np.asarray(small).transpose(2, 0, 1)
    if mark.std() < _LEAST_CONTRAST:
        raise InputError("The mark is flat grey, black or white, so nothing can correlate with it. Choose another.")
    return np.ascontiguousarray(mark[:1] if (mark == mark[0]).all() else mark)


def _as_shown(image: Image.Image) -> Image.Image:
    image, profile = ImageOps.exif_transpose(image), image.info.get("icc_profile")
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) // 257).clip(0, 255).astype(np.uint8))
    elif image.mode == "F":
        image = Image.fromarray((np.asarray(image) * 255).clip(0, 255).astype(np.uint8))
    elif profile and image.mode in ("CMYK", "RGB", "RGBA"):
        mode = "RGBA" if image.mode == "RGBA" else "RGB"
        screen = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode=mode) or image
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    on_white, on_black = (Image.alpha_composite(Image.new("RGBA", image.size, c), image) for c in ("white", "black"))
    darkest = int(np.asarray(on_white.convert("L")).min())
    return on_white if darkest < 224 else on_black  # A white logo is meant for a dark page.


def _open(source: Path | BinaryIO, most_pixels: int = _MOST_PIXELS) -> Image.Image:
    name = source if isinstance(source, Path) else "That"
    try:
        with Image.open(source, formats=_FORMATS) as image:
            if image.width * image.height > most_pixels:
                raise Image.DecompressionBombError
            return _as_shown(image).convert("RGB")
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture that nwaas reads. Save it as PNG or JPEG.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is a picture of over {most_pixels:,} pixels. Scale it down.") from error
    except (OSError, ValueError, SyntaxError, ImageCms.PyCMSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Can't read the picture{f' {source}' * isinstance(source, Path)}: {cause}.") from error


def read_pixels(picture: bytes, channels: int, most_pixels: int) -> NDArray[np.uint8]:
    image = _open(io.BytesIO(picture), most_pixels)
    return np.atleast_3d(np.asarray(image if channels == 3 else image.convert("L"))).transpose(2, 0, 1)


def read_mark(path: Path, pixels: int) -> NDArray[np.uint8]:
    return as_mark(_open(path), pixels)


def random_crops(folder: Path, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """An array of shape (count, channels, side, side), from the pictures in a folder and below it."""
    count, channels, side, _ = shape
    suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in _FORMATS}
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in suffixes and not path.name.startswith(".")]
    if not paths:
        raise InputError(f"There are no pictures in {folder}. Name a folder of PNG or JPEG files.")
    crops = []
    for path, wanted in Counter(random.choices(paths, k=count)).items():
        image = _open(path).convert("RGB" if channels == 3 else "L")
        image = image if min(image.size) >= side else ImageOps.cover(image, (side, side))
        pixels = np.atleast_3d(np.asarray(image))
        for _ in range(wanted):
            top, left = (random.randrange(size - side + 1) for size in pixels.shape[:2])
            crops.append(pixels[top : top + side, left : left + side].transpose(2, 0, 1).copy())
    return np.stack(crops)
