"""Curves from each value of an (H, W) or (H, W, 3) image to a new one."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels.levels import rounded, white
from minddata.kernels.pointwise import channels_first


def linear(image: Array, factor: float, offset: float = 0) -> Array:
    """`image * factor + offset`, for a factor of 0 or more. Integers round and saturate."""
    if image.dtype.char == "B" and offset >= 0:
        return cv2.convertScaleAbs(image, None, factor, offset)
    return cv2.addWeighted(image, factor, image, 0, offset)


def gamma(image: Array, exponent: float, gain: float) -> Array:
    if image.dtype.kind != "f":
        return _look_up(image, _gamma_table(image.dtype.char, exponent, gain))
    return np.minimum(np.maximum(image, 0) ** exponent * gain, 1, dtype=image.dtype)


@lru_cache(maxsize=64)
def _gamma_table(dtype: str, exponent: float, gain: float) -> Array:
    top = np.iinfo(dtype).max
    return rounded(top * gamma(np.linspace(0, 1, top + 1), exponent, gain), np.dtype(dtype))


def invert(image: Array) -> Array:
    return 1 - image if image.dtype.kind == "f" else ~image


def posterize(image: Array, bits: int) -> Array:
    if image.dtype.kind == "f":
        return (posterize(rounded(image * 255, np.dtype("u1")), bits) / 255).astype(image.dtype)
    top = white(image)
    result: Array = image & image.dtype.type(top - (top >> bits))
    return result


def solarize(image: Array, low: int, high: int) -> Array:
    """Invert the values from `low` to `high`, which are levels out of 255."""
    if image.dtype.char == "B":
        lines = image.reshape(len(image), -1)
        mask = cv2.inRange(lines, (low,), (high,))  # type: ignore[call-overload]
        return np.asarray(np.bitwise_xor(mask, lines, mask)).reshape(image.shape)
    levels = rounded(image * np.float32(255 / white(image)), np.dtype("u1"))
    return np.where((levels >= low) & (levels <= high), invert(image), image)


def autocontrast(image: Array, cutoff: float, ignore: tuple[int, ...]) -> Array:
    def stretch(plane: Array) -> None:
        if cutoff or ignore:
            low, high = _bounds(plane, cutoff, ignore)
        else:
            low, high = map(int, cv2.minMaxLoc(plane)[:2])
        if low < high and high - low < white(plane):
            table = _byte_stretch if plane.dtype.char == "B" else _stretch
            _look_up(plane, table(plane.dtype.char, low, high), plane)

    return _edit_planes(image, stretch)


def _bounds(plane: Array, cutoff: float, ignore: tuple[int, ...]) -> tuple[int, int]:
    """The darkest and lightest value, apart from `cutoff` percent at each end."""
    counts = _histogram(plane)
    counts.reshape(256, -1)[list(ignore)] = 0
    up_to = counts.cumsum()
    cut = int(up_to[-1] * cutoff // 100)
    return int(up_to.searchsorted(cut, "right")), int(up_to.searchsorted(up_to[-1] - cut))


def _stretch(dtype: str, low: int, high: int) -> Array:
    top = np.iinfo(dtype).max
    scale = top / (high - low)
    return (np.arange(top + 1) * scale - low * scale + 1e-6).clip(0, top).astype(dtype)


_byte_stretch = lru_cache(maxsize=4096)(_stretch)


def equalize(image: Array) -> Array:
    def flatten(plane: Array) -> None:
        if plane.dtype.char == "B":
            cv2.equalizeHist(plane, plane)
            return
        above_darkest = _histogram(plane).cumsum() - np.count_nonzero(plane == plane.min())
        if above_darkest[-1]:
            table = rounded(above_darkest * (white(plane) / above_darkest[-1]), plane.dtype)
            _look_up(plane, table, plane)

    return _edit_planes(image, flatten)


def _histogram(plane: Array) -> Array:
    levels = white(plane) + 1
    return cv2.calcHist([plane], [0], None, [levels], [0, levels]).ravel().astype(np.int64)


def _look_up(image: Array, table: Array, out: Array | None = None) -> Array:
    return cv2.LUT(image, table, out) if len(table) == 256 else table.take(image, out=out)


def _edit_planes(image: Array, edit: Callable[[Array], None]) -> Array:
    """`edit` changes a copy of each channel. It sees floats as 16-bit levels."""
    if image.dtype.kind == "f":
        levels = _edit_planes(rounded(image * 65535, np.dtype("u2")), edit)
        return (levels / 65535).astype(image.dtype)
    planes = [image.copy()] if image.ndim == 2 else list(channels_first(image))
    for plane in planes:
        edit(plane)
    return planes[0] if image.ndim == 2 else cv2.merge(planes)
