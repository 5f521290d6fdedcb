"""Views that only reorder: arithmetic on positions."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import numpy as np

from minddata.core.block import Block
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys, derive
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.view import SHUFFLE_KEYS, Context, Over, State, View
from minddata.order.sampling import Sampling, Stage
from minddata.order.shuffles import local_permutation, permutation, stream_order
from minddata.order.stages import chain_order
from minddata.plan.ordering import Sample, Shuffle, Slice

_LEAST_STRETCH = 1024


class SliceView(Over):
    def __init__(self, node: Slice, child: View) -> None:
        super().__init__(child)
        self._start, self._count = node.start, sys.maxsize if node.count is None else node.count

    def reach(self, stop: int) -> int:
        return max(self.child.reach(self._start + min(stop, self._count)) - self._start, 0)

    def submit(self, positions: Array) -> Task[Block]:
        return self.child.submit(positions + self._start)

    def advance(self, floor: int) -> State:
        return self.child.advance(self._start + min(floor, self._count))


class Permuted(Over):
    """The child's items at `order`."""

    def __init__(self, child: View, order: Array) -> None:
        super().__init__(child)
        self._order = order
        self._lowest_ahead = np.minimum.accumulate(order[::-1])[::-1]

    def reach(self, stop: int) -> int:
        return min(stop, len(self._order))

    def submit(self, positions: Array) -> Task[Block]:
        wanted = self._order[positions]
        needed = int(wanted.max()) + 1
        if self.child.reach(needed) < needed:
            raise PipelineError("the dataset has fewer rows than when it was split")
        return self.child.submit(wanted)

    def advance(self, floor: int) -> State:
        ahead = self._lowest_ahead
        return self.child.advance(ahead.item(min(floor, len(ahead) - 1)) if len(ahead) else 0)


def shuffle_key(node: Shuffle, keys: PassKeys) -> int:
    return derive(keys.own, SHUFFLE_KEYS, len(node.find(Shuffle)))


def shuffle_view(node: Shuffle, keys: PassKeys, context: Context, state: State) -> View:
    key = shuffle_key(node, keys)
    if node.length is None:
        child = context.view(node.child, keys, state and state["child"])
        return _StreamShuffle(child, node.window, key, state)
    order = local_permutation(np.arange(node.length), node.window, key)
    return Permuted(context.view(node.child, keys, state), order)


class _StreamShuffle(Over):
    """Learns the length only on meeting the end. A stream that fits is shuffled fully."""

    def __init__(self, child: View, window: int, key: int, state: State) -> None:
        super().__init__(child)
        self._window, self._key = window, key
        self._end: int | None = state and state["end"]
        self._is_probed = state is not None
        self._floor = self._base = 0
        self._order: Array = np.zeros(0, np.int64)
        """The child's positions for ours from `_base` on. Its last `window` are provisional."""

    def _cover(self, stop: int) -> None:
        """Make `_order` right from the floor up to `stop`."""
        window, end = self._window, self._end
        if not self._is_probed:
            self._is_probed, found = True, self.child.reach(window + 1)
            self._end = end = found if found <= window else None
        covered = self._base + len(self._order)
        if covered >= stop + window or covered == end:
            return
        if end is not None and end <= window:
            self._base, self._order = 0, permutation(end, self._key)
            return
        last = stop + window + max(window, _LEAST_STRETCH)
        items = range(max(self._floor - window, 0), last)
        items = items if end is None else range(min(items.start, end), min(last, end))
        self._base, self._order = items.start, stream_order(items, window, self._key)

    def reach(self, stop: int) -> int:
        self._cover(stop)
        if self._end is None and stop > self._base:
            needed = int(self._order[: stop - self._base].max()) + 1
            if (found := self.child.reach(needed)) < needed:
                self._end, self._base, self._order = found, -1, self._order[:0]
                self._cover(stop)
        return stop if self._end is None else min(stop, self._end)

    def submit(self, positions: Array) -> Task[Block]:
        wanted = self._order[positions - self._base]
        self.child.reach(int(wanted.max()) + 1)
        return self.child.submit(wanted)

    def advance(self, floor: int) -> State:
        self._floor = floor
        self._cover(floor + self._window)
        ahead = self._order[max(floor - self._base, 0) :][: 2 * self._window]
        lowest = int(ahead.min()) if len(ahead) else self._end or 0
        return {"end": self._end, "child": self.child.advance(lowest)}


def sample_view(node: Sample, keys: PassKeys, context: Context, state: State) -> View:
    is_sharded = any(stage.is_sharded for stage in node.stages)
    child = context.view(node.child, keys.ordered_by(keys.shared) if is_sharded else keys, state)
    count, stage = node.child.length, node.stages[0]
    if count is None:
        if len(node.stages) == 1 and isinstance(stage, Sampling) and not stage.shuffle:
            return _Strided(child, stage)
        count = node.count if node.count is not None else _whole_length(child, context)
    return Permuted(child, sampled_positions(node.stages, count, keys))


def sampled_positions(stages: Sequence[Stage], count: int, keys: PassKeys) -> Array:
    return chain_order(stages, count, keys.derive(SHUFFLE_KEYS)).all()[0]


def _whole_length(view: View, context: Context) -> int:
    stop = _LEAST_STRETCH
    while (found := view.reach(stop)) == stop:
        if context.report.fatal is not None:
            raise context.report.fatal
        stop *= 2
    return found


class _Strided(Over):
    """A shard of a stream. Padding repeats the last row, since the first ones are long gone."""

    def __init__(self, child: View, sampling: Sampling) -> None:
        super().__init__(child)
        self._sampling, self._rows = sampling, 0

    def reach(self, stop: int) -> int:
        stop = min(stop, self._sampling.num_samples or stop)
        self._rows = max(self._rows, self.child.reach(stop * self._sampling.num_shards))
        return min(stop, self._sampling.length(self._rows))

    def submit(self, positions: Array) -> Task[Block]:
        places = positions * self._sampling.num_shards + self._sampling.shard_id
        return self.child.submit(np.minimum(places, self._rows - 1))

    def advance(self, floor: int) -> State:
        return self.child.advance(floor * self._sampling.num_shards)
