"""A plan to its views. Nodes that only reorder become arithmetic on positions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from minddata.core.block import Block, interleave
from minddata.core.keys import PassKeys, derive
from minddata.core.pool import Task
from minddata.core.typing import Array
from minddata.engine.batching import BatchView
from minddata.engine.mapping import MapView
from minddata.engine.reading import read_view
from minddata.engine.view import REPEAT_KEYS, SHUFFLE_KEYS, Context, Leases, View
from minddata.order.shuffles import local_permutation
from minddata.plan.nodes import Batch, Map, Node, Read, Repeat, Select, Shuffle, Slice, Unary

_ENDLESS_STRETCH_WINDOWS = 16


def bind(node: Node, keys: PassKeys, context: Context) -> View:
    if isinstance(node, Read):
        return read_view(node, keys, context)
    if isinstance(node, Repeat):
        return _RepeatView(node, keys, context)
    assert isinstance(node, Unary)
    child = bind(node.child, keys, context)
    match node:
        case Map():
            return MapView(node, child, context)
        case Batch():
            return BatchView(node, child, context)
        case Select():
            return _SelectView(node, child, context)
        case Slice(start=start):
            return _MovedView(child, lambda positions: positions + start)
        case Shuffle():
            return _MovedView(child, shuffled_positions(node, keys))
    raise TypeError(f"no view for {node}")


def shuffled_positions(node: Shuffle, keys: PassKeys) -> Callable[[Array], Array]:
    """An endless child is shuffled stretch by stretch."""
    length = node.length or _ENDLESS_STRETCH_WINDOWS * node.window
    key = derive(keys.own, SHUFFLE_KEYS, len(node.find(Shuffle)))
    stretches = Leases(
        lambda number: local_permutation(np.arange(length), node.window, derive(key, number)),
        lambda number: length,
    )

    def move(positions: Array) -> Array:
        moved = np.empty_like(positions)
        for number, places, inner in _by_period(positions, length):
            moved[places] = stretches.use(number, len(inner))[inner] + number * length
        return moved

    return move


def _by_period(positions: Array, period: int) -> Iterator[tuple[int, Array, Array]]:
    """For each period that is hit: its number, which of `positions` hit it, and where in it."""
    numbers, inner = np.divmod(positions, period)
    order = np.argsort(numbers, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
        yield numbers.item(places[0]), places, inner[places]


class _MovedView(View):
    def __init__(self, child: View, move: Callable[[Array], Array]) -> None:
        self._child, self._move = child, move

    def submit(self, positions: Array) -> Task[Block]:
        return self._child.submit(self._move(positions))


class _RepeatView(View):
    def __init__(self, node: Repeat, keys: PassKeys, context: Context) -> None:
        self._pool = context.pool
        self._period = period = node.child.length or np.iinfo(np.int64).max
        self._passes = Leases(
            lambda number: bind(node.child, keys.derive(REPEAT_KEYS, number), context),
            lambda number: period,
        )

    def submit(self, positions: Array) -> Task[Block]:
        shares = list(_by_period(positions, self._period))
        tasks = [self._passes.use(number, len(inner)).submit(inner) for number, _, inner in shares]
        if len(tasks) == 1:
            return tasks[0]
        return self._pool.submit(partial(interleave, [places for _, places, _ in shares]), *tasks)


class _SelectView(View):
    def __init__(self, node: Select, child: View, context: Context) -> None:
        self._node, self._child, self._pool = node, child, context.pool

    def submit(self, positions: Array) -> Task[Block]:
        return self._pool.submit(partial(select_columns, self._node), self._child.submit(positions))


def select_columns(node: Select, block: Block) -> Block:
    pairs = zip(node.inputs, node.outputs, strict=True)
    return block.with_columns({new: block.columns[old] for old, new in pairs})
