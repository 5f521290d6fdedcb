"""The arguments of `map` and of other calls of users' functions, as nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minddata.core import check
from minddata.core.roles import Boxes, moves_along
from minddata.core.settings import settings
from minddata.ops.base import Op
from minddata.ops.binding import bind_chain, geometry_in, with_implied_roles
from minddata.ops.function import Note, as_ops
from minddata.ops.steps import numbered
from minddata.plan.nodes import Map, Node
from minddata.plan.source import Workers


def workers_of(num_parallel_workers: object, python_multiprocessing: object = False) -> Workers:
    limit = check.workers(num_parallel_workers)
    if not check.flag("python_multiprocessing", python_multiprocessing):
        return Workers(limit)
    limit = limit or settings.worker_count()
    return Workers(limit, in_processes=limit > 1)


def check_max_rowsize(max_rowsize: object) -> None:
    """Nothing to tune: the memory shared with a worker grows as needed."""
    if max_rowsize is not None:
        check.integers("max_rowsize", max_rowsize, (2,), -1)


def add_map(
    plan: Node,
    operations: object,
    inputs: Sequence[str],
    outputs: Sequence[str],
    workers: Workers,
    keeps_inputs: bool = False,
) -> Map:
    given = as_ops("operations", operations)
    unlisted = _unlisted_attached(plan, inputs, given)
    if unlisted and len(inputs) != len(outputs):
        raise ValueError(
            f"{unlisted} must follow their boxes. Where a map changes the number of columns, "
            "list them in input_columns and output_columns"
        )
    inputs, outputs = [*inputs, *unlisted], [*outputs, *unlisted]
    fields = with_implied_roles(given, list(plan.schema.select(inputs).values()))
    ops = bind_chain(given, fields, inputs, outputs, len(unlisted))
    drawn = sum(op.is_random for node in plan.find(Map) for op, _ in node.ops)
    workers = workers if any(op.runs_user_code for op in ops) else Workers()
    return Map(plan, numbered(ops, drawn), tuple(inputs), tuple(outputs), workers, keeps_inputs)


def _unlisted_attached(plan: Node, inputs: Sequence[str], ops: Sequence[Op]) -> list[str]:
    """The columns that these ops must shorten or move along with the listed boxes."""
    geometry = geometry_in(ops)
    drops = any(not op.shows_everything for op in geometry)
    roles = [field.role for field in plan.schema.select(inputs).values()]
    attached = {name for role in roles if isinstance(role, Boxes) for name in role.attached}
    return [
        name
        for name, field in plan.schema.items()
        if name in attached - set(inputs) and (drops or (geometry and moves_along(field.role)))
    ]


def add_note(
    plan: Node,
    function: Callable[..., Any],
    inputs: Sequence[str],
    name: str,
    kind: type,
    workers: Workers,
) -> Node:
    """Adds the column `name`, with one value of `kind` that `function` says of each row."""
    return add_map(plan, Note(function, kind), inputs, [name], workers, keeps_inputs=True)
