"""Warnings about pipelines that run as written, and are seldom what was meant."""

import warnings

from minddata.plan.batches import Bucket
from minddata.plan.combining import FlatMap
from minddata.plan.nodes import Node
from minddata.plan.ordering import Filter, Recover, Repeat, Slice


def warn_of_leaking_split(method: str, plan: Node) -> None:
    if plan.reshuffles and not plan.find(Repeat):
        warnings.warn(
            f"{method}() after a shuffle gives other rows in each epoch. To set rows aside for "
            "validation, use split()",
            stacklevel=3,
        )


def warn_of_uneven_ranks(plan: Node) -> None:
    """A rank that runs out of batches first leaves the others waiting in a collective."""
    cause = _cause_of_uneven_steps(plan)
    if cause is not None:
        warnings.warn(
            f"ranks may make different numbers of steps, since '{cause}' comes after sharding. "
            "End the pipeline with repeat().take(steps); for bad rows, use REPLACE",
            stacklevel=4,
        )


def _cause_of_uneven_steps(node: Node) -> Node | None:
    if node.is_endless or (isinstance(node, Slice) and node.child.is_endless):
        return None
    skips = isinstance(node, Recover) and not node.replaces
    if skips or isinstance(node, Filter | FlatMap | Bucket):
        samplings = node.samplings()
        if any(each.num_shards > 1 and each.shard_tail != "exact" for each in samplings):
            return node
    return next(filter(None, map(_cause_of_uneven_steps, node.children)), None)
