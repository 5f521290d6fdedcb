"""Copies of one given row, after a source's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers, column
from minddata.core.arrow import ArrowColumn
from minddata.core.column import Column
from minddata.core.dtype import STRING, UINT8
from minddata.core.errors import ReadError
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.plan.source import Detail, RowSource
from minddata.sources.records import columns


class Padded(RowSource):
    def __init__(self, source: RowSource, sample: object, count: int) -> None:
        if not isinstance(sample, Mapping):
            raise TypeError(f"padded_sample must be a dict, not {sample!r}")
        self._source, self._count, self.schema = source, count, source.schema
        self.max_rows_per_read = source.max_rows_per_read
        self._values = {}
        for name, field in self.schema.items():
            if name not in sample:
                raise ValueError(f"padded_sample lacks the column {name!r}")
            try:
                self._values[name] = _one_row(sample[name], field)
            except (ReadError, TypeError, ValueError) as error:
                raise ValueError(f"padded_sample's {name!r} is no {field}: {error}") from error

    def __len__(self) -> int:
        return len(self._source) + self._count

    def __str__(self) -> str:
        return f"{self._source}, and {self._count} padded rows"

    def origin(self, row: int) -> str:
        return self._source.origin(row) if row < len(self._source) else "padded_sample"

    def identity(self, detail: Detail) -> object:
        values = [value.to_pylist() for value in self._values.values()]
        return self._source.identity(detail), self._count, repr(values)

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        is_real = rows < len(self._source)
        if is_real.all():
            return self._source.read(rows, columns, keys)
        parts: list[list[Column]] = [[ArrowColumn(self._values[name]) for name in columns]]
        if is_real.any():
            parts.append(self._source.read(rows[is_real], columns, keys[is_real]))
        places = np.cumsum(is_real) * is_real
        return [column.select(column.concat(each), places) for each in zip(*parts, strict=True)]


def _one_row(value: Any, field: Field) -> pa.Array:
    if field.dtype == STRING:
        return columns.text(buffers.joined_binary([str.encode(value)]))
    if field.dtype == UINT8:
        return columns.from_bytes(buffers.joined_binary([memoryview(value).tobytes()]), field)
    widest = np.float64 if field.dtype.is_float() else np.int64
    numbers = np.asarray(value).astype(widest, casting="same_kind").ravel()
    return columns.shaped(columns.narrowed(numbers, field.dtype), np.array([len(numbers)]), field)
