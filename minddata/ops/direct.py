"""Calling a transform on one row: by its op's shortcut, or through the steps that `map` runs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from minddata.core import column
from minddata.core.column import RowError
from minddata.core.schema import Field
from minddata.core.values import as_array
from minddata.ops.base import Op, infer_named
from minddata.ops.fusion import fuse
from minddata.ops.kinds import Decoder
from minddata.ops.pictures import from_user, is_picture, to_user
from minddata.ops.row_key import direct_call_key
from minddata.ops.shortcuts import Shortcut, has_shortcuts, shortcut
from minddata.ops.steps import Step, form_of, numbered

_MOST_FORMS = 1024
_NO_KEY = np.zeros(1, np.uint64)


class DirectCall:
    """A lone op checks each form of row once: its dtypes and shapes."""

    def __init__(self, ops: Sequence[Op]) -> None:
        self._ops = ops
        self._is_random = any(op.is_random for op in ops)
        self._has_shortcuts = len(ops) == 1 and has_shortcuts(ops[0])
        self._takes_any_length = self._has_shortcuts and isinstance(ops[0], Decoder)
        self._accepted: dict[object, Shortcut] = {}

    def __call__(self, values: Sequence[Any]) -> Any:
        if len(values) == 1 and type(value := values[0]) is np.ndarray:
            form: object = value.dtype, value.ndim if self._takes_any_length else value.shape
            if known := self._accepted.get(form):
                return known(value)
        if not values:
            raise TypeError("a transform needs something to transform")
        if not self._has_shortcuts:
            return self._through_steps(*values)
        row = [each if is_picture(each) else as_array(each) for each in values]
        form = self._form(row[0]) if len(row) == 1 else tuple(map(self._form, row))
        known = self._accepted.get(form) or self._accept(form, row)
        return known(*row)

    def _accept(self, form: object, row: Sequence[Any]) -> Shortcut:
        (op,) = self._ops
        infer_named(op, [Field(*form_of(from_user(value))) for value in row])
        if len(self._accepted) >= _MOST_FORMS:
            self._accepted.clear()
        self._accepted[form] = known = shortcut(op, row) or self._through_steps
        return known

    def _form(self, value: Any) -> object:
        if type(value) is not np.ndarray:
            return value.mode, value.size
        if value.dtype.kind == "O":
            return column.form([value])  # strings, bytes or dicts
        return value.dtype, value.ndim if self._takes_any_length else value.shape

    @cached_property
    def _steps(self) -> Sequence[Step]:
        return fuse(numbered(self._ops))

    def _through_steps(self, *values: Any) -> Any:
        keys = np.array([direct_call_key()], np.uint64) if self._is_random else _NO_KEY
        columns = [from_user(value) for value in values]
        try:
            for step in self._steps:
                columns = step.run(columns, keys)
        except RowError as failure:
            error = failure.error
        else:
            results = [to_user(result)[0] for result in columns]
            return results[0] if len(results) == 1 else tuple(results)
        raise error
