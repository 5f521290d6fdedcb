"""Moving pixels without changing them: crop, pad and flip."""

from enum import Enum
from typing import Any

import cv2
import numpy as np

from minddata.core.typing import Array

# OpenCV silently narrows some other types.
_CV_TYPES = frozenset(map(np.dtype, ("u1", "i1", "u2", "i2", "i4", "f4", "f8")))


class Border(Enum):
    """What lies outside an image. For 1 2 3, REFLECT goes on 2 1, and SYMMETRIC 3 2."""

    CONSTANT = "constant"
    EDGE = "edge"
    REFLECT = "reflect"
    SYMMETRIC = "symmetric"


_CV_BORDERS = {
    Border.CONSTANT: cv2.BORDER_CONSTANT,
    Border.EDGE: cv2.BORDER_REPLICATE,
    Border.REFLECT: cv2.BORDER_REFLECT_101,
    Border.SYMMETRIC: cv2.BORDER_REFLECT,
}


def height_axis(rank: int) -> int:
    return rank - 3 if rank > 3 else 0


def channel_count(shape: tuple[int, ...]) -> int:
    return shape[-1] if len(shape) > 2 else 1


def _suits_opencv(image: Array) -> bool:
    rank = image.ndim
    return (rank == 2 or (rank == 3 and image.shape[2] <= 4)) and image.dtype in _CV_TYPES


def fill_values(fill: tuple[float, ...], channels: int, dtype: np.dtype[Any]) -> Array:
    """One value for each channel. A grey image takes the first of a colour."""
    if len(fill) not in (1, channels) and channels != 1:
        raise ValueError(f"fill_value has {len(fill)} values, and the image {channels} channels")
    return np.array(fill * channels)[:channels].astype(dtype)


def source_index(index: Array, size: int | Array, border: Border) -> Array:
    """The pixel that each index along an axis stands for; -1 for the constant."""
    if border is Border.CONSTANT:
        return np.where((index >= 0) & (index < size), index, -1)
    if border is Border.EDGE:
        return np.minimum(np.maximum(index, 0), size - 1)
    repeats_edge = int(border is Border.SYMMETRIC)
    period = np.maximum(2 * (size - 1 + repeats_edge), 1)
    index = index % period
    return np.asarray(np.where(index < size, index, period - repeats_edge - index))


def window(
    image: Array,
    top: int,
    left: int,
    height: int,
    width: int,
    border: Border,
    fill: tuple[float, ...],
) -> Array:
    """A rectangle that may reach outside the image. One that lies inside is a view."""
    axis = height_axis(image.ndim)
    below, right = top + height - image.shape[axis], left + width - image.shape[axis + 1]
    if top < 0 or left < 0 or below > 0 or right > 0:
        margins = max(-top, 0), max(below, 0), max(-left, 0), max(right, 0)
        image, top, left = _pad(image, margins, border, fill), max(top, 0), max(left, 0)
        if image.shape[axis : axis + 2] == (height, width):
            return image
    region = slice(top, top + height), slice(left, left + width)
    return image[region] if axis == 0 else image[..., region[0], region[1], :]


def _pad(
    image: Array, margins: tuple[int, int, int, int], border: Border, fill: tuple[float, ...]
) -> Array:
    top, bottom, left, right = margins
    values = fill_values(fill, channel_count(image.shape), image.dtype)
    if _suits_opencv(image):
        padded = cv2.copyMakeBorder(image, *margins, _CV_BORDERS[border], value=values.tolist())
        return padded if padded.ndim == image.ndim else padded[..., None]
    axis = height_axis(image.ndim)
    for along, before, after in ((axis, top, bottom), (axis + 1, left, right)):
        size = image.shape[along]
        index = source_index(np.arange(-before, size + after), size, border)
        image = image.take(index, along)
        image[(slice(None),) * along + (index < 0,)] = values
    return image


def flip(image: Array, vertically: bool) -> Array:
    if _suits_opencv(image):
        flipped = cv2.flip(image, 0 if vertically else 1)
        return flipped if flipped.ndim == image.ndim else flipped[..., None]
    return np.flip(image, height_axis(image.ndim) + (not vertically))
