"""Arrays in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minddata.core import check, column
from minddata.core.column import Plain
from minddata.core.schema import RowSchema
from minddata.core.tensor import Tensor
from minddata.core.typing import Array
from minddata.core.values import as_array, borrowed
from minddata.dataset.memory import InMemory
from minddata.order.sampling import Sampling
from minddata.sources.base import SourceDataset, sampling_chain


class NumpySlicesDataset(SourceDataset):
    """Rows along the first axis of a tuple, dict or DataFrame. An array or list is one column.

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
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        super().__init__(
            _in_memory(_named_columns(data, column_names)), chain, num_parallel_workers
        )


class PaddedDataset(SourceDataset):
    """Rows given as dicts, in order. Concatenate it to fill a dataset up to a round size.

    >>> len(NumpySlicesDataset({"x": [1, 2, 3]}) + PaddedDataset([{"x": -1}]))
    4
    """

    def __init__(self, padded_samples: Sequence[Mapping[str, Any]]) -> None:
        rows = check.items("padded_samples", padded_samples)
        if not rows or not all(isinstance(r, Mapping) and r.keys() == rows[0].keys() for r in rows):
            raise ValueError("padded_samples must be one or more dicts with the same keys")
        columns = _named_columns({name: [row[name] for row in rows] for name in rows[0]}, None)
        super().__init__(_in_memory(columns), [Sampling()], None)


def _named_columns(data: Any, column_names: object) -> dict[str, Plain]:
    if isinstance(data, Mapping) or (_is_pandas(data) and data.ndim == 2):
        values, default = [each for _, each in data.items()], [str(name) for name in data]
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
        if _is_pandas(values):
            values = _from_pandas(values)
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


def _is_pandas(value: object) -> bool:
    return type(value).__module__.split(".")[0] == "pandas"


def _from_pandas(series: Any) -> Any:
    missing = np.flatnonzero(series.isna())
    if len(missing) and series.dtype not in (np.float32, np.float64):
        raise ValueError(f"row {missing[0]} is missing, which a tensor cannot hold")
    values = series.to_numpy(copy=True)
    return values.tolist() if values.dtype.kind == "O" else values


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


def _in_memory(columns: dict[str, Plain]) -> InMemory:
    return InMemory(columns, RowSchema((name, column.describe(c)) for name, c in columns.items()))
