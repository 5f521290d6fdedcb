"""Streams that look at their child's rows: filter, recovery from bad rows, and buckets."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from minddata.core import block as blocks
from minddata.core import column
from minddata.core.block import Block
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys, keys_at
from minddata.core.typing import Array
from minddata.engine.batching import as_batches
from minddata.engine.producer import Ahead, Piece, Producer
from minddata.engine.view import Context, State
from minddata.plan.batches import LENGTH, Bucket, Padding
from minddata.plan.combining import Failed
from minddata.plan.nodes import Unary
from minddata.plan.ordering import KEEP, Recover

MAX_BAD_ROWS_IN_A_ROW = 1000


class _OverChild(Producer):
    def __init__(self, node: Unary, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, context, state)
        self.node, self._keys = node, keys

    def pieces(self, restart: State) -> Ahead:
        return Ahead(self.node.child, self._keys, self.context, restart)


def _notes(block: Block, name: str) -> Array:
    return np.asarray(column.load(block.columns[name])).reshape(len(block))


class FilterView(_OverChild):
    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        for piece in self.pieces(restart):
            kept = np.flatnonzero(_notes(piece.block, KEEP))
            block = piece.block.without(KEEP)
            yield block if len(kept) == len(block) else block.select(kept), piece.restart()


class RecoverView(_OverChild):
    """A bad row takes the next good one's values, or at the very end the last good one's."""

    node: Recover

    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        held: tuple[Block, State] | None = None  # kept back, in case only bad rows follow
        bad, point, error = 0, None, None
        for piece in self.pieces(restart):
            block = piece.block
            point = point if bad else piece.restart()
            if len(block):
                if held:
                    yield held
                good = replace(block, error=None)
                held = self._with_copies(good, bad, 0), point
                bad, point = 0, piece.restart(len(block))
            if block.error is not None:
                error, bad = block.error, bad + 1
                if block.is_fatal or bad >= MAX_BAD_ROWS_IN_A_ROW:
                    yield from filter(None, [held])
                    fatal = error if block.is_fatal else _gave_up(bad, error)
                    yield replace(block.select(slice(0)), error=fatal), point
                    return
                self.context.report.add(str(error))
        if held:
            yield self._with_copies(held[0], 0, bad), held[1]
        elif error is not None:
            raise _gave_up(bad, error)

    def _with_copies(self, block: Block, before: int, after: int) -> Block:
        if not self.node.replaces or not before + after:
            return block
        copies = block.shared().select(np.full(before + after, 0 if before else len(block) - 1))
        copies = replace(copies, keys=keys_at(copies.keys.item(0), np.arange(len(copies))))
        return blocks.concat([copies, block] if before else [block, copies])


def _gave_up(count: int, last: PipelineError) -> PipelineError:
    error = type(last)(f"{count} rows in a row are bad, so the fault is not theirs. {last}")
    error.__cause__ = last.__cause__
    return error


class BucketView(_OverChild):
    """It restarts at the oldest waiting row, and passes over the rows that had left by then."""

    node: Bucket

    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        node = self.node
        waiting: list[list[tuple[Piece, int]]] = [[] for _ in node.sizes]
        firsts: list[int] = restart["firsts"] if restart else [0] * len(node.sizes)
        seen = 0

        def emit(bucket: int) -> tuple[Block, State]:
            oldest = min((rows[0] for rows in waiting if rows), key=_position)
            starts = [_position(rows[0]) if rows else seen for rows in waiting]
            point = {**oldest[0].restart(oldest[1]), "firsts": list(map(max, starts, firsts))}
            rows, waiting[bucket] = waiting[bucket], []
            return self._batch(bucket, rows), point

        for piece in self.pieces(restart):
            for row, length in enumerate(_notes(piece.block, LENGTH).tolist()):
                bucket, seen = bisect_right(node.boundaries, length), piece.position + row + 1
                if seen > firsts[bucket]:
                    waiting[bucket].append((piece, row))
                    if len(waiting[bucket]) == node.sizes[bucket]:
                        yield emit(bucket)
            if piece.block.error is not None:
                yield piece.block.without(LENGTH).select(slice(0)), None
        for bucket in range(0 if node.drop_remainder else len(waiting)):
            if waiting[bucket]:
                yield emit(bucket)

    def _batch(self, bucket: int, rows: list[tuple[Piece, int]]) -> Block:
        node, parts = self.node, []
        for _, run in groupby(rows, lambda each: each[0].position):
            members = list(run)
            block = members[0][0].block.without(LENGTH)
            parts.append(replace(block.select(np.array([row for _, row in members])), error=None))
        whole, padding = blocks.concat(parts), node.padding
        if node.pads_to_boundary:
            if bucket == len(node.boundaries):
                error = ValueError(
                    f"with pad_to_bucket_boundary, lengths must be below {node.boundaries[-1]}"
                )
                return whole.cut(column.RowError(0, [], error))
            size = node.boundaries[bucket] - 1
            padding = {
                name: _up_to(size, each, whole.columns[name]) for name, each in padding.items()
            }
        return as_batches(np.array([0, len(rows)]), padding, whole)


def _position(row: tuple[Piece, int]) -> int:
    return row[0].position + row[1]


def _up_to(size: int, padding: Padding, values: column.Column) -> Padding:
    shape = padding.shape
    if shape is None and padding.is_listed:
        shape = (None,) * column.rows(values)[0].ndim
    if shape is None:
        return padding
    return padding._replace(shape=tuple(size if each is None else each for each in shape))


class FailedView(Producer):
    def __init__(self, node: Failed, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, context, state)
        self._node = node

    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        nothing = np.zeros(0, np.uint64)
        yield (
            Block(
                {name: [] for name in self._node.schema}, nothing, nothing, str, self._node.error
            ),
            None,
        )
