"""Puts the error mode into a plan."""

from dataclasses import replace

from minddata.core.settings import ErrorSamplesMode
from minddata.plan.batches import Batching
from minddata.plan.combining import Cache, FlatMap
from minddata.plan.nodes import Map, Node, Read
from minddata.plan.ordering import Fetch, Filter, Recover, Slice


def with_recovery(plan: Node, mode: ErrorSamplesMode) -> Node:
    """Bad rows are dealt with just before anything counts, batches or delivers them."""
    if mode is ErrorSamplesMode.RETURN:
        return plan

    def guarded(node: Node) -> Node:
        return Recover(node, mode is ErrorSamplesMode.REPLACE) if _may_fail(node) else node

    def guard_input(node: Node) -> Node:
        if isinstance(node, Cache):
            return replace(node, mode=mode)
        is_counting = isinstance(node, Batching | Filter | FlatMap)
        # REPLACE keeps every position, so skipped rows can stay unread.
        if is_counting or (isinstance(node, Slice) and mode is ErrorSamplesMode.SKIP):
            return node.with_children([guarded(node.children[0])])
        return node

    return guarded(plan.rebuilt(guard_input))


def _may_fail(node: Node) -> bool:
    if isinstance(node, Recover):
        return False
    is_row_wise = isinstance(node, Map | Read | Fetch | FlatMap)
    return is_row_wise or any(map(_may_fail, node.children))
