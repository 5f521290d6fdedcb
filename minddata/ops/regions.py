"""Decoding only the part of each picture that the moves after it will show."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from minddata.core.typing import Array, Box
from minddata.kernels.decode import Picture
from minddata.ops.moves import Ints, Move, Sizes, Span, Window, anywhere


def decoder(
    pictures: Sequence[Picture], moves: Sequence[Move], stages: Sequence[Sizes]
) -> tuple[Callable[[int], Array], int]:
    """What gives a row's pixels, and how many of the moves that has already made."""
    first = moves[0] if moves else None
    if isinstance(first, Window) and first.border is None:
        crops = _boxes(len(pictures), first.top, first.left, first.height, first.width)
        return lambda row: pictures[row].region(crops[row]), 1
    (top, bottom), (left, right) = (_shown(moves, stages, axis) for axis in (0, 1))
    if not anywhere((bottom - top < stages[0].height) | (right - left < stages[0].width)):
        return lambda row: pictures[row].pixels(), 0
    boxes = _boxes(len(pictures), top, left, bottom - top, right - left)
    return lambda row: pictures[row].pixels_within(boxes[row]), 0


def _shown(moves: Sequence[Move], stages: Sequence[Sizes], axis: int) -> Span:
    span: Span = 0, stages[-1][axis]
    for move, (before, after) in reversed(list(zip(moves, pairwise(stages), strict=True))):
        span = move.needs(span, axis, before[axis], after[axis])
    return span


def _boxes(count: int, *sides: Ints) -> list[Box]:
    columns = (
        [side] * count if isinstance(side, int) else np.resize(side, count).tolist()
        for side in sides
    )
    return list(zip(*columns, strict=True))
