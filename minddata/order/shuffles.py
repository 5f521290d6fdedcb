"""Permutations from a key. They use no library's generator, so upgrades cannot change them."""

from functools import lru_cache

import numpy as np

from minddata.core.keys import keys_at, unit_interval
from minddata.core.typing import Array
from minddata.core.values import borrowed


@lru_cache(maxsize=2)  # `dataset[i]` asks for the same one again and again
def permutation(count: int, key: int) -> Array:
    return borrowed(np.argsort(keys_at(key, np.arange(count))))  # distinct keys: no ties to break


def local_permutation(offsets: Array, window: float, key: int) -> Array:
    """A permutation that mixes items whose ascending `offsets` lie within `window` of each other.

    Each item moves to a random spot within half a window of its own. Spots past either end fold
    back, so the first and last items mix as densely as the rest.
    """
    if not len(offsets) or offsets[-1] - offsets[0] < window:
        return permutation(len(offsets), key)
    low, high = offsets[0], offsets[-1]
    spots = low + _spots(offsets - low, np.arange(len(offsets)), window, key)
    return np.argsort(high - np.abs(high - spots), kind="stable")


def stream_order(items: range, window: int, key: int) -> Array:
    """`items` of a stream, in the order of a local permutation that does not know where it ends.

    No item moves further than `window`, so any stretch of the order follows from its surroundings.
    """
    numbers = np.arange(items.start, items.stop)
    return np.argsort(_spots(numbers, numbers, window, key), kind="stable") + items.start


def _spots(offsets: Array, numbers: Array, window: float, key: int) -> Array:
    spots: Array = offsets + (unit_interval(keys_at(key, numbers)) - 0.5) * window
    return np.abs(spots, out=spots)
