"""Filters over the neighbours of each pixel, in an (H, W) or (H, W, C) image."""

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels.window import channel_count

_SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13
_DETAIL = np.diag([0, 1, 0]) - _SMOOTH


def sharpness(image: Array, factor: float) -> Array:
    """Scale the image's difference from a smoothed copy. The outermost pixels stay."""
    if image.dtype.char == "B":
        import minddata.kernels.byte_loops as loops

        return loops.run(
            loops.sharpen, image, len(image), channel_count(image.shape), float(factor)
        )
    result = cv2.filter2D(image, -1, _SMOOTH + factor * _DETAIL)
    height, width = image.shape[:2]
    lines, columns = slice(None, None, height - 1 or 1), slice(None, None, width - 1 or 1)
    result[lines], result[:, columns] = image[lines], image[:, columns]
    return result


def gaussian_blur(image: Array, size: tuple[int, ...], sigma: tuple[float, ...]) -> Array:
    """`size` and `sigma` are (x, y)."""
    return cv2.GaussianBlur(image, size, sigma[0], None, sigma[1])
