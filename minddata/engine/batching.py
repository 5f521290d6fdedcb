"""The view of a batch. Small batches share a morsel; the morsels of a large one fill its slots."""

from __future__ import annotations

import math
import threading
from functools import partial
from itertools import pairwise

import numpy as np

from minddata.core import block as blocks
from minddata.core import column, memory
from minddata.core.batched import Batched
from minddata.core.block import Block
from minddata.core.column import Column, Unwritten
from minddata.core.pool import Task
from minddata.core.typing import Array
from minddata.engine.view import Context, View
from minddata.plan.nodes import Batch, Node

_MAX_MORSELS_PER_WORKER = 16


def rows_per_item(plan: Node) -> int:
    return math.prod(min(b.size, b.child.length or b.size) for b in plan.find(Batch))


class BatchView(View):
    def __init__(self, node: Batch, child: View, context: Context) -> None:
        self._node, self._child, self._context = node, child, context
        self._weight = rows_per_item(node.child)

    def submit(self, positions: Array) -> Task[Block]:
        pool, pacing = self._context.pool, self._context.pacing
        size, available = self._node.size, self._node.child.length
        starts = positions * size
        sizes = (
            np.full(len(starts), size) if available is None else (available - starts).clip(0, size)
        )
        bounds = np.concatenate([[0], np.cumsum(sizes)])
        rows = np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], sizes)

        wanted = math.ceil(len(rows) * self._weight / pacing.morsel_rows)
        morsels = min(wanted, len(rows), _MAX_MORSELS_PER_WORKER * pacing.workers)
        if morsels == 1:
            return pool.submit(partial(_as_batches, bounds), self._child.submit(rows))
        slots = _Slots(len(rows))
        cuts = [len(rows) * part // morsels for part in range(morsels + 1)]
        writes = [
            pool.submit(partial(slots.write, start), self._child.submit(rows[start:stop]))
            for start, stop in pairwise(cuts)
        ]
        return pool.submit(lambda *parts: _as_batches(bounds, slots.whole(*parts)), *writes)


def _as_batches(bounds: Array, rows: Block) -> Block:
    """Rows that were cut short give only their complete batches."""
    bounds = bounds[bounds <= len(rows)]
    if bounds[-1] < len(rows):
        rows = rows.select(slice(bounds[-1]))
    columns = {name: Batched(column.computed(each), bounds) for name, each in rows.columns.items()}
    first = bounds[:-1]
    origin = partial(_batch_origin, rows.origin)
    return Block(columns, rows.keys[first], rows.ids[first], origin, rows.error)


def _batch_origin(origin: blocks.Origin, first_row: int) -> str:
    return f"the batch that starts at {origin(first_row)}"


class _Slots:
    """The arrays of one batch, which its morsels write into from several threads."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._arrays: dict[str, Array] = {}
        self._lock = threading.Lock()

    def write(self, start: int, morsel: Block) -> Block:
        columns = morsel.columns.items()
        return morsel.with_columns({name: self._place(name, start, each) for name, each in columns})

    def _place(self, name: str, start: int, values: Column) -> Column:
        """`values` as a view of their slots, or as they are if they do not fit there."""
        if isinstance(values, list):
            forms = {(row.dtype, row.shape) for row in values}
            if len(forms) != 1:
                return values
            dtype, shape = forms.pop()
        elif isinstance(values, np.ndarray | Unwritten):
            dtype, shape = values.dtype, values.shape[1:]
        else:
            return column.computed(values)
        with self._lock:
            if name not in self._arrays:
                self._arrays[name] = memory.empty((self._count, *shape), dtype)
        slots = self._arrays[name][start : start + len(values)]
        if (slots.dtype, slots.shape[1:]) != (dtype, shape):
            return column.computed(values)
        if isinstance(values, Unwritten):
            values.write(slots)
        elif isinstance(values, list):
            np.stack(values, out=slots)
        else:
            slots[...] = values
        return slots

    def whole(self, *morsels: Block) -> Block:
        parts = blocks.until_error(morsels)
        count = sum(map(len, parts))
        filled = {
            name: array[:count]
            for name, array in self._arrays.items()
            if all(getattr(part.columns[name], "base", None) is array for part in parts)
        }
        return blocks.concat(parts, filled)
