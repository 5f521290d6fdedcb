"""A fixed list of rewrites. None changes a delivered bit.

Fusion happens inside each map, in `minddata.ops.fusion`; joining maps gives it longer chains.
"""

from dataclasses import replace

from minddata.plan.nodes import Map, Node, Read, Select, Unary


def optimize(plan: Node) -> Node:
    return prune_columns(join_maps(plan), set(plan.schema))


def join_maps(node: Node) -> Node:
    """Maps of built-in ops on the same columns become one."""
    if not isinstance(node, Unary):
        return node
    node = replace(node, child=join_maps(node.child))
    return (_sink(node, node.child) if _is_movable(node) else None) or node


def _is_movable(node: Node) -> bool:
    return isinstance(node, Map) and node.inputs == node.outputs and not node.has_functions


def _sink(later: Node, earlier: Node) -> Node | None:
    """`earlier` with the ops of `later` in it, or in a map below that `later` can reach."""
    if not isinstance(later, Map) or not isinstance(earlier, Map):
        return None
    if _is_movable(earlier) and earlier.inputs == later.inputs:
        return replace(earlier, ops=earlier.ops + later.ops)
    if set(later.inputs) & {*earlier.inputs, *earlier.outputs}:
        return None
    child = _sink(later, earlier.child)
    return child and replace(earlier, child=child)


def prune_columns(node: Node, needed: set[str]) -> Node:
    """Sources read only the columns that something uses."""
    if isinstance(node, Read):
        return replace(node, columns=tuple(name for name in node.columns if name in needed))
    assert isinstance(node, Unary)
    if isinstance(node, Select):
        kept = [pair for pair in zip(node.inputs, node.outputs, strict=True) if pair[1] in needed]
        inputs, outputs = tuple(a for a, _ in kept), tuple(b for _, b in kept)
        return Select(prune_columns(node.child, set(inputs)), inputs, outputs)
    if isinstance(node, Map):
        needed = (needed - set(node.outputs)) | set(node.inputs)
    return replace(node, child=prune_columns(node.child, needed))
