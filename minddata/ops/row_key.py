"""The randomness that users' code sees: directly called ops, `rng`, and the global generators."""

from __future__ import annotations

import os
import random
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import ClassVar

import numpy as np

from minddata.core.keys import derive, key_at
from minddata.core.settings import settings
from minddata.core.typing import Array


class RowCursor:
    """The row that users' code is working on. Setting `row` is all that a plain row costs."""

    reseeds_globals: ClassVar[bool] = False
    """True in a worker process, where nothing else uses `random` and `numpy.random`."""

    def __init__(self, keys: Array) -> None:
        self.keys, self.row = keys, 0
        self._counted: tuple[int, int] = (-1, 0)

    @property
    def key(self) -> int:
        return int(self.keys.item(self.row))

    def next_key(self) -> int:
        key, (last, calls) = self.key, self._counted
        self._counted = key, calls + 1 if key == last else 1
        return derive(key, self._counted[1])

    def reseed_globals(self) -> None:
        random.seed(key := self.key)
        np.random.seed([key >> 32, key & 0xFFFFFFFF])


class _Current(threading.local):
    cursor: RowCursor | None = None


_current = _Current()
_direct_key = lru_cache(maxsize=1)(partial(derive, 0))
_unseeded = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unseeded.seed)


@contextmanager
def on_rows(keys: Array) -> Iterator[RowCursor]:
    outer, _current.cursor = _current.cursor, (cursor := RowCursor(keys))
    try:
        yield cursor
    finally:
        _current.cursor = outer


def direct_call_key() -> int:
    if _current.cursor is None:
        if settings.seed is None:
            return _unseeded.getrandbits(64)
        return key_at(_direct_key(settings.seed), next(settings.direct_calls))
    return _current.cursor.next_key()


def global_random_state() -> object:
    _, words, position, *_ = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), position


def warn_of_global_random() -> None:
    if not settings.warned_of_global_random:
        settings.warned_of_global_random = True
        warnings.warn(
            "this seeded pipeline uses the global `random` or `numpy.random`, whose draws depend "
            "on timing and cannot be resumed. Give the function an `rng` parameter, or run it in "
            "processes (python_multiprocessing=True, num_parallel_workers=2 or more)",
            stacklevel=1,
        )
