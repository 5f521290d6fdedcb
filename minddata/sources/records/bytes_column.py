"""Rows of bytes that stay where they were read."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from minddata.core import column
from minddata.core.arrow import ArrowColumn
from minddata.core.column import Column, Index, Plain
from minddata.core.schema import Field
from minddata.core.values import borrowed
from minddata.sources.records.columns import from_bytes
from minddata.sources.records.spans import Spans


class BytesColumn(ArrowColumn):
    """Ops and iterators get views of the records. Only Arrow needs them copied together."""

    def __init__(self, field: Field, *parts: Spans) -> None:
        self._field, self._parts = field, parts

    @cached_property
    def chunks(self) -> tuple[pa.Array, ...]:  # type: ignore[override]
        return tuple(from_bytes(part.binary(), self._field) for part in self._parts)

    def __len__(self) -> int:
        return sum(len(part.starts) for part in self._parts)

    @property
    def nbytes(self) -> int:
        return sum(int((part.stops - part.starts).sum()) for part in self._parts)

    def load(self) -> Plain:
        return column.load(column.concat([_rows(part) for part in self._parts]))

    def shared(self) -> Column:
        parts = (part._replace(data=borrowed(part.data)) for part in self._parts)
        return BytesColumn(self._field, *parts)

    def select(self, index: Index) -> Column:
        if len(self._parts) > 1 or not isinstance(index, slice):
            return super().select(index)
        data, starts, stops = self._parts[0]
        return BytesColumn(self._field, Spans(data, starts[index], stops[index]))

    @classmethod
    def join(cls, parts: Sequence[BytesColumn]) -> Column:  # type: ignore[override]
        if any(each._field != parts[0]._field for each in parts):
            return ArrowColumn.join(parts)
        return cls(parts[0]._field, *(part for each in parts for part in each._parts))


def _rows(spans: Spans) -> Plain:
    data, starts, stops = spans
    sizes = stops - starts
    if len(sizes) > 1 and (sizes == sizes[0]).all():  # such rows are usually batched
        return sliding_window_view(data, sizes.item(0))[starts]
    if 2 * sizes.sum() < len(data):  # a user who keeps a short value must not keep all records
        data = borrowed(data)
    return [data[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
