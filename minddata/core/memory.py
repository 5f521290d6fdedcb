"""Memory for large arrays."""

import math
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core.typing import Array

_POOLED_BYTES = 1 << 18


def empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """As `numpy.empty`. Large arrays come from Arrow's allocator, which reuses freed pages.

    malloc would hand each batch back to the kernel, and fault in and zero the next one.
    """
    size = math.prod(shape) * dtype.itemsize
    if size < _POOLED_BYTES or dtype.hasobject:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, pa.allocate_buffer(size))


def copy(array: Array) -> Array:
    """A contiguous copy."""
    if array.nbytes < _POOLED_BYTES:
        return array.copy()
    out = empty(array.shape, array.dtype)
    out[...] = array
    return out
