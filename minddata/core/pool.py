"""Threads that run a graph of tasks, oldest first. A task starts only once its inputs are done."""

from __future__ import annotations

import atexit
import heapq
import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Generic, TypeVar

T = TypeVar("T")
THREAD_NAME = "minddata"
_STOP_SECONDS = 0.5


class Task(Generic[T]):
    __slots__ = (
        "age",
        "dependents",
        "done",
        "error",
        "inputs",
        "is_awaited",
        "missing",
        "seconds",
        "stage",
        "value",
        "work",
    )
    value: T

    def __init__(
        self, age: int, stage: str, work: Callable[..., T], inputs: Sequence[Task[Any]]
    ) -> None:
        self.age, self.stage, self.inputs = age, stage, inputs
        self.is_awaited = False
        self.work: Callable[..., T] | None = work
        self.dependents: list[Task[Any]] = []
        self.missing = 0
        self.done = False
        self.error: BaseException | None = None
        self.seconds = 0.0
        """Time spent on this task and on its inputs."""

    def result(self) -> T:
        if self.error is not None:
            raise self.error
        return self.value

    def run(self) -> float:
        """Returns the time that this task alone took."""
        work, inputs, self.work, self.inputs = self.work, self.inputs, None, ()
        assert work is not None
        start = time.perf_counter()
        try:
            self.value = work(*[task.result() for task in inputs])
        except BaseException as error:
            self.error = error
        self.seconds = own = time.perf_counter() - start
        for task in inputs:
            # Moved, not copied, so that a shared input counts once.
            self.seconds, task.seconds = self.seconds + task.seconds, 0.0
        return own


class Pool:
    """Threads start when there is work for them, and end on `close`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pid = os.getpid()
        self._ages = count()
        self._ready: list[tuple[int, Task[Any]]] = []
        self._threads: list[threading.Thread] = []
        self._closed = False
        self._started, self._deadline = 0, 0.0
        self.seconds_by_stage: dict[str, float] = defaultdict(float)
        # Reentrant, because the garbage collector may close a pool on one of its own threads.
        self._lock = threading.RLock()
        self._has_work = threading.Condition(self._lock)
        self._changed = threading.Condition(self._lock)
        _pools.add(self)

    @property
    def is_usable(self) -> bool:
        """False once closed, and in a forked child, which has none of the threads."""
        return not self._closed and self._pid == os.getpid()

    def submit(
        self,
        stage: str,
        work: Callable[..., T],
        *inputs: Task[Any],
        after: Iterable[Task[Any]] = (),
    ) -> Task[T]:
        """Schedule `work` on the results of `inputs`, once they and `after` are done."""
        task = Task(next(self._ages), stage, work, inputs)
        with self._lock:
            for earlier in (*inputs, *after):
                if not earlier.done:
                    earlier.dependents.append(task)
                    task.missing += 1
            if not task.missing:
                heapq.heappush(self._ready, (task.age, task))
                self._has_work.notify()
        if self._started < self.size:
            self._started += 1
            self.start_thread(self._serve)
        return task

    def start_thread(self, target: Callable[[], None]) -> None:
        """A thread that `close` waits for."""
        thread = threading.Thread(target=target, name=THREAD_NAME, daemon=True)
        thread.start()
        self._threads.append(thread)

    def wait(self, task: Task[T]) -> T:
        """The task's result. Only the pool's owners wait, never a task."""
        task.is_awaited = True
        self.wait_until(lambda: task.done)
        return task.result()

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Whoever makes `condition` true must do so under `changing`."""
        with self._lock:
            self._changed.wait_for(lambda: self._closed or condition())
        self.check_open()

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self._changed.notify_all()

    def check_open(self) -> None:
        if self._closed:
            raise RuntimeError("the iterator was closed")

    def close(self) -> None:
        """Drop the tasks that have not started, and give running ones a moment to end."""
        if self._pid != os.getpid():
            return
        with self._lock:
            self._closed = True
            self._ready.clear()
            self._has_work.notify_all()
            self._changed.notify_all()
        if threading.current_thread() not in self._threads:
            self._deadline = deadline = self._deadline or time.monotonic() + _STOP_SECONDS
            for thread in self._threads:
                thread.join(max(0.0, deadline - time.monotonic()))

    def _serve(self) -> None:
        task: Task[Any] | None = None
        seconds = 0.0
        while True:
            with self._lock:
                if task is not None:
                    self.seconds_by_stage[task.stage] += seconds
                    self._release(task)
                    task = None  # an idle thread must not keep a batch alive
                while not self._ready and not self._closed:
                    self._has_work.wait()
                if self._closed:
                    return
                task = heapq.heappop(self._ready)[1]
                if self._ready:
                    self._has_work.notify()
            seconds = task.run()

    def _release(self, task: Task[Any]) -> None:
        task.done = True
        for dependent in task.dependents:
            dependent.missing -= 1
            if not dependent.missing:
                heapq.heappush(self._ready, (dependent.age, dependent))
        task.dependents.clear()
        if task.is_awaited:
            self._changed.notify_all()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    # A daemon thread that is inside a C++ library when the interpreter ends aborts the process.
    for pool in list(_pools):
        pool.close()
