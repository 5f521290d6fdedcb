"""Which source pixels each output pixel of a resize reads along one axis, with what weights."""

from __future__ import annotations

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from minddata.core.typing import Array


class ResizeAlgorithm(IntEnum):
    """OpenVINO's filters. Only the two Pillow-style ones antialias when they shrink."""

    RESIZE_LINEAR = 0
    RESIZE_CUBIC = 1
    RESIZE_NEAREST = 2
    RESIZE_BILINEAR_PILLOW = 3
    RESIZE_BICUBIC_PILLOW = 4

    @property
    def antialiases(self) -> bool:
        return self.name.endswith("PILLOW")


class Taps(NamedTuple):
    """Output `i` is the sum over `k` of `weights[k, i] * source[indices[k, i]]`."""

    indices: Array
    weights: Array

    @property
    def size(self) -> int:
        return int(self.indices.shape[1])

    @property
    def blends(self) -> bool:
        return len(self.indices) > 1

    @property
    def is_identity(self) -> bool:
        return not self.blends and self.indices.tobytes() == identity(self.size).indices.tobytes()

    def select(self, outputs: slice | Array) -> Taps:
        return Taps(self.indices[:, outputs].copy(), self.weights[:, outputs].copy())

    def then(self, later: Taps) -> Taps:
        """Both in one. At most one of them may blend."""
        if later.blends:
            return Taps(self.indices[0][later.indices], later.weights)
        return self.select(later.indices[0])


@lru_cache(maxsize=256)
def identity(size: int) -> Taps:
    return _taps(np.arange(size)[None], np.ones((1, size)), size)


@lru_cache(maxsize=1024)
def resizing(size: int, new_size: int, algorithm: ResizeAlgorithm) -> Taps:
    if size == new_size:
        return identity(size)
    if algorithm.antialiases:
        return _antialiased(size, new_size, algorithm)
    # In float32 and in this order, as OpenVINO: that decides the ties of the nearest pixel.
    ratio = np.float32(new_size) / np.float32(size)
    positions = (np.arange(new_size, dtype=np.float32)[None] + 0.5) / ratio - 0.5
    if algorithm is ResizeAlgorithm.RESIZE_NEAREST:
        return _taps(np.ceil(positions - 0.5), np.ones((1, new_size)), size)
    radius = 1 if algorithm is ResizeAlgorithm.RESIZE_LINEAR else 2
    indices = np.floor(positions) + np.arange(1 - radius, 1 + radius)[:, None]
    return _taps(indices, _filter(indices - positions, radius, -0.75), size)


def _antialiased(size: int, new_size: int, algorithm: ResizeAlgorithm) -> Taps:
    """The filter widens with the reduction, and the weights inside the image sum to one."""
    radius = 1 if algorithm is ResizeAlgorithm.RESIZE_BILINEAR_PILLOW else 2
    width = max(size / new_size, 1)
    positions = (np.arange(new_size) + 0.5) * size / new_size - 0.5
    count = min(int(np.ceil(2 * radius * width)), max(size, 2))
    first = np.maximum(np.floor(positions - radius * width) + 1, 0)
    indices = first + np.arange(count)[:, None]
    weights = _filter((indices - positions) / width, radius, -0.5) * (indices < size)
    return _taps(indices, weights / weights.sum(axis=0), size)


def _filter(offsets: Array, radius: int, a: float) -> Array:
    """A triangle for radius 1, and Keys' cubic with parameter `a` for radius 2."""
    d = np.minimum(np.abs(offsets), radius)
    if radius == 1:
        return np.asarray(1 - d)
    return np.where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4))


def _taps(indices: Array, weights: Array, size: int) -> Taps:
    clamped = np.minimum(np.maximum(indices, 0), size - 1)
    return Taps(clamped.astype(np.uint64), weights.astype(np.float32))
