"""Nodes that take their rows from several plans, or from one that is made while running."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from minddata.core.dtype import UNKNOWN
from minddata.core.errors import PipelineError
from minddata.core.schema import Field, RowSchema, merged
from minddata.core.settings import ErrorSamplesMode
from minddata.order.sampling import Sampling
from minddata.plan.nodes import Node, Unary
from minddata.plan.ordering import Fetch


@dataclass(frozen=True, eq=False)
class Branches(Node):
    branches: tuple[Node, ...]

    @property
    def children(self) -> Sequence[Node]:
        return self.branches

    def with_children(self, children: Sequence[Node]) -> Node:
        return replace(self, branches=tuple(children))


class Zip(Branches):
    def _schema(self) -> RowSchema:
        return RowSchema(item for branch in self.branches for item in branch.schema.items())

    def _length(self) -> int | None:
        lengths = [b.length for b in self.branches if not (b.is_endless and b.is_indexed)]
        return None if None in lengths else min((n or 0 for n in lengths), default=None)

    @property
    def is_endless(self) -> bool:
        return all(branch.is_endless for branch in self.branches)

    def __str__(self) -> str:
        return "zip"


class Concat(Branches):
    def _schema(self) -> RowSchema:
        first, *others = self.branches
        if any(branch.is_endless for branch in self.branches[:-1]):
            raise ValueError("nothing can follow a dataset that repeats for ever")
        for other in others:
            if list(other.schema) != list(first.schema):
                raise ValueError(
                    f"cannot concat columns {list(first.schema)} and {list(other.schema)}; "
                    "make them alike with project() or rename()"
                )
        return RowSchema((name, self._merged(name)) for name in first.schema)

    def _merged(self, name: str) -> Field:
        fields = [branch.schema[name] for branch in self.branches]
        dtypes = {field.dtype for field in fields} - {UNKNOWN}
        ranks = {len(field.shape) for field in fields if field.shape is not None}
        if len(dtypes) > 1 or len(ranks) > 1:
            forms = " and ".join(dict.fromkeys(map(str, fields)))
            raise ValueError(f"cannot concat column {name!r}, which is {forms}")
        return reduce(merged, fields)

    def _length(self) -> int | None:
        lengths = [branch.length for branch in self.branches]
        return None if None in lengths else sum(length or 0 for length in lengths)

    def __str__(self) -> str:
        return "concat"


@dataclass(frozen=True, eq=False)
class FlatMap(Unary):
    plan_of: Callable[..., Node]
    """Takes a row's values."""
    columns: tuple[str, ...]
    depth: int
    is_stream = True

    def _schema(self) -> RowSchema:
        return RowSchema((name, Field()) for name in self.columns)

    def _length(self) -> None:
        return None

    @property
    def runs_user_code(self) -> bool:
        return True

    @property
    def batch_depth(self) -> int:
        return self.depth

    def __str__(self) -> str:
        return "flat map"


@dataclass(frozen=True, eq=False)
class Cache(Node):
    """Stands for `plan`, whose rows are stored when they are first needed."""

    plan: Node
    store: Any
    """Its `cached(node)` gives a plan that reads the stored rows."""
    mode: ErrorSamplesMode = ErrorSamplesMode.RETURN

    @property
    def is_stream(self) -> bool:  # type: ignore[override]
        return bool(self.plan.find(Fetch))  # a user's sampler goes on running

    def _schema(self) -> RowSchema:
        return self.plan.schema

    def _length(self) -> int | None:
        return None if self.mode is ErrorSamplesMode.SKIP else self.plan.length

    @property
    def reshuffles(self) -> bool:
        return self.plan.reshuffles

    def samplings(self) -> list[Sampling]:
        return self.plan.samplings()

    @property
    def batch_depth(self) -> int:
        return self.plan.batch_depth

    @property
    def rows_per_item(self) -> int:
        return self.plan.rows_per_item

    def __str__(self) -> str:
        return f"cache {self.store}"


@dataclass(frozen=True, eq=False)
class Failed(Node):
    """In the place of a plan that could not be made: it raises when its turn comes."""

    error: PipelineError
    fields: RowSchema

    def _schema(self) -> RowSchema:
        return self.fields

    def _length(self) -> None:
        return None

    def __str__(self) -> str:
        return "fail"
