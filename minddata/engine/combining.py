"""Views over several children: side by side, or one after the other."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from minddata.core.block import Block, interleave
from minddata.core.errors import PipelineError, located
from minddata.core.keys import PassKeys, derive
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.producer import Ahead
from minddata.engine.view import BRANCH_KEYS, SEGMENT_KEYS, Context, State, View, shares
from minddata.ops.pictures import as_input, to_user
from minddata.ops.row_key import on_rows
from minddata.plan.combining import Concat, Failed, FlatMap, Zip
from minddata.plan.nodes import Node
from minddata.plan.ordering import Repeat
from minddata.plan.rewrites import optimize


def branch_keys(keys: PassKeys, branch: int) -> PassKeys:
    """Zipped branches shuffle alike, so their rows stay paired, and are augmented apart."""
    return replace(keys, rows=derive(keys.rows, BRANCH_KEYS, branch))


class ZipView(View):
    def __init__(self, node: Zip, keys: PassKeys, context: Context, state: State) -> None:
        self._pool = context.pool
        self._branches = [
            context.view(branch, branch_keys(keys, number), state and state[number])
            for number, branch in enumerate(node.branches)
        ]

    def reach(self, stop: int) -> int:
        for branch in self._branches:
            stop = branch.reach(stop)
        return stop

    def submit(self, positions: Array) -> Task[Block]:
        return self._pool.submit("zip", _zipped, *(b.submit(positions) for b in self._branches))

    def advance(self, floor: int) -> State:
        return [branch.advance(floor) for branch in self._branches]


def _zipped(*blocks: Block) -> Block:
    shortest = min(blocks, key=len)
    cut = [block.select(slice(len(shortest))) if shortest.error else block for block in blocks]
    columns = {name: values for block in cut for name, values in block.columns.items()}
    return replace(cut[0], columns=columns, error=shortest.error, is_fatal=shortest.is_fatal)


@dataclass
class _Segment:
    plan: Node
    keys: PassKeys
    restart: State
    """What gives this segment and all after it again."""
    start: int = 0
    state: State = None
    view: View | None = None


class _Chain(View):
    """Segments in a row. One of known length is bound only if a row of it is asked for."""

    def __init__(self, node: Node, keys: PassKeys, context: Context, state: State) -> None:
        self.keys, self.context, self._stage = keys, context, str(node)
        self._initial, self._floor = state, 0
        self._segments: list[_Segment] = []
        self._upcoming: Iterator[_Segment] | None = None
        self._end: int | None = None

    @abstractmethod
    def segments(self, restart: State) -> Iterator[_Segment]: ...

    def error_if_empty(self) -> PipelineError | None:
        """What a segment without rows means."""
        return None

    def _append(self, start: int) -> None:
        is_first = self._upcoming is None
        if self._upcoming is None:
            self._upcoming = self.segments(self._initial and self._initial["restart"])
        self.context.pool.check_open()
        if (segment := next(self._upcoming, None)) is None:
            self._end = start
            return
        segment.start = start
        segment.state = self._initial["child"] if is_first and self._initial else None
        self._segments.append(segment)
        self._release()

    def _view(self, segment: _Segment) -> View:
        if segment.view is None:
            segment.view = self.context.view(segment.plan, segment.keys, segment.state)
            segment.view.advance(max(self._floor - segment.start, 0))
        return segment.view

    def reach(self, stop: int) -> int:
        if self._upcoming is None:
            self._append(self._initial["start"] if self._initial else 0)
        while self._end is None and stop > (last := self._segments[-1]).start:
            wanted, length = stop - last.start, last.plan.length
            found = self._view(last).reach(wanted) if length is None else min(wanted, length)
            if found == wanted:
                break
            if not found and (error := self.error_if_empty()):
                last.plan, last.state, last.view = Failed(error, last.plan.schema), None, None
            else:
                self._append(last.start + found)
        return stop if self._end is None else min(stop, self._end)

    def submit(self, positions: Array) -> Task[Block]:
        starts = [segment.start for segment in self._segments]
        places, tasks = [], []
        for number, at in shares(np.searchsorted(starts, positions, "right") - 1):
            view, inner = self._view(self._segments[number]), positions[at] - starts[number]
            view.reach(int(inner.max()) + 1)
            places.append(at)
            tasks.append(view.submit(inner))
        if len(tasks) == 1:
            return tasks[0]
        return self.context.pool.submit(self._stage, partial(interleave, places), *tasks)

    def advance(self, floor: int) -> State:
        self._floor = floor
        self._release()
        if not self._segments:
            return self._initial
        first = self._segments[0]
        child = first.view.advance(max(floor - first.start, 0)) if first.view else first.state
        return {"start": first.start, "restart": first.restart, "child": child}

    def _release(self) -> None:
        while len(self._segments) > 1 and self._segments[1].start <= self._floor:
            del self._segments[0]


def _numbered(plans: Sequence[Node], numbers: Iterator[int], keys: PassKeys) -> Iterator[_Segment]:
    for number in numbers:
        yield _Segment(plans[number % len(plans)], keys.derive(SEGMENT_KEYS, number), number)


class ConcatView(_Chain):
    def __init__(self, node: Concat, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, keys, context, state)
        self._branches = node.branches

    def segments(self, restart: State) -> Iterator[_Segment]:
        return _numbered(self._branches, iter(range(restart or 0, len(self._branches))), self.keys)


class RepeatView(_Chain):
    def __init__(self, node: Repeat, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, keys, context, state)
        self._node = node

    def advance(self, floor: int) -> State:
        period, passes = self._node.child.length, self._node.count
        if period and self._upcoming is None and self._initial is None:  # jump, do not count up
            number = min(floor // period, passes or floor)
            self._initial = {"start": number * period, "restart": number, "child": None}
        return super().advance(floor)

    def segments(self, restart: State) -> Iterator[_Segment]:
        first, passes = restart or 0, self._node.count
        numbers = count(first) if passes is None else iter(range(first, passes))
        return _numbered([self._node.child], numbers, self.keys)

    def error_if_empty(self) -> PipelineError | None:
        if self._node.count is not None:
            return None
        # To end here would give this rank fewer steps than `take` promised the others.
        return PipelineError(
            "an endless repeat() met a pass without rows; "
            "check the shard, filter, skip or drop_remainder before it"
        )


class FlatMapView(_Chain):
    def __init__(self, node: FlatMap, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, keys, context, state)
        self._node = node

    def segments(self, restart: State) -> Iterator[_Segment]:
        return _flattened(self._node, self.keys, self.context, restart)


def _flattened(
    node: FlatMap, keys: PassKeys, context: Context, restart: State
) -> Iterator[_Segment]:
    for piece in Ahead(node.child, keys, context, restart):
        block = piece.block.convert(as_input, list(piece.block.columns))
        for row, values in enumerate(zip(*map(to_user, block.columns.values()), strict=True)):
            try:
                with on_rows(block.keys[row : row + 1]):
                    plan = optimize(node.plan_of(*values))
                if tuple(plan.schema) != node.columns:
                    raise ValueError(
                        f"it gave columns {list(plan.schema)}, not {list(node.columns)}"
                    )
            except Exception as error:
                failure = located(error, f"{block.origin(block.ids.item(row))}, in flat_map")
                yield _Segment(Failed(failure, node.schema), keys, piece.restart(row))
                return
            yield _Segment(
                plan, keys.derive(SEGMENT_KEYS, piece.position + row), piece.restart(row)
            )
        if block.error is not None:
            yield _Segment(Failed(block.error, node.schema), keys, piece.restart(len(block)))
            return
