"""A cast that stops at the ends of the target's range."""

from typing import Any

import numpy as np

from minddata.core.typing import Array


def saturate(values: Array, dtype: np.dtype[Any]) -> Array:
    """A contiguous copy as `dtype`. To integers, floats truncate and NaN gives 0.

    >>> saturate(np.float32([-1, 2.7, 300, np.nan]), np.dtype("uint8")).tolist()
    [0, 2, 255, 0]
    """
    with np.errstate(over="ignore", invalid="ignore"):
        result = values.astype(dtype, order="C")
    if dtype.kind not in "iu" or np.can_cast(values.dtype, dtype) or not values.size:
        return result
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if low <= values.min().item() and values.max().item() <= high:
        return result
    if values.dtype.kind == "f":
        values = values.astype(np.float64, copy=False)  # float16 cannot hold the limits
        result[np.isnan(values)] = 0
    result[values <= low] = low
    result[values >= high] = high
    return result
