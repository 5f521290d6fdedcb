"""A view is a node in one pass: it turns positions into a task that gives those items."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from minddata.core.block import Block
from minddata.core.pool import Pool, Task
from minddata.core.typing import Array
from minddata.engine.pacing import Pacing

T = TypeVar("T")

# Labels that set the uses of a pass's keys apart.
ROW_KEYS, SHUFFLE_KEYS, REPEAT_KEYS = range(1, 4)


class View(ABC):
    """Used by one thread, and asked for each position at most once.

    `submit` does only integer work; all reading and computing happens in the tasks.
    """

    @abstractmethod
    def submit(self, positions: Array) -> Task[Block]: ...


@dataclass
class Context:
    """What all views of a run share."""

    pool: Pool
    pacing: Pacing
    recent_calls: dict[int, deque[Task[Any]]] = field(default_factory=lambda: defaultdict(deque))
    """For each map with `max_calls`, by id, its latest tasks."""


class Leases(Generic[T]):
    """Values that are made on first use, and dropped after their last."""

    def __init__(self, make: Callable[[int], T], uses: Callable[[int], int]) -> None:
        self._make, self._uses = make, uses
        self._held: dict[int, tuple[T, int]] = {}

    def use(self, key: int, count: int) -> T:
        value, left = (
            self._held.pop(key) if key in self._held else (self._make(key), self._uses(key))
        )
        if left > count:
            self._held[key] = value, left - count
        return value
