"""Randomness as a pure function of 64-bit keys, so that threads and timing cannot change it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np

from minddata.core.typing import Array

Key = TypeVar("Key", int, Array)
_MASK = 2**64 - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _scramble(key: Key) -> Key:
    """The SplitMix64 finaliser, a bijection. It takes Python integers and uint64 arrays alike."""
    mixed: Key = key ^ (key >> 30)
    for factor, shift in (0xBF58476D1CE4E5B9, 27), (0x94D049BB133111EB, 31):
        mixed *= factor  # in place, since fresh memory costs more than the arithmetic
        mixed &= _MASK
        mixed ^= mixed >> shift
    return mixed


def derive(key: Key, *labels: int) -> Key:
    """An independent key for each path of labels."""
    for label in labels:
        key = _scramble(key ^ _scramble((label + 1) * _GOLDEN & _MASK))
    return key


def keys_at(key: int, positions: Array) -> Array:
    """A different key for each position: the SplitMix64 sequence of `key`."""
    steps = positions.astype(np.uint64)
    steps *= _GOLDEN
    steps += (key + _GOLDEN) & _MASK
    return _scramble(steps)


def unit_interval(keys: Array) -> Array:
    return (keys >> 11) * 2.0**-53


def rolls(key: int) -> Iterator[float]:
    """One row's numbers in [0, 1): its key, hashed already, through Knuth's MMIX generator."""
    while True:
        yield (key >> 11) * 2.0**-53
        key = (key * 6364136223846793005 + 1442695040888963407) & _MASK


def key_at(key: int, position: int) -> int:
    """One of `keys_at`."""
    return _scramble(((position + 1) * _GOLDEN + key) & _MASK)


@dataclass(frozen=True)
class PassKeys:
    """Everything that sets one pass over a plan apart from another."""

    own: int
    """Orders unsharded sources and `shuffle`."""
    shared: int
    """The same on all ranks: it orders whatever is sharded."""
    rows: int
    """Gives the rows their keys."""
    epoch: int
    consumed: int = 0
    """Rows of the global order that were used up before a resume on another number of ranks."""

    @classmethod
    def of(cls, seed: int, shard_seed: int, epoch: int, consumed: int = 0) -> PassKeys:
        own = derive(0, seed, epoch)
        return cls(own, derive(0, shard_seed, epoch), derive(own, 0), epoch, consumed)

    def derive(self, *labels: int) -> PassKeys:
        own, shared, rows = (derive(key, *labels) for key in (self.own, self.shared, self.rows))
        return PassKeys(own, shared, rows, self.epoch)

    def ordered_by(self, key: int) -> PassKeys:
        """The same rows' keys, with every shuffle taken from `key`."""
        return PassKeys(key, key, self.rows, self.epoch)


@cache
def _salt(op_number: int, call: int) -> int:
    return _scramble((op_number << 32 | call) * _GOLDEN & _MASK)


class Draws:
    """Random numbers for one op, for all rows of a morsel at once."""

    def __init__(self, keys: Array, op_number: int) -> None:
        self._keys, self._op_number, self._calls = keys, op_number, 0

    def __len__(self) -> int:
        return len(self._keys)

    def again(self) -> Draws:
        """The same numbers from the start."""
        return Draws(self._keys, self._op_number)

    def _salt(self) -> int:
        self._calls += 1
        return _salt(self._op_number, self._calls)

    def keys(self) -> Array:
        """A fresh key for each row."""
        if len(self._keys) == 1:  # a direct call: Python's integers beat numpy's overhead
            return np.array(self.key_list(), np.uint64)
        return _scramble(self._keys ^ self._salt())

    def key_list(self) -> list[int]:
        if len(self._keys) == 1:
            return [_scramble(self._keys.item() ^ self._salt())]
        keys: list[int] = self.keys().tolist()
        return keys

    def uniform(self) -> Array:
        """One number in [0, 1) for each row."""
        if len(self._keys) == 1:
            return np.array([next(rolls(self.key_list()[0]))])
        return unit_interval(self.keys())

    def uniforms(self, count: int) -> Array:
        """`count` numbers in [0, 1) for each row, as (count, rows)."""
        steps = np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN
        return unit_interval(_scramble(steps[:, None] + self.keys()))

    def below(self, limit: int | Array) -> Array:
        """One integer in [0, limit) for each row."""
        if len(self._keys) == 1 and isinstance(limit, int):
            return np.array([int(next(rolls(self.key_list()[0])) * limit)], np.int64)
        return (self.uniform() * limit).astype(np.int64)
