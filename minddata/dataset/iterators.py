"""Iterators over a dataset's rows or batches."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, Generic, Self, TypeVar

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.keys import PassKeys
from minddata.core.settings import settings
from minddata.core.tensor import Tensor
from minddata.core.values import for_user
from minddata.dataset.epochs import Epochs
from minddata.engine.run import Run, Span
from minddata.plan.nodes import Node

Row = TypeVar("Row")


def user_rows(values: Column) -> Column:
    plain = column.load(values)
    if isinstance(plain, np.ndarray) and plain.dtype.kind != "O":
        return column.rows(for_user(plain))
    return [for_user(row) for row in column.rows(plain)]


class DatasetIterator(ABC, Generic[Row]):
    """Each `for` over it is one epoch, and starts a new one even after a `break`."""

    def __init__(self, plan: Node, epochs: Epochs, num_epochs: int, output_numpy: bool) -> None:
        if check.integer("num_epochs", num_epochs, -1) == 0:
            raise ValueError("num_epochs must be positive, or -1 for no limit")
        self._plan, self._epochs, self._num_epochs = plan, epochs, num_epochs
        self._output_numpy = check.flag("output_numpy", output_numpy)
        self._names = list(plan.schema)
        self._unseeded = settings.seed_or_fresh()
        self._epochs_begun = 0
        self._run: Run | None = None
        self._prepared: tuple[int, int, int] | None = None
        """The seed, shard seed and epoch that the run goes on with after this epoch."""
        self._in_epoch = False
        self._position = 0
        self._rows: Iterator[Row] = iter(())

    @abstractmethod
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> Iterator[Row]: ...

    def get_col_names(self) -> list[str]:
        return list(self._names)

    def __iter__(self) -> Iterator[Row]:
        if self._in_epoch:
            self.close()
        return _Epoch(self)

    def __next__(self) -> Row:
        while (row := next(self._rows, None)) is None:
            self._fetch()
        return row

    def close(self) -> None:
        """Stop the workers and drop what they prepared. Iterating again starts the next epoch."""
        if self._run is not None:
            self._run.close()
        self._run, self._in_epoch, self._rows = None, False, iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _fetch(self) -> None:
        if not self._in_epoch:
            self._begin_epoch()
        assert self._run is not None
        if not self._run.is_usable:  # this is a forked child, which has no threads
            self._start_run(self._position)
        self._rows = iter(())
        try:
            block = self._run.next_block()
        except Exception:
            self.close()
            raise
        if block is None:
            self._in_epoch = False
            if self._epochs_begun == self._num_epochs:
                self.close()
            raise StopIteration
        self._position += len(block)
        columns: list[Any] = list(block.columns.values())
        if not self._output_numpy:
            columns = [map(Tensor.wrap, values) for values in columns]
        self._rows = self._as_rows(columns)

    def _begin_epoch(self) -> None:
        if self._epochs_begun == self._num_epochs:
            raise RuntimeError(
                f"the iterator was created with num_epochs={self._num_epochs}, and they are used up"
            )
        self._epochs_begun += 1
        seed = self._unseeded if settings.seed is None else settings.seed
        epoch = self._epochs.begin()
        is_prepared = self._prepared == (seed, settings.shard_seed, epoch)
        self._prepared = seed, settings.shard_seed, epoch + 1
        if self._run is None or not is_prepared:
            self.close()
            self._start_run(0)
        self._in_epoch, self._position = True, 0

    def _start_run(self, position: int) -> None:
        assert self._prepared is not None
        seed, shard_seed, following = self._prepared
        left = self._num_epochs - self._epochs_begun
        offsets = count() if self._num_epochs < 0 else range(left + 1)
        spans = (
            Span(PassKeys.of(seed, shard_seed, following - 1 + offset), 0 if offset else position)
            for offset in offsets
        )
        self._run = Run(self._plan, spans, user_rows)


class _Epoch(Generic[Row]):
    """What `for` iterates. Unlike its owner, it keeps its place when `iter` is called on it."""

    def __init__(self, owner: DatasetIterator[Row]) -> None:
        self._owner: DatasetIterator[Row] | None = owner

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if self._owner is None:
            raise StopIteration
        try:
            return self._owner.__next__()
        except Exception:
            self._owner = None
            raise


class TupleIterator(DatasetIterator[list[Any]]):
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
        return map(list, zip(*columns, strict=True))


class DictIterator(DatasetIterator[dict[str, Any]]):
    def _as_rows(self, columns: Sequence[Sequence[Any]]) -> Iterator[dict[str, Any]]:
        names = self._names
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
