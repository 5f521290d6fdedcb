"""A column of batches that still knows its rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from minddata.core import column, memory
from minddata.core.column import Column, Index, Lazy, Plain
from minddata.core.typing import Array


class Batched(Lazy):
    """Batch `i` is rows `bounds[i]` to `bounds[i + 1]`.

    Rows are stacked only when arrays are asked for: Arrow takes ragged ones as they are.
    """

    def __init__(self, rows: Column, bounds: Array) -> None:
        self.rows, self.bounds = rows, bounds

    @classmethod
    def of(cls, batches: Column) -> Batched:
        """Any column of batches, with the first axis of each taken as its rows."""
        if isinstance(batches, Batched):
            return batches
        arrays = column.rows(batches)
        if any(array.ndim == 0 for array in arrays):
            raise ValueError("a batch has become one value, which cannot be split into rows")
        return cls(column.concat(arrays), np.cumsum([0, *map(len, arrays)]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def nbytes(self) -> int:
        return column.nbytes(self.rows)

    def load(self) -> Plain:
        values, bounds = column.load(self.rows), self.bounds.tolist()
        if isinstance(values, np.ndarray) and len({b - a for a, b in pairwise(bounds)}) == 1:
            return values.reshape(len(self), bounds[1], *values.shape[1:])
        return [stack(values[start:stop]) for start, stop in pairwise(bounds)]

    def shared(self) -> Column:
        return Batched(column.shared(self.rows), self.bounds)

    def split(self) -> list[Column]:
        """The rows of each batch."""
        return [column.select(self.rows, slice(*each)) for each in pairwise(self.bounds.tolist())]

    def select(self, index: Index) -> Column:
        if isinstance(index, slice):
            start, stop, _ = index.indices(len(self))
            bounds = self.bounds[start : stop + 1]
            return Batched(column.select(self.rows, slice(*bounds[[0, -1]])), bounds - bounds[0])
        return column.concat([self.select(slice(i, i + 1)) for i in index.tolist()])

    @classmethod
    def join(cls, parts: Sequence[Batched]) -> Column:
        sizes = np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])
        return cls(column.concat([part.rows for part in parts]), np.cumsum(sizes))


def stack(values: Plain) -> Array:
    if isinstance(values, np.ndarray):
        return values
    first = values[0]
    for row in values:
        if row.shape != first.shape or row.dtype != first.dtype:
            raise ValueError(
                f"cannot batch {first.dtype}{list(first.shape)} with {row.dtype}{list(row.shape)}."
                " Give all rows one shape and dtype first, as Resize and TypeCast do"
            )
    return np.stack(values, out=memory.empty((len(values), *first.shape), first.dtype))
