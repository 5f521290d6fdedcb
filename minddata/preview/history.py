"""What a plan has done to a column, so that it can be shown as it was."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from minddata.core.roles import ClassLabel
from minddata.ops.base import Op
from minddata.ops.joint import Only
from minddata.plan.combining import Cache, Concat, FlatMap, Zip
from minddata.plan.nodes import Map, Node, Select, Unary
from minddata.plan.ordering import Fetch
from minddata.vision import Normalize, Rescale, ToTensor

SCALING = (Normalize, Rescale, ToTensor)


@dataclass(frozen=True)
class History:
    ops: tuple[Op, ...] = ()
    """Those that had the column, the last one first."""
    classes: ClassLabel | None = None
    """Its class names, unless a user's function may have changed what its numbers mean."""


def history(node: Node, name: str) -> History:
    earlier, role = _before(node, name), node.schema[name].role
    return History(earlier.ops, role) if isinstance(role, ClassLabel) else earlier


def _before(node: Node, name: str) -> History:
    match node:
        case Map() if name in node.outputs:
            ops = tuple(_ops_on(node, node.outputs.index(name)))
            earlier = history(node.child, input_of(node, name))
            is_changed = any(op.runs_user_code for op in ops)
            return History(ops + earlier.ops, None if is_changed else earlier.classes)
        case Select():
            return history(node.child, node.inputs[node.outputs.index(name)])
        case Zip():
            return next(history(each, name) for each in node.branches if name in each.schema)
        case Concat():
            first, *others = (history(each, name) for each in node.branches)
            same_scale = all(_scaling(each) == _scaling(first) for each in others)
            same_names = all(each.classes == first.classes for each in others)
            return History(first.ops if same_scale else (), first.classes if same_names else None)
        case Cache():
            return history(node.plan, name)
        case Unary() if name in node.child.schema and not isinstance(node, Fetch | FlatMap):
            return history(node.child, name)
    return History()


def input_of(node: Map, name: str) -> str:
    """Where a map gives more columns than it takes, they are views of its inputs in turn."""
    is_kept = name in node.inputs and len(node.inputs) != len(node.outputs)
    return name if is_kept else node.inputs[node.outputs.index(name) % len(node.inputs)]


def _ops_on(node: Map, position: int) -> Iterator[Op]:
    count = len(node.outputs)
    for op, _ in reversed(node.ops):
        if not isinstance(op, Only):
            yield op
        elif position in op.chosen(range(count)):
            yield op.op
        if not op.keeps_column_count and count != len(node.inputs):
            count, position = len(node.inputs), position % len(node.inputs)


def _scaling(past: History) -> list[Op]:
    return [op for op in past.ops if isinstance(op, SCALING)]
