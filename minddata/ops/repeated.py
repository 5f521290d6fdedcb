"""Direct calls of a geometric op on an array of a dtype and shape that it has accepted before.

The checks are not repeated, and a fixed op's moves are kept.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.ops.base import Op
from minddata.ops.joint import Views
from minddata.ops.kinds import Geometric, sizes_of
from minddata.ops.moves import Move, Sizes
from minddata.ops.row_key import direct_call_key

Shortcut = Callable[[Array], Any]


def shortcut(op: Op, image: Array) -> Shortcut | None:
    """What gives the result of `op` for any array like `image`."""
    if not isinstance(op, Geometric | Views) or image.dtype.kind not in "biuf":
        return None
    sizes, unused = sizes_of([image]), Draws(np.zeros(1, np.uint64), 0)
    if isinstance(op, Views):
        return partial(_views, [view.sample(unused, sizes) for view in op.views])
    if op.is_random:
        return partial(_drawn, op, sizes)
    return partial(_moved, op.sample(unused, sizes))


def _moved(moves: Sequence[Move], image: Array) -> Array:
    result = image
    for move in moves:
        result = move.apply(result, 0)
    return result.copy() if result is image or result.base is not None else result


def _drawn(op: Geometric, sizes: Sizes, image: Array) -> Array:
    return _moved(op.sample(Draws(np.array([direct_call_key()], np.uint64), 0), sizes), image)


def _views(views: Sequence[Sequence[Move]], image: Array) -> Array | tuple[Array, ...]:
    results = tuple(_moved(moves, image) for moves in views)
    return results if len(results) > 1 else results[0]
