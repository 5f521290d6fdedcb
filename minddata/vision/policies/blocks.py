"""The steps of a published policy on a whole block of uint8 RGB images."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.kernels.edits import Change, Edit
from minddata.kernels.resize import Inter
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Move, Sizes

_MOST_MAPPED_PIXELS = 96 * 96  # beyond this, OpenCV's warp gains more than its call costs
_KEPT_SIZES = 4


class _Program(NamedTuple):
    """For images of one size, what each pick does."""

    changes: Array
    amounts: Array
    maps: Array
    moves: dict[int, Move]
    """Of the picks that the loop leaves unwritten."""


class BlockSteps:
    """Pick 0 changes nothing, and the others are `ops`: each a single move, or has an edit."""

    def __init__(self, ops: Sequence[Any], fill: tuple[int, ...]) -> None:
        self._ops, self._fill = ops, (fill * 3)[:3]
        self._program = lru_cache(_KEPT_SIZES)(self._build)

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockSteps, (self._ops, self._fill)

    def run(self, images: Array, steps: Sequence[Array]) -> Array:
        """Each step has a pick for each row."""
        from minddata.kernels.edit_loop import edited

        changes, amounts, maps, moves = self._program(*images.shape[1:3])
        for picks in steps:
            result = edited(images, [Edit(changes[picks], amounts[picks])], maps, self._fill)
            for row in np.flatnonzero(changes[picks] == Change.UNWRITTEN).tolist():
                result[row] = moves[picks.item(row)].apply(images[row], 0)
            images = result
        return images

    def _build(self, height: int, width: int) -> _Program:
        edits, moves = [Edit(Change.NOTHING)], {}
        maps: list[Array] = []
        for op in self._ops:
            if not isinstance(op, Geometric):
                edits.append(op.edit)
                continue
            (move,) = op.sample(Draws(np.zeros(1, np.uint64), 0), Sizes(height, width))
            if height * width <= _MOST_MAPPED_PIXELS and op.resampling in (None, Inter.NEAREST):
                edits.append(Edit(Change.GATHER, len(maps)))
                maps.append(_pixel_map(move, height, width))
            else:
                moves[len(edits)] = move
                edits.append(Edit(Change.UNWRITTEN))
        changes, amounts = map(np.array, zip(*edits, strict=True))
        lines = np.array(maps, np.uint16).reshape(len(maps), height * width)
        return _Program(changes, amounts, lines, moves)


def _pixel_map(move: Move, height: int, width: int) -> Array:
    """What the move makes of an RGB image whose pixels spell their own numbers."""
    numbers = np.arange(height * width, dtype="<u4").view(np.uint8).reshape(height, width, 4)
    moved = move.for_masks(255).apply(numbers[..., :3].copy(), 0)
    return moved[..., :2].copy().view("<u2").ravel()
