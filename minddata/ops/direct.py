"""Calling a transform on one row, through the same steps that `map` runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core.column import RowError
from minddata.ops.base import Op
from minddata.ops.fusion import fuse
from minddata.ops.pictures import from_user, to_user
from minddata.ops.repeated import Shortcut, shortcut
from minddata.ops.row_key import direct_call_key
from minddata.ops.steps import numbered

_MAX_SHORTCUTS = 1024
_NO_KEY = np.zeros(1, np.uint64)


class DirectCall:
    def __init__(self, ops: Sequence[Op]) -> None:
        self._steps = fuse(numbered(ops))
        self._is_random = any(op.is_random for op in ops)
        self._only_op = ops[0] if len(ops) == 1 else None
        self._shortcuts: dict[object, Shortcut | None] = {}

    def __call__(self, values: Sequence[Any]) -> Any:
        if self._only_op is None or len(values) != 1 or type(image := values[0]) is not np.ndarray:
            return self._through_steps(values)
        if known := self._shortcuts.get(form := (image.shape, image.dtype)):
            return known(image)
        result = self._through_steps(values)
        if form not in self._shortcuts and image.dtype.isnative:
            if len(self._shortcuts) >= _MAX_SHORTCUTS:
                self._shortcuts.clear()
            self._shortcuts[form] = shortcut(self._only_op, image)
        return result

    def _through_steps(self, values: Sequence[Any]) -> Any:
        if not values:
            raise TypeError("a transform needs something to transform")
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
