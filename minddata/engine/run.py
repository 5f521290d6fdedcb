"""The scheduler: a thread that keeps the pool ahead of the consumer, who takes blocks in order."""

from __future__ import annotations

import time
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from minddata.core.block import Block
from minddata.core.column import Column
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys
from minddata.core.pool import Pool
from minddata.core.settings import settings
from minddata.core.task import Task
from minddata.engine.bind import bind
from minddata.engine.pacing import UNSIZED_MORSEL_ROWS, Pacing
from minddata.engine.processes import WorkerError
from minddata.engine.view import Context, Delivery, Report, State, View
from minddata.plan.nodes import Map, Node, Pull, Read
from minddata.plan.ordering import Fetch, Recover
from minddata.plan.rewrites import optimize
from minddata.plan.source import RowSource

_COUNTING_STEP = 1024
Finish: TypeAlias = Callable[[Column], Column] | Mapping[str, Callable[[Column], Column]]
"""One function for all columns, or one for each."""


class Span(NamedTuple):
    """The items of one pass from `start` on, with the state that streams need to get there."""

    keys: PassKeys
    start: int = 0
    state: State = None


class _Job(NamedTuple):
    task: Task[Delivery]
    items: int
    state: State


def _new_context(plan: Node, report: Report) -> Context:
    reads = [*plan.find(Read), *(node.read for node in plan.find(Fetch))]
    limits = [node.workers for node in plan.find(Map)]
    limits += [read.source.workers for read in reads if isinstance(read.source, RowSource)]
    workers = max([settings.worker_count(), *(each.limit or 0 for each in limits)])
    # A thread that waits for a process must not be missed by the built-in ops.
    waiting = sum(each.limit or 0 for each in limits if each.in_processes)
    max_rows = min((read.source.max_rows_per_read for read in reads), default=65_536)
    is_unsized = any(read.runs_user_code for read in reads) or plan.find(Pull)
    if is_unsized or any(map(_makes_unsized_rows, plan.find(Map))):
        max_rows = min(max_rows, UNSIZED_MORSEL_ROWS)
    pacing = Pacing(workers, plan.rows_per_item, max_rows, settings.prefetch_size)
    return Context(Pool(workers + waiting), pacing, bind, report)


def _makes_unsized_rows(node: Map) -> bool:
    return not node.keeps_inputs and not all(node.schema[name].is_fixed for name in node.outputs)


def count_items(plan: Node, keys: PassKeys) -> int:
    """The length of a pass. It runs only what decides that: generators and filters, not maps."""
    context = _new_context(plan, Report())
    try:
        view, count = context.view(optimize(plan), keys), 0
        while (found := view.reach(count + 1 + min(count, _COUNTING_STEP))) > count:
            if context.report.fatal is not None:
                raise context.report.fatal
            view.advance(count := found)
        return count
    finally:
        context.pool.close()


class _Feeder:
    """Submits jobs for one span after another, as far ahead as the budget allows."""

    def __init__(
        self,
        plan: Node,
        spans: Iterable[Span],
        finish: Finish,
        context: Context,
    ) -> None:
        self._plan, self._spans, self._finish, self._context = plan, spans, finish, context
        self.queue: deque[_Job | BaseException | None] = deque()
        """None marks the end of a span."""
        self.jobs = self.items = 0
        # Scripts change what their code uses between epochs, so such plans wait to be asked.
        self.allowed_spans = 0 if plan.runs_user_code or plan.find(Recover) else 1

    def feed(self) -> None:
        pool = self._context.pool
        try:
            for number, span in enumerate(self._spans):
                pool.wait_until(lambda: number < self.allowed_spans)  # noqa: B023
                self._context.payloads.clear()
                self._feed_span(
                    self._context.view(optimize(self._plan), span.keys, span.state), span
                )
                self._put(None)
        except BaseException as error:
            with suppress(RuntimeError):  # once closed, nobody asks
                self._put(error)

    def _feed_span(self, view: View, span: Span) -> None:
        pool, pacing, position = self._context.pool, self._context.pacing, span.start
        view.advance(position)
        while True:
            pool.wait_until(lambda: pacing.has_room(self.jobs, self.items))
            asked = time.perf_counter()
            stop = view.reach(position + pacing.items_per_job)
            if stop <= position:
                return
            rows = view.submit(np.arange(position, stop))
            pacing.note_waiting(stop - position, time.perf_counter() - asked)
            task = self._context.deliver(rows, partial(_finished, self._finish))
            self._put(_Job(task, stop - position, view.advance(position)))
            del rows, task  # or this thread would keep a delivered batch alive
            position = stop

    def _put(self, entry: _Job | BaseException | None) -> None:
        with self._context.pool.changing():
            self._context.pool.check_open()
            self.queue.append(entry)
            if isinstance(entry, _Job):
                self.jobs, self.items = self.jobs + 1, self.items + entry.items


def _finished(finish: Finish, block: Block) -> Block:
    for name in block.columns:
        block = block.convert(finish if callable(finish) else finish[name], [name])
    return block


class Run:
    """Works through spans of a plan. `finish` runs on the workers, on each column of each block."""

    def __init__(
        self,
        plan: Node,
        spans: Iterable[Span],
        finish: Finish,
        report: Report | None = None,
    ) -> None:
        self.report = report or Report()
        self._context = context = _new_context(plan, self.report)
        self._feeder = _Feeder(plan, spans, finish, context)
        weakref.finalize(self, context.pool.close).atexit = False  # there, all stop together
        self._has_started = self._is_in_span = False
        self._error: BaseException | None = None
        self.state: State = None
        """Good for any position in the block that was delivered last."""

    @property
    def is_usable(self) -> bool:
        return self._context.pool.is_usable or self._error is not None

    @property
    def seconds_by_stage(self) -> dict[str, float]:
        return dict(self._context.pool.seconds_by_stage)

    def blocks(self) -> Iterator[Block]:
        """The blocks of the next span."""
        while (block := self.next_block()) is not None:
            yield block

    def next_block(self) -> Block | None:
        """The next rows, or None at the end of a span. A bad row raises when its turn comes."""
        if self._error is not None:
            error, self._error = self._error, None
            raise error
        pool, feeder = self._context.pool, self._feeder
        if not self._is_in_span:
            with pool.changing():
                self._is_in_span, feeder.allowed_spans = True, feeder.allowed_spans + 1
        if not self._has_started:
            self._has_started = True
            pool.start_thread(feeder.feed)
        pool.wait_until(lambda: feeder.queue)
        job = feeder.queue[0]
        if job is None:
            feeder.queue.popleft()
            self._is_in_span = False
            return None
        try:
            if isinstance(job, BaseException):
                raise job
            block, _ = pool.wait(job.task)
        except WorkerError as error:
            raise PipelineError(*error.args) from error
        if block.error is not None:
            self.close()
            self._error, self.state = block.error, job.state
            return block if len(block) else self.next_block()
        with pool.changing():
            feeder.queue.popleft()
            feeder.jobs, feeder.items = feeder.jobs - 1, feeder.items - job.items
            self._context.taken(job.task)
        self.state = job.state
        return block

    def peek(self) -> Block | None:
        """The block that `next_block` will give, if it is ready and has no bad row."""
        job = self._feeder.queue[0] if self._feeder.queue else None
        if not isinstance(job, _Job) or not job.task.done or job.task.error is not None:
            return None
        block, _ = job.task.value
        return block if block.error is None else None

    def close(self) -> None:
        self._context.pool.close()
        self._feeder.queue.clear()
        self._context.recent_calls.clear()
