"""Permutations from a key. They use no library's generator, so upgrades cannot change them."""

import numpy as np

from minddata.core.keys import keys_at, unit_interval
from minddata.core.typing import Array


def permutation(count: int, key: int) -> Array:
    return np.argsort(keys_at(key, np.arange(count)))  # the keys are distinct: no ties to break


def local_permutation(offsets: Array, window: float, key: int) -> Array:
    """A permutation that mixes items whose ascending `offsets` lie within `window` of each other.

    Each item moves to a random spot within half a window of its own. Spots past either end fold
    back, so the first and last items mix as densely as the rest.
    """
    if not len(offsets) or offsets[-1] - offsets[0] < window:
        return permutation(len(offsets), key)
    low, high = offsets[0], offsets[-1]
    spots = offsets + (unit_interval(keys_at(key, np.arange(len(offsets)))) - 0.5) * window
    spots = low + np.abs(spots - low)
    return np.argsort(high - np.abs(high - spots), kind="stable")
