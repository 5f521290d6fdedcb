"""Streams that look at their child's rows: filter, recovery from bad rows, and buckets."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap

import numpy as np

from minddata.core import block as blocks
from minddata.core import column
from minddata.core.block import Block
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys, keys_at
from minddata.core.typing import Array
from minddata.engine.batching import as_batches
from minddata.engine.producer import Ahead, Producer
from minddata.engine.view import Context, State, shares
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


class _Waiting:
    """The rows in one bucket. They are copied out, so that a rare length holds no whole morsels."""

    def __init__(self) -> None:
        self.positions: list[int] = []
        self.parts: deque[tuple[Block, State]] = deque()
        """Rows, with the state from which the child gives them again."""

    def take(self, count: int) -> Block:
        del self.positions[:count]
        taken: list[Block] = []
        while count and self.parts:
            block, child = self.parts.popleft()
            if len(block) > count:
                self.parts.appendleft((block.select(slice(count, None)), child))
                block = block.select(slice(count))
            taken.append(block)
            count -= len(block)
        return blocks.concat(taken)


class BucketView(_OverChild):
    """It restarts at the oldest waiting row, and passes over the rows that had left by then."""

    node: Bucket

    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        node, end = self.node, 0
        waiting = [_Waiting() for _ in node.sizes]
        firsts: list[int] = restart["firsts"] if restart else [0] * len(node.sizes)

        def emit(seen: int, bucket: int) -> tuple[Block, State]:
            starts = [min([*each.positions[:1], seen]) for each in waiting]
            oldest = waiting[starts.index(min(starts))]
            point = {"position": min(starts), "child": oldest.parts[0][1]}
            point["firsts"] = list(map(max, starts, firsts))
            return self._batch(bucket, waiting[bucket].take(node.sizes[bucket])), point

        for piece in self.pieces(restart):
            rows, end = piece.block.without(LENGTH), piece.position + len(piece.block)
            buckets = np.searchsorted(node.boundaries, _notes(piece.block, LENGTH), "right")
            full = []  # for each batch, how many rows had come when it filled
            for bucket, at in shares(buckets) if len(rows) else ():
                if len(at := at[at >= firsts[bucket] - piece.position]):
                    each, size = waiting[bucket], node.sizes[bucket]
                    each.positions += (at + piece.position).tolist()
                    each.parts.append((replace(rows.select(at), error=None), piece.child))
                    full += [(last + 1, bucket) for last in each.positions[size - 1 :: size]]
            yield from starmap(emit, sorted(full))
            if rows.error is not None:
                yield rows.select(slice(0)), None
        for bucket in range(0 if node.drop_remainder else len(waiting)):
            if waiting[bucket].positions:
                yield emit(end, bucket)

    def _batch(self, bucket: int, whole: Block) -> Block:
        node, padding = self.node, self.node.padding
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
        return as_batches(np.array([0, len(whole)]), padding, whole)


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
