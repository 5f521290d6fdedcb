"""The Arrow form of columns, as `docs/storage.md` describes it. Numbers cross without a copy."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from minddata.core import column
from minddata.core.column import Column, Index, Lazy, Plain
from minddata.core.dtype import UINT8, UNKNOWN, DataType
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape

ENCODED_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
ENCODED_FIELD = Field(UINT8, (None,), role=EncodedImage())


class ArrowColumn(Lazy):
    """A column as it was read. It reaches an export untouched unless an op asks for arrays."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @property
    def nbytes(self) -> int:
        return int(self.array.nbytes)

    def load(self) -> Plain:
        return _to_numpy(self.array)

    def select(self, index: Index) -> Column:
        return ArrowColumn(
            self.array[index] if isinstance(index, slice) else self.array.take(index)
        )

    @classmethod
    def join(cls, parts: Sequence[ArrowColumn]) -> Column:
        return cls(pa.concat_arrays([part.array for part in parts]))


def ragged_type(data: pa.DataType) -> pa.DataType:
    return pa.struct([("data", data), ("shape", pa.list_(pa.int32()))])


def arrow_type(field: Field) -> pa.DataType:
    """The Arrow type for a field whose dtype and rank are known."""
    if field.foreign_type is not None:
        return field.foreign_type
    assert field.shape is not None
    element, shape = field.dtype.as_arrow(), field.shape
    if not shape:
        return element
    if isinstance(field.role, EncodedImage):
        return ENCODED_IMAGE
    has_size = all(shape)  # Parquet cannot hold fixed lists of size 0
    if len(shape) == 1:
        return pa.list_(element, shape[0] if has_size else -1)
    if has_size and field.dtype.is_numeric():
        return pa.fixed_shape_tensor(element, shape)
    return ragged_type(pa.list_(element))


def foreign_field(stored: pa.DataType) -> Field:
    """How a column of any writer's file reads. Its dtype is unknown if no tensor can hold it."""
    if _is_encoded_image(stored):
        return Field(UINT8, (None,), role=EncodedImage(), foreign_type=stored)
    shape: Shape = ()
    element = stored
    if isinstance(stored, pa.FixedShapeTensorType):
        shape = tuple(stored.shape[axis] for axis in _axis_order(stored))
        element = stored.value_type
    while _is_list(element):
        shape = (*shape, getattr(element, "list_size", None))
        element = element.value_type
    if pa.types.is_dictionary(element):
        element = element.value_type
    dtype = DataType.from_arrow(element)
    return Field(dtype, None if dtype == UNKNOWN else shape, foreign_type=stored)


def to_arrow(values: Column, field: Field) -> pa.Array:
    """`values` as an array of `arrow_type(field)`."""
    target = arrow_type(field)
    if isinstance(values, ArrowColumn) and values.array.type == target:
        return values.array
    plain = column.load(values)
    found = column.describe(plain)
    assert found.shape is not None and field.shape is not None
    same_dtype = found.dtype == field.dtype or not _flat(plain).size
    if not same_dtype or len(found.shape) != len(field.shape):
        raise ValueError(f"this row is {found}, but the column began as {field}")
    flat = pa.array(_flat(plain), field.dtype.as_arrow())
    if not field.shape:
        return flat
    if isinstance(target, pa.FixedShapeTensorType):
        storage = pa.FixedSizeListArray.from_arrays(flat, math.prod(target.shape))
        return pa.ExtensionArray.from_storage(target, storage)
    if pa.types.is_fixed_size_list(target):
        return pa.FixedSizeListArray.from_arrays(flat, target.list_size)
    shapes = np.array([row.shape for row in plain], np.int32)
    ends = np.cumsum(shapes.prod(axis=1, dtype=np.int64))
    if target == ENCODED_IMAGE:
        return encoded_images(flat.buffers()[1], ends, [None] * len(plain))
    data = pa.ListArray.from_arrays(_offsets(ends), flat)
    if pa.types.is_list(target):
        return data
    ranks = np.arange(1, len(shapes) + 1) * shapes.shape[1]
    shape_lists = pa.ListArray.from_arrays(_offsets(ranks), shapes.ravel())
    return pa.StructArray.from_arrays([data, shape_lists], fields=list(target))


