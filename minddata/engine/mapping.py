"""The view of a map."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from minddata.core.block import Block
from minddata.core.column import Column, RowError
from minddata.core.pool import Task
from minddata.core.typing import Array
from minddata.engine.view import Context, View
from minddata.ops.function import FunctionStep
from minddata.ops.pictures import as_input
from minddata.ops.steps import Step
from minddata.plan.nodes import Map


class _Progress(NamedTuple):
    """A block in mid-map, with the columns that the steps have made so far."""

    block: Block
    values: Sequence[Column]


class MapView(View):
    def __init__(self, node: Map, child: View, context: Context) -> None:
        self._node, self._child, self._context = node, child, context

    def submit(self, positions: Array) -> Task[Block]:
        return submit_map(self._node, self._child.submit(positions), self._context)


def submit_map(node: Map, rows: Task[Block], context: Context) -> Task[Block]:
    pool, steps = context.pool, node.steps
    if node.max_calls is None:
        return pool.submit(lambda block: _end(node, steps, _begin(node, (), block)), rows)
    # Only the stretch with the functions takes turns; the ops around it keep all workers.
    functions = [i for i, step in enumerate(steps) if isinstance(step, FunctionStep)]
    first, stop = functions[0], functions[-1] + 1
    recent = context.recent_calls[id(node)]
    earlier = [recent.popleft()] if len(recent) == node.max_calls else []
    before = pool.submit(partial(_begin, node, steps[:first]), rows)
    calls = pool.submit(partial(_advance, node, steps[first:stop]), before, after=earlier)
    recent.append(calls)
    return pool.submit(partial(_end, node, steps[stop:]), calls)


def _begin(node: Map, steps: Sequence[Step], block: Block) -> _Progress:
    block = block.convert(as_input, node.inputs)
    values = [block.columns[name] for name in node.inputs]
    rest = {name: other for name, other in block.columns.items() if name not in node.inputs}
    return _advance(node, steps, _Progress(block.with_columns(rest), values))


def _advance(node: Map, steps: Sequence[Step], progress: _Progress) -> _Progress:
    block, values = progress
    for step in steps:
        if len(block):
            try:
                values = step.run(values, block.keys)
            except RowError as failure:
                block, values = block.cut(failure, node.inputs), failure.done
    return _Progress(block, values)


def _end(node: Map, steps: Sequence[Step], progress: _Progress) -> Block:
    block, values = _advance(node, steps, progress)
    if len(block) and len(values) != len(node.outputs):
        error = ValueError(
            f"the operations gave {len(values)} columns, and output_columns is {list(node.outputs)}"
        )
        block = block.cut(RowError(0, [], error), node.inputs)
    if not len(block):
        values = [[] for _ in node.outputs]
    columns = {**block.columns, **dict(zip(node.outputs, values, strict=True))}
    return block.with_columns({name: columns[name] for name in node.schema})
