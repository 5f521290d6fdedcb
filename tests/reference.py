"""The plain serial interpreter: no rewrites, fusion, threads or morsels; one row at a time.

It shares with the engine only what defines the results: orders, keys and each op's `apply`.
"""

from bisect import bisect_right
from itertools import chain, count, islice

import numpy as np

from minddata.core import column
from minddata.core.arrow import ArrowColumn
from minddata.core.batched import Batched
from minddata.core.keys import Draws, PassKeys, keys_at
from minddata.core.values import boxed, for_user
from minddata.engine.combining import branch_keys
from minddata.engine.ordering import sampled_positions, shuffle_key
from minddata.engine.reading import source_order
from minddata.engine.view import SEGMENT_KEYS
from minddata.ops.pictures import to_user
from minddata.order.sampling import Sampling
from minddata.order.shuffles import local_permutation, permutation, stream_order
from minddata.plan import batches, combining, nodes, ordering
from minddata.plan.source import GroupSource


def run(dataset, seed, epoch=0, shard_seed=0):
    items = _items(dataset._plan, PassKeys.of(seed, shard_seed, epoch))
    return [{name: for_user(_value(each)) for name, each in row.items()} for _, row in items]


def _items(node, keys):
    """Pairs of a row's key and its columns, each a column of that one row."""
    return ((key, dict(row)) for key, row in _INTERPRETERS[type(node)](node, keys))


def _value(one_row):
    return column.rows(one_row)[0]


def _source_row(node, row, key):
    source = node.source
    if isinstance(source, GroupSource):
        group, offset = 0, row.item()
        while offset >= source.group_rows[group]:
            group, offset = group + 1, offset - source.group_rows[group]
        found = map(ArrowColumn, source.read_group(group, node.columns)[offset:][:1].columns)
    else:
        found = source.read(row, node.columns, key)
    return key, dict(zip(node.columns, found, strict=True))


def _read(node, keys):
    for row, place in zip(*source_order(node, keys).all(), strict=True):
        yield _source_row(node, row[None], keys_at(keys.rows, place[None]))


def _pull(node, keys):
    iterator = iter(node.source.open())
    for number in count():
        key = keys_at(keys.rows, np.array([number]))
        found = node.source.pull(iterator, key)
        if not len(found[0]):
            return
        yield key, dict(zip(node.schema, found, strict=True))


def _fetch(node, keys):
    rows = source_order(node.read, keys).all()[0]
    for key, item in _items(node.child, keys):
        chosen = rows[_value(item["index"]).reshape(-1)]
        if node.is_batched:
            each = zip(chosen, keys_at(key.item(), np.arange(len(chosen))), strict=True)
            yield _stacked([_source_row(node.read, row[None], k[None]) for row, k in each], {})
        else:
            yield _source_row(node.read, chosen, key)


def _map(node, keys):
    for key, row in _items(node.child, keys):
        results = [column.shared(row[name]) for name in node.inputs]
        for op, number in node.ops:
            results = op.apply(results, Draws(key, number))
        row.update(zip(node.outputs, results, strict=True))
        yield key, {name: row[name] for name in node.schema}


def _stacked(group, padding):
    columns = {name: [_value(row[name]) for _, row in group] for name in group[0][1]}
    for name, (shape, value, _) in padding.items():
        largest = np.max([each.shape for each in columns[name]], axis=0).astype(int)
        target = [
            most if shape is None or shape[i] is None else shape[i]
            for i, most in enumerate(largest)
        ]
        widths = [[(0, n) for n in np.subtract(target, each.shape)] for each in columns[name]]
        pairs = zip(columns[name], widths, strict=True)
        columns[name] = [np.pad(a, w, constant_values=value or 0) if w else a for a, w in pairs]
    return group[0][0], {
        name: Batched(each, np.array([0, len(group)])) for name, each in columns.items()
    }


def _batch(node, keys):
    items = _items(node.child, keys)
    for number in count():
        is_fixed = isinstance(node, batches.Batch)
        size = node.size if is_fixed else node.size_of(batches.BatchInfo(number, keys.epoch))
        group = list(islice(items, size))
        if not group or (len(group) < size and node.drop_remainder):
            return
        yield _stacked(group, node.padding)


