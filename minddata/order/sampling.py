"""A source's shuffle, shard and sample count, as the rows of one pass."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TypeAlias

import numpy as np

from minddata.core import check
from minddata.core.keys import PassKeys, derive
from minddata.core.typing import Array
from minddata.order.shuffles import local_permutation, permutation

Indices: TypeAlias = range | Array


class Shuffle(Enum):
    """MindSpore's shuffle levels. All but FALSE give the widest shuffle that the source allows."""

    FALSE = "false"
    ADAPTIVE = "adaptive"
    GLOBAL = "global"
    PARTIAL = "partial"
    FILES = "files"
    INFILE = "infile"


def shuffles(shuffle: object) -> bool:
    if isinstance(shuffle, Shuffle):
        return shuffle is not Shuffle.FALSE
    return shuffle is None or check.flag("shuffle", shuffle)


def _pick(indices: Indices, positions: Array) -> Array:
    if not isinstance(indices, range):
        return np.asarray(indices[positions])
    is_identity = (indices.start, indices.step) == (0, 1)
    return positions if is_identity else indices.start + positions * indices.step


@dataclass(frozen=True)
class Order:
    """`rows` is the order of all ranks together; this rank takes the `places` in it."""

    rows: Indices
    places: Indices

    def __len__(self) -> int:
        return len(self.places)

    def at(self, positions: Array) -> tuple[Array, Array]:
        """The source rows at this rank's `positions`, and their places in the global order."""
        places = _pick(self.places, positions)
        is_padded = len(places) and places.max() >= len(self.rows)  # padding wraps round
        return _pick(self.rows, places % len(self.rows) if is_padded else places), places

    def all(self) -> tuple[Array, Array]:
        positions = np.arange(len(self))
        return self.at(positions) if len(self) else (positions, positions)


@dataclass(frozen=True)
class Groups:
    """Runs of rows that can only be read together, and the memory that may hold them."""

    rows: Array
    sizes: Array
    budget: int

    @property
    def window(self) -> int:
        """The bytes within which rows mix: the budget, or two groups if that is more."""
        return max(self.budget, 2 * int(self.sizes.max()))


class Stage(ABC):
    """Chooses and orders rows. Stages chain: each sees the rows that the one before gave."""

    is_sharded = False
    is_random = False

    @abstractmethod
    def length(self, count: int) -> int: ...

    @abstractmethod
    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order: ...


@dataclass(frozen=True)
class Sampling(Stage):
    shuffle: bool = False
    num_samples: int | None = None
    num_shards: int = 1
    shard_id: int = 0
    shard_tail: str = "pad"
    is_sharded: bool = False
    """Also true for one shard of one, whose order must match that of other world sizes."""

    @classmethod
    def of(
        cls,
        shuffle: object,
        num_samples: object,
        num_shards: object,
        shard_id: object,
        shard_tail: object,
    ) -> Sampling:
        """From a source's arguments."""
        if (num_shards is None) != (shard_id is None):
            raise ValueError("num_shards and shard_id go together; give both or neither")
        shards = 1 if num_shards is None else check.integer("num_shards", num_shards, 1)
        return cls(
            shuffles(shuffle),
            None if num_samples is None else check.integer("num_samples", num_samples, 0) or None,
            shards,
            0 if shard_id is None else check.integer("shard_id", shard_id, 0, shards - 1),
            check.one_of("shard_tail", shard_tail, ("pad", "drop", "exact")),
            num_shards is not None,
        )

    @property
    def is_random(self) -> bool:  # type: ignore[override]
        return self.shuffle

    def __str__(self) -> str:
        parts = ["shuffled" if self.shuffle else "in order"]
        if self.is_sharded:
            parts.append(f"shard {self.shard_id} of {self.num_shards} ({self.shard_tail})")
        if self.num_samples:
            parts.append(f"at most {self.num_samples}")
        return ", ".join(parts)

    def length(self, count: int) -> int:
        return len(self._strided(count)[: self.num_samples])

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        key = self._key(keys)
        if groups is None:
            rows = permutation(count, key) if self.shuffle else range(count)
            rest = self._strided(max(count - keys.consumed, 0))[: self.num_samples]
            return Order(
                rows, range(keys.consumed + rest.start, keys.consumed + rest.stop, rest.step)
            )
        share = self._contiguous(count)
        if not self.shuffle or not share:
            return Order(range(count), share[: self.num_samples])
        rows, places = _mix_groups(groups, share, key)
        return Order(rows, places[: self.num_samples])

    def _key(self, keys: PassKeys) -> int:
        return keys.shared if self.is_sharded else keys.own

    def _places_of_all_ranks(self, count: int) -> int:
        change = {"pad": -count % self.num_shards, "drop": -(count % self.num_shards), "exact": 0}
        return count + change[self.shard_tail]

    def _strided(self, count: int) -> range:
        return range(self.shard_id, self._places_of_all_ranks(count), self.num_shards)

    def _contiguous(self, count: int) -> range:
        each, extra = divmod(self._places_of_all_ranks(count), self.num_shards)
        start = self.shard_id * each + min(self.shard_id, extra)
        return range(start, start + len(self._strided(count)))


@dataclass(frozen=True)
class RunSampling(Sampling):
    """A shuffle that permutes whole runs of groups, and then mixes rows within the budget."""

    follows: Array = field(kw_only=True)

    def order(self, count: int, keys: PassKeys, groups: Groups | None = None) -> Order:
        if groups is None or not self.shuffle or not self.length(count):
            return super().order(count, keys, groups)
        rows = np.add.reduceat(groups.rows, np.flatnonzero(~self.follows))
        runs = replace(groups, rows=rows, sizes=np.zeros_like(rows))
        whole = Sampling.order(replace(self, num_samples=None), count, keys, runs)
        places = np.sort(whole.places)
        owners = np.searchsorted(
            np.cumsum(groups.rows), np.asarray(whole.rows)[places % count], "right"
        )
        offsets = np.cumsum((groups.sizes / np.maximum(groups.rows, 1))[owners])
        mixed = places[local_permutation(offsets, groups.window, derive(self._key(keys), 0))]
        return Order(whole.rows, mixed[: self.num_samples])


def _mix_groups(groups: Groups, share: range, key: int) -> tuple[Array, Array]:
    """Shuffle the groups, take this rank's share of their rows, and mix those within the budget."""
    chosen = permutation(len(groups.rows), key)
    lengths, sizes = groups.rows[chosen], groups.sizes[chosen]
    ends = np.cumsum(lengths)
    first_rows = (np.cumsum(groups.rows) - groups.rows)[chosen]
    rows = np.arange(ends[-1]) + np.repeat(first_rows - (ends - lengths), lengths)

    places = np.arange(share.start, share.stop)
    group_of_place = np.searchsorted(ends, places, "right").clip(max=len(ends) - 1)
    offsets = (np.cumsum(sizes) - sizes / 2)[group_of_place]
    return rows, places[local_permutation(offsets, groups.window, derive(key, 0))]
