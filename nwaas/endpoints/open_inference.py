"""The Open Inference Protocol v2, as KServe, Triton and MLServer speak it."""

import contextlib
import re
from typing import Any

import numpy as np
from msgspec import Struct

from nwaas.description import RANGES, Range
from nwaas.endpoints.base import Array, Endpoint, Wanted, parsed
from nwaas.endpoints.connection import Connection, RefusedError
from nwaas.errors import NoAnswerError


class _Tensor(Struct):
    name: str = "input"
    datatype: str = "FP32"
    shape: tuple[int, ...] = (-1, -1, -1, -1)
    data: Any = None

    @property
    def channels_last(self) -> bool:
        return len(self.shape) >= 3 and self.shape[-1] in (1, 3) and self.shape[-3] not in (1, 3)


class _Tensors(Struct):
    inputs: list[_Tensor] | None = None
    outputs: list[_Tensor] | None = None


class OpenInference(Endpoint):
    name = "open-inference"

    def __init__(self, connection: Connection, wanted: Wanted) -> None:
        super().__init__(connection, wanted)
        self._model, self._input = connection.path.rstrip("/").removesuffix("/infer"), _Tensor()
        with contextlib.suppress(RefusedError):  # Not every server describes its models.
            self._input = (parsed(connection.send("GET", self._model), _Tensors).inputs or [self._input])[0]
        if self._input.datatype == "BYTES":
            raise self.takes_only_text()
        self.range = "byte" if "INT" in self._input.datatype else wanted.range
        size = self._input.shape[-3:-1] if self._input.channels_last else self._input.shape[-2:]
        self.canvas = (size[0], size[1]) if len(size) == 2 and min(size) > 0 else None

    @classmethod
    def speaks(cls, connection: Connection) -> bool:
        return bool(re.search("/v2/models/[^/]", connection.path))

    def ask(self, image: Array) -> bytes:
        slot, (black, span) = self._input, RANGES[self.range]
        values = (image.transpose(1, 2, 0) if slot.channels_last else image) * span + black
        data = (np.rint(values).astype(int) if "INT" in slot.datatype else values).ravel().tolist()
        shape = values.shape if len(slot.shape) == 3 else (1, *values.shape)
        request = {"inputs": [{"name": slot.name, "datatype": slot.datatype, "shape": shape, "data": data}]}
        return self.connection.send("POST", f"{self._model}/infer", json=request)

    @staticmethod
    def picture(reply: bytes, value_range: Range) -> Array:
        try:
            (output, *_) = parsed(reply, _Tensors).outputs or []
            channels, height, width = output.shape[-3:]
            values = np.array(output.data, float).reshape(channels, height, width)
        except (ValueError, TypeError, OverflowError) as error:
            raise NoAnswerError("its reply holds no image tensor.") from error
        black, span = RANGES["byte" if "INT" in output.datatype else value_range]
        return np.asarray(((values.transpose(2, 0, 1) if output.channels_last else values) - black) / span)
