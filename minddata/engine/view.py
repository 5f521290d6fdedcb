"""A view is a node in one pass: it turns positions into a task that gives those items."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from minddata.core.block import Block
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys
from minddata.core.pool import Pool
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.pacing import Pacing
from minddata.plan.nodes import Node
from minddata.plan.source import Workers

State: TypeAlias = Any
"""What a view needs, beside a position, to go on in a new process. It is JSON; None is a start."""
Delivery: TypeAlias = tuple[Block, int]
"""A finished block, and its bytes."""
MAX_LISTED_BAD_ROWS = 100_000

# Labels that set the uses of a pass's keys apart.
SHUFFLE_KEYS, SEGMENT_KEYS, BRANCH_KEYS = range(1001, 1004)


class View(ABC):
    """Used by one thread. Only a stream's `reach` reads or waits; all else is integer work."""

    @abstractmethod
    def reach(self, stop: int) -> int:
        """`stop`, or the length if that is less. Positions must be reached before `submit`."""

    @abstractmethod
    def submit(self, positions: Array) -> Task[Block]: ...

    @abstractmethod
    def advance(self, floor: int) -> State:
        """Promise to ask for nothing below `floor`, which may lie past the end.

        The view drops what it held for that, and returns a state that is good from `floor` on.
        """


@dataclass
class Report:
    recovered: list[str] = field(default_factory=list)
    """Why each skipped or replaced row was bad."""
    unlisted: int = 0
    """How many more came once that list was full."""
    fatal: PipelineError | None = None
    _known: set[str] = field(default_factory=set)

    def add(self, reason: str) -> None:
        """Once for each row, so that the list does not grow with every epoch."""
        if reason in self._known:
            return
        if len(self.recovered) >= MAX_LISTED_BAD_ROWS:  # a generator's rows never come again
            self.unlisted += 1
        else:
            self._known.add(reason)
            self.recovered.append(reason)


@dataclass
class Context:
    """What the views of a run share."""

    pool: Pool
    pacing: Pacing
    bind: Callable[[Node, PassKeys, Context, State], View]
    report: Report
    recent_calls: dict[Workers, deque[Task[Any]]] = field(default_factory=dict)
    """The latest tasks of each piece of users' code that has a limit."""
    payloads: WeakKeyDictionary[object, Any] = field(default_factory=WeakKeyDictionary)
    """Users' code, pickled for worker processes once in each epoch."""

    def view(self, node: Node, keys: PassKeys, state: State = None) -> View:
        return self.bind(node, keys, self, state)

    def deliver(self, rows: Task[Block], finish: Callable[[Block], Block]) -> Task[Delivery]:
        """The last task of a job. Its bytes count against the budget until it is `taken`."""
        return self.pool.submit("deliver", partial(_delivery, self.pool, self.pacing, finish), rows)

    def taken(self, task: Task[Delivery]) -> None:
        block, size = task.value
        with self.pool.changing():
            self.pacing.finished.remove(size)
            self.pool.brake(self.pacing, self.pacing.is_over_budget)
            if len(block):
                self.pacing.record(len(block), task.seconds, size)


def _delivery(
    pool: Pool, pacing: Pacing, finish: Callable[[Block], Block], block: Block
) -> Delivery:
    size, block = block.nbytes, finish(block)
    pacing.finished.append(size)
    pool.brake(pacing, pacing.is_over_budget)
    return block, size


class Over(View):
    """A view that gives one item for each of its child's."""

    def __init__(self, child: View) -> None:
        self.child = child

    def reach(self, stop: int) -> int:
        return self.child.reach(stop)

    def advance(self, floor: int) -> State:
        return self.child.advance(floor)


class Then(Over):
    def __init__(self, child: View, pool: Pool, stage: str, work: Callable[[Block], Block]) -> None:
        super().__init__(child)
        self._pool, self._stage, self._work = pool, stage, work

    def submit(self, positions: Array) -> Task[Block]:
        return self._pool.submit(self._stage, self._work, self.child.submit(positions))


def shares(owners: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct owner, ascending, with the places where it stands."""
    are_small = len(owners) > 1024 and owners.min() >= 0 and owners.max() < 2**16
    order = np.argsort(owners.astype(np.uint16) if are_small else owners, kind="stable")  # by radix
    for places in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        yield owners.item(places[0]), places
