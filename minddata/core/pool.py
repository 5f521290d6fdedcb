"""Threads that run a graph of tasks, oldest first. A task starts only once its inputs are done."""

from __future__ import annotations

import atexit
import ctypes
import heapq
import os
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, TypeVar

from minddata.core.task import Task

T = TypeVar("T")
THREAD_NAME = "minddata"
_STOP_SECONDS = 0.4
_ABORT_SECONDS = 0.1
_SIGNAL_SECONDS = 0.1
_FORK_SECONDS = 30.0
_FORK_SECONDS_IN_USERS_CODE = 2.0


class Pool:
    """Threads start when there is work for them, and end on `close`."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._pid = os.getpid()
        self._ages = count()
        self._ready: list[tuple[int, Task[Any]]] = []
        self._threads: list[threading.Thread] = []
        self.is_closed = False
        self._started, self._deadline = 0, 0.0
        self._running: dict[int, float] = {}
        """For each busy thread, until when a fork waits for it."""
        self._in_users_code: set[int] = set()
        self._forks = 0
        self._stalled: set[int] = set()
        """The ages of tasks that have their inputs, and wait for their turn."""
        self._brakes: weakref.WeakSet[object] = weakref.WeakSet()
        self._awaited_age = -1
        self.seconds_by_stage: dict[str, float] = defaultdict(float)
        # Reentrant, because the garbage collector may close a pool on one of its own threads.
        self._lock = threading.RLock()
        self._has_work = threading.Condition(self._lock)
        self._changed = threading.Condition(self._lock)
        self._inner: list[Pool] = []
        _pools[id(self)] = self
        if size and _thread.adopts:
            home()._inner.append(self)
            if home().is_closed:
                self.stop()

    @property
    def is_usable(self) -> bool:
        """False once closed, and in a forked child, which has none of the threads."""
        return not self.is_closed and self._pid == os.getpid()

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
            if self.is_closed:
                task.inputs, task.work = (), None
                return task
            for earlier in (*inputs, *after):
                if not earlier.done:
                    earlier.dependents.append(task)
                    task.missing += 1
            self._place(task)
            if not task.missing:
                self._has_work.notify()
        if self._started < self.size:
            self._started += 1
            self.start_thread(self._serve)
        return task

    def start_thread(self, target: Callable[[], None]) -> None:
        """A thread that `close` waits for."""

        def run() -> None:
            _thread.home = self
            target()

        thread = threading.Thread(target=run, name=THREAD_NAME, daemon=True)
        thread.start()
        self._threads.append(thread)

    def wait(self, task: Task[T]) -> T:
        """The task's result. Only the pool's owners wait, never a task."""
        self.check_open()
        with self._lock:
            task.is_awaited, self._awaited_age = True, max(self._awaited_age, task.age)
            if self._ready:  # held back by a brake, which may since have gone with its owner
                self._has_work.notify()
        self.wait_until(lambda: task.done)
        return task.result()

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Whoever makes `condition` true must do so under `changing`."""
        self.check_open()
        # A Ctrl-C that comes just before the wait, or to another thread, does not wake it.
        seconds = _SIGNAL_SECONDS if home() is not self else None
        with self._lock:
            while not self._changed.wait_for(lambda: self.is_closed or condition(), seconds):
                pass
        self.check_open()

    @contextmanager
    def changing(self) -> Iterator[None]:
        self.check_process()
        with self._lock:
            yield
            self._changed.notify_all()

    def brake(self, owner: object, holds: Callable[[], bool]) -> None:
        """While the brake of a living owner holds, only what somebody waits for is started."""
        with self._lock:
            if holds():
                self._brakes.add(owner)
            elif self._brakes:
                self._brakes.discard(owner)
                self._has_work.notify()

    @contextmanager
    def in_users_code(self) -> Iterator[None]:
        """It may take any time, or wait for the thread that forks."""
        if (thread := threading.get_ident()) in self._running:
            self._running[thread] = time.monotonic() + _FORK_SECONDS_IN_USERS_CODE
        self._in_users_code.add(thread)
        try:
            yield
        finally:
            self._in_users_code.discard(thread)

    def check_process(self) -> None:
        if self._pid != os.getpid():
            raise RuntimeError("this reader belongs to the parent process; open it after the fork")

    def check_open(self) -> None:
        self.check_process()
        if self.is_closed:
            raise RuntimeError("the iterator was closed")

    def stop(self) -> None:
        """Drop the tasks that have not started."""
        if self._pid == os.getpid():
            with self._lock:
                self.is_closed = True
                self._deadline = self._deadline or time.monotonic() + _STOP_SECONDS
                self._drop_ready()
                self._has_work.notify_all()
                self._changed.notify_all()
            for pool in self._inner:
                pool.stop()

    def close(self) -> None:
        """Stop, and give the running tasks a moment to end."""
        self.stop()
        if home() is not self:
            for thread in self._threads:
                thread.join(max(0.0, self._deadline - time.monotonic()))

    def abort(self) -> None:
        """At exit: raise SystemExit in the users' code that `close` could not wait for."""
        for thread in list(self._in_users_code):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(SystemExit)
            )
        self._deadline = time.monotonic() + _ABORT_SECONDS

    def _serve(self) -> None:
        task: Task[Any] | None = None
        thread, seconds = threading.get_ident(), 0.0
        while True:
            with self._lock:
                if task is not None:
                    del self._running[thread]
                    self.seconds_by_stage[task.stage] += seconds
                    self._release(task)
                    task = None  # an idle thread must not keep a batch alive
                while not self.is_closed and not self._may_start():
                    self._has_work.wait()
                if self.is_closed:
                    self._drop_ready()
                    return
                task = heapq.heappop(self._ready)[1]
                self._running[thread] = time.monotonic() + _FORK_SECONDS
                if self._ready:
                    self._has_work.notify()
            seconds = task.run()

    def _drop_ready(self) -> None:
        """Tasks and their dependents refer to each other, and must not wait for the collector."""
        dropped = [task for _, task in self._ready]
        self._ready.clear()
        while dropped:
            task = dropped.pop()
            dropped += task.dependents
            task.dependents, task.inputs, task.work = [], (), None

    def _may_start(self) -> bool:
        """A task needs only older ones, so holding back the younger ones cannot deadlock."""
        if not self._ready or self._forks:
            return False
        age = self._ready[0][0]
        if len(self._stalled) > self.size and age > max(self._stalled):
            return False  # inputs would pile up before a function that takes them one by one
        return age <= self._awaited_age or not self._brakes

    def _place(self, task: Task[Any]) -> None:
        if not task.missing:
            self._stalled.discard(task.age)
            heapq.heappush(self._ready, (task.age, task))
        elif len(task.inputs) == 1 and task.inputs[0].done:
            self._stalled.add(task.age)

    def _release(self, task: Task[Any]) -> None:
        task.done = True
        for dependent in task.dependents:
            dependent.missing -= 1
            self._place(dependent)
        task.dependents.clear()
        if task.is_awaited or self._forks:
            self._changed.notify_all()

    def pause(self) -> None:
        """Let the running tasks end, since a forked child would find their locks held for ever."""
        own = threading.get_ident()
        with self._lock:
            self._forks += 1
            while any(t != own and end > time.monotonic() for t, end in self._running.items()):
                self._changed.wait(_STOP_SECONDS)

    def resume(self) -> None:
        with self._lock:
            self._forks -= 1
            self._has_work.notify()


