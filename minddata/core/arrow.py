"""The Arrow form of columns, as `docs/storage.md` describes it. Numbers cross without a copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from minddata.core import buffers, column
from minddata.core.column import Column, Index, Lazy, Plain
from minddata.core.dtype import UINT8, UNKNOWN, DataType
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape

ENCODED_IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
ENCODED_FIELD = Field(UINT8, (None,), role=EncodedImage())


class ArrowColumn(Lazy):
    """A column as it was read. It reaches an export untouched unless an op asks for arrays.

    It may be in several chunks, which are copied together only if something needs them whole.
    """

    def __init__(self, *chunks: pa.Array) -> None:
        self.chunks = chunks

    @property
    def array(self) -> pa.Array:
        return self.chunks[0] if len(self.chunks) == 1 else pa.concat_arrays(self.chunks)

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    @property
    def nbytes(self) -> int:
        """Estimated from the longest chunk, since Arrow is slow to measure a slice."""
        longest = max(self.chunks, key=len)
        return buffers.size_of(longest) * len(self) // max(len(longest), 1)

    def load(self) -> Plain:
        if len(self.chunks) == 1:
            return _to_numpy(self.chunks[0])
        # Joined as numpy arrays, which have no limit of 2 GB.
        return column.load(column.concat([_to_numpy(chunk) for chunk in self.chunks]))

    def select(self, index: Index) -> Column:
        if not isinstance(index, slice):
            return ArrowColumn(*self._taken(index))
        return ArrowColumn(*pa.chunked_array(self.chunks)[index].chunks or [self.chunks[0][:0]])

    def _taken(self, index: Array) -> list[pa.Array]:
        try:
            return [self.array.take(buffers.from_numpy(index))]
        except (pa.ArrowInvalid, pa.ArrowCapacityError, pa.ArrowNotImplementedError):
            # Too large for one array, or of a type that has no `take`.
            whole = pa.chunked_array(self.chunks)
            rows = [chunk for at in index.tolist() for chunk in whole[at : at + 1].chunks]
            return list(filter(len, rows)) or [self.chunks[0][:0]]

    @classmethod
    def join(cls, parts: Sequence[ArrowColumn]) -> Column:
        if any(part.chunks[0].type != parts[0].chunks[0].type for part in parts):
            return column.concat([part.load() for part in parts])
        return cls(*(chunk for part in parts for chunk in part.chunks))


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
    if is_encoded_image(stored):
        has_only_paths = pa.types.is_null(stored.field("bytes").type)
        return replace(ENCODED_FIELD, foreign_type=ENCODED_IMAGE if has_only_paths else stored)
    shape: Shape = ()
    element = stored
    if isinstance(stored, pa.FixedShapeTensorType):
        shape = tuple(stored.shape[axis] for axis in _axis_order(stored))
        element = stored.value_type
    elif _wraps_lists(stored):
        element = stored.storage_type
    while _is_list(element):
        shape = (*shape, getattr(element, "list_size", None))
        element = element.value_type
    if pa.types.is_dictionary(element):
        element = element.value_type
    dtype = DataType.from_arrow(element)
    return Field(dtype, None if dtype == UNKNOWN else shape, foreign_type=stored)


def to_arrow(values: Column, field: Field) -> ArrowColumn:
    """`values` as a column of `arrow_type(field)`."""
    target = arrow_type(field)
    if isinstance(values, ArrowColumn) and values.chunks[0].type == target:
        return values
    return ArrowColumn(_from_plain(column.load(values), field, target))


def _from_plain(plain: Plain, field: Field, target: pa.DataType) -> pa.Array:
    found = column.describe(plain)
    if found.dtype == UNKNOWN:
        raise TypeError("a dict has no Arrow form; map it to one column for each entry")
    assert found.shape is not None and field.shape is not None
    same_dtype = found.dtype == field.dtype or not _flat(plain).size
    if not same_dtype or len(found.shape) != len(field.shape):
        raise ValueError(f"this row is {found}, but the column began as {field}")
    if field.dtype.is_numeric():
        flat = buffers.from_numpy(_flat(plain).astype(field.dtype.as_numpy(), copy=False))
    else:
        flat = pa.array(_flat(plain).tolist(), field.dtype.as_arrow())
    if isinstance(plain, np.ndarray):
        shapes = np.broadcast_to(np.array(plain.shape[1:], np.int32), (len(plain), plain.ndim - 1))
    else:
        shapes = np.array([row.shape for row in plain], np.int32)
    return from_flat(flat, shapes, target)


def from_flat(flat: pa.Array, shapes: Array, target: pa.DataType) -> pa.Array:
    """Rows of type `target` from all their elements. `shapes` is int32 (rows, rank)."""
    if isinstance(target, pa.FixedShapeTensorType):
        return pa.ExtensionArray.from_storage(target, from_flat(flat, shapes, target.storage_type))
    if pa.types.is_fixed_size_list(target):
        return pa.FixedSizeListArray.from_arrays(flat, target.list_size)
    if not shapes.shape[1]:
        return flat
    ends = np.cumsum(shapes.prod(axis=1, dtype=np.int64))
    if target == ENCODED_IMAGE:
        data = buffers.binary_array(flat.buffers()[1], ends)
        return encoded_images(data, pa.nulls(len(shapes), pa.string()))
    data = pa.ListArray.from_arrays(buffers.offsets(ends), flat)
    if pa.types.is_list(target):
        return data
    ranks = buffers.offsets(np.arange(1, len(shapes) + 1) * shapes.shape[1])
    shape_lists = pa.ListArray.from_arrays(ranks, buffers.from_numpy(shapes.ravel()))
    return pa.StructArray.from_arrays([data, shape_lists], fields=list(target))


def encoded_images(data: pa.Array, paths: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays([data, paths], fields=list(ENCODED_IMAGE))


def paths_of(values: Column) -> ArrowColumn | None:
    """The file names of encoded images that are still as they were read."""
    if isinstance(values, ArrowColumn) and values.chunks[0].type == ENCODED_IMAGE:
        return ArrowColumn(*(chunk.field("path") for chunk in values.chunks))
    return None


def with_paths(values: Column, paths: ArrowColumn | None) -> Column:
    if paths is None:
        return values
    data = to_arrow(values, ENCODED_FIELD).array.field("bytes")
    return ArrowColumn(encoded_images(data, paths.array[: len(data)]))


def _flat(plain: Plain) -> Array:
    return plain.ravel() if isinstance(plain, np.ndarray) else np.concatenate(plain, axis=None)


def _is_list(stored: pa.DataType) -> bool:
    return isinstance(stored, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _wraps_lists(stored: pa.DataType) -> bool:
    """Hugging Face's arrays have a type of their own once `datasets` is imported."""
    return isinstance(stored, pa.ExtensionType) and _is_list(stored.storage_type)


