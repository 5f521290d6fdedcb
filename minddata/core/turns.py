"""Locks that survive a fork, and pickling."""

import os
import threading
from contextlib import AbstractContextManager


class Turns:
    """`with turns():` admits `count` threads at once.

    A forked child gets a new lock, since the thread that held the old one does not exist there.
    """

    def __init__(self, count: int = 1) -> None:
        self._count = count
        self._by_process: dict[int, AbstractContextManager[bool]] = {}

    def __call__(self) -> AbstractContextManager[bool]:
        if (pid := os.getpid()) not in self._by_process:
            # Ctrl-C cannot come between taking a plain lock and the `with` that gives it back.
            lock = threading.Lock() if self._count == 1 else threading.Semaphore(self._count)
            self._by_process.setdefault(pid, lock)
        return self._by_process[pid]

    def __reduce__(self) -> tuple[object, ...]:
        return Turns, (self._count,)
