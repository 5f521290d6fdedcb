"""The other ways to choose rows, and how stages chain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from minddata.core.keys import PassKeys, derive, keys_at, unit_interval
from minddata.core.typing import Array
from minddata.order.sampling import Groups, Indices, Order, Sampling, Stage
from minddata.order.shuffles import permutation


def _in_turn(rows: Indices) -> Order:
    return Order(rows, range(len(rows)))


def _uniform(count: int, key: int) -> Array:
    return unit_interval(keys_at(key, np.arange(count)))


@dataclass(frozen=True, eq=False)
class Listed(Stage):
    rows: Array

    def length(self, count: int) -> int:
        if len(self.rows) and self.rows.max() >= count:
            raise ValueError(f"index {self.rows.max()} is out of range for {count} rows")
        return len(self.rows)

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        return _in_turn(self.rows)

    def __str__(self) -> str:
        return f"{len(self.rows)} chosen rows"


class Part(Listed):
    """The ascending rows of one part of a split. It outlasts `use_sampler`."""


@dataclass(frozen=True)
class From(Stage):
    start: int

    def length(self, count: int) -> int:
        if self.start and self.start >= count:
            raise ValueError(f"start_index {self.start} is out of range for {count} rows")
        return count - self.start

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        return _in_turn(range(self.start, count))

    def __str__(self) -> str:
        return f"from row {self.start}"


@dataclass(frozen=True, eq=False)
class Drawn(Stage):
    """Random draws, by weight if there are weights. Rows past the last weight are never drawn."""

    weights: Array | None
    num_samples: int | None
    replacement: bool
    is_random = True

    def length(self, count: int) -> int:
        if self.weights is not None and len(self.weights) > count:
            raise ValueError(f"there are {len(self.weights)} weights for {count} rows")
        if self.replacement:
            return (self.num_samples or count) if count else 0
        drawable = count if self.weights is None else int(np.count_nonzero(self.weights))
        if (self.num_samples or 0) > drawable:
            raise ValueError(
                f"without replacement, {drawable} rows of positive weight "
                f"cannot give num_samples={self.num_samples}"
            )
        return self.num_samples or drawable

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        weights = np.ones(count) if self.weights is None else self.weights
        if self.replacement:
            bounds = np.cumsum(weights)
            draws = _uniform(self.length(count), keys.own) * bounds[-1:]
            return _in_turn(np.searchsorted(bounds, draws, "right"))
        # A race of exponential clocks, each as fast as its row's weight.
        rows = np.flatnonzero(weights)
        times = -np.log1p(-_uniform(len(rows), keys.own)) / weights[rows]
        return _in_turn(rows[np.argsort(times)[: self.length(count)]])

    def __str__(self) -> str:
        return f"drawn {'with' if self.replacement else 'without'} replacement"


@dataclass(frozen=True, eq=False)
class PerClass(Stage):
    """`each` rows of every class, class by class. A smaller class repeats its rows."""

    labels: Array
    each: int
    classes: int | None
    shuffle: bool

    @property
    def is_random(self) -> bool:  # type: ignore[override]
        return self.shuffle

    def length(self, count: int) -> int:
        return self.each * len(np.unique(self.labels)[: self.classes])

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        rows = permutation(count, keys.own) if self.shuffle else np.arange(count)
        rows = rows[np.argsort(self.labels[rows], kind="stable")]
        _, starts, sizes = np.unique(self.labels[rows], return_index=True, return_counts=True)
        classes = np.arange(len(starts))
        if self.shuffle:
            classes = permutation(len(starts), derive(keys.own, 0))
        chosen = classes[: self.classes, None]
        return _in_turn(rows[starts[chosen] + np.arange(self.each) % sizes[chosen]].ravel())

    def __str__(self) -> str:
        return f"{self.each} of each class"


def chain_length(stages: Sequence[Stage], count: int) -> int:
    for stage in stages:
        count = stage.length(count)
    return count


def chain_order(
    stages: Sequence[Stage], count: int, keys: PassKeys, groups: Groups | None = None
) -> Order:
    """Stages before a sharded one must agree on all ranks, so they take the shared key."""
    if not stages:
        return _in_turn(range(count))
    if len(stages) == 1:
        return stages[0].order(count, keys, groups)
    last_sharded = max((i for i, stage in enumerate(stages) if stage.is_sharded), default=-1)
    rows = places = np.arange(count)
    for number, stage in enumerate(stages):
        own = keys.derive(number)
        own = own.ordered_by(own.shared) if number < last_sharded else own
        consumed = keys.consumed if number == len(stages) - 1 else 0
        chosen, places = stage.order(len(rows), replace(own, consumed=consumed), groups).all()
        rows = rows[chosen]
        if groups is not None and isinstance(stage, Part):
            kept = np.diff(np.searchsorted(chosen, np.cumsum(groups.rows)), prepend=0)
            groups = replace(groups, rows=kept)
        else:
            groups = None
    sharded = stages[last_sharded] if 0 <= last_sharded < len(stages) - 1 else None
    if isinstance(sharded, Sampling):  # the places of different ranks must differ
        places = places * sharded.num_shards + sharded.shard_id
    return _Explicit(rows, places)


class _Explicit(Order):
    """This rank's rows, each beside its place."""

    def at(self, positions: Array) -> tuple[Array, Array]:
        return np.asarray(self.rows)[positions], np.asarray(self.places)[positions]
