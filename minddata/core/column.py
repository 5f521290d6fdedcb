"""The values of one column for a run of rows.

A column is dense (one array, rows first), ragged (a list of arrays), or lazy: held in some other
form until arrays are needed, so that rows can pass through, or be written once, in their place.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from minddata.core import memory
from minddata.core.dtype import DataType, dtype_of
from minddata.core.schema import Field, common_shape
from minddata.core.typing import Array, Shape
from minddata.core.values import borrowed, size_of

Plain: TypeAlias = Array | list[Array]
Index: TypeAlias = slice | Array
_LARGE_ROW_BYTES = 64 << 10


class Lazy:
    """Not an ABC, whose `isinstance` would cost more than many a small op."""

    is_computed: ClassVar[bool] = True
    """False if `load` is real work, which belongs on a worker."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def load(self) -> Plain: ...

    def select(self, index: Index) -> Column:
        return select(self.load(), index)

    def shared(self) -> Column:
        return self if self.is_computed else shared(self.load())

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Column:
        return concat([part.load() for part in parts])


class Unwritten(Lazy):
    """Dense rows whose last pass has not run, so it can write straight into a batch."""

    is_computed = False
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def write(self, out: Array) -> None: ...

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def load(self) -> Array:
        out = memory.empty(self.shape, self.dtype)
        self.write(out)
        return out


Column: TypeAlias = Plain | Lazy


def load(column: Column) -> Plain:
    return column.load() if isinstance(column, Lazy) else column


def computed(column: Column) -> Column:
    return column.load() if isinstance(column, Lazy) and not column.is_computed else column


def shared(column: Column) -> Column:
    """`column`, made safe to hand out more than once."""
    if isinstance(column, Lazy):
        return column.shared()
    return borrowed(column) if isinstance(column, np.ndarray) else list(map(borrowed, column))


def rows(column: Column) -> list[Array]:
    values = load(column)
    if isinstance(values, list):
        return values
    # The ellipsis keeps a scalar an array.
    return list(values) if values.ndim > 1 else [values[i, ...] for i in range(len(values))]


def select(column: Column, index: Index) -> Column:
    if isinstance(column, Lazy):
        return column.select(index)
    if isinstance(column, list) and not isinstance(index, slice):
        return [column[i] for i in index.tolist()]
    return column[index]


def taken(values: Array, rows: Array) -> Plain:
    """Rows of an array that a source keeps. Large ones are views, which spares a copy."""
    if len(rows) and values[:1].nbytes >= _LARGE_ROW_BYTES:
        kept = borrowed(values)
        is_run = (np.diff(rows) == 1).all()
        return kept[rows[0] : rows[-1] + 1] if is_run else [kept[row] for row in rows.tolist()]
    # `take` is the faster, but would first copy all of a strided array.
    return values.take(rows, axis=0) if values.flags.c_contiguous else values[rows]


def concat(parts: Sequence[Column]) -> Column:
    parts = [part for part in parts if len(part)]
    if len(parts) < 2:
        return parts[0] if parts else []
    first = parts[0]
    if isinstance(first, Lazy) and all(type(part) is type(first) for part in parts):
        return first.join(parts)  # type: ignore[arg-type]
    values = [load(part) for part in parts]
    forms = {(v.dtype, v.shape[1:]) if isinstance(v, np.ndarray) else None for v in values}
    if len(forms) == 1 and None not in forms:
        return np.concatenate(values)
    return [row for part in values for row in rows(part)]


Form: TypeAlias = tuple[DataType, Shape]


def form(column: Plain) -> Form:
    """The dtype and shape of the rows, which must agree in dtype and rank."""
    if isinstance(column, np.ndarray):
        return dtype_of(column), column.shape[1:]
    if len(column) == 1:
        return dtype_of(column[0]), column[0].shape
    dtypes = {dtype_of(row) for row in {row.dtype: row for row in column}.values()}
    shape = common_shape(row.shape for row in column)
    if len(dtypes) > 1:
        raise ValueError(f"rows differ in dtype: {', '.join(sorted(map(str, dtypes)))}")
    if shape is None:
        raise ValueError(f"rows differ in rank: {sorted({row.ndim for row in column})}")
    return dtypes.pop(), shape


def describe(column: Plain) -> Field:
    return Field(*form(column))


def nbytes(column: Column) -> int:
    if isinstance(column, list):
        return sum(map(nbytes, column))
    if isinstance(column, np.ndarray) and column.dtype.kind == "O":
        return column.nbytes + sum(map(size_of, column.flat))
    return column.nbytes


class RowError(Exception):
    """Work on a run of rows stopped at `row`. `done` has the results of the rows before it."""

    def __init__(self, row: int, done: list[Column], error: BaseException, by: str = "") -> None:
        super().__init__(row, done, error, by)
        self.row, self.done, self.error, self.by = row, done, error, by


def all_or_each(work: Callable[[slice], list[Column]], count: int, by: str = "") -> list[Column]:
    """`work` on all rows at once or, if that fails, on each alone, to find the first bad one.

    `work` must be free of side effects, unless it raises RowError itself. Raises only RowError.
    """
    try:
        return work(slice(None))
    except RowError:
        raise
    except Exception as error:
        if count == 1:
            raise RowError(0, [], error, by) from error
    return each(work, count, by)


def each(work: Callable[[slice], list[Column]], count: int, by: str = "") -> list[Column]:
    """`work` on one row after the other. Raises only RowError."""
    results: list[list[Column]] = []

    def joined() -> list[Column]:
        return [concat(parts) for parts in zip(*results, strict=True)]

    for row in range(count):
        try:
            results.append(work(slice(row, row + 1)))
        except Exception as error:
            raise RowError(row, joined(), error, by) from error
    return joined()
