"""Columns in memory, as a source."""

from collections.abc import Mapping, Sequence

import numpy as np

from minddata.core import column
from minddata.core.column import Column
from minddata.core.schema import RowSchema
from minddata.core.typing import Array
from minddata.plan.source import Detail, RowSource


class InMemory(RowSource):
    def __init__(self, columns: Mapping[str, Column], schema: RowSchema) -> None:
        self._columns, self.schema = columns, schema

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __str__(self) -> str:
        return f"{len(self)} rows in memory"

    def identity(self, detail: Detail) -> object:
        return dict(self._columns)

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        return [
            column.taken(values, rows)
            if isinstance(values := self._columns[name], np.ndarray)
            else column.shared(column.select(values, rows))
            for name in columns
        ]
