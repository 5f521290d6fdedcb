"""The view of a batch. Small batches share a morsel; the morsels of a large one fill its slots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from minddata.core import block as blocks
from minddata.core import check, column
from minddata.core.batched import Batched
from minddata.core.block import Block
from minddata.core.column import Column
from minddata.core.errors import located
from minddata.core.keys import PassKeys
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.core.values import boxed
from minddata.engine.slots import Slots
from minddata.engine.view import Context, Over, State, View
from minddata.kernels.padding import pad_rows
from minddata.ops.pictures import user_arrays
from minddata.plan.batches import INFO, Batch, BatchBy, BatchInfo, Batching, Padding, Unstack


class _Batches(View):
    def __init__(self, node: Batching, child: View, context: Context) -> None:
        self.child, self._node, self._context, self._stage = child, node, context, str(node)
        self._weight = node.child.rows_per_item

    def submit_rows(self, starts: Array, stops: Array, is_last: bool = False) -> Task[Block]:
        pool, pacing, stage = self._context.pool, self._context.pacing, self._stage
        bounds = np.concatenate([[0], np.cumsum(stops - starts)])
        rows = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], stops - starts)
        finish = partial(as_batches, bounds, self._node.padding)
        morsels = min(pacing.morsels_for(len(rows) * self._weight, is_last), len(rows))
        if morsels == 1:
            return pool.submit(stage, finish, self.child.submit(rows))
        slots = Slots(len(rows))
        cuts = [len(rows) * part // morsels for part in range(morsels + 1)]
        writes = [
            pool.submit(stage, partial(slots.write, start), self.child.submit(rows[start:stop]))
            for start, stop in pairwise(cuts)
        ]
        return pool.submit(stage, lambda *parts: finish(slots.whole(*parts)), *writes)


class BatchView(_Batches):
    def __init__(self, node: Batch, child: View, context: Context) -> None:
        super().__init__(node, child, context)
        self._size, self._rows = node.size, 0

    def reach(self, stop: int) -> int:
        rows = self.child.reach(stop * self._size)
        self._rows = max(self._rows, rows)
        return rows // self._size if self._node.drop_remainder else -(-rows // self._size)

    def submit(self, positions: Array) -> Task[Block]:
        starts, is_last = positions * self._size, positions.item(-1) + 1 == self._node.length
        return self.submit_rows(starts, np.minimum(starts + self._size, self._rows), is_last)

    def advance(self, floor: int) -> State:
        return self.child.advance(floor * self._size)


class BatchByView(_Batches):
    """Asks a user's function for the size of each batch."""

    def __init__(self, node: BatchBy, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, context.view(node.child, keys, state and state["child"]), context)
        self._size_of, self._epoch = node.size_of, keys.epoch
        self._first: int = state["batch"] if state else 0
        self._bounds: list[int] = [state["row"] if state else 0]
        """Where each batch from `_first` on starts, and where the last ends."""
        self._floor, self._has_ended = 0, False

    def reach(self, stop: int) -> int:
        while (number := self._first + len(self._bounds) - 1) < stop and not self._has_ended:
            try:
                size = check.integer("its result", self._size_of(BatchInfo(number, self._epoch)), 1)
            except Exception as error:
                raise located(error, f"batch {number}, in the function batch_size") from error
            start = self._bounds[-1]
            end = self.child.reach(start + size)
            self._has_ended = end < start + size
            if end > start and not (self._has_ended and self._node.drop_remainder):
                self._bounds.append(end)
                self.advance(self._floor)
        return min(stop, self._first + len(self._bounds) - 1)

    def submit(self, positions: Array) -> Task[Block]:
        bounds, at = np.array(self._bounds), positions - self._first
        return self.submit_rows(bounds[at], bounds[at + 1])

    def advance(self, floor: int) -> State:
        spent = min(max(floor - self._first, 0), len(self._bounds) - 1)
        del self._bounds[:spent]
        self._floor, self._first = floor, self._first + spent
        row = self._bounds[0]
        return {"batch": self._first, "row": row, "child": self.child.advance(row)}


class UnstackView(Over):
    def __init__(self, node: Unstack, child: View, epoch: int, context: Context) -> None:
        super().__init__(child)
        self._names, self._epoch, self._pool = node.columns, epoch, context.pool

    def submit(self, positions: Array) -> Task[Block]:
        infos = [boxed(BatchInfo(number, self._epoch)) for number in positions.tolist()]
        unstack = partial(_unstacked, self._names, infos)
        return self._pool.submit("unstack", unstack, self.child.submit(positions))


def _unstacked(names: Sequence[str], infos: list[Array], block: Block) -> Block:
    def as_lists(batches: Column) -> Column:
        return [boxed(user_arrays(rows)) for rows in Batched.of(batches).split()]

    block = block.convert(as_lists, names)
    return block.with_columns({**block.columns, INFO: infos[: len(block)]})


def as_batches(bounds: Array, padding: Mapping[str, Padding], rows: Block) -> Block:
    """Rows that were cut short give only their complete batches."""
    bounds = bounds[bounds <= len(rows)]
    if bounds[-1] < len(rows):
        rows = rows.select(slice(bounds[-1]))
    columns = {name: Batched(column.computed(each), bounds) for name, each in rows.columns.items()}
    first, origin = bounds[:-1], partial(_batch_origin, rows.origin)
    block = Block(columns, rows.keys[first], rows.ids[first], origin, rows.error, rows.is_fatal)
    for name, each in padding.items():
        block = block.convert(partial(_padded, each), [name])
    return block


def _padded(padding: Padding, batches: Column) -> Column:
    assert isinstance(batches, Batched)
    if padding.shape is None and isinstance(batches.rows, np.ndarray):
        return batches
    return [pad_rows(column.rows(rows), padding.shape, padding.value) for rows in batches.split()]


def _batch_origin(origin: blocks.Origin, first_row: int) -> str:
    return f"the batch that starts at {origin(first_row)}"
