"""A view is a node in one pass: it turns positions into a task that gives those items."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from minddata.core.block import Block
from minddata.core.errors import PipelineError
from minddata.core.keys import PassKeys
from minddata.core.pool import Pool, Task
from minddata.core.typing import Array
from minddata.engine.pacing import Pacing
from minddata.plan.nodes import Node

State: TypeAlias = Any
"""What a view needs, beside a position, to go on in a new process. It is JSON; None is a start."""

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
    fatal: PipelineError | None = None
    _known: set[str] = field(default_factory=set)

    def add(self, reason: str) -> None:
        """Once for each row, so that the list does not grow with every epoch."""
        if reason not in self._known:
            self._known.add(reason)
            self.recovered.append(reason)


@dataclass
class Context:
    """What the views of a run share."""

    pool: Pool
    pacing: Pacing
    bind: Callable[[Node, PassKeys, Context, State], View]
    report: Report
    recent_calls: dict[int, deque[Task[Any]]] = field(default_factory=lambda: defaultdict(deque))
    """By the id of a piece of users' code that has a limit, its latest tasks."""
    payloads: dict[object, Any] = field(default_factory=dict)
    """Users' code, pickled for worker processes once in each epoch."""

    def view(self, node: Node, keys: PassKeys, state: State = None) -> View:
        return self.bind(node, keys, self, state)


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
