"""Steps: what a chain of ops is compiled into."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from minddata.core import column
from minddata.core.column import Column, Form, Unwritten
from minddata.core.dtype import DataType
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.ops.base import Op, infer_named
from minddata.ops.pictures import Pictures, as_input


class Numbered(NamedTuple):
    """An op with the number that sets its draws apart, given before any optimisation."""

    op: Op
    number: int


def numbered(ops: Sequence[Op], first: int = 0) -> tuple[Numbered, ...]:
    """Only random ops count, so adding a fixed one changes no draw."""
    result = []
    for op in ops:
        result.append(Numbered(op, first))
        first += op.is_random
    return tuple(result)


class Step(ABC):
    def __init__(self, ops: Sequence[Numbered]) -> None:
        self.ops = tuple(ops)

    @abstractmethod
    def run(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        """Raises RowError for the first bad row."""

    @property
    def runs_user_code(self) -> bool:
        return any(op.runs_user_code for op, _ in self.ops)

    def __str__(self) -> str:
        return " + ".join(op.name for op, _ in self.ops)


class PlainStep(Step):
    """Built-in ops, one after the other."""

    def __init__(self, ops: Sequence[Numbered]) -> None:
        super().__init__(ops)
        self._check = lru_cache(maxsize=256)(self._infer)

    def run(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        def work(index: slice) -> list[Column]:
            if index.stop is None:
                return self._apply(columns, keys)
            return self._apply([column.select(values, index) for values in columns], keys[index])

        return column.all_or_each(work, len(keys))

    def _apply(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        is_lazy = self.ops[0].op.takes_unwritten and isinstance(columns[0], Unwritten)
        result = list(columns) if is_lazy else [as_input(values) for values in columns]
        for position, (op, number) in enumerate(self.ops):
            self._check_rows(result, position)
            result = op.apply(result, Draws(keys, number))
        return result

    def _check_rows(self, columns: Sequence[Column], position: int) -> None:
        """The checks that the plan could not make, since it did not know dtypes or sizes."""
        if len(columns) == 1:
            self._check((form_of(columns[0]),), position, position + 1)
            return
        for row in range(len(columns[0])):
            forms = (form_of(column.select(c, slice(row, row + 1))) for c in columns)
            self._check(tuple(forms), position, position + 1)

    def _infer(self, forms: Sequence[Form], start: int, stop: int | None) -> None:
        fields = [Field(*form) for form in forms]
        for op, _ in self.ops[start:stop]:
            fields = infer_named(op, fields)


def form_of(values: Column) -> Form:
    if isinstance(values, Unwritten):
        return DataType.from_numpy(values.dtype), values.shape[1:]
    return values.form() if isinstance(values, Pictures) else column.form(column.load(values))
