"""Groups a chain of ops into steps, by kind."""

from collections.abc import Sequence

from minddata.ops.base import Op
from minddata.ops.branching import Branching, BranchingStep
from minddata.ops.function import Function, FunctionStep
from minddata.ops.fused import FusedStep
from minddata.ops.joint import Jointly, Only, Wrapper
from minddata.ops.joint_steps import JointStep, OnlyStep
from minddata.ops.kinds import Decoder, Geometric, Pointwise
from minddata.ops.steps import Numbered, PlainStep, Step, numbered

_FUSED_KINDS = (Decoder, Geometric, Pointwise)


def fuse(ops: Sequence[Numbered]) -> tuple[Step, ...]:
    groups: list[list[Numbered]] = []
    for item in ops:
        if groups and _may_follow(groups[-1][-1].op, item.op):
            groups[-1].append(item)
        else:
            groups.append([item])
    return tuple(map(_step, groups))


def _may_follow(before: Op, op: Op) -> bool:
    if isinstance(before, Wrapper) and isinstance(op, Wrapper):
        if isinstance(before, Jointly) and isinstance(op, Jointly):
            return before.cast == op.cast
        if isinstance(before.op, Decoder) and isinstance(op.op, Decoder):
            return True
        return _may_follow(before.op, op.op)
    if isinstance(op, Geometric):
        return isinstance(before, Decoder | Geometric)
    if isinstance(op, Pointwise):
        return isinstance(before, _FUSED_KINDS)
    return isinstance(op, Function) and isinstance(before, Function)


def _step(ops: Sequence[Numbered]) -> Step:
    first = ops[0].op
    if isinstance(first, Branching):
        return BranchingStep(ops, [fuse(numbered(branch)) for branch in first.bound_branches])
    if isinstance(first, Wrapper) and isinstance(first.op, _FUSED_KINDS):
        return JointStep(ops)
    if isinstance(first, Only):
        return OnlyStep(ops, _step([Numbered(op.op, n) for op, n in ops if isinstance(op, Only)]))
    if isinstance(first, Function):
        return FunctionStep(ops)
    return FusedStep(ops) if isinstance(first, _FUSED_KINDS) else PlainStep(ops)
