"""What the parsers of records share. Their callers check the bounds."""

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import kernel


@kernel
def little_endian(data: Array, at: int, size: int) -> int:
    value = 0
    for place in range(size):
        value |= np.int64(data[at + place]) << 8 * place  # type: ignore[assignment]
    return value


@kernel
def big_endian(data: Array, at: int, size: int) -> int:
    value = 0
    for place in range(size):
        value = value << 8 | np.int64(data[at + place])  # type: ignore[assignment]
    return value


@kernel
def signed(value: int, size: int) -> int:
    """The two's complement number in the low `size` bytes."""
    spare = 64 - 8 * size
    return value << spare >> spare


@kernel
def find_name(data: Array, start: int, stop: int, names: Array, bounds: Array, guess: int) -> int:
    """Which of the names the bytes are, or -1. The search begins at `guess`."""
    count = len(bounds) - 1
    for step in range(count):
        number = guess + step - count * (guess + step >= count)
        first, size, same = bounds[number], stop - start, 0
        if bounds[number + 1] - first == size:
            while same < size and data[start + same] == names[first + same]:
                same += 1
            if same == size:
                return number
    return -1
