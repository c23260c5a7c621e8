"""A Gradio app: a POST starts a call, server-sent events name the answer's file, and a GET fetches it."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from nwaas.endpoints.base import Array, Endpoint, Wanted, as_png, parsed
from nwaas.endpoints.connection import Connection, RefusedError
from nwaas.errors import InputError, NoAnswerError

_API = "/gradio_api"


class _Value(Struct):
    component: str = ""
    parameter_default: Any = None

    @property
    def is_image(self) -> bool:
        return self.component.lower() in ("image", "imageslider")


class _Function(Struct):
    parameters: list[_Value]
    returns: list[_Value]


class _Info(Struct):
    named_endpoints: dict[str, _Function]


class _Started(Struct):
    event_id: str


def _root(connection: Connection) -> str:
    return connection.path.partition(_API)[0].rstrip("/") + _API


def _files(value: object) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("path"), str):
        yield value["path"]
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _files(inner)


class Gradio(Endpoint):
    name = "gradio"

    def __init__(self, connection: Connection, wanted: Wanted) -> None:
        super().__init__(connection, wanted)
        self._root, chosen = _root(connection), connection.path.partition(f"{_API}/call")[2].rstrip("/")
        offered = parsed(connection.send("GET", f"{self._root}/info"), _Info).named_endpoints
        able = {
            name: function
            for name, function in offered.items()
            if all(any(value.is_image for value in side) for side in (function.parameters, function.returns))
        }
        if not able:
            raise self.takes_only_text()
        if chosen not in able and (chosen or len(able) > 1):
            raise InputError(
                f"Add one of these to the app's address: {', '.join(f'{_API}/call{n}' for n in able):.500}"
            )
        self._name = chosen or next(iter(able))
        self._function, self.notes = able[self._name], (f"function {self._name:.200}",)

    @classmethod
    def speaks(cls, connection: Connection) -> bool:
        try:
            return _API in connection.path or b"named_endpoints" in connection.send("GET", f"{_root(connection)}/info")
        except RefusedError:
            return False

    def ask(self, image: Array) -> bytes:
        """Its other inputs keep their defaults."""
        file = {"url": "data:image/png;base64," + base64.b64encode(as_png(image)).decode()}
        data = [file if each.is_image else each.parameter_default for each in self._function.parameters]
        call = f"{self._root}/call{self._name}"
        started = parsed(self.connection.send("POST", call, json={"data": data}), _Started)
        result = re.search(rb"event: complete\s+data: (.*)", self.connection.send("GET", f"{call}/{started.event_id}"))
        outputs = zip(self._function.returns, parsed(result[1], list[Any]) if result else (), strict=False)
        # A before-and-after slider holds the question first.
        if not (paths := [*_files(next((value for each, value in outputs if each.is_image), None))]):
            raise NoAnswerError("its function failed, or returned no picture.")
        return self.connection.send("GET", f"{self._root}/file={paths[-1]}")
