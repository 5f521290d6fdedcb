"""Groups a chain of ops into steps, by kind."""

from collections.abc import Sequence

from minddata.ops.base import Op
from minddata.ops.function import Function, FunctionStep
from minddata.ops.fused import FusedStep
from minddata.ops.kinds import Decoder, Geometric, Pointwise
from minddata.ops.steps import Numbered, PlainStep, Step

_FUSED_KINDS = (Decoder, Geometric, Pointwise)


def fuse(ops: Sequence[Numbered]) -> tuple[Step, ...]:
    groups: list[list[Numbered]] = []
    for item in ops:
        if groups and _may_follow(groups[-1][-1].op, item.op):
            groups[-1].append(item)
        else:
            groups.append([item])
    return tuple(_step_type(group[0].op)(group) for group in groups)


def _may_follow(before: Op, op: Op) -> bool:
    if isinstance(op, Geometric):
        return isinstance(before, Decoder | Geometric)
    if isinstance(op, Pointwise):
        return isinstance(before, _FUSED_KINDS)
    return isinstance(op, Function) and isinstance(before, Function)


def _step_type(op: Op) -> type[Step]:
    if isinstance(op, Function):
        return FunctionStep
    return FusedStep if isinstance(op, _FUSED_KINDS) else PlainStep
