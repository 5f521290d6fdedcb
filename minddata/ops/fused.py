"""A decoder, geometric ops and pointwise ops, in that order, run as one step.

All geometry is drawn first. Of each image, the part that it shows is then decoded, and resized
while it is in the cache. What remains (crops, pads and flips after the last resize, and all the
arithmetic) is one table lookup, left unwritten until its place in the batch is known.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from minddata.core import column, memory
from minddata.core.column import Column, Form, Plain, Unwritten
from minddata.core.dtype import UINT8
from minddata.core.keys import Draws
from minddata.core.typing import Array, Shape
from minddata.kernels.window import channel_count, fill_values, height_axis
from minddata.ops import regions
from minddata.ops.kinds import Decoder, Geometric, Pointwise, sizes_of
from minddata.ops.moves import IndexMove, Move, Resample, Sizes, after_moves
from minddata.ops.pictures import Pictures
from minddata.ops.steps import Numbered, PlainStep, forms_to_check

_MAX_TABLE_CHANNELS = 4
_SMALL_IMAGE_PIXELS = 96 * 96  # below this, Python per row costs more than gathering pixels


class FusedStep(PlainStep):
    def __init__(self, ops: Sequence[Numbered]) -> None:
        super().__init__(ops)
        self._decoder = next((op for op, _ in ops if isinstance(op, Decoder)), None)
        self._geometric = [(op, number) for op, number in ops if isinstance(op, Geometric)]
        self._pointwise = [op for op, _ in ops if isinstance(op, Pointwise)]
        self._planar = any(op.moves_channels_first for op in self._pointwise)
        self._keeps_pictures = self._geometric or any(op.keeps_pictures for op in self._pointwise)
        self._table = cache(self._build_table)

    def _apply(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        if len(columns) > 1 or (isinstance(columns[0], Pictures) and self._keeps_pictures):
            return super()._apply(columns, keys)
        values = column.load(columns[0])
        for form in (forms := forms_to_check(values)):
            self._check((form,), 0, None)
        return [self.transform(values, forms[0], keys)[0]]

    def transform(self, values: Plain, form: Form, keys: Array) -> tuple[Column, Sizes | None]:
        """The result for checked rows and, if they were encoded, the sizes that they had."""
        if self._decoder:
            pictures = [self._decoder.picture(row) for row in column.rows(values)]
            sizes = Sizes.of([(picture.height, picture.width) for picture in pictures])
            moves, stages = self._draw(sizes, keys)
            decode, made = regions.decoder(pictures, moves, stages)
            return self._fuse(decode, moves[made:], stages[made:], (0, 0, 3), len(keys)), sizes
        if form[0] == UINT8 and self._gains_from_lookup(values, form[1]):
            moves, stages = self._draw(sizes_of(values), keys)
            return self._fuse(values, moves, stages, values[0].shape, len(keys)), None
        result: list[Column] = [values]
        for op, number in self.ops:
            result = op.apply(result, Draws(keys, number))
        return result[0], None

    def _gains_from_lookup(self, values: Plain, shape: Shape) -> bool:
        channels = 1 if len(shape) == 2 else shape[-1] if len(shape) > 2 else None
        if not channels or channels > _MAX_TABLE_CHANNELS or None in shape[:-3] or 0 in shape:
            return False
        if not self._pointwise:
            is_block = isinstance(values, np.ndarray) and len(values) > 1
            return is_block and values[0].size <= _SMALL_IMAGE_PIXELS * channels
        if len(self.ops) == 1 and self._pointwise[0].is_faster_than_a_table:
            return False
        for op in self._pointwise:  # the table's channel is the input's last axis
            if op.moves_channels_first or op.reads_channels_first:
                return op.moves_channels_first
        return True

    def _draw(self, sizes: Sizes, keys: Array) -> tuple[list[Move], list[Sizes]]:
        """All moves, and the sizes before each and after the last."""
        moves: list[Move] = []
        stages = [sizes]
        for op, number in self._geometric:
            for move in op.sample(Draws(keys, number), stages[-1]):
                moves.append(move)
                stages.append(move.sizes(stages[-1]))
        return moves, stages

    def _fuse(
        self,
        images: Plain | Callable[[int], Array],
        moves: Sequence[Move],
        stages: Sequence[Sizes],
        like: tuple[int, ...],
        count: int,
    ) -> Column:
        """`like` is a shape with the images' leading axes and channels."""
        fetch = images if callable(images) else images.__getitem__
        if not stages[-1].are_equal or (self._decoder and not self._pointwise):
            moved = [after_moves(fetch(row), moves, row) for row in range(count)]
            if not self._pointwise:
                return moved
            return [self._lookup(i[None], [], [sizes_of([i])]).load()[0] for i in moved]

        split = _first_gathered(moves, stages)
        if split or not isinstance(images, np.ndarray):
            images = _staged(fetch, count, moves[:split], _with_size(like, stages[split]))
        return self._lookup(images, moves[split:], stages[split:])

    def _lookup(self, images: Array, moves: Sequence[Move], stages: Sequence[Sizes]) -> Lookup:
        channels = channel_count(images.shape[1:])
        table, adds_axis = self._table(channels, images.ndim == 3)
        *leading, height, width = _with_size(images.shape[1:], stages[-1])[
            : max(images.ndim - 2, 2)
        ]
        if images.ndim == 3 and not adds_axis:
            shape: tuple[int, ...] = (height, width)
        else:
            shape = (channels, height, width) if self._planar else (height, width, channels)
        return Lookup(images, moves, stages, table, self._planar, (len(images), *leading, *shape))

    def _build_table(self, channels: int, is_2d: bool) -> tuple[Array, bool]:
        """What the plain ops make of 0..255 in each channel, and if they add an axis to (H, W)."""
        ramp = np.arange(256, dtype=np.uint8)[:, None]
        values = ramp if is_2d else ramp[:, :, None].repeat(channels, axis=2)
        for op in self._pointwise:
            values = op.compute(values)
        table = values.reshape(channels, 256) if self._planar else values.reshape(256, channels).T
        return table.copy(), values.ndim == 3


