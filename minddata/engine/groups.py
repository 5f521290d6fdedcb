"""Reading a source's groups: each once, in runs where they must, and ahead if they are remote."""

from __future__ import annotations

import heapq
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from minddata.core.pool import Pool
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.order.sampling import Order
from minddata.plan.source import GroupSource
from minddata.storage.remote import IO_THREADS

READ_AHEAD_BYTES = 64 << 20
_MAX_GROUPS_AHEAD = 4 * IO_THREADS
_COUNTING_CHUNK = 1 << 20
_io_pools: WeakKeyDictionary[Pool, Pool] = WeakKeyDictionary()


class _Cursor:
    """A place in one run. Its tasks take turns, and ask for ascending groups."""

    def __init__(self, source: GroupSource, columns: Sequence[str], first: int) -> None:
        self._start = partial(source.read_from, columns=columns)
        self._batches: Iterator[pa.RecordBatch] | None = None
        self._reached = self.unsubmitted = first
        self._error: Exception | None = None
        self.turn: list[Task[None]] = []

    def read(self, group: int) -> pa.RecordBatch:
        if self._error is not None:
            raise self._error
        try:
            if self._batches is None:
                self._batches, self._reached = self._start(group), group
            for _ in range(group - self._reached):
                next(self._batches)
            self._reached = group + 1
            return next(self._batches)
        except Exception as error:  # nothing after the damage can be found
            self._error = error
            raise


class HeldGroups:
    """Each group is read once, by a task of its own, and held until its last row is taken.

    A task's value is the group, or the error that is raised when its first row's turn comes.
    """

    def __init__(
        self, source: GroupSource, columns: Sequence[str], order: Order, pool: Pool, stage: str
    ) -> None:
        self._source, self._columns, self._pool, self._stage = source, columns, pool, stage
        self._readers = _io_pool(pool) if source.is_remote else pool
        self._ends = np.cumsum(source.group_rows)
        self.starts = self._ends - source.group_rows
        self._last_use = np.full(len(self._ends), -1)
        first_use = np.full(len(self._ends), len(order))
        for positions in self._telling_positions(order):
            groups = self.group_of(order.at(positions)[0])
            np.maximum.at(self._last_use, groups, positions)
            if source.is_remote:
                np.minimum.at(first_use, groups, positions)
        self._upcoming = deque(np.argsort(first_use).tolist() if source.is_remote else ())
        self._ahead: dict[int, int] = {}
        """The size of each group that was read before a morsel asked for it."""
        follows = np.zeros(len(self._ends), bool) if source.follows is None else source.follows
        self._run_starts = np.append(np.flatnonzero(~follows), len(follows))
        self._cursors: dict[int, _Cursor] = {}
        self._held: dict[int, Task[object]] = {}
        self._expiries: list[tuple[int, int]] = []
        self._floor = 0

    def _telling_positions(self, order: Order) -> Iterator[Array]:
        """Positions that include the first and last use of each group."""
        rows, places = order.rows, order.places
        if isinstance(rows, range) and isinstance(places, range) and rows.step == places.step == 1:
            edges = np.concatenate([self.starts, self._ends - 1]) - rows.start
            if len(places):  # the modulus is for padding, which wraps round
                yield np.append((edges - places.start) % len(rows), 0).clip(max=len(places) - 1)
            return
        for start in range(0, len(order), _COUNTING_CHUNK):
            yield np.arange(start, min(start + _COUNTING_CHUNK, len(order)))

    def stretches(self, rows: Array) -> tuple[Array, Array]:
        """Where each stretch of consecutive rows of one group starts in `rows`, and its group."""
        is_next = rows[1:] - rows[:-1] == 1
        if is_next.all():
            first, last = (bisect_right(self._ends, rows.item(at)) for at in (0, -1))
            groups = np.flatnonzero(self._source.group_rows[first : last + 1]) + first
            return np.maximum(self.starts[groups] - rows[0], 0), groups
        groups = self.group_of(rows)
        starts = np.flatnonzero(np.append(True, ~is_next | (groups[1:] != groups[:-1])))
        return starts, groups[starts]

    def group_of(self, rows: Array) -> Array:
        return np.searchsorted(self._ends, rows, "right")

    def advance(self, floor: int) -> None:
        self._floor = floor
        while self._expiries and self._expiries[0][0] < floor:
            number = heapq.heappop(self._expiries)[1]
            del self._held[number]
            self._ahead.pop(number, None)

    def tasks(self, numbers: list[int]) -> list[Task[object]]:
        """Inputs for a worker's task. For a remote source the caller waits, so no worker does."""
        tasks = [self._task(number) for number in numbers]
        if self._readers is self._pool:
            return tasks
        for number in numbers:
            self._ahead.pop(number, None)
        self._read_ahead()
        start = time.perf_counter()
        for task in tasks:
            self._readers.wait(task)
            task.seconds = 0.0  # a slow network is no reason for smaller morsels
        with self._pool.changing():
            self._pool.seconds_by_stage[self._stage] += time.perf_counter() - start
        return tasks

    def _read_ahead(self) -> None:
        groups = self._source.groups
        while self._upcoming and len(self._ahead) < _MAX_GROUPS_AHEAD:
            if sum(self._ahead.values()) >= READ_AHEAD_BYTES:
                return
            number = self._upcoming.popleft()
            if self._is_awaiting(number):
                self._task(number)
                self._ahead[number] = groups.sizes.item(number) if groups else 0

    def _is_awaiting(self, number: int) -> bool:
        return number not in self._held and self._last_use.item(number) >= self._floor

    def _task(self, number: int) -> Task[object]:
        if number not in self._held:
            run = bisect_right(self._run_starts, number)
            first, stop = self._run_starts[run - 1 : run + 1].tolist()
            if stop - first == 1:
                self._hold(number, partial(self._source.read_group, number, self._columns))
            else:
                self._hold_in_run(number, first, stop)
        return self._held[number]

    def _hold_in_run(self, number: int, first: int, stop: int) -> None:
        """The run's earlier groups come on the way, so those that will be used are kept."""
        cursor = self._cursors.pop(first, None) or _Cursor(self._source, self._columns, first)
        for group in range(cursor.unsubmitted, number + 1):
            if group == number or self._is_awaiting(group):
                task = self._hold(group, partial(cursor.read, group), cursor.turn)
                # An empty task marks the turn, so that the cursor keeps no group alive.
                cursor.turn = [self._readers.submit(self._stage, lambda: None, after=[task])]
        cursor.unsubmitted = number + 1
        if (self._last_use[number + 1 : stop] >= self._floor).any():
            self._cursors[first] = cursor

    def _hold(
        self, number: int, read: Callable[[], object], after: Sequence[Task[None]] = ()
    ) -> Task[object]:
        task = self._readers.submit(self._stage, partial(_value_or_error, read), after=after)
        self._held[number] = task
        heapq.heappush(self._expiries, (self._last_use.item(number), number))
        return task


def _value_or_error(read: Callable[[], object]) -> object:
    try:
        return read()
    except Exception as error:
        return error


def _io_pool(workers: Pool) -> Pool:
    """Threads that wait on the network for one run, and end with its workers."""
    if workers not in _io_pools:
        readers = _io_pools[workers] = Pool(IO_THREADS)

        def close_with_workers() -> None:
            with suppress(RuntimeError):
                workers.wait_until(lambda: False)
            readers.close()

        workers.start_thread(close_with_workers)
    return _io_pools[workers]
