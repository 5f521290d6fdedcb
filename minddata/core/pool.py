"""Threads that run a graph of tasks, oldest first. A task starts only once its inputs are done."""

from __future__ import annotations

import atexit
import heapq
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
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
        "missing",
        "seconds",
        "value",
        "work",
    )
    value: T

    def __init__(self, age: int, work: Callable[..., T], inputs: Sequence[Task[Any]]) -> None:
        self.age, self.inputs = age, inputs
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

    def run(self) -> None:
        work, inputs, self.work, self.inputs = self.work, self.inputs, None, ()
        assert work is not None
        start = time.perf_counter()
        try:
            self.value = work(*[task.result() for task in inputs])
        except BaseException as error:
            self.error = error
        self.seconds = time.perf_counter() - start
        for task in inputs:
            # Moved, not copied, so that a shared input counts once.
            self.seconds, task.seconds = self.seconds + task.seconds, 0.0


class Pool:
    """Threads start when there is work for them, and end on `close`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pid = os.getpid()
        self._ages = count()
        self._ready: list[tuple[int, Task[Any]]] = []
        self._threads: list[threading.Thread] = []
        self._closed = False
        self._awaited: Task[Any] | None = None
        # Reentrant, because the garbage collector may close a pool on one of its own threads.
        self._lock = threading.RLock()
        self._has_work = threading.Condition(self._lock)
        self._has_result = threading.Condition(self._lock)
        _pools.add(self)

    @property
    def is_usable(self) -> bool:
        """False once closed, and in a forked child, which has none of the threads."""
        return not self._closed and self._pid == os.getpid()

    def submit(
        self, work: Callable[..., T], *inputs: Task[Any], after: Iterable[Task[Any]] = ()
    ) -> Task[T]:
        """Schedule `work` on the results of `inputs`, once they and `after` are done."""
        task = Task(next(self._ages), work, inputs)
        with self._lock:
            for earlier in (*inputs, *after):
                if not earlier.done:
                    earlier.dependents.append(task)
                    task.missing += 1
            if not task.missing:
                heapq.heappush(self._ready, (task.age, task))
                self._has_work.notify()
        if len(self._threads) < self.size:
            thread = threading.Thread(target=self._serve, name=THREAD_NAME, daemon=True)
            thread.start()
            self._threads.append(thread)
        return task

    def wait(self, task: Task[T]) -> T:
        """The task's result. Only the pool's owner waits, never a task."""
        with self._lock:
            self._awaited = task
            while not task.done:
                if self._closed:
                    raise RuntimeError("the iterator was closed")
                self._has_result.wait()
            self._awaited = None
        return task.result()

    def close(self) -> None:
        """Drop the tasks that have not started, and give running ones a moment to end."""
        if self._pid != os.getpid():
            return
        with self._lock:
            self._closed = True
            self._ready.clear()
            self._has_work.notify_all()
            self._has_result.notify_all()
        if threading.current_thread() not in self._threads:
            deadline = time.monotonic() + _STOP_SECONDS
            for thread in self._threads:
                thread.join(max(0.0, deadline - time.monotonic()))

    def _serve(self) -> None:
        task: Task[Any] | None = None
        while True:
            with self._lock:
                if task is not None:
                    self._release(task)
                    task = None  # an idle thread must not keep a batch alive
                while not self._ready and not self._closed:
                    self._has_work.wait()
                if self._closed:
                    return
                task = heapq.heappop(self._ready)[1]
                if self._ready:
                    self._has_work.notify()
            task.run()

    def _release(self, task: Task[Any]) -> None:
        task.done = True
        for dependent in task.dependents:
            dependent.missing -= 1
            if not dependent.missing:
                heapq.heappush(self._ready, (dependent.age, dependent))
        task.dependents.clear()
        if task is self._awaited:
            self._has_result.notify()


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    # A daemon thread that is inside a C++ library when the interpreter ends aborts the process.
    for pool in list(_pools):
        pool.close()
