"""Arrays in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column, Plain
from minddata.core.schema import RowSchema
from minddata.core.tensor import Tensor
from minddata.core.typing import Array
from minddata.core.values import as_array, borrowed
from minddata.order.sampling import Sampling
from minddata.plan.source import RowSource
from minddata.sources.base import SourceDataset, refuse_unsupported


class NumpySlicesDataset(SourceDataset):
    """Rows along the first axis of a tuple or dict of columns. An array or list is one column.

    The data is copied, unless it is memory-mapped or read-only.

    >>> data = NumpySlicesDataset({"x": [1, 2], "y": ["a", "b"]}, shuffle=False)
    >>> [(x.item(), y.item()) for x, y in data]
    [(1, 'a'), (2, 'b')]
    """

    def __init__(
        self,
        data: Any,
        column_names: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | None = None,
        sampler: None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        *,
        shard_tail: str = "pad",
    ) -> None:
        refuse_unsupported(sampler=sampler)
        sampling = Sampling.of(shuffle, num_samples, num_shards, shard_id, shard_tail)
        super().__init__(
            _Slices(_named_columns(data, column_names)), sampling, num_parallel_workers
        )


def _named_columns(data: Any, column_names: object) -> dict[str, Plain]:
    if isinstance(data, Mapping):
        values, default = list(data.values()), list(data)
    else:
        values = list(data) if isinstance(data, tuple) else [data]
        default = [f"column_{i}" for i in range(len(values))]
    names = check.names("column_names", default if column_names is None else column_names)
    if len(names) != len(values):
        raise ValueError(
            f"data has {len(values)} columns and column_names {len(names)}; "
            "pass several columns as a tuple or dict"
        )
    columns = {name: _as_column(name, each) for name, each in zip(names, values, strict=True)}
    lengths = {name: len(each) for name, each in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the columns differ in length: {lengths}")
    return columns


def _as_column(name: str, values: Any) -> Plain:
    if isinstance(values, Tensor):
        values = values.asnumpy()
    try:
        if _is_ragged(values):
            rows = [_kept(row) for row in values]
            column.describe(rows)
            return rows
        array = _kept(values)
        if not array.ndim:
            raise ValueError(f"it is one value, {values!r}, and has no rows")
    except (TypeError, ValueError) as error:
        raise type(error)(f"column {name!r}: {error}") from None
    return array


def _is_ragged(values: Any) -> bool:
    if isinstance(values, np.ndarray):
        return values.dtype.kind == "O" and values.size > 0 and np.ndim(values.flat[0]) > 0
    is_nested = isinstance(values, list | tuple) and len(values) > 0 and np.ndim(values[0]) > 0
    return is_nested and len({np.shape(row) for row in values}) > 1


def _kept(value: Any) -> Array:
    """Later edits by the user must not reach rows that are prepared ahead."""
    array = as_array(value)
    is_safe = isinstance(value, np.memmap | list | tuple) or not array.flags.writeable
    return borrowed(array if is_safe else array.copy())


class _Slices(RowSource):
    def __init__(self, columns: dict[str, Plain]) -> None:
        self._columns = columns
        self.schema = RowSchema((name, column.describe(each)) for name, each in columns.items())

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __str__(self) -> str:
        return f"{len(self)} rows in memory"

    def origin(self, row: int) -> str:
        return f"row {row}"

    def identity(self) -> object:
        return self._columns

    def read(self, rows: Array, columns: Sequence[str]) -> list[Column]:
        return [_picked(self._columns[name], rows) for name in columns]


def _picked(values: Plain, rows: Array) -> Plain:
    if isinstance(values, np.ndarray):
        return values[rows]
    return [borrowed(values[row]) for row in rows.tolist()]  # pickling forgets read-only flags
