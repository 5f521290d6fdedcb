"""A fixed list of rewrites. None changes a delivered bit.

Fusion happens inside each map, in `minddata.ops.fusion`; joining maps gives it longer chains.
"""

from dataclasses import replace

from minddata.core.roles import moves_along
from minddata.ops.binding import leaves
from minddata.plan.batches import INFO, LENGTH, Batching, Bucket, Unstack
from minddata.plan.combining import Concat, FlatMap, Zip
from minddata.plan.nodes import Map, Node, Read, Select, Unary
from minddata.plan.ordering import KEEP, Fetch, Filter


def optimize(plan: Node) -> Node:
    return prune_columns(plan.rebuilt(join_maps), set(plan.schema))


def join_maps(node: Node) -> Node:
    """A map of built-in ops joins an earlier one on the same columns."""
    return (isinstance(node, Map) and _is_movable(node) and _sink(node, node.child)) or node


def _is_movable(node: Map) -> bool:
    return node.inputs == node.outputs and not node.has_functions


def _sink(later: Map, earlier: Node) -> Node | None:
    """`earlier` with the ops of `later` in it, or in a map below that `later` can reach."""
    if not isinstance(earlier, Map):
        return None
    if _is_movable(earlier) and earlier.inputs == later.inputs:
        return replace(earlier, ops=earlier.ops + later.ops)
    if set(later.inputs) & {*earlier.inputs, *earlier.outputs}:
        return None
    child = _sink(later, earlier.child)
    return child and replace(earlier, child=child)


def prune_columns(node: Node, needed: set[str]) -> Node:
    """Sources read only the columns that something uses. A node may give more than `needed`."""
    needed = needed & set(node.schema) or {next(iter(node.schema))}  # rows need one column
    match node:
        case Read():
            return replace(node, columns=tuple(name for name in node.columns if name in needed))
        case Fetch():
            return replace(node, read=prune_columns(node.read, needed))  # type: ignore[arg-type]
        case Select():
            kept = [p for p in zip(node.inputs, node.outputs, strict=True) if p[1] in needed]
            inputs, outputs = tuple(a for a, _ in kept), tuple(b for _, b in kept)
            return Select(prune_columns(node.child, set(inputs)), inputs, outputs, node.roles)
        case Concat():
            names = tuple(name for name in node.schema if name in needed)
            return node.with_children([_exactly(branch, names) for branch in node.branches])
        case Zip():
            return node.with_children([prune_columns(branch, needed) for branch in node.branches])
        case FlatMap():
            needed = set(node.child.schema)
        case Map():
            _check_nothing_is_left_behind(node, needed)
            needed = (needed - set(node.outputs)) | set(node.inputs)
        case Unstack():
            needed = needed - {INFO} | set(node.columns)
        case Filter() | Bucket():
            needed |= {KEEP, LENGTH}
    if isinstance(node, Batching) and node.padding:
        node = replace(node, padding={k: v for k, v in node.padding.items() if k in needed})
    return (
        replace(node, child=prune_columns(node.child, needed)) if isinstance(node, Unary) else node
    )


def _check_nothing_is_left_behind(node: Map, needed: set[str]) -> None:
    """Only here is it known which columns are still used."""
    others = needed - {*node.inputs, *node.outputs}
    left = [name for name, f in node.child.schema.items() if name in others and moves_along(f.role)]
    for op in leaves([op for op, _ in node.ops]) if left else ():
        op.check_beside_annotations()
    if left and node.has_random_geometry:
        raise ValueError(
            f"random geometry on {list(node.inputs)} would leave {left} behind. Move them together "
            f"with map(operations, {[*node.inputs, *left]}). If your code moves them itself, put "
            f"with_roles({', '.join(f'{name}=None' for name in left)}) before that map"
        )


def _exactly(node: Node, names: tuple[str, ...]) -> Node:
    pruned = prune_columns(node, set(names))
    return pruned if tuple(pruned.schema) == names else Select(pruned, names, names)