_pools: weakref.WeakValueDictionary[int, Pool] = weakref.WeakValueDictionary()
_fork_locks: list[Any] = []


class _Thread(threading.local):
    home = Pool(0)
    adopts = False
    paused: Sequence[Pool] = ()
    locks: tuple[Any, ...] = ()


_thread = _Thread()
_pools.clear()


def home() -> Pool:
    """The pool whose thread this is. For other threads, one that never closes."""
    return _thread.home


@contextmanager
def stopping_with_home() -> Iterator[None]:
    """The pools that this thread makes meanwhile stop when its own does."""
    _thread.adopts = True
    try:
        yield
    finally:
        _thread.adopts = False
        home()._inner = []


def _all_pools() -> list[Pool]:
    return [pool for each in _pools.valuerefs() if (pool := each()) is not None]


@atexit.register
def _close_all() -> None:
    # A daemon thread that is inside a C++ library when the interpreter ends aborts the process.
    pools = _all_pools()
    for step in Pool.stop, Pool.close, Pool.abort, Pool.close:
        for pool in pools:
            step(pool)


def _pause_all() -> None:
    _thread.paused = paused = []
    for pool in _all_pools():
        paused.append(pool)
        pool.pause()
    for lock in _fork_locks:  # only now, since the running tasks may have needed them
        lock.acquire()
        _thread.locks += (lock,)


def hold_across_forks(lock: Any) -> None:
    """A library's lock, which a child would otherwise find held by a thread that it lacks."""
    _fork_locks.append(lock)


def _release_locks() -> None:
    locks, _thread.locks = _thread.locks, ()
    for lock in locks:
        lock.release()


def _resume_all() -> None:
    _release_locks()
    paused, _thread.paused = _thread.paused, ()
    for pool in paused:
        pool.resume()


def _forget_all() -> None:
    _release_locks()
    _pools.clear()
    vars(_thread).clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause_all, after_in_parent=_resume_all, after_in_child=_forget_all)
