"""Flat Arrow arrays over numpy's memory, and the reverse.

`pyarrow.array` and `to_numpy` would do the same, but they import pandas where it is installed,
which delays the first batch by a quarter of a second.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from minddata.core.dtype import DataType
from minddata.core.typing import Array

LISTS = (pa.ListArray, pa.LargeListArray, pa.FixedSizeListArray)
VIEWS = (pa.binary_view(), pa.string_view())


def from_numpy(values: Array) -> pa.Array:
    """A 1-D array of numbers."""
    kind = DataType(values.dtype).as_arrow()
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(kind, len(values), [None, buffer])


def to_numpy(array: pa.Array) -> Array:
    """Numbers, as a read-only view; booleans and text as a copy. The array has no nulls."""
    dtype = DataType.from_arrow(array.type)
    if not dtype.is_numeric():
        return np.array(array.to_pylist(), object)
    data, window = array.buffers()[1] or b"", slice(array.offset, array.offset + len(array))
    if dtype.is_bool():
        bits = np.frombuffer(data, np.uint8)[window.start // 8 : window.stop // 8 + 1]
        return np.unpackbits(bits, bitorder="little")[window.start % 8 :][: len(array)].view(bool)
    values = np.frombuffer(data, dtype.as_numpy(), window.stop if len(array) else 0)[window]
    values.setflags(write=False)
    return values


def offsets(ends: Array) -> pa.Array:
    if len(ends) and ends[-1] >= 2**31:
        raise ValueError("over 2**31 values do not fit one Arrow array; use a smaller batch")
    bounds = np.zeros(len(ends) + 1, np.int32)
    bounds[1:] = ends
    return from_numpy(bounds)


def binary_array(data: pa.Buffer, ends: Array) -> pa.Array:
    """Values that lie back to back in `data` and end at the given bytes."""
    return pa.Array.from_buffers(pa.binary(), len(ends), [None, offsets(ends).buffers()[1], data])


def joined_binary(values: Sequence[bytes]) -> pa.Array:
    ends = np.cumsum([len(value) for value in values], dtype=np.int64)
    return binary_array(pa.py_buffer(b"".join(values)), ends)


def binary_parts(array: pa.Array) -> tuple[Array, Array]:
    """The bytes of a binary or string array, and the bounds of its values in them."""
    is_narrow = array.type in (pa.binary(), pa.string())
    if not is_narrow and array.type not in (pa.large_binary(), pa.large_string()):
        array = array.cast(pa.large_binary())
    _, starts, data = array.buffers()
    count = array.offset + len(array) + 1
    bounds = np.frombuffer(starts, np.int32 if is_narrow else np.int64, count)[array.offset :]
    values = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    values.setflags(write=False)
    return values, (bounds - bounds[0]).astype(np.int64)


def size_of(array: pa.Array) -> int:
    """The bytes of an array's own rows, as nearly as can be told."""
    if isinstance(array, pa.NumericArray):
        return int(array.type.byte_width) * len(array)
    if array.type in VIEWS:  # each view is four int32, of which the first is the length
        views = np.frombuffer(array.buffers()[1] or b"", np.int32)[4 * array.offset :: 4]
        return int(views[: len(array)].sum(dtype=np.int64)) + 16 * len(array)
    try:
        return int(array.nbytes)
    except pa.ArrowTypeError:  # older versions cannot measure nested views
        return int(array.get_total_buffer_size())


def list_items(array: pa.Array) -> pa.Array:
    """The values within `list_bounds`. Unlike `flatten`, it keeps those under a null list."""
    if pa.types.is_fixed_size_list(array.type):
        size = array.type.list_size
        return array.values.slice(array.offset * size, len(array) * size)
    return array.values[array.offsets[0].as_py() : array.offsets[-1].as_py()]


def list_bounds(array: pa.Array) -> Array:
    """Where each list starts in the flattened values, and where the last ends."""
    if pa.types.is_fixed_size_list(array.type):
        return np.arange(len(array) + 1) * int(array.type.list_size)
    bounds = to_numpy(array.offsets).astype(np.int64)
    return bounds - int(bounds[0])
