"""Nodes that choose and order items."""

from __future__ import annotations

from dataclasses import dataclass

from minddata.core.schema import RowSchema
from minddata.order.sampling import Sampling, Stage
from minddata.order.stages import chain_length
from minddata.plan.nodes import Node, Read, Staged, Unary

KEEP = "<keep>"
"""The column in which a filter finds its predicate's answer."""


@dataclass(frozen=True, eq=False)
class Shuffle(Unary):
    window: int

    @property
    def reshuffles(self) -> bool:
        return True

    def __str__(self) -> str:
        return f"shuffle within {self.window}"


@dataclass(frozen=True, eq=False)
class Repeat(Unary):
    count: int | None

    def _length(self) -> int | None:
        rows = self.child.length
        return None if rows is None or self.count is None else rows * self.count

    @property
    def is_endless(self) -> bool:
        return self.length is None and (self.count is None or self.child.is_endless)

    def __str__(self) -> str:
        return f"repeat {'for ever' if self.count is None else self.count}"


@dataclass(frozen=True, eq=False)
class Slice(Unary):
    """`skip` and `take`."""

    start: int
    count: int | None

    def _length(self) -> int | None:
        if self.child.length is None:
            return self.count if self.child.is_endless and self.child.is_indexed else None
        return len(range(self.child.length)[self.start :][: self.count])

    @property
    def is_endless(self) -> bool:
        return self.count is None and self.child.is_endless

    def __str__(self) -> str:
        return f"skip {self.start}" if self.count is None else f"take {self.count}"


@dataclass(frozen=True, eq=False)
class Sample(Unary, Staged):
    """Samplers over something that is no source: a concatenation, a stream, a user's sampler."""

    stages: tuple[Stage, ...]
    count: int | None = None
    """The length of a stream that was counted beforehand."""

    def _length(self) -> int | None:
        count = self.count if self.child.length is None else self.child.length
        return None if count is None else chain_length(self.stages, count)

    def __str__(self) -> str:
        return f"sample {', '.join(map(str, self.stages))}"


@dataclass(frozen=True, eq=False)
class Freeze(Unary):
    """The child in one order for all epochs and ranks. Its augmentation still varies."""

    key: int

    @property
    def reshuffles(self) -> bool:
        return False

    def __str__(self) -> str:
        return "freeze the order"


@dataclass(frozen=True, eq=False)
class Fetch(Unary):
    """The rows of `read` at the indices that the child gives: one each, or a batch of them."""

    read: Read
    is_batched: bool

    def _schema(self) -> RowSchema:
        fields = self.read.schema.items()
        return RowSchema((name, f.batched(None) if self.is_batched else f) for name, f in fields)

    def samplings(self) -> list[Sampling]:
        return [*self.child.samplings(), *self.read.samplings()]

    @property
    def reshuffles(self) -> bool:
        return self.child.reshuffles or self.read.reshuffles

    @property
    def batch_depth(self) -> int:
        return int(self.is_batched)

    def __str__(self) -> str:
        return f"{self.read}, at those indices"


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    is_stream = True

    def _schema(self) -> RowSchema:
        return self.child.schema.without(KEEP)

    def _length(self) -> None:
        return None

    def __str__(self) -> str:
        return "filter"


@dataclass(frozen=True, eq=False)
class Recover(Unary):
    """Skips the child's bad rows, or puts a neighbour in their place."""

    replaces: bool
    is_stream = True

    def _length(self) -> int | None:
        return self.child.length if self.replaces else None

    def __str__(self) -> str:
        return f"{'replace' if self.replaces else 'skip'} bad rows"


def one_pass(node: Node) -> Node:
    """The plan without its endless repeats."""
    if not node.is_endless:
        return node
    if isinstance(node, Repeat) and node.count is None:
        return one_pass(node.child)
    return node.with_children([one_pass(child) for child in node.children])
