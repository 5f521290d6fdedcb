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
from minddata.core.pool import home
from minddata.core.schema import Field
from minddata.core.task import PoolClosed
from minddata.core.typing import Array
from minddata.core.values import IMMUTABLE, as_array, as_column, for_user
from minddata.ops.base import Op, Transform, infer_named
from minddata.ops.pictures import Pictures, is_picture, to_user
from minddata.ops.row_key import RowCursor, on_rows
from minddata.ops.steps import Numbered, Step

_WHOLE_NUMBERS = frozenset([bool, int, np.bool_, np.int32, np.int64])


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

    def caller(self, cursor: RowCursor) -> Callable[..., Any]:
        """What to call with the values of the cursor's row."""
        if not self._takes_rng and not cursor.reseeds_globals:
            return self.function

        def call(*values: Any) -> Any:
            if cursor.reseeds_globals:
                cursor.reseed_globals()
            if self._takes_rng:
                return self.function(*values, rng=np.random.default_rng(cursor.key))
            return self.function(*values)

        return call

    def kept(self, result: Any) -> Any:
        """A copy, since the function may keep and reuse its own arrays."""
        if not isinstance(result, tuple):
            return _snapshot(result)
        if not result:
            raise ValueError("the function returned no columns")
        return tuple(map(_snapshot, result)) if len(result) > 1 else _snapshot(result[0])


@dataclass(frozen=True, eq=False)
class Note(Function):
    """A function that says one thing of each row: whether to keep it, or how long it is."""

    kind: type

    def kept(self, result: Any) -> Any:
        if type(result) in _WHOLE_NUMBERS:
            return self.kind(result)
        if result is None or np.size(result) != 1:
            raise TypeError(f"it must return one {self.kind.__name__}, not {result!r}")
        return self.kind(np.asarray(result).item())

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [Field()]


def _snapshot(value: Any) -> Any:
    kind = type(value)
    if kind is np.ndarray and value.dtype in NUMBER_TYPES:
        return value.copy()
    if kind in IMMUTABLE and (kind is not int or value.bit_length() < 64):
        return value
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
    keys, pool, width = [each.keys() for each in draws], home(), None
    results: list[Any] = []
    with on_rows(keys[0]) as cursor:
        calls = [(f, f.caller(cursor), f.kept, k) for f, k in zip(functions, keys, strict=True)]
        for cursor.row, values in enumerate(zip(*map(to_user, columns), strict=True)):
            if pool.is_closed:
                raise PoolClosed
            try:
                result = None
                for function, call, kept, cursor.keys in calls:  # noqa: B007
                    result = kept(call(*(values if result is None else _as_arguments(result))))
                count = len(result) if type(result) is tuple else 1
                if count != width:
                    if results:
                        raise ValueError(f"gave {count} columns, after {width} before")
                    width = count
            except Exception as error:
                raise RowError(cursor.row, _as_columns(results), error, function.name) from error
            results.append(result)
    return _as_columns(results)


def _as_arguments(result: Any) -> list[Any]:
    values = result if type(result) is tuple else [result]
    return [value if is_picture(value) else for_user(_as_held(value)) for value in values]


def _as_held(value: Any) -> Array:
    return value if type(value) is np.ndarray else as_array(value)


def _as_columns(results: list[Any]) -> list[Column]:
    if results and type(results[0]) is tuple:
        return [_as_column(list(values)) for values in zip(*results, strict=True)]
    return [_as_column(results)] if results else []


def _as_column(values: list[Any]) -> Column:
    kinds = set(map(type, values))
    if kinds <= IMMUTABLE:
        return as_column(values)
    if kinds == {np.ndarray}:
        return values
    return column.concat([Pictures([v]) if is_picture(v) else [_as_held(v)] for v in values])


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
