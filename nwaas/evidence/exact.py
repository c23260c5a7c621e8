"""Arithmetic that gives the same bits everywhere: a random stream, rounding, resampling and least squares."""

import hashlib
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nwaas.hashing import tagged_hash

Array = NDArray[Any]
WHITE = 65535
NORMAL_UNIT = 181
NORMAL_LIMIT = 765


def _raw(seed: bytes, label: str, shape: tuple[int, ...], dtype: str) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    data = hashlib.shake_256(tagged_hash("stream", seed, label.encode())).digest(size)
    return np.frombuffer(data, dtype).reshape(shape)


def stream(seed: bytes, label: str, shape: tuple[int, ...], dtype: str = ">u2") -> Array:
    """Uniform unsigned integers from SHAKE-256. A longer stream starts with the shorter one."""
    return _raw(seed, label, shape, dtype).astype(np.int64)


def normal(seed: bytes, label: str, shape: tuple[int, ...]) -> Array:
    """Nearly Gaussian integers, each a sum of six bytes, with a standard deviation of `NORMAL_UNIT`."""
    sums = _raw(seed, label, (*shape[:-1], 6, shape[-1]), "u1").sum(-2, np.int16)
    return np.asarray(sums - NORMAL_LIMIT, np.int64)


def centred(values: Array) -> Array:
    """Take out what is the same for every probe: a fixed overlay or dither says nothing about training."""
    return np.asarray(values - np.rint(values.sum(0) / len(values)))


def cosine(ab: float, aa: float, bb: float) -> float:
    return ab / math.sqrt(aa * bb) if aa > 0 and bb > 0 else 0.0


def interpolate(corners: tuple[tuple[float, float], ...], x: float) -> float:
    (x0, y0), (x1, y1) = next(pair for pair in itertools.pairwise(corners) if x <= pair[1][0])
    return round(y0 + (y1 - y0) * (x - x0) / (x1 - x0), 6)


def _overlaps(source: int, target: int) -> Array:
    starts, ends = np.arange(source) * target, np.arange(target)[:, None] * source
    return np.asarray(np.maximum(np.minimum(starts + target, ends + source) - np.maximum(starts, ends), 0), float)


def resample(images: Array, shape: tuple[int, ...]) -> Array:
    """Bring images to (channels, height, width) by area averages, which favour no direction."""
    channels, height, width = images.shape[-3:]
    values = images.astype(np.float64)
    if (height, width) != shape[1:]:
        values = np.rint(_overlaps(height, shape[1]) @ values @ _overlaps(width, shape[2]).T / (height * width))
    if channels != shape[0]:
        values = np.rint(values.sum(-3, keepdims=True) / channels).repeat(shape[0], -3)
    return values


def solve(gram: Array, moments: Array) -> Array:
    """Solve a positive definite system by Gauss-Jordan steps. LAPACK's last bits would depend on the machine."""
    size = len(gram)
    table = np.concatenate([gram, moments], 1)
    for k in range(size):
        pivot = table[k] / table[k, k]
        table -= table[:, k, None] * pivot
        table[k] = pivot
    return table[:, size:]
