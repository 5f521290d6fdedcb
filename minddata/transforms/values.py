"""Transforms that change a column's values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.padding import filler
from minddata.ops.base import OneToOne

__all__ = ["Fill", "Mask", "OneHot", "Relational"]


class Relational(IntEnum):
    EQ = 0
    NE = 1
    GT = 2
    GE = 3
    LT = 4
    LE = 5


_COMPARISONS = (np.equal, np.not_equal, np.greater, np.greater_equal, np.less, np.less_equal)


@dataclass(frozen=True)
class Fill(OneToOne):
    """Every element becomes `fill_value`, cast to the column's dtype.

    >>> Fill(3)([1, 2]).tolist()
    [3, 3]
    """

    fill_value: str | bytes | float

    def __post_init__(self) -> None:
        check.scalar("fill_value", self.fill_value)

    def output(self, field: Field) -> Field:
        check.fits("fill_value", self.fill_value, field.dtype)
        return Field(field.dtype, field.shape, field.layout)

    def compute(self, value: Array) -> Array:
        return np.full(value.shape, filler(self.fill_value, value), value.dtype)


@dataclass(frozen=True)
class Mask(OneToOne):
    """Where the elements stand in that relation to `constant`, cast to the column's dtype.

    >>> Mask(Relational.GT, 1)([1, 2]).tolist()
    [False, True]
    """

    operator: Relational
    constant: str | bytes | float
    dtype: object = "bool"

    def __post_init__(self) -> None:
        check.member("operator", self.operator, Relational)
        check.scalar("constant", self.constant)
        self._set(dtype=check.number_type("dtype", self.dtype))

    def output(self, field: Field) -> Field:
        check.fits("constant", self.constant, field.dtype)
        return Field(DataType(self.dtype), field.shape, field.layout)

    def compute(self, value: Array) -> Array:
        holds = _COMPARISONS[self.operator](value, filler(self.constant, value))
        return np.asarray(holds, DataType(self.dtype).as_numpy())


@dataclass(frozen=True)
class OneHot(OneToOne):
    """Class numbers as vectors, in the labels' dtype, or in float64 with smoothing.

    Axes of size 1 are dropped first, so a label of shape () or (1,) gives (num_classes,).

    >>> OneHot(3)(1).tolist(), OneHot(2, 0.5)(0).tolist()
    ([0, 1, 0], [0.75, 0.25])
    """

    num_classes: int
    smoothing_rate: float = 0.0

    def __post_init__(self) -> None:
        check.integer("num_classes", self.num_classes, 1)
        check.probability("smoothing_rate", self.smoothing_rate)

    def output(self, field: Field) -> Field:
        if field.dtype != UNKNOWN and not field.dtype.is_int():
            raise TypeError(f"takes integer labels, not {field}")
        dtype = DataType("float64") if self.smoothing_rate else field.dtype
        if field.shape is None or not field.is_fixed:
            return Field(dtype)
        return Field(dtype, (*(size for size in field.shape if size != 1), self.num_classes))

    def compute(self, value: Array) -> Array:
        return self._encode(value.squeeze())

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = column.load(columns[0])
        if isinstance(values, list):
            return super().apply([values], draws)
        return [self._encode(values.reshape(len(values), *values[0].squeeze().shape))]

    def _encode(self, labels: Array) -> Array:
        if labels.size and not 0 <= labels.min() <= labels.max() < self.num_classes:
            wrong = labels.min() if labels.min() < 0 else labels.max()
            raise ValueError(f"OneHot: label {wrong} is not in 0..{self.num_classes - 1}")
        floor = self.smoothing_rate / self.num_classes
        dtype = np.float64 if self.smoothing_rate else labels.dtype
        vectors = np.full((labels.size, self.num_classes), floor, dtype)
        vectors[np.arange(labels.size), labels.ravel()] = 1 - self.smoothing_rate + floor
        return vectors.reshape(*labels.shape, self.num_classes)
