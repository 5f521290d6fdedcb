"""Rows from users' own Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from typing import Any

from minddata.core import check
from minddata.core.column import Column, RowError
from minddata.core.dtype import DataType
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.dataset.batches import map_batches
from minddata.dataset.dataset import Dataset
from minddata.dataset.maps import check_max_rowsize, workers_of
from minddata.dataset.samplers import Indices
from minddata.dataset.sampling import add_links, fetch
from minddata.dataset.user_rows import UserStream, collect, name_of
from minddata.order.sampling import Sampling
from minddata.plan.nodes import Node, Pull, Read
from minddata.plan.source import Detail, RowSource, Workers
from minddata.sources.base import sampling_chain
from minddata.sources.schema import Schema


class GeneratorDataset(Dataset):
    """Rows from an object with `__getitem__` and `__len__`, an iterable, or a generator function.

    A row is a tuple with a value for each column. An object with `__getitem__` is shuffled unless
    `shuffle=False`, takes samplers, and with `num_parallel_workers` above 1 is read in that many
    processes, or threads. Other sources run on one thread, in order unless `shuffle=True`.

    >>> def squares():
    ...     yield from ((n, n * n) for n in range(3))
    >>> [int(square) for _, square in GeneratorDataset(squares, ["n", "square"])]
    [0, 1, 4]
    """

    def __init__(
        self,
        source: Any,
        column_names: str | Sequence[str] | None = None,
        column_types: Sequence[object] | None = None,
        schema: Schema | str | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        python_multiprocessing: bool = True,
        max_rowsize: int | None = None,
        batch_sampler: Iterable[Sequence[int]] | None = None,
        collate_fn: Callable[..., Any] | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        fields = _fields(column_names, column_types, schema)
        workers = workers_of(num_parallel_workers, python_multiprocessing)
        check_max_rowsize(max_rowsize)
        if collate_fn is not None and batch_sampler is None:
            raise ValueError("collate_fn needs a batch_sampler; or use batch(per_batch_map=...)")
        base: Node
        if _has_row_access(source):
            base = Read(_Indexable(source, fields, workers), (), tuple(fields))
        elif not isinstance(source, Iterable) and not callable(source):
            raise TypeError(
                "source must have __getitem__ and __len__, be iterable, or be a generator "
                f"function; not {source!r}"
            )
        elif sampler is not None or batch_sampler is not None:
            raise ValueError("a sampler needs a source with __getitem__ and __len__")
        else:
            base, shuffle = Pull(UserStream(source, fields)), shuffle or False

        if batch_sampler is None:
            chain = sampling_chain(
                sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
            )
            is_plain_stream = isinstance(base, Pull) and chain == [Sampling()]
            super().__init__(base if is_plain_stream else add_links(base, chain))
            return
        others = num_samples, shuffle, sampler, num_shards, shard_id, shard
        if any(each is not None for each in others):
            raise ValueError("batch_sampler cannot go with sampler, shuffle, num_samples or shards")
        if not isinstance(batch_sampler, Iterable):
            raise TypeError(f"batch_sampler must be iterable, not {batch_sampler!r}")
        assert isinstance(base, Read)
        plan = fetch(base, Indices(batch_sampler), is_batched=True)
        if collate_fn is not None:
            function, names = check.function("collate_fn", collate_fn), list(fields)
            plan = map_batches(plan, function, names, names, Workers(workers.limit), False)
        super().__init__(plan)


def _fields(column_names: object, column_types: object, schema: Schema | str | None) -> RowSchema:
    if schema is not None:
        if column_types is not None:
            raise ValueError("give column_types or schema, not both")
        fields = (schema if isinstance(schema, Schema) else Schema(schema)).fields()
        if column_names is not None and check.names("column_names", column_names) != tuple(fields):
            raise ValueError(f"column_names {column_names} differ from the schema's {list(fields)}")
        return fields
    if column_names is None:
        raise ValueError("give column_names or a schema")
    names = check.names("column_names", column_names)
    if column_types is None:
        return RowSchema((name, Field()) for name in names)
    types = check.items("column_types", column_types, [len(names)])
    dtypes = (DataType.require("column_types", each) for each in types)
    return RowSchema(zip(names, map(Field, dtypes), strict=True))


def _has_row_access(source: object) -> bool:
    """The nearest class decides: torch's IterableDataset inherits a `__getitem__` that raises."""
    for each in type(source).__mro__:
        if "__getitem__" in vars(each):
            return isinstance(source, Sized)
        if "__iter__" in vars(each):
            return isinstance(source, Sequence)
    return False


class _Indexable(RowSource):
    runs_user_code = True

    def __init__(self, source: Any, schema: RowSchema, workers: Workers) -> None:
        self._source, self.schema, self.workers = source, schema, workers

    def __len__(self) -> int:
        return len(self._source)

    def __str__(self) -> str:
        return name_of(self._source)

    def origin(self, row: int) -> str:
        return f"{self}, row {row}"

    def identity(self, detail: Detail) -> object:
        return len(self), list(self.schema), self._source if detail > Detail.ROWS else None

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        try:
            found = collect(self._source.__getitem__, rows.tolist(), self.schema, keys)
            return self._chosen(columns, found)
        except RowError as failure:
            raise RowError(
                failure.row, self._chosen(columns, failure.done), failure.error
            ) from None

    def _chosen(self, columns: Sequence[str], found: list[Column]) -> list[Column]:
        return [each for name, each in zip(self.schema, found, strict=False) if name in columns]