def _bucket(node, keys):
    waiting = [[] for _ in node.sizes]
    for key, row in _items(node.child, keys):
        bucket = bisect_right(node.boundaries, _value(row.pop(batches.LENGTH)))
        waiting[bucket].append((key, row))
        if len(waiting[bucket]) == node.sizes[bucket]:
            yield _stacked(waiting[bucket], node.padding)
            waiting[bucket] = []
    yield from (
        _stacked(group, node.padding) for group in waiting if group and not node.drop_remainder
    )


def _unstack(node, keys):
    for number, (key, row) in enumerate(_items(node.child, keys)):
        lists = {name: [boxed(to_user(row[name].rows))] for name in node.columns}
        yield key, row | lists | {batches.INFO: [boxed(batches.BatchInfo(number, keys.epoch))]}


def _shuffle(node, keys):
    items, key = _items(node.child, keys), shuffle_key(node, keys)
    if node.length is not None:
        items = list(items)
        yield from (items[i] for i in local_permutation(np.arange(len(items)), node.window, key))
        return
    seen = list(islice(items, node.window + 1))
    is_short = len(seen) <= node.window
    for wanted in (
        permutation(len(seen), key) if is_short else stream_order(range(10**5), node.window, key)
    ):
        seen += islice(items, max(0, wanted + 1 - len(seen)))
        yield from seen[wanted : wanted + 1]
        if wanted > len(seen) + 2 * node.window:
            return


def _sample(node, keys):
    is_sharded = any(stage.is_sharded for stage in node.stages)
    items = list(_items(node.child, keys.ordered_by(keys.shared) if is_sharded else keys))
    stage = node.stages[0]
    if node.child.length is None and isinstance(stage, Sampling) and not stage.shuffle:
        places = stage.shard_id + stage.num_shards * np.arange(stage.length(len(items)))
        return [items[min(place, len(items) - 1)] for place in places]
    return [items[i] for i in sampled_positions(node.stages, len(items), keys)]


def _repeat(node, keys):
    for number in islice(count(), node.count):
        is_empty = True
        for item in _items(node.child, keys.derive(SEGMENT_KEYS, number)):
            is_empty = False
            yield item
        assert node.count or not is_empty


def _concat(node, keys):
    parts = (_items(each, keys.derive(SEGMENT_KEYS, i)) for i, each in enumerate(node.branches))
    return chain.from_iterable(parts)


def _zip(node, keys):
    parts = [_items(each, branch_keys(keys, i)) for i, each in enumerate(node.branches)]
    for items in zip(*parts, strict=False):
        yield items[0][0], {name: each for _, row in items for name, each in row.items()}


def _flat_map(node, keys):
    for number, (_, row) in enumerate(_items(node.child, keys)):
        plan = node.plan_of(*(for_user(_value(each)) for each in row.values()))
        yield from _items(plan, keys.derive(SEGMENT_KEYS, number))


def _select(node, keys):
    for key, row in _items(node.child, keys):
        yield key, {new: row[old] for old, new in zip(node.inputs, node.outputs, strict=True)}


_INTERPRETERS = {
    nodes.Read: _read,
    nodes.Pull: _pull,
    nodes.Map: _map,
    nodes.Select: _select,
    batches.Batch: _batch,
    batches.BatchBy: _batch,
    batches.Bucket: _bucket,
    batches.Unstack: _unstack,
    ordering.Fetch: _fetch,
    ordering.Shuffle: _shuffle,
    ordering.Sample: _sample,
    ordering.Repeat: _repeat,
    ordering.Slice: lambda n, keys: islice(islice(_items(n.child, keys), n.start, None), n.count),
    ordering.Freeze: lambda n, keys: _items(n.child, keys.ordered_by(n.key)),
    ordering.Filter: lambda n, keys: (
        (key, row) for key, row in _items(n.child, keys) if _value(row.pop(ordering.KEEP))
    ),
    combining.Concat: _concat,
    combining.Zip: _zip,
    combining.FlatMap: _flat_map,
    combining.Cache: lambda n, keys: _items(n.store.cached(n), keys),
}
