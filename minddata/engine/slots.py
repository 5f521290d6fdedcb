"""The arrays of one batch, which its morsels write into from several threads."""

import threading

import numpy as np

from minddata.core import block as blocks
from minddata.core import column, memory
from minddata.core.block import Block
from minddata.core.column import Column, Unwritten
from minddata.core.typing import Array


class Slots:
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