def _member_names(stored: pa.DataType) -> set[str]:
    return {member.name for member in stored} if pa.types.is_struct(stored) else set()


def is_encoded_image(stored: pa.DataType) -> bool:
    if stored == ENCODED_IMAGE:
        return True
    if _member_names(stored) != {"bytes", "path"}:
        return False
    data = stored.field("bytes").type
    return pa.types.is_null(data) or DataType.from_arrow(data) == "bytes"


def _axis_order(stored: pa.FixedShapeTensorType) -> Sequence[int]:
    return stored.permutation or range(len(stored.shape))


def _complete(array: pa.Array) -> pa.Array:
    if array.null_count:
        raise ValueError(
            "the value is null, which a tensor cannot hold; leave the column out, "
            "or use to_record_batches()"
        )
    return array


def _to_numpy(array: pa.Array) -> Plain:
    stored = _complete(array).type
    if isinstance(stored, pa.FixedShapeTensorType):
        tensors = np.reshape(_to_numpy(array.storage), (len(array), *stored.shape))
        return tensors.transpose(0, *(axis + 1 for axis in _axis_order(stored)))
    if _wraps_lists(stored):
        return _to_numpy(array.storage)
    if is_encoded_image(stored):
        return _split(*buffers.binary_parts(_complete(array.field("bytes"))))
    if _member_names(stored) == {"data", "shape"}:
        shapes = array.field("shape").to_pylist()
        flat = _to_numpy(array.field("data"))
        return [row.reshape(shape) for row, shape in zip(flat, shapes, strict=True)]
    if _is_list(stored):
        items = _to_numpy(array.flatten())
        if isinstance(items, np.ndarray) and pa.types.is_fixed_size_list(stored):
            return items.reshape(len(array), stored.list_size, *items.shape[1:])
        bounds = buffers.list_bounds(array)
        if isinstance(items, np.ndarray):
            if len(items) and (np.diff(bounds) == bounds[1]).all():
                return items.reshape(len(array), bounds[1], *items.shape[1:])
            return _split(items, bounds)
        return [_nested(row, foreign_field(stored)) for row in _split(items, bounds)]
    if pa.types.is_dictionary(stored):
        return _to_numpy(array.dictionary_decode())
    if DataType.from_arrow(stored) == UNKNOWN:
        raise TypeError(
            f"a tensor cannot hold {stored}; leave the column out, or use to_record_batches()"
        )
    return buffers.to_numpy(array)


def _split(values: Plain, bounds: Array) -> list[Array]:
    return [values[start:stop] for start, stop in pairwise(bounds.tolist())]  # type: ignore[misc]


def _nested(items: Sequence[Array] | Array, field: Field) -> Array:
    """One row of a list of lists, which must be rectangular."""
    if len(items):
        return np.stack(list(items))
    dtype = field.dtype.as_numpy() if field.dtype.is_numeric() else object
    return np.empty([0, *(size or 0 for size in (field.shape or ())[1:])], dtype)
