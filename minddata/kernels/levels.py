"""The range of an image's values: integers fill their type, and floats lie in 0..1."""

from typing import Any

import numpy as np

from minddata.core.typing import Array

LUMA = (0.299, 0.587, 0.114)
"""The shares of red, green and blue in grey, by ITU-R 601."""
ROUND_DOWN = -0.499  # as Pillow and MindSpore do; whole numbers stay, despite float32's error
_WHITE = {"B": 255, "H": 65535, "f": 1, "d": 1}
_FAR_BEYOND_WHITE = 16  # brightening may pass 1, but values up here are on another scale


def white(image: Array) -> int:
    return _WHITE[image.dtype.char]


def check_unit_range(op: str, floats: Array) -> None:
    if (top := floats.max()) > _FAR_BEYOND_WHITE:
        raise ValueError(
            f"{op}: takes floats in 0..1, and this image reaches {top:g}; "
            "put Rescale(1 / 255, 0) first"
        )


def rounded(values: Any, dtype: np.dtype[Any]) -> Array:
    """`values` as pixels of that type. Integers take the nearest value that they can hold."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = np.clip(np.rint(values), limits.min, limits.max)
    return np.asarray(values).astype(dtype)
