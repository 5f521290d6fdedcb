"""The plain serial interpreter: no rewrites, fusion, threads or morsels; one row at a time.

It shares with the engine only what defines the results: orders, keys and each op's `apply`.
"""

from itertools import count, islice

import numpy as np

from minddata.core import column
from minddata.core.arrow import ArrowColumn
from minddata.core.keys import Draws, PassKeys, derive, keys_at
from minddata.engine.bind import shuffled_positions
from minddata.engine.view import REPEAT_KEYS, ROW_KEYS
from minddata.plan import nodes
from minddata.plan.source import GroupSource


def run(dataset, seed, epoch=0, shard_seed=0):
    items = _items(dataset._plan, PassKeys.of(seed, shard_seed, epoch))
    return [{name: column.rows(value)[0] for name, value in row.items()} for _, row in items]


def _items(node, keys):
    """Pairs of a row's key and its columns, each a column of that one row."""
    return _INTERPRETERS[type(node)](node, keys)


def _read(node, keys):
    source = node.source
    is_grouped = isinstance(source, GroupSource)
    order = node.sampling.order(len(source), keys, source.groups if is_grouped else None)
    for position in range(len(order)):
        row, place = order.at(np.array([position]))
        if is_grouped:
            group, offset = 0, row.item()
            while offset >= source.group_rows[group]:
                group, offset = group + 1, offset - source.group_rows[group]
            found = map(
                ArrowColumn, source.read_group(group, node.columns)[offset : offset + 1].columns
            )
        else:
            found = source.read(row, node.columns)
        yield (
            keys_at(derive(keys.own, ROW_KEYS), place),
            dict(zip(node.columns, found, strict=True)),
        )


def _map(node, keys):
    for key, row in _items(node.child, keys):
        results = [row.pop(name) for name in node.inputs]
        for op, number in node.ops:
            results = op.apply(results, Draws(key, number))
        row.update(zip(node.outputs, results, strict=True))
        yield key, {name: row[name] for name in node.schema}


def _batch(node, keys):
    items = _items(node.child, keys)
    while group := list(islice(items, node.size)):
        if len(group) == node.size or not node.drop_remainder:
            stacks = {name: [column.rows(row[name])[0] for _, row in group] for name in node.schema}
            yield group[0][0], {name: [np.stack(each)] for name, each in stacks.items()}


def _shuffle(node, keys):
    items, seen, move = _items(node.child, keys), [], shuffled_positions(node, keys)
    for position in islice(count(), node.length):
        wanted = move(np.array([position])).item()
        seen += islice(items, max(0, wanted + 1 - len(seen)))
        yield seen[wanted]


def _repeat(node, keys):
    for number in islice(count(), node.count if node.child.length != 0 else 0):
        yield from _items(node.child, keys.derive(REPEAT_KEYS, number))


def _slice(node, keys):
    return islice(islice(_items(node.child, keys), node.start, None), node.count)


def _select(node, keys):
    for key, row in _items(node.child, keys):
        yield key, {new: row[old] for old, new in zip(node.inputs, node.outputs, strict=True)}


_INTERPRETERS = {
    nodes.Read: _read,
    nodes.Map: _map,
    nodes.Batch: _batch,
    nodes.Shuffle: _shuffle,
    nodes.Repeat: _repeat,
    nodes.Slice: _slice,
    nodes.Select: _select,
}
