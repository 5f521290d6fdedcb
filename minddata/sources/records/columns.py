"""The Arrow form of values that records hold flat."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ENCODED_FIELD, ENCODED_IMAGE, arrow_type, encoded_images, from_flat
from minddata.core.dtype import UINT8, DataType
from minddata.core.errors import ReadError
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.decode import image_format

BYTES_FIELD = Field(UINT8, (None,))


def bytes_field(values: pa.Array) -> Field:
    """Bytes are 1-D uint8. They are encoded images if the first of the `values` is one."""
    return ENCODED_FIELD if image_format(values[0].as_py()) else BYTES_FIELD


def from_bytes(values: pa.Array, field: Field) -> pa.Array:
    """Rows whose bytes are their elements, little-endian and in C order."""
    if arrow_type(field) == ENCODED_IMAGE:
        return encoded_images(values, pa.nulls(len(values), pa.string()))
    data, bounds = buffers.binary_parts(values)
    width = field.dtype.size_in_bytes
    if (bounds % width).any():
        raise ReadError(f"the bytes are no whole number of {field.dtype} values")
    elements = buffers.from_numpy(data.view(field.dtype.as_numpy()))
    return shaped(elements, np.diff(bounds) // width, field)


def text(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid as error:
        raise ReadError("the text is not UTF-8") from error


def narrowed(values: Array, dtype: DataType) -> pa.Array:
    """Numbers as `dtype`, which must be able to hold them if they are integers."""
    with np.errstate(over="ignore"):
        result = values.astype(dtype.as_numpy(), copy=False)
    if values.dtype.kind == "i" and not dtype.is_float():
        is_wrong = (result.astype(np.int64) != values) | ((values < 0) & dtype.is_unsigned_int())
        if is_wrong.any():
            raise ReadError(f"{values[is_wrong][0]} does not fit {dtype}")
    return buffers.from_numpy(result)


def check_shape(name: str, field: Field) -> None:
    assert field.shape is not None
    if field.shape.count(None) > 1 or 0 in field.shape:
        raise ValueError(f"column {name!r} is {field}; only one size may vary, and none be 0")
    if math.prod(filter(None, field.shape)) >= 2**31:
        raise ValueError(f"column {name!r} is {field}, which is more than a record can hold")


def shaped(elements: pa.Array, counts: Array, field: Field) -> pa.Array:
    """Rows of `counts` elements each, in the field's shape."""
    assert field.shape is not None
    known = math.prod(size for size in field.shape if size is not None)
    is_wrong = counts != known if field.is_fixed else counts % known != 0
    if is_wrong.any():
        raise ReadError(f"{counts[is_wrong][0]} values do not fit {field}")
    shapes = np.empty((len(counts), len(field.shape)), np.int32)
    for axis, size in enumerate(field.shape):
        shapes[:, axis] = counts // known if size is None else size
    return from_flat(elements, shapes, arrow_type(field))


def with_nulls(values: pa.Array, is_present: Array) -> pa.Array:
    """`values` in the rows that have one, and null in the others."""
    if is_present.all():
        return values
    places = [buffers.from_numpy(a).buffers()[1] for a in (is_present, np.cumsum(is_present) - 1)]
    return values.take(pa.Array.from_buffers(pa.int64(), len(is_present), places))
