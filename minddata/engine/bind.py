"""Which view serves which node."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from minddata.core.block import Block
from minddata.core.keys import PassKeys
from minddata.engine import batching, combining, ordering, reading, streams
from minddata.engine.mapping import MapView
from minddata.engine.pulling import PullView
from minddata.engine.view import Context, State, Then, View
from minddata.plan.batches import Batch, BatchBy, Bucket, Unstack
from minddata.plan.combining import Cache, Concat, Failed, FlatMap, Zip
from minddata.plan.nodes import Map, Node, Pull, Read, Select, Unary
from minddata.plan.ordering import Fetch, Filter, Freeze, Recover, Repeat, Sample, Shuffle, Slice
from minddata.plan.rewrites import optimize

# These bind their own children, with other keys, later, or more than once.
_VIEWS: dict[type[Node], Callable[[Any, PassKeys, Context, State], View]] = {
    BatchBy: batching.BatchByView,
    Bucket: streams.BucketView,
    Concat: combining.ConcatView,
    Failed: streams.FailedView,
    Fetch: reading.FetchView,
    Filter: streams.FilterView,
    FlatMap: combining.FlatMapView,
    Pull: PullView,
    Read: reading.read_view,
    Recover: streams.RecoverView,
    Repeat: combining.RepeatView,
    Sample: ordering.sample_view,
    Shuffle: ordering.shuffle_view,
    Zip: combining.ZipView,
}


def bind(node: Node, keys: PassKeys, context: Context, state: State) -> View:
    if type(node) in _VIEWS:
        return _VIEWS[type(node)](node, keys, context, state)
    if isinstance(node, Cache):
        return bind(optimize(node.store.cached(node)), keys, context, state)
    if isinstance(node, Freeze):
        return bind(node.child, keys.ordered_by(node.key), context, state)
    assert isinstance(node, Unary)
    child = bind(node.child, keys, context, state)
    match node:
        case Map():
            return MapView(node, child, context)
        case Batch():
            return batching.BatchView(node, child, context)
        case Unstack():
            return batching.UnstackView(node, child, keys.epoch, context)
        case Slice():
            return ordering.SliceView(node, child)
        case Select():
            return Then(child, context.pool, "select", partial(_selected, node))
    raise TypeError(f"no view for {node}")


def _selected(node: Select, block: Block) -> Block:
    pairs = zip(node.inputs, node.outputs, strict=True)
    return block.with_columns({new: block.columns[old] for old, new in pairs})
