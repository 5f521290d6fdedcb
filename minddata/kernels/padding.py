"""Padding at the end of each axis, for numbers and text."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.dtype import BYTES, dtype_of
from minddata.core.typing import Array
from minddata.kernels.pointwise import cast


def filler(value: Any, like: Array) -> Array:
    """`value` as an element of `like`. None is zero, or empty text."""
    if like.dtype.kind != "O":
        return cast(np.asarray(0 if value is None else value), like.dtype)
    empty = b"" if dtype_of(like) == BYTES else ""
    return np.array(empty if value is None else value, object)


def corner(array: Array, sizes: Sequence[int | None]) -> Array:
    """A view of the start of each axis."""
    index: Any = (*map(slice, sizes), ...)
    return np.asarray(array[index])


def pad_rows(rows: Sequence[Array], shape: Sequence[int | None] | None, value: Any) -> Array:
    """Rows stacked, each padded to `shape`. A size of None is that of the largest row."""
    first = max(rows, key=np.size)  # an empty list from Python has no dtype worth keeping
    sizes = [None] * first.ndim if shape is None else shape
    for row in rows:
        if row.ndim != len(sizes) or (row.size and row.dtype != first.dtype):
            raise ValueError(
                f"cannot pad {row.dtype}{list(row.shape)} to {first.dtype}{list(sizes)}"
            )
    largest = [max(axis) for axis in zip(*(row.shape for row in rows), strict=True)]
    target = [most if size is None else size for size, most in zip(sizes, largest, strict=True)]
    if any(most > size for most, size in zip(largest, target, strict=True)):
        raise ValueError(f"rows of up to {largest} do not fit the padded shape {target}")
    padded = np.full((len(rows), *target), filler(value, first), first.dtype)
    for number, row in enumerate(rows):
        corner(padded[number, ...], row.shape)[...] = row
    return padded