def binary_array(data: pa.Buffer, ends: Array) -> pa.Array:
    """Values that lie back to back in `data` and end at the given bytes."""
    buffers = [None, _offsets(ends).buffers()[1], data]
    return pa.Array.from_buffers(pa.binary(), len(ends), buffers)


def binary_parts(array: pa.Array) -> tuple[Array, Array]:
    """The bytes of a binary array, and the offsets of its values in them."""
    if array.type not in (pa.binary(), pa.large_binary()):
        array = array.cast(pa.large_binary())
    _, offsets, data = array.buffers()
    width = np.int32 if array.type == pa.binary() else np.int64
    bounds = np.frombuffer(offsets, width)[array.offset : array.offset + len(array) + 1]
    values = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    values.setflags(write=False)
    return values, bounds - bounds[0]


def encoded_images(data: pa.Buffer, ends: Array, paths: Sequence[str | None]) -> pa.Array:
    parts = [binary_array(data, ends), pa.array(paths, pa.string())]
    return pa.StructArray.from_arrays(parts, fields=list(ENCODED_IMAGE))


def _offsets(ends: Array) -> pa.Array:
    if len(ends) and ends[-1] >= 2**31:
        raise ValueError("over 2**31 values do not fit one Arrow array; use a smaller batch")
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends
    return pa.array(offsets)


def _flat(plain: Plain) -> Array:
    return plain.ravel() if isinstance(plain, np.ndarray) else np.concatenate(plain, axis=None)


def _is_list(stored: pa.DataType) -> bool:
    return isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _member_names(stored: pa.DataType) -> set[str]:
    return {member.name for member in stored} if pa.types.is_struct(stored) else set()


def _is_encoded_image(stored: pa.DataType) -> bool:
    return _member_names(stored) == {"bytes", "path"}


def _axis_order(stored: pa.FixedShapeTensorType) -> Sequence[int]:
    return stored.permutation or range(len(stored.shape))


def _complete(array: pa.Array) -> pa.Array:
    if array.null_count:
        raise ValueError("the value is null, which a tensor cannot hold")
    return array


def _to_numpy(array: pa.Array) -> Plain:
    stored = _complete(array).type
    if isinstance(stored, pa.FixedShapeTensorType):
        tensors = np.reshape(_to_numpy(array.storage), (len(array), *stored.shape))
        return tensors.transpose(0, *(axis + 1 for axis in _axis_order(stored)))
    if _is_encoded_image(stored):
        return _split(*binary_parts(_complete(array.field("bytes"))))
    if _member_names(stored) == {"data", "shape"}:
        shapes = array.field("shape").to_pylist()
        flat = _to_numpy(array.field("data"))
        return [row.reshape(shape) for row, shape in zip(flat, shapes, strict=True)]
    if _is_list(stored):
        items = _to_numpy(array.flatten())
        if isinstance(items, np.ndarray) and pa.types.is_fixed_size_list(stored):
            return items.reshape(len(array), stored.list_size, *items.shape[1:])
        bounds = np.concatenate([[0], np.cumsum(array.value_lengths().to_numpy())])
        if isinstance(items, np.ndarray):
            return _split(items, bounds)
        return [_nested(row, foreign_field(stored)) for row in _split(items, bounds)]
    if pa.types.is_dictionary(stored):
        return _to_numpy(array.dictionary_decode())
    if DataType.from_arrow(stored) == UNKNOWN:
        raise TypeError(
            f"a tensor cannot hold {stored}; leave the column out, or use to_record_batches()"
        )
    return array.to_numpy(zero_copy_only=False)  # type: ignore[no-any-return]


def _split(values: Plain, bounds: Array) -> list[Array]:
    return [values[start:stop] for start, stop in pairwise(bounds.tolist())]  # type: ignore[misc]


def _nested(items: Sequence[Array] | Array, field: Field) -> Array:
    """One row of a list of lists, which must be rectangular."""
    if len(items):
        return np.stack(list(items))
    dtype = field.dtype.as_numpy() if field.dtype.is_numeric() else object
    return np.empty([0, *(size or 0 for size in (field.shape or ())[1:])], dtype)
