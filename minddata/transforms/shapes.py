"""Transforms that cut, extend, copy or join columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.dtype import UNKNOWN, DataType, dtype_of
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.core.values import as_array
from minddata.kernels.padding import corner, pad_rows
from minddata.ops.base import OneToOne, Op, only

__all__ = ["Concatenate", "Duplicate", "PadEnd", "Slice", "Unique"]


@dataclass(frozen=True)
class PadEnd(OneToOne):
    """Pad or cut the end of each axis to `pad_shape`; None keeps an axis as it is.

    >>> PadEnd([3], 9)([1, 2]).tolist(), PadEnd([1])([1, 2]).tolist()
    ([1, 2, 9], [1])
    """

    pad_shape: Sequence[int | None]
    pad_value: str | bytes | float | None = None

    def __post_init__(self) -> None:
        self._set(pad_shape=check.partial_shape("pad_shape", self.pad_shape))
        if self.pad_value is not None:
            check.scalar("pad_value", self.pad_value)

    def output(self, field: Field) -> Field:
        check.fits("pad_value", self.pad_value, field.dtype)
        shape = (None,) * len(self.pad_shape) if field.shape is None else field.shape
        if len(shape) != len(self.pad_shape):
            raise ValueError(f"pad_shape {list(self.pad_shape)} does not have the rank of {field}")
        sizes = zip(shape, self.pad_shape, strict=True)
        return Field(
            field.dtype, tuple(old if new is None else new for old, new in sizes), field.layout
        )

    def compute(self, value: Array) -> Array:
        kept = corner(value, self.pad_shape)
        return pad_rows([kept], self.pad_shape, self.pad_value)[0, ...]


@dataclass(frozen=True, init=False)
class Slice(OneToOne):
    """Per axis: an index (the axis stays), a list of indices, a slice, or None or ... for all.

    >>> Slice(1, [0, -1])([[1, 2, 3], [4, 5, 6]]).tolist()
    [[4, 6]]
    """

    slices: tuple[slice | tuple[int, ...], ...]

    def __init__(self, *slices: Any) -> None:
        if not slices:
            raise ValueError("Slice needs at least one index")
        self._set(slices=tuple(map(_as_index, slices)))

    def output(self, field: Field) -> Field:
        if field.shape is None:
            return Field(field.dtype)
        if len(field.shape) < len(self.slices):
            raise ValueError(f"there are {len(self.slices)} indices for {field}")
        shape = list(field.shape)
        for axis, (index, size) in enumerate(zip(self.slices, field.shape, strict=False)):
            if isinstance(index, slice):
                shape[axis] = None if size is None else len(range(size)[index])
            elif size is None or all(-size <= each < size for each in index):
                shape[axis] = len(index)
            else:
                raise ValueError(f"index {list(index)} is out of range on axis {axis} of {field}")
        return Field(field.dtype, tuple(shape), field.layout)

    def compute(self, value: Array) -> Array:
        for axis, index in enumerate(self.slices):
            is_slice = isinstance(index, slice)
            value = value[(slice(None),) * axis + (index if is_slice else np.array(index, int),)]
        return value


def _as_index(index: Any) -> slice | tuple[int, ...]:
    if index is None or index is Ellipsis:
        return slice(None)
    if isinstance(index, slice):
        index.indices(0)  # refuses a step of 0, and bounds that are no integers
        return index
    return tuple(check.integer("slices", each) for each in (index if np.ndim(index) else [index]))


@dataclass(frozen=True)
class Duplicate(Op):
    """One column becomes two equal ones.

    >>> [each.tolist() for each in Duplicate()([1, 2])]
    [[1, 2], [1, 2]]
    """

    keeps_column_count: ClassVar[bool] = False

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [only(fields)] * 2

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [column.shared(columns[0])] * 2


@dataclass(frozen=True, eq=False)
class Concatenate(Op):
    """1-D columns of one dtype, joined between `prepend` and `append`.

    >>> Concatenate(0, np.array([0]))([1], [2, 3]).tolist()
    [0, 1, 2, 3]
    """

    axis: int = 0
    prepend: Array | None = None
    append: Array | None = None
    keeps_column_count: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check.integer("axis", self.axis, -1, 0)
        for name, value in ("prepend", self.prepend), ("append", self.append):
            if value is not None:
                if np.ndim(value) != 1:
                    raise ValueError(f"{name} must be a 1-D array, not {value!r}")
                self._set(**{name: as_array(value).copy()})

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        ends = [each for each in (self.prepend, self.append) if each is not None and each.size]
        parts = [*fields, *(Field(dtype_of(each), each.shape) for each in ends)]
        dtypes = {part.dtype for part in parts} - {UNKNOWN}
        if len(dtypes) > 1 or any(p.shape is not None and len(p.shape) != 1 for p in parts):
            raise ValueError(f"takes 1-D parts of one dtype, not {', '.join(map(str, parts))}")
        sizes = [part.shape[0] if part.shape else None for part in parts]
        total = None if None in sizes else sum(size or 0 for size in sizes)
        return [Field(dtypes.pop() if dtypes else UNKNOWN, (total,))]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        before, after = (
            [e] if e is not None and e.size else [] for e in (self.prepend, self.append)
        )
        rows = zip(*map(column.rows, columns), strict=True)
        return [[np.concatenate([*before, *row, *after]) for row in rows]]


@dataclass(frozen=True)
class Unique(Op):
    """The distinct elements in order of appearance, each element's place among them, and counts.

    >>> [each.tolist() for each in Unique()([[3, 1], [3, 2]])]
    [[3, 1, 2], [0, 1, 0, 2], [2, 1, 1]]
    """

    keeps_column_count: ClassVar[bool] = False

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        numbers = Field(DataType("int32"), (None,))
        return [Field(only(fields).dtype, (None,)), numbers, numbers]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [list(each) for each in zip(*map(_unique, column.rows(columns[0])), strict=True)]


def _unique(value: Array) -> tuple[Array, Array, Array]:
    distinct, first, inverse, counts = np.unique(value.ravel(), True, True, True)
    order = np.argsort(first)
    return (
        distinct[order],
        np.argsort(order)[inverse].astype(np.int32),
        counts[order].astype(np.int32),
    )
