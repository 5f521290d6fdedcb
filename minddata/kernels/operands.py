"""The form in which compiled kernels take the arrays that they only read."""

import numpy as np
from numpy.typing import DTypeLike

from minddata.core.typing import Array
from minddata.core.values import borrowed


def readable(array: Array, dtype: DTypeLike) -> Array:
    """Contiguous and read-only, since numba compiles anew for each other form."""
    return borrowed(np.ascontiguousarray(array, dtype))
