"""Views of sources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ArrowColumn
from minddata.core.block import Block
from minddata.core.column import Column, RowError, all_or_each
from minddata.core.keys import PassKeys, derive, keys_at
from minddata.core.pool import Pool, Task
from minddata.core.typing import Array
from minddata.engine.view import ROW_KEYS, Context, Leases, View
from minddata.order.sampling import Order
from minddata.plan.nodes import Read
from minddata.plan.source import GroupSource, RowSource

_COUNTING_CHUNK = 1 << 20
_MAX_RUNS_PER_GROUP = 4


def read_view(node: Read, keys: PassKeys, context: Context) -> View:
    source = node.source
    groups = source.groups if isinstance(source, GroupSource) else None
    order = node.sampling.order(len(source), keys, groups)
    view = _GroupView if isinstance(source, GroupSource) else _RowView
    return view(node, order, derive(keys.own, ROW_KEYS), context.pool)


class _SourceView(View):
    def __init__(self, node: Read, order: Order, key: int, pool: Pool) -> None:
        self._node, self._order, self._key, self._pool = node, order, key, pool

    def _block(self, read: Callable[[slice], list[Column]], rows: Array, places: Array) -> Block:
        names = self._node.columns
        block = Block({}, keys_at(self._key, places), rows, self._node.source.origin)
        try:
            columns = all_or_each(read, len(rows))
        except RowError as failure:
            block, columns = block.cut(failure), failure.done or [[] for _ in names]
        return block.with_columns(dict(zip(names, columns, strict=True)))


class _RowView(_SourceView):
    def submit(self, positions: Array) -> Task[Block]:
        return self._pool.submit(partial(self._read, positions))

    def _read(self, positions: Array) -> Block:
        source, names = self._node.source, self._node.columns
        assert isinstance(source, RowSource)
        rows, places = self._order.at(positions)
        return self._block(lambda index: source.read(rows[index], names), rows, places)


class _GroupView(_SourceView):
    """Each group is read once, by a task of its own, on which its morsels depend."""

    def __init__(self, node: Read, order: Order, key: int, pool: Pool) -> None:
        super().__init__(node, order, key, pool)
        source = node.source
        assert isinstance(source, GroupSource)
        self._source = source
        self._ends = np.cumsum(source.group_rows)
        self._starts = self._ends - source.group_rows
        uses = np.zeros(len(self._ends), np.int64)
        for start in range(0, len(order), _COUNTING_CHUNK):
            rows, _ = order.at(np.arange(start, min(start + _COUNTING_CHUNK, len(order))))
            uses += np.bincount(self._group_of(rows), minlength=len(uses))
        self._groups = Leases(
            lambda group: pool.submit(partial(_read_group, source, group, node.columns)), uses.item
        )

    def _group_of(self, rows: Array) -> Array:
        return np.searchsorted(self._ends, rows, "right")

    def submit(self, positions: Array) -> Task[Block]:
        rows, places = self._order.at(positions)
        groups = self._group_of(rows)
        uses = np.bincount(groups - groups.min())
        needed = np.flatnonzero(uses)
        numbers = (needed + groups.min()).tolist()
        reads = map(self._groups.use, numbers, uses[needed].tolist())
        return self._pool.submit(partial(self._pick, rows, places, groups, numbers), *reads)

    def _pick(
        self,
        rows: Array,
        places: Array,
        groups: Array,
        numbers: list[int],
        *contents: pa.RecordBatch | Exception,
    ) -> Block:
        by_number = dict(zip(numbers, contents, strict=True))
        offsets = rows - self._starts[groups]

        def batch_of(group: int) -> pa.RecordBatch:
            if isinstance(batch := by_number[group], Exception):
                raise batch
            return batch

        def read(index: slice) -> list[Column]:
            batches = _gather(batch_of, groups[index], offsets[index], len(numbers))
            self._source.note_taken(len(numbers))
            return [
                ArrowColumn(*chunks) for chunks in zip(*(b.columns for b in batches), strict=True)
            ]

        return self._block(read, rows, places)


def _read_group(source: GroupSource, group: int, columns: Sequence[str]) -> object:
    try:
        return source.read_group(group, columns)
    except Exception as error:  # raised when its first row's turn comes
        return error


def _gather(
    batch_of: Callable[[int], pa.RecordBatch], groups: Array, offsets: Array, distinct: int
) -> list[pa.RecordBatch]:
    """The row at each offset in each group: as slices if there are few runs, else by group."""
    breaks = np.flatnonzero((np.diff(groups) != 0) | (np.diff(offsets) != 1)) + 1
    if len(breaks) < _MAX_RUNS_PER_GROUP * distinct:
        runs = pairwise([0, *breaks.tolist(), len(groups)])
        slices = [batch_of(groups.item(a)).slice(offsets.item(a), b - a) for a, b in runs]
        # Scattered rows are copied out: as slices, each would keep its whole group alive.
        return slices if len(slices) <= len(groups) // 4 + 1 else [pa.concat_batches(slices)]
    order = np.argsort(groups, kind="stable")
    shares = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    taken = [
        batch_of(groups.item(each[0])).take(buffers.from_numpy(offsets[each])) for each in shares
    ]
    if len(taken) == 1:
        return taken
    return [pa.concat_batches(taken).take(buffers.from_numpy(np.argsort(order)))]