class Lookup(Unwritten):
    """Images of one size, with index moves and a table still to apply."""

    def __init__(
        self,
        images: Array,
        moves: Sequence[Move],
        stages: Sequence[Sizes],
        table: Array,
        planar: bool,
        shape: tuple[int, ...],
    ) -> None:
        self.shape, self.dtype = shape, table.dtype
        count, channels = len(images), len(table)
        frames = math.prod(images.shape[1:-3])  # leading axes of a row share its draw
        ys, xs, fill = _trace(moves, stages)
        self._arguments = (
            images.reshape(count * frames, *stages[0], channels),
            _for_each_frame(ys, count, frames),
            _for_each_frame(xs, count, frames),
            fill_values(fill, channels, images.dtype),
            table,
            planar,
        )

    def write(self, out: Array) -> None:
        from minddata.kernels.lookup import lookup

        lookup(*self._arguments, out)


def _for_each_frame(indices: Array, count: int, frames: int) -> Array:
    return indices.repeat(frames * count // len(indices), axis=0)


def _trace(
    moves: Sequence[Move], stages: Sequence[Sizes]
) -> tuple[Array, Array, tuple[float, ...]]:
    """Follow the output's lines and columns back through the moves."""
    ys, xs = (np.arange(size, dtype=np.int64)[None] for size in stages[-1].of_all)
    fill, padding = None, None
    for move, before in zip(reversed(moves), reversed(stages[:-1]), strict=True):
        assert isinstance(move, IndexMove)
        ys, xs = move.trace(ys, xs, before)
        if move.fill is not None:
            fill, padding = move.fill, (ys < 0, xs < 0)
    if padding:
        ys, xs = np.where(padding[0], -1, ys), np.where(padding[1], -1, xs)
    return ys, xs, fill or (0,)


def _first_gathered(moves: Sequence[Move], stages: Sequence[Sizes]) -> int:
    """Where the lookup takes over: at equal sizes, before index moves with at most one fill."""
    first, fills = len(moves), 0
    for position in reversed(range(len(moves))):
        move = moves[position]
        if not isinstance(move, IndexMove) or (fills := fills + (move.fill is not None)) > 1:
            break
        if stages[position].are_equal:
            first = position
    return first


def _with_size(shape: tuple[int, ...], sizes: Sizes) -> tuple[int, ...]:
    axis = height_axis(len(shape))
    return (*shape[:axis], *sizes.of_all, *shape[axis + 2 :])


def _staged(
    fetch: Callable[[int], Array], count: int, moves: Sequence[Move], shape: tuple[int, ...]
) -> Array:
    if count == 1:
        return after_moves(fetch(0), moves, 0)[None]
    staged = memory.empty((count, *shape), np.dtype(np.uint8))
    last = moves[-1] if moves else None
    for row in range(count):
        if isinstance(last, Resample):
            last.apply(after_moves(fetch(row), moves[:-1], row), row, staged[row])
        else:
            staged[row] = after_moves(fetch(row), moves, row)
    return staged
