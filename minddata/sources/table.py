"""A source made of columns that each give any rows: arrays, annotations and picture files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from minddata.core import buffers, column
from minddata.core.arrow import ArrowColumn
from minddata.core.column import Column
from minddata.core.dtype import DataType, dtype_of
from minddata.core.layout import NO_LAYOUT, Layout
from minddata.core.roles import Role
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.core.values import borrowed
from minddata.plan.source import Detail, RowSource


class TableColumn(Protocol):
    field: Field

    def __len__(self) -> int: ...

    def take(self, rows: Array) -> Column: ...

    def identity(self, detail: Detail) -> object: ...


class Dense:
    """Rows of one shape, along the first axis."""

    def __init__(self, values: Array, role: Role | None = None, layout: Layout = NO_LAYOUT) -> None:
        self._values = values
        self.field = Field(dtype_of(values), values.shape[1:], layout, role)

    def __len__(self) -> int:
        return len(self._values)

    def take(self, rows: Array) -> Column:
        return column.taken(self._values, rows)

    def identity(self, detail: Detail) -> object:
        return self._values


class Texts:
    """A string for each row, all in one buffer."""

    field = Field(DataType.from_arrow(pa.string()), ())

    def __init__(self, values: pa.Array) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def take(self, rows: Array) -> Column:
        return ArrowColumn(self._values.take(buffers.from_numpy(rows)).cast(pa.string()))

    def identity(self, detail: Detail) -> object:
        return buffers.binary_parts(self._values)


class Objects:
    """Any number of values for each row: the first `counts[0]` belong to row 0, and so on."""

    def __init__(self, values: Array, counts: Array, role: Role | None = None) -> None:
        self._values, self._bounds = values, bounds_of(counts)
        self.field = Field(dtype_of(values), (None, *values.shape[1:]), role=role)

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def take(self, rows: Array) -> list[Array]:
        values = borrowed(self._values)
        spans = zip(self._bounds[rows].tolist(), self._bounds[rows + 1].tolist(), strict=True)
        return [values[start:stop] for start, stop in spans]

    def identity(self, detail: Detail) -> object:
        return self._values, self._bounds


def bounds_of(counts: Array | Sequence[int]) -> Array:
    """Where runs of these lengths start, and where the last ends."""
    bounds = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=bounds[1:])
    return bounds


def text_array(values: Sequence[str]) -> pa.Array:
    return buffers.joined_binary([v.encode(errors="replace") for v in values]).view(pa.string())


class Table(RowSource):
    def __init__(self, description: str, columns: Mapping[str, TableColumn]) -> None:
        self._description, self._columns = description, dict(columns)
        self.schema = RowSchema((name, each.field) for name, each in columns.items())

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __str__(self) -> str:
        return self._description

    def origin(self, row: int) -> str:
        return f"{self}, row {row}"

    def identity(self, detail: Detail) -> object:
        return [(n, each.field.role, each.identity(detail)) for n, each in self._columns.items()]

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        return [self._columns[name].take(rows) for name in columns]
