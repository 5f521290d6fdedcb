"""A piece of work for the pool, and what came of it."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class PoolClosed(BaseException):
    """Ends a task in mid-morsel. It is no row's fault, so it passes the handlers of those."""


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
            raise PoolClosed if isinstance(self.error, PoolClosed) else self.error
        return self.value

    def run(self) -> float:
        """Returns the time that this task alone took."""
        work, inputs, self.work, self.inputs = self.work, self.inputs, None, ()
        assert work is not None
        start = time.perf_counter()
        try:
            self.value = work(*[task.result() for task in inputs])
        except BaseException as error:
            # A new one has no frames to keep alive.
            self.error = PoolClosed() if isinstance(error, PoolClosed) else error
        self.seconds = own = time.perf_counter() - start
        for task in inputs:
            # Moved, not copied, so that a shared input counts once.
            self.seconds, task.seconds = self.seconds + task.seconds, 0.0
        return own
