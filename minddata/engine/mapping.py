"""The view of a map."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from minddata.core import column
from minddata.core.arrow import ArrowColumn, paths_of, with_paths
from minddata.core.block import Block
from minddata.core.column import Column, RowError
from minddata.core.task import Task
from minddata.core.typing import Array
from minddata.engine.calls import Caller
from minddata.engine.view import Context, Over, View
from minddata.ops.fusion import fuse
from minddata.ops.pictures import as_input
from minddata.ops.steps import Numbered, Step
from minddata.plan.nodes import Map


class _Progress(NamedTuple):
    """A block in mid-map, with the columns that the steps have made so far."""

    block: Block
    values: Sequence[Column]
    paths: Sequence[ArrowColumn | None] = ()
    """File names to give back to the results."""


class _Steps:
    """Runs steps on a morsel, and gives what they made and the first failure. It pickles as ops."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self.ops = [op for step in steps for op in step.ops]

    def __call__(self, values: Sequence[Column], keys: Array) -> Sequence[Column]:
        failure = None
        for step in self._steps:
            try:
                values = step.run(values, keys) if len(keys) else values
            except RowError as error:
                failure, values, keys = error, error.done, keys[: error.row]
        if failure is not None:
            raise RowError(failure.row, list(values), failure.error, failure.by)
        return values

    def __reduce__(self) -> tuple[Any, ...]:
        return _steps_of, (self.ops,)


def _steps_of(ops: Sequence[Numbered]) -> _Steps:
    return _Steps(fuse(ops))


class MapView(Over):
    """Only the stretch with users' functions is limited; the ops around it keep all workers."""

    def __init__(self, node: Map, child: View, context: Context) -> None:
        super().__init__(child)
        self._node, self._pool, self._stage = node, context.pool, str(node)
        steps = node.steps
        users = [i for i, step in enumerate(steps) if step.runs_user_code]
        first, stop = (users[0], users[-1] + 1) if users else (0, 0)
        self._before, self._after = _Steps(steps[:first]), _Steps(steps[stop:])
        self._caller = (
            Caller(node, _Steps(steps[first:stop]), node.workers, context) if users else None
        )

    def submit(self, positions: Array) -> Task[Block]:
        # The tasks hold what they need but not the view, so that they cannot keep a pass alive.
        node, stage, rows = self._node, self._stage, self.child.submit(positions)
        begin, end = partial(_begin, node, self._before), partial(_end, node, self._after)
        if self._caller is None:
            return self._pool.submit(stage, lambda block: end(begin(block)), rows)
        call = partial(_advance, node, self._caller)
        called = self._caller.submit(stage, call, self._pool.submit(stage, begin, rows))
        return self._pool.submit(stage, end, called)


def _begin(node: Map, steps: _Steps, block: Block) -> _Progress:
    loaded = block.convert(as_input, node.inputs)
    values = [loaded.columns[name] for name in node.inputs]
    if node.keeps_inputs:
        values, rest = list(map(column.shared, values)), loaded.columns
    else:
        rest = {name: other for name, other in loaded.columns.items() if name not in node.inputs}
    keeps_names = all(op.keeps_file_names for op, _ in node.ops)
    paths = [paths_of(block.columns[name]) for name in node.inputs if keeps_names and len(block)]
    return _advance(node, steps, _Progress(loaded.with_columns(rest), values, paths))


def _advance(node: Map, steps: _Steps | Caller, progress: _Progress) -> _Progress:
    block, values, paths = progress
    try:
        return _Progress(block, steps(values, block.keys) if len(block) else values, paths)
    except RowError as failure:
        named = [name for name in node.inputs if name[0] != "<"]
        return _Progress(block.cut(failure, named), failure.done, paths)


def _end(node: Map, steps: _Steps, progress: _Progress) -> Block:
    block, values, paths = _advance(node, steps, progress)
    if len(block) and len(values) != len(node.outputs):
        error = ValueError(
            f"the operations gave {len(values)} columns, and output_columns is {list(node.outputs)}"
        )
        block = block.cut(RowError(0, [], error), node.inputs)
    if not len(block):
        values = [[] for _ in node.outputs]
    elif paths:
        values = list(map(with_paths, values, paths))
    columns = {**block.columns, **dict(zip(node.outputs, values, strict=True))}
    return block.with_columns({name: columns[name] for name in node.schema})
