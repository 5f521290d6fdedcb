"""Direct calls that go straight to an op's own code for one row.

On a small image, wrapping the row in columns and steps would cost more than the pixels do.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minddata.core import column
from minddata.core.values import as_array, borrowed, for_user
from minddata.ops.base import OneToOne, Op, infer_named
from minddata.ops.direct import DirectCall
from minddata.ops.pictures import is_picture

_MOST_FORMS = 256


def shuffled(count: int, roll: Iterator[float]) -> list[int]:
    return sorted(range(count), key=lambda _: next(roll))


class CalledByRow(Op):
    @abstractmethod
    def call(self, *values: Any) -> Any:
        """The result for one checked row of read-only arrays or PIL images."""

    @cached_property
    def _direct(self) -> DirectCall:
        return _RowCall(self) if self.parts()[0] is self else DirectCall(self.parts())


class OnArrays(CalledByRow, OneToOne):
    """An op that takes a PIL image as the array of its pixels."""

    def call(self, *values: Any) -> Any:
        return self.compute(np.asarray(values[0]))


class _RowCall(DirectCall):
    def __init__(self, op: CalledByRow) -> None:
        self._op, self._call = op, op.call
        self._accepted: set[object] = set()

    def __call__(self, values: Sequence[Any]) -> Any:
        if len(values) == 1 and type(given := values[0]) is np.ndarray and given.dtype.isnative:
            if (form := (given.dtype, given.shape)) not in self._accepted:
                self._check(form, values)
            result = self._call(borrowed(given))
        else:
            row = [each if is_picture(each) else borrowed(as_array(each)) for each in values]
            if (forms := tuple(map(_form, row))) not in self._accepted:
                self._check(forms, row)
            if type(result := self._call(*row)) is tuple:
                return tuple(map(_owned, result, row))
            given = row[0]
        return for_user(result) if type(result) is np.ndarray else _owned(result, given)

    def _check(self, form: object, row: Sequence[Any]) -> None:
        if not row:
            raise TypeError("a transform needs something to transform")
        infer_named(self._op, [column.describe([as_array(value)]) for value in row])
        if len(self._accepted) == _MOST_FORMS:
            self._accepted.clear()
        self._accepted.add(form)


def _owned(result: Any, given: Any) -> Any:
    if isinstance(result, np.ndarray):
        return for_user(result)
    return result.copy() if result is given else result


def _form(value: Any) -> object:
    return (value.dtype, value.shape) if type(value) is np.ndarray else (value.mode, value.size)
