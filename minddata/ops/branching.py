"""Ops that send each row through its own choice of other ops."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from functools import reduce
from typing import ClassVar, Self

import numpy as np

from minddata.core import column
from minddata.core.column import Column, RowError
from minddata.core.dtype import UNKNOWN
from minddata.core.keys import Draws, derive
from minddata.core.schema import Field, merged
from minddata.core.typing import Array
from minddata.ops.base import Op
from minddata.ops.function import infer_chain
from minddata.ops.joint import Wrapper
from minddata.ops.steps import Numbered, Step, numbered

RunBranch = Callable[[int, Sequence[Column], Array], list[Column]]


class Branching(Op):
    is_random: ClassVar[bool] = True

    @property
    @abstractmethod
    def branches(self) -> Sequence[Sequence[Op]]: ...

    @property
    def bound_branches(self) -> Sequence[Sequence[Op]]:
        """The branches as `map` has bound them to its columns."""
        return self.__dict__.get("_bound") or self.branches

    def with_branches(self, bound: Sequence[Sequence[Op]]) -> Self:
        result = copy(self)
        result._set(_bound=bound)
        return result

    @abstractmethod
    def routes(self, draws: Draws) -> list[tuple[int, ...]]:
        """For each row, the branches that it goes through, in order."""

    @abstractmethod
    def sample_routes(self) -> list[tuple[int, ...]]:
        """Routes whose results cover the dtypes and shapes that any route can give."""

    def on_all_rows(self, values: Column, draws: Draws) -> Column | None:
        """What `apply` gives for one column, if there is a faster way than branch by branch."""
        return None

    @property
    def runs_user_code(self) -> bool:
        return any(op.runs_user_code for branch in self.branches for op in branch)

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        outcomes = []
        for route in self.sample_routes():
            ops = [op for branch in route for op in self.bound_branches[branch]]
            outcomes.append(infer_chain(ops, fields, len(fields)))
            if len(outcomes[-1]) != len(fields):
                raise ValueError("its transforms must keep the number of columns")
        results = [reduce(merged, each) for each in zip(*outcomes, strict=True)]
        return [Field() if field.dtype == UNKNOWN else field for field in results]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        def run_plainly(branch: int, values: Sequence[Column], keys: Array) -> list[Column]:
            for op, number in numbered(self.bound_branches[branch]):
                values = op.apply(values, Draws(keys, number))
            return list(values)

        return _dispatch(self, run_plainly, columns, draws)


class BranchingStep(Step):
    def __init__(self, ops: Sequence[Numbered], branches: Sequence[Sequence[Step]]) -> None:
        super().__init__(ops)
        self._branches = branches
        inner = (op for branch in branches for step in branch for op, _ in step.ops)
        self._has_roles = any(isinstance(op, Wrapper) for op in inner)

    def run(self, columns: Sequence[Column], keys: Array) -> list[Column]:
        ((op, number),) = self.ops
        assert isinstance(op, Branching)

        def work(index: slice) -> list[Column]:
            values = [column.select(each, index) for each in columns]
            draws = Draws(keys[index], number)
            is_plain = len(values) == 1 and not self._has_roles
            if is_plain and (result := op.on_all_rows(values[0], draws)) is not None:
                return [result]
            try:
                return _dispatch(op, self._run_branch, values, draws.again())
            except RowError as failure:
                raise failure.error from failure.error.__cause__

        columns = [column.computed(each) for each in columns]
        # Users' functions see the rows in order, and each only once.
        return (column.each if op.runs_user_code else column.all_or_each)(work, len(keys), op.name)

    def _run_branch(self, branch: int, values: Sequence[Column], keys: Array) -> list[Column]:
        for step in self._branches[branch]:
            values = step.run(values, keys)
        return list(values)


def _dispatch(
    op: Branching, run: RunBranch, columns: Sequence[Column], draws: Draws
) -> list[Column]:
    rows_by_route = defaultdict(list)
    for row, route in enumerate(op.routes(draws)):
        rows_by_route[route].append(row)
    keys, results = draws.keys(), []
    for route, rows in rows_by_route.items():
        index = np.array(rows) if len(rows_by_route) > 1 else slice(None)
        values = [column.select(each, index) for each in columns]
        for branch in route:
            values = run(branch, values, derive(keys[index], branch))
        results.append(values)
    if len(results) == 1:
        return results[0]
    order = np.argsort(np.concatenate(list(rows_by_route.values())))
    return [column.select(column.concat(parts), order) for parts in zip(*results, strict=True)]
