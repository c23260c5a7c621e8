"""The upscaler endpoint of AUTOMATIC1111's web UI."""

import base64

from msgspec import Struct

from nwaas.description import Range
from nwaas.endpoints.base import Array, Endpoint, Wanted, as_png, parsed
from nwaas.endpoints.connection import Connection
from nwaas.errors import InputError

_API = "/sdapi/v1"
_FILTERS = ("None", "Lanczos", "Nearest")


class _Upscaler(Struct):
    name: str


class _Reply(Struct):
    image: bytes


class Automatic1111(Endpoint):
    name = "automatic1111"
    order = "bgr"

    def __init__(self, connection: Connection, wanted: Wanted) -> None:
        """Its default upscaler is plain resizing, so one must be named."""
        super().__init__(connection, wanted)
        self._root, upscaler = connection.path.partition(_API)[0].rstrip("/") + _API, connection.access.upscaler
        offered = parsed(connection.send("GET", f"{self._root}/upscalers"), list[_Upscaler])
        names = [each.name for each in offered if each.name not in _FILTERS]
        if upscaler not in names:
            raise InputError(f"Say which upscaler is the suspect, with --upscaler. It has: {', '.join(names):.500}.")
        # At a scale of 1 it would skip the model.
        self._settings = {"upscaler_1": upscaler, "resize_mode": 0, "upscaling_resize": max(wanted.scale, 2)}
        self.notes = (f"upscaler {upscaler:.200}",)

    @classmethod
    def speaks(cls, connection: Connection) -> bool:
        return _API in connection.path or connection.access.upscaler is not None

    def ask(self, image: Array) -> bytes:
        request = self._settings | {"image": base64.b64encode(as_png(image)).decode()}
        return self.connection.send("POST", f"{self._root}/extra-single-image", json=request)

    @staticmethod
    def picture(reply: bytes, value_range: Range) -> Array:
        return Endpoint.picture(parsed(reply, _Reply).image, value_range)
