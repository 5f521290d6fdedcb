"""The scheduler: keeps the pool ahead of the consumer, and hands blocks over in order."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from minddata.core.block import Block
from minddata.core.column import Column
from minddata.core.keys import PassKeys
from minddata.core.pool import Pool, Task
from minddata.core.settings import settings
from minddata.engine.batching import rows_per_item
from minddata.engine.bind import bind
from minddata.engine.pacing import Pacing
from minddata.engine.view import Context, View
from minddata.plan.nodes import Map, Node, Read
from minddata.plan.rewrites import optimize


class Span(NamedTuple):
    """The items from `start` to `stop` of one pass; None is its end."""

    keys: PassKeys
    start: int = 0
    stop: int | None = None


class _Job(NamedTuple):
    task: Task[tuple[Block, int]]
    items: int


class Run:
    """Works through spans of a plan. `finish` runs on the workers, for each column of each block.

    There is no scheduling thread: the consumer tops the pool up whenever it takes a block.
    """

    def __init__(
        self, plan: Node, spans: Iterable[Span], finish: Callable[[Column], Column]
    ) -> None:
        self._plan, self._spans, self._finish = optimize(plan), iter(spans), finish
        workers = max([settings.worker_count(), *(node.max_calls or 0 for node in plan.find(Map))])
        max_rows = min(node.source.max_rows_per_read for node in plan.find(Read))
        self._pacing = Pacing(workers, rows_per_item(plan), max_rows, settings.prefetch_size)
        self._pool = Pool(workers)
        self._context = Context(self._pool, self._pacing)
        weakref.finalize(self, self._pool.close)
        # Scripts change what their functions use between epochs, so those wait to be asked.
        self._spans_ahead = 0 if plan.runs_user_code else 1
        self._jobs: deque[_Job | None] = deque()
        """None marks the end of a span."""
        self._queued_ends = self._queued_items = 0
        self._bound: tuple[PassKeys, View] | None = None
        self._left: Span | None = None
        self._error: BaseException | None = None

    @property
    def is_usable(self) -> bool:
        return self._pool.is_usable or self._error is not None

    def blocks(self) -> Iterator[Block]:
        """The blocks of all spans."""
        while self._error is not None or self._jobs or self._top_up():
            if (block := self.next_block()) is not None:
                yield block

    def next_block(self) -> Block | None:
        """The next rows, or None at the end of a span. A bad row raises when its turn comes."""
        if self._error is not None:
            error, self._error = self._error, None
            raise error
        if not self._jobs:
            self._top_up()
        if not self._jobs or (job := self._jobs[0]) is None:
            if self._jobs:
                self._jobs.popleft()
                self._queued_ends -= 1
            return None
        block, size = self._pool.wait(job.task)
        self._jobs.popleft()
        self._queued_items -= job.items
        if block.error is not None:
            self.close()
            self._error = block.error
            return block if len(block) else self.next_block()
        self._pacing.record(job.items, job.task.seconds, size)
        self._top_up()
        return block

    def close(self) -> None:
        self._pool.close()
        self._jobs.clear()
        self._context.recent_calls.clear()
        self._bound = self._left = None
        self._spans = iter(())

    def _top_up(self) -> bool:
        """Queue as much as there is room for; false if nothing is left."""
        while self._pacing.has_room(len(self._jobs) - self._queued_ends, self._queued_items):
            if self._left is None:
                if self._queued_ends > self._spans_ahead or not (span := next(self._spans, None)):
                    break
                self._left = (
                    span if span.stop is not None else span._replace(stop=self._plan.length)
                )
            keys, start, stop = self._left
            if stop is not None and start >= stop:
                self._jobs.append(None)
                self._queued_ends += 1
                self._left = None
                continue
            items = self._pacing.items_per_job
            items = items if stop is None else min(items, stop - start)
            rows = self._view(keys).submit(np.arange(start, start + items))
            self._jobs.append(
                _Job(self._pool.submit(partial(_finished, self._finish), rows), items)
            )
            self._queued_items += items
            self._left = Span(keys, start + items, stop)
        return bool(self._jobs)

    def _view(self, keys: PassKeys) -> View:
        if self._bound is None or self._bound[0] != keys:
            self._bound = keys, bind(self._plan, keys, self._context)
        return self._bound[1]


def _finished(finish: Callable[[Column], Column], block: Block) -> tuple[Block, int]:
    return block.convert(finish, list(block.columns)), block.nbytes
