"""Views of sources."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from minddata.core import buffers, column
from minddata.core.arrow import ArrowColumn
from minddata.core.block import Block
from minddata.core.column import Column, RowError, all_or_each
from minddata.core.keys import PassKeys, keys_at
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.batching import as_batches
from minddata.engine.calls import Caller
from minddata.engine.groups import HeldGroups
from minddata.engine.view import Context, State, View, shares
from minddata.order.sampling import Order, RunSampling, Sampling
from minddata.order.stages import chain_order
from minddata.plan.nodes import Read
from minddata.plan.ordering import Fetch
from minddata.plan.source import GroupSource, RowSource

_MAX_STRETCHES_PER_GROUP = 4
_LARGE_ROW_BYTES = 4 << 10
"""From here on, a slice for each row costs less than the further copies that `_take` makes."""


def read_view(node: Read, keys: PassKeys, context: Context, state: State = None) -> View:
    return (_GroupView if isinstance(node.source, GroupSource) else _RowView)(node, keys, context)


def source_order(node: Read, keys: PassKeys) -> Order:
    source, stages = node.source, node.stages
    if not isinstance(source, GroupSource):
        return chain_order(stages, len(source), keys)
    if source.follows is not None:
        stages = tuple(
            RunSampling(**asdict(each), follows=source.follows) if type(each) is Sampling else each
            for each in stages
        )
    return chain_order(stages, len(source), keys, source.groups)


def _block(node: Read, read: Callable[[slice], list[Column]], rows: Array, keys: Array) -> Block:
    block = Block({}, keys, rows, node.source.origin)
    try:
        columns = all_or_each(read, len(rows))
    except RowError as failure:
        block, columns = block.cut(failure), failure.done or [[] for _ in node.columns]
    return block.with_columns(dict(zip(node.columns, columns, strict=True)))


class _SourceView(View):
    def __init__(self, node: Read, keys: PassKeys, context: Context) -> None:
        self._node, self._order, self._key = node, source_order(node, keys), keys.rows
        self._pool, self._stage = context.pool, f"read {node.source}"

    def reach(self, stop: int) -> int:
        return min(stop, len(self._order))


class _RowView(_SourceView):
    def __init__(self, node: Read, keys: PassKeys, context: Context) -> None:
        super().__init__(node, keys, context)
        source = node.source
        assert isinstance(source, RowSource)
        self._read = Caller(source, source.read, source.workers, context, source.runs_user_code)

    def submit(self, positions: Array) -> Task[Block]:
        return self._read.submit(self._stage, partial(self._at_positions, positions))

    def advance(self, floor: int) -> State:
        return None

    def _at_positions(self, positions: Array) -> Block:
        rows, places = self._order.at(positions)
        return self._rows(rows, keys_at(self._key, places))

    def _rows(self, rows: Array, keys: Array) -> Block:
        names = self._node.columns
        return _block(self._node, lambda i: self._read(rows[i], names, keys[i]), rows, keys)


class FetchView(_RowView):
    """Reads at the indices that a user's sampler gives."""

    def __init__(self, node: Fetch, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node.read, keys, context)
        self._indices, self._is_batched = context.view(node.child, keys, state), node.is_batched

    def reach(self, stop: int) -> int:
        return self._indices.reach(stop)

    def advance(self, floor: int) -> State:
        return self._indices.advance(floor)

    def submit(self, positions: Array) -> Task[Block]:
        return self._read.submit(self._stage, self._fetch, self._indices.submit(positions))

    def _fetch(self, indices: Block) -> Block:
        if not len(indices):
            return indices.with_columns({name: [] for name in self._node.columns})
        (values,) = indices.columns.values()
        lists = [row.ravel() for row in column.rows(values)] if self._is_batched else None
        keys = indices.keys
        if lists is not None:
            keys = np.concatenate(
                [
                    keys_at(k, np.arange(len(each)))
                    for k, each in zip(keys.tolist(), lists, strict=True)
                ]
            )
        positions = np.asarray(column.load(values)) if lists is None else np.concatenate(lists)
        block = self._rows(self._order.at(positions)[0], keys)
        if block.error is None:
            block = replace(block, error=indices.error, is_fatal=indices.is_fatal)
        return block if lists is None else as_batches(np.cumsum([0, *map(len, lists)]), {}, block)


