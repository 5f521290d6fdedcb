"""What a case of width.py is, and the loops that its cases share."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

import minddata as ds


class Case(NamedTuple):
    rows: int
    ours: Callable[[], object]
    against: str
    references: Sequence[Callable[[], object]]
    """Ways to do the same work, of which the fastest counts."""


def drain(items):
    deque(items, 0)


def epoch(data):
    drain(data.create_tuple_iterator(num_epochs=1, output_numpy=True))


def loops(work, items):
    """`work` on each item: on this thread, and shared out among as many threads as we use."""
    threads = ds.config.get_num_parallel_workers()

    def shared_out():
        with ThreadPoolExecutor(threads) as pool:
            drain(pool.map(lambda first: drain(map(work, items[first::threads])), range(threads)))

    return [lambda: drain(map(work, items)), shared_out]


def shuffled_batches(count, size):
    order = np.random.default_rng(0).permutation(count)
    return [order[start : start + size] for start in range(0, count, size)]
