"""Streams: views whose rows must be made in order, and are held until nobody will ask for them."""

from __future__ import annotations

import time
import weakref
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from minddata.core import column
from minddata.core.block import Block, interleave
from minddata.core.keys import PassKeys
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.view import Context, Delivery, State, View, shares
from minddata.plan.nodes import Node


class _Held(NamedTuple):
    start: int
    block: Block
    restart: State


class Producer(View):
    """After an error it has no end, only that error, so that no node above can drop it unseen."""

    def __init__(self, node: Node, context: Context, state: State) -> None:
        self.context, self._stage = context, str(node)
        self._initial = state
        self._held: deque[_Held] = deque()
        self._floor, self._frontier = 0, state["start"] if state else 0
        self._blocks: Iterator[tuple[Block, State]] | None = None
        self._failed: Block | None = None
        self.wanted = 1
        """How many more items `reach` is waiting for."""

    @abstractmethod
    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        """Blocks in order, each with the `restart` that would give it and all after it again."""

    def reach(self, stop: int) -> int:
        if self._blocks is None:
            # Through a proxy, or the generator's frame and this view would keep each other alive.
            self._blocks = type(self).produce(
                weakref.proxy(self), self._initial and self._initial["restart"]
            )
        while self._frontier < stop and self._failed is None:
            self.context.pool.check_open()
            self.wanted = stop - self._frontier
            if (item := next(self._blocks, None)) is None:
                return self._frontier
            block, restart = item
            if len(block):
                self._held.append(
                    _Held(self._frontier, replace(block.shared(), error=None), restart)
                )
                self._frontier += len(block)
                self._release()
            if block.error is not None:
                self._failed = replace(block.select(slice(0)), is_fatal=True)
                self.context.report.fatal = block.error
        return stop

    def submit(self, positions: Array) -> Task[Block]:
        starts = [held.start for held in self._held] + [self._frontier]
        places, parts = [], []
        for number, at in shares(np.searchsorted(starts, positions, "right") - 1):
            places.append(at)
            if number < len(self._held):
                parts.append((self._held[number].block, _as_index(positions[at] - starts[number])))
            else:
                assert self._failed is not None
                parts.append((self._failed, slice(0)))
        return self.context.pool.submit(self._stage, partial(_gather, places, parts))

    def advance(self, floor: int) -> State:
        self._floor = floor
        self._release()
        if not self._held:
            return self._initial
        return {"start": self._held[0].start, "restart": self._held[0].restart}

    def _release(self) -> None:
        while len(self._held) > 1 and self._held[1].start <= self._floor:
            self._held.popleft()


def _as_index(offsets: Array) -> column.Index:
    return (
        slice(offsets.item(0), offsets.item(-1) + 1) if (np.diff(offsets) == 1).all() else offsets
    )


def _gather(places: list[Array], parts: list[tuple[Block, column.Index]]) -> Block:
    return interleave(places, *(block.select(index) for block, index in parts))


class Piece(NamedTuple):
    position: int
    block: Block
    child: State

    def restart(self, offset: int = 0) -> State:
        return {"position": self.position + offset, "child": self.child}


class Ahead:
    """A child's rows in order, for a stream that must see them. The pool works ahead on more."""

    def __init__(self, node: Node, keys: PassKeys, context: Context, restart: State) -> None:
        self._context = replace(context, pacing=context.pacing.for_items_of(node.rows_per_item))
        self._view = self._context.view(node, keys, restart and restart["child"])
        self._next: int = restart["position"] if restart else 0
        self._view.advance(self._next)
        self._queue: deque[tuple[range, Task[Delivery]]] = deque()

    def __iter__(self) -> Iterator[Piece]:
        """After a piece that was cut short, it goes on behind the bad row."""
        while self._top_up():
            positions, task = self._queue.popleft()
            block, _ = self._context.pool.wait(task)
            self._context.taken(task)
            yield Piece(positions.start, block, self._view.advance(positions.start))
            if rest := positions[len(block) + 1 :]:
                self._queue.appendleft((rest, self._submit(rest)))

    def _top_up(self) -> bool:
        pacing, started = self._context.pacing, time.perf_counter()
        while pacing.has_room(len(self._queue), sum(len(each) for each, _ in self._queue)):
            if self._queue and self._queue[0][1].done and time.perf_counter() - started > 0.005:
                break  # a slow stream below must not hold back rows that are ready
            asked = time.perf_counter()
            positions = range(self._next, self._view.reach(self._next + pacing.items_per_job))
            if not positions:
                break
            pacing.note_waiting(len(positions), time.perf_counter() - asked)
            self._queue.append((positions, self._submit(positions)))
            self._next = positions.stop
        return bool(self._queue)

    def _submit(self, positions: range) -> Task[Delivery]:
        rows = self._view.submit(np.arange(positions.start, positions.stop))
        return self._context.deliver(rows, _computed)


def _computed(block: Block) -> Block:
    return block.convert(column.computed, list(block.columns))
