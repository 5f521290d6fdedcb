"""An op's own code for one row, which a direct call runs once the row's form has been checked.

On a small image, wrapping the row in columns and steps would cost more than the pixels do.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any, TypeGuard

import numpy as np

from minddata.core.keys import Draws
from minddata.core.roles import Boxes
from minddata.core.typing import Array
from minddata.core.values import borrowed, for_user
from minddata.ops.annotations import Path
from minddata.ops.base import OneToOne, Op
from minddata.ops.joint import IMAGE_AND_BOXES, Jointly, Views
from minddata.ops.kinds import Geometric, sizes_of
from minddata.ops.moves import Move, Sizes
from minddata.ops.row_key import direct_call_key

Shortcut = Callable[..., Any]
"""From a row of arrays and PIL images, which it leaves as they are, to the user's own results."""
_NO_DRAWS = Draws(np.zeros(1, np.uint64), 0)


class CalledByRow(Op):
    @abstractmethod
    def call(self, *values: Any) -> Any:
        """The result for one checked row of read-only arrays or PIL images."""


class OnArrays(CalledByRow, OneToOne):
    """An op that takes a PIL image as the array of its pixels."""

    def call(self, *values: Any) -> Any:
        return self.compute(np.asarray(values[0]))


def has_shortcuts(op: Op) -> bool:
    return isinstance(op, CalledByRow | Geometric | Views | Jointly) or _only_computes(op)


def _only_computes(op: Op) -> TypeGuard[OneToOne]:
    return type(op).apply is OneToOne.apply


def shortcut(op: Op, row: Sequence[Any]) -> Shortcut | None:
    """What stands for `op` on any row of these dtypes and shapes, if anything does."""
    are_arrays = all(type(value) is np.ndarray for value in row)
    if isinstance(op, CalledByRow):
        return partial(_on_array if are_arrays and len(row) == 1 else _on_row, op.call)
    if not are_arrays:
        return None
    if _only_computes(op):
        return partial(_on_array, op.compute)
    if isinstance(op, Jointly) and op.cast == IMAGE_AND_BOXES:
        ((_, role),) = op.cast.having(Boxes)
        return partial(_with_boxes, _paths(op.op, sizes_of([row[0]])), role, op.op.shows_everything)
    if len(row) > 1 or not isinstance(op, Geometric | Views):
        return None
    sizes = sizes_of(list(row))
    if isinstance(op, Views):
        return partial(_views, [view.sample(_NO_DRAWS, sizes) for view in op.views])
    if op.is_random:
        return lambda image: _moved(_drawn(op, sizes), image)
    return partial(_moved, op.sample(_NO_DRAWS, sizes))


def _on_array(call: Shortcut, value: Array) -> Any:
    result = call(borrowed(value))
    return for_user(result) if type(result) is np.ndarray else _owned(result, value)


def _on_row(call: Shortcut, *row: Any) -> Any:
    result = call(*[borrowed(each) if type(each) is np.ndarray else each for each in row])
    if type(result) is tuple:
        return tuple([_owned(*pair) for pair in zip_longest(result, row)])
    return _owned(result, row[0])


def _owned(result: Any, given: Any) -> Any:
    if isinstance(result, np.ndarray):
        return for_user(result)
    return result.copy() if result is given else result


def _moved(moves: Sequence[Move], image: Array) -> Array:
    result = image
    for move in moves:
        result = move.apply(result, 0)
    return result.copy() if result is image or result.base is not None else result


def _drawn(op: Geometric, sizes: Sizes) -> Sequence[Move]:
    return op.sample(Draws(np.array([direct_call_key()], np.uint64), 0), sizes)


def _views(views: Sequence[Sequence[Move]], image: Array) -> Array | tuple[Array, ...]:
    results = tuple(_moved(moves, image) for moves in views)
    return results if len(results) > 1 else results[0]


def _paths(op: Geometric, sizes: Sizes) -> Callable[[], Path]:
    if op.is_random:
        return lambda: Path.of(_drawn(op, sizes), sizes)
    path = Path.of(op.sample(_NO_DRAWS, sizes), sizes)
    return lambda: path


def _with_boxes(
    paths: Callable[[], Path], role: Boxes, keeps_all: bool, image: Array, boxes: Array
) -> tuple[Array, Array]:
    path, boxes = paths(), boxes.copy()
    has_area = path.move_boxes(boxes, 0, role)
    return _moved(path.moves, image), boxes if keeps_all else boxes.compress(has_area, axis=0)
