"""Users' Python functions as ops."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minddata.core import column
from minddata.core.column import Column, RowError
from minddata.core.dtype import NUMBER_TYPES
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.core.values import as_array, for_user
from minddata.ops.base import Op, Transform, infer_named
from minddata.ops.pictures import Pictures, is_picture, to_user
from minddata.ops.row_key import RowCursor, on_rows
from minddata.ops.steps import Numbered, Step


@dataclass(frozen=True, eq=False)
class Function(Op):
    """Calls `function` on each row. A returned tuple is several columns."""

    function: Callable[..., Any]
    is_random: ClassVar[bool] = True
    keeps_column_count: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def runs_user_code(self) -> bool:
        return True

    @cached_property
    def _takes_rng(self) -> bool:
        try:
            parameter = inspect.signature(self.function).parameters.get("rng")
        except ValueError:  # many built-in functions have no signature
            return False
        # A default other than None is the user's own generator.
        return parameter is not None and any(
            parameter.default is d for d in (None, parameter.empty)
        )

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [Field()] * len(fields)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return _call_on_rows([self], columns, [draws])

    def call(self, values: Sequence[Any], cursor: RowCursor) -> list[Any]:
        """One row. The results are copies: the function may keep and reuse its own arrays."""
        if cursor.reseeds_globals:
            cursor.reseed_globals()
        if self._takes_rng:
            result = self.function(*values, rng=np.random.default_rng(cursor.key))
        else:
            result = self.function(*values)
        if not isinstance(result, tuple):
            return [_snapshot(result)]
        if not result:
            raise ValueError("the function returned no columns")
        return [_snapshot(value) for value in result]


def _snapshot(value: Any) -> Any:
    if type(value) is np.ndarray and value.dtype in NUMBER_TYPES:
        return value.copy()
    return value.copy() if is_picture(value) else as_array(value).copy()


class FunctionStep(Step):
    """Consecutive functions, which take a row all the way before the next row starts."""

    def __init__(self, ops: Sequence[Numbered]) -> None:
        super().__init__(ops)
        self._functions = [op for op, _ in ops if isinstance(op, Function)]

    def run(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        return _call_on_rows(self._functions, columns, [Draws(keys, n) for _, n in self.ops])


def _call_on_rows(
    functions: Sequence[Function], columns: Sequence[Column], draws: Sequence[Draws]
) -> list[Column]:
    calls = [(function, each.keys()) for function, each in zip(functions, draws, strict=True)]
    results: list[list[Any]] = []
    with on_rows(calls[0][1]) as cursor:
        for row, inputs in enumerate(zip(*map(to_user, columns), strict=True)):
            cursor.row, result = row, None
            try:
                for function, keys in calls:
                    cursor.keys = keys
                    values = inputs if result is None else list(map(_as_argument, result))
                    result = function.call(values, cursor)
                assert result is not None
                if results and len(result) != len(results[0]):
                    raise ValueError(f"gave {len(result)} columns, after {len(results[0])} before")
            except Exception as error:
                raise RowError(row, _as_columns(results), error, function.name) from error
            results.append(result)
    return _as_columns(results)


def _as_argument(value: Any) -> Any:
    return value if is_picture(value) else for_user(value)


def _as_columns(results: list[list[Any]]) -> list[Column]:
    columns: list[Column] = []
    for values in zip(*results, strict=True):
        if all(isinstance(value, np.ndarray) for value in values):
            columns.append(list(values))
        else:
            columns.append(column.concat([Pictures([v]) if is_picture(v) else [v] for v in values]))
    return columns


def as_ops(name: str, operations: object) -> tuple[Op, ...]:
    """What a user passed as one transform or a list of them."""
    items = operations if isinstance(operations, list | tuple) else [operations]
    if not items:
        raise ValueError(f"{name} must not be empty")
    ops: list[Op] = []
    for item in items:
        if isinstance(item, Transform):
            ops += item.parts()
        elif isinstance(item, type) and issubclass(item, Transform):
            raise TypeError(f"{name} has the class {item.__name__}; write {item.__name__}()")
        elif callable(item):
            ops.append(Function(item))
        else:
            raise TypeError(f"{name} must be transforms or functions, not {item!r}")
    return tuple(ops)


def infer_chain(ops: Sequence[Op], fields: Sequence[Field], outputs: int) -> Sequence[Field]:
    """What a chain gives. Only `outputs` can tell how many columns a function returns."""
    first = next((i for i, op in enumerate(ops) if type(op) is Function), len(ops))
    for op in ops[: first + 1]:
        fields = infer_named(op, fields)
    if first < len(ops):
        fields = [Field()] * outputs
        last = max(i for i, op in enumerate(ops) if not op.keeps_column_count)
        for op in ops[last + 1 :]:
            fields = infer_named(op, fields)
    return fields
