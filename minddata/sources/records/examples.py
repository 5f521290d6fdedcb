"""The features of `tf.train.Example` records, as columns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ArrowColumn
from minddata.core.dtype import BYTES, STRING, UINT8, DataType
from minddata.core.errors import ReadError
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.core.values import borrowed
from minddata.kernels import tfrecord as wire
from minddata.sources.records import columns
from minddata.sources.records.bytes_column import BytesColumn
from minddata.sources.records.spans import Spans
from minddata.storage.limits import MOST_COLUMNS

_KIND_NAMES = {wire.BYTES: "bytes", wire.FLOATS: "floats", wire.INTEGERS: "integers"}
_MALFORMED = "the record is not a tf.train.Example"


class Examples:
    """Whole frames, checked, with the place of each named feature in each."""

    def __init__(self, frames: Spans, names: Sequence[str], most_others: int = 0) -> None:
        """It stops early at the last of `most_others` features that have other names."""
        self._frames, self._names = frames, list(names)
        self._data = borrowed(frames.data)  # numba would compile again for a writable array
        self._found = np.full((len(names), 3, len(frames.starts)), wire.MISSING, np.int64)
        known = buffers.binary_parts(buffers.joined_binary([name.encode() for name in names]))
        unknown = np.empty((most_others, 2), np.int64)
        count = wire.features(self._data, frames.starts, frames.stops, *known, unknown, self._found)
        if count == wire.BAD_CHECKSUM:
            raise ReadError("the record is damaged: its checksum does not match")
        if count == wire.MALFORMED:
            raise ReadError(_MALFORMED)
        data = self._data.data
        try:
            self.other_names = {str(data[a:b], "utf-8") for a, b in unknown[:count].tolist()}
        except UnicodeError:
            raise ReadError("a feature's name is not UTF-8") from None

    @classmethod
    def with_all_names(cls, frames: Spans) -> Examples:
        names: list[str] = []
        while (examples := cls(frames, names, MOST_COLUMNS + 1)).other_names:
            names += sorted(examples.other_names)
            if len(names) > MOST_COLUMNS:
                raise ReadError(f"there are over {MOST_COLUMNS} features; give a schema")
        return examples

    def fields(self) -> dict[str, Field]:
        """What these records suggest for each feature that they hold."""
        found = {name: self._suggested(*self._found[i]) for i, name in enumerate(self._names)}
        return {name: field for name, field in found.items() if field is not None}

    def _suggested(self, kinds: Array, starts: Array, stops: Array) -> Field | None:
        kind = int(kinds.max())
        if kind == wire.MISSING:
            return None
        if kind in (wire.FLOATS, wire.INTEGERS):
            return Field(DataType("float32" if kind == wire.FLOATS else "int64"), (None,))
        chosen = kinds == wire.BYTES
        values, counts = self._items(wire.BYTES, starts[chosen], stops[chosen])
        is_single = len(counts) > 0 and (counts == 1).all()
        return columns.bytes_field(values.binary()) if is_single else Field(BYTES, (None,))

    def column(self, name: str, field: Field) -> ArrowColumn:
        kinds, starts, stops = self._found[self._names.index(name)]
        is_present = kinds != wire.MISSING
        if field.shape != (None,) and not is_present.all():
            raise ReadError(f"the record lacks this feature, which the schema gives as {field}")
        kind = _kind_for(field.dtype, kinds)
        if len(others := kinds[(kinds > wire.EMPTY) & (kinds != kind)]):
            raise ReadError(f"the record holds {_KIND_NAMES[others[0]]}, not {field.dtype}")
        values, counts = self._items(kind, starts[is_present], stops[is_present])
        is_plain = kind == wire.BYTES and (field.dtype, field.shape) == (UINT8, (None,))
        if is_plain and is_present.all() and (counts == 1).all():
            return BytesColumn(field, values)
        converted = _converted(kind, values.binary(), counts, field)
        return ArrowColumn(columns.with_nulls(converted, is_present))

    def _items(self, kind: int, starts: Array, stops: Array) -> tuple[Spans, Array]:
        """The fields of all lists, and how many each list has."""
        counts, room = np.empty(len(starts), np.int64), len(starts)
        while True:  # twice at most
            items = np.empty((2, room), np.int64)
            total = wire.list_items(self._data, starts, stops, kind, counts, items)
            if total < 0:
                raise ReadError(_MALFORMED)
            if total <= room:
                return Spans(self._frames.data, items[0, :total], items[1, :total]), counts
            room = total


def _kind_for(dtype: DataType, kinds: Array) -> int:
    """Single bytes may be stored as a string or as integers."""
    if dtype.is_float():
        return wire.FLOATS
    is_string = dtype.is_int() and dtype.size_in_bytes == 1 and kinds.max() != wire.INTEGERS
    return wire.BYTES if is_string or not dtype.is_numeric() else wire.INTEGERS


def _converted(kind: int, values: pa.Array, counts: Array, field: Field) -> pa.Array:
    if not field.dtype.is_numeric():
        strings = columns.text(values) if field.dtype == STRING else values
        return columns.shaped(strings, counts, field)
    data, bounds = buffers.binary_parts(values)
    ends = bounds[np.cumsum(counts)]
    if kind == wire.BYTES:
        if counts.max(initial=0) > 1:
            raise ReadError(
                f"the record holds {counts.max()} strings, not one. Give a schema in which this "
                "column is 'bytes' or 'string'"
            )
        return columns.from_bytes(buffers.binary_array(pa.py_buffer(data), ends), field)
    if kind == wire.FLOATS:
        numbers, counts = data.view(np.float32), np.diff(ends, prepend=0) // 4
    else:
        numbers = np.empty(np.count_nonzero(data < 0x80), np.int64)
        if wire.varints(data, ends, counts, numbers) < 0:
            raise ReadError(_MALFORMED)
    return columns.shaped(columns.narrowed(numbers, field.dtype), counts, field)