class _GroupView(_SourceView):
    def __init__(self, node: Read, keys: PassKeys, context: Context) -> None:
        super().__init__(node, keys, context)
        assert isinstance(node.source, GroupSource)
        self._source = node.source
        self._groups = HeldGroups(node.source, node.columns, self._order, self._pool, self._stage)

    def advance(self, floor: int) -> State:
        self._groups.advance(floor)
        return None

    def submit(self, positions: Array) -> Task[Block]:
        rows, places = self._order.at(positions)
        stretches = self._groups.stretches(rows)
        numbers = sorted(set(stretches[1].tolist()))
        pick = partial(self._pick, rows, places, stretches, numbers)
        return self._pool.submit(self._stage, pick, *self._groups.tasks(numbers))

    def _pick(
        self,
        rows: Array,
        places: Array,
        stretches: tuple[Array, Array],
        numbers: list[int],
        *contents: pa.RecordBatch | Exception,
    ) -> Block:
        by_number = dict(zip(numbers, contents, strict=True))

        def batch_of(group: int) -> pa.RecordBatch:
            if isinstance(batch := by_number[group], Exception):
                raise batch
            return batch

        def read(index: slice) -> list[Column]:
            taken = rows[index]
            starts, groups = stretches if len(taken) == len(rows) else self._groups.stretches(taken)
            self._source.before_taking(numbers if len(taken) == len(rows) else groups.tolist())
            batches = self._gather(batch_of, taken, starts, groups, len(numbers))
            bounds = pairwise(accumulate(map(len, batches), initial=0))
            batches = [
                self._source.completed(batch, taken[a:b])
                for batch, (a, b) in zip(batches, bounds, strict=True)
            ]
            return [
                ArrowColumn(*chunks) for chunks in zip(*(b.columns for b in batches), strict=True)
            ]

        return _block(self._node, read, rows, keys_at(self._key, places))

    def _gather(
        self,
        batch_of: Callable[[int], pa.RecordBatch],
        rows: Array,
        starts: Array,
        groups: Array,
        distinct: int,
    ) -> list[pa.RecordBatch]:
        """As slices if there are few stretches or large rows, else group by group."""
        first_rows, lengths = self._groups.starts, np.diff(starts, append=len(rows))
        first = batch_of(groups.item(0))
        is_small = first.get_total_buffer_size() < _LARGE_ROW_BYTES * len(first)
        if is_small and len(starts) > _MAX_STRETCHES_PER_GROUP * distinct:
            owners = np.repeat(groups, lengths)
            with suppress(pa.ArrowNotImplementedError):  # views have no `take`
                return [_take(batch_of, owners, rows - first_rows[owners])]
        offsets = rows[starts] - first_rows[groups]
        each = zip(groups.tolist(), offsets.tolist(), lengths.tolist(), strict=True)
        slices = [_sliced(batch_of(group), offset, length) for group, offset, length in each]
        # Scattered rows are copied out: as slices, each would keep its whole group alive.
        return slices if len(slices) <= len(rows) // 4 + 1 else [pa.concat_batches(slices)]


def _sliced(batch: pa.RecordBatch, offset: int, length: int) -> pa.RecordBatch:
    return batch if length == len(batch) else batch.slice(offset, length)


def _take(
    batch_of: Callable[[int], pa.RecordBatch], groups: Array, offsets: Array
) -> pa.RecordBatch:
    by_group = dict(shares(groups))
    taken = [batch_of(g).take(buffers.from_numpy(offsets[at])) for g, at in by_group.items()]
    if len(taken) == 1:
        return taken[0]
    order = np.empty(len(groups), np.int64)
    order[np.concatenate(list(by_group.values()))] = np.arange(len(groups))
    return pa.concat_batches(taken).take(buffers.from_numpy(order))
