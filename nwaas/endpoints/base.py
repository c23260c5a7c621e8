"""What a protocol supplies: a way to send one image, and a way to read the reply."""

import io
import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nwaas.description import Order, Range
from nwaas.endpoints.connection import Connection
from nwaas.errors import InputError, NoAnswerError

Array = NDArray[Any]
T = TypeVar("T")


@dataclass(frozen=True)
class Wanted:
    """What the owner's model does, for a protocol that has to be told."""

    scale: int
    range: Range


class Endpoint(ABC):
    name: ClassVar[str]
    order: ClassVar[Order] = "rgb"
    """In which the service hands colours to its model."""
    range: Range = "unit"
    canvas: tuple[int, int] | None = None
    """The only size that it takes, if there is one."""
    notes: tuple[str, ...] = ()

    def __init__(self, connection: Connection, wanted: Wanted) -> None:
        self.connection = connection

    @classmethod
    @abstractmethod
    def speaks(cls, connection: Connection) -> bool:
        """Whether the service is of this protocol."""

    @abstractmethod
    def ask(self, image: Array) -> bytes:
        """The raw reply to an image of shape (channels, height, width), with 8-bit values in [0, 1]."""

    @staticmethod
    def picture(reply: bytes, value_range: Range) -> Array:
        """The image in a raw reply, in the same form."""
        try:
            with (
                warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
                Image.open(io.BytesIO(reply), formats=("PNG", "JPEG", "WEBP", "AVIF", "BMP")) as image,
            ):
                if image.mode.startswith("I"):
                    return np.asarray(np.asarray(image)[None] / 65535)
                pixels = np.asarray(image if image.mode == "L" else image.convert("RGB"))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Warning) as error:
            raise NoAnswerError("its reply is not a picture.") from error
        return np.asarray(np.atleast_3d(pixels).transpose(2, 0, 1) / 255)

    @staticmethod
    def takes_only_text() -> InputError:
        return InputError(
            "That API takes text and no image, so it can't be given probes. Ask for the model's weights, in discovery "
            "if need be, and audit those."
        )


def as_png(image: Array) -> bytes:
    pixels, file = np.rint(image * 255).astype(np.uint8), io.BytesIO()
    Image.fromarray(pixels[0] if len(pixels) == 1 else pixels.transpose(1, 2, 0)).save(file, "PNG")
    return file.getvalue()


def parsed(reply: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply, type=shape)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise NoAnswerError("its reply is not the JSON of its protocol.") from error
