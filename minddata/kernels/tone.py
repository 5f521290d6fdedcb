"""Curves from each value of an (H, W) or (H, W, 3) image to a new one."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels.levels import ROUND_DOWN, rounded, white
from minddata.kernels.pointwise import channels_first
from minddata.kernels.window import channel_count


def linear(image: Array, factor: float, offset: float = 0) -> Array:
    """`image * factor + offset`. Integers round and saturate."""
    if image.dtype.char != "B":
        return cv2.addWeighted(image, factor, image, 0, offset)
    import minddata.kernels.byte_loops as loops

    return loops.run(loops.linear, image, float(factor), float(offset))


def scale_bytes(image: Array, *terms: Sequence[float]) -> Array:
    """`(image - start) * factor + offset`, from starts, factors and offsets for each channel."""
    import minddata.kernels.byte_loops as loops

    return loops.run(loops.scale, image, np.array(terms, np.float32))


def gamma(image: Array, exponent: float, gain: float) -> Array:
    if image.dtype.kind != "f":
        table = _gamma_table(image.dtype.char, exponent, gain)
        return cv2.LUT(image, table) if len(table) == 256 else table.take(image)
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
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.solarize, image, low, high)
    levels = rounded(image * np.float32(255 / white(image)), np.dtype("u1"))
    return np.where((levels >= low) & (levels <= high), invert(image), image)


def autocontrast(image: Array, cutoff: float, ignore: tuple[int, ...]) -> Array:
    if image.dtype.kind == "f":
        return _through_levels(image, lambda levels: autocontrast(levels, cutoff, ignore))
    top, channels = white(image), channel_count(image.shape)
    if top == 255 and not cutoff and not ignore:
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.autocontrast, image, channels)
    bounds = [_bounds(_histogram(image, each), cutoff, ignore) for each in range(channels)]
    starts = [low if low < high else 0 for low, high in bounds]
    factors = [top / (high - low) if low < high else 1 for low, high in bounds]
    if top == 255:
        return scale_bytes(image, starts, factors, [ROUND_DOWN] * channels)
    return rounded((image - np.array(starts)) * factors + ROUND_DOWN, image.dtype)


def _bounds(counts: Array, cutoff: float, ignore: tuple[int, ...]) -> tuple[int, int]:
    """The darkest and lightest value, apart from `cutoff` percent at each end."""
    counts.reshape(256, -1)[list(ignore)] = 0
    up_to = counts.cumsum()
    cut = int(up_to[-1] * cutoff // 100)
    return int(up_to.searchsorted(cut, "right")), int(up_to.searchsorted(up_to[-1] - cut))


def equalize(image: Array) -> Array:
    if image.dtype.kind == "f":
        return _through_levels(image, equalize)
    if image.dtype.char == "B":
        if image.ndim == 2:
            return cv2.equalizeHist(image)
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.equalize, image)
    planes = [image.copy()] if image.ndim == 2 else list(channels_first(image))
    for plane in planes:
        above_darkest = _histogram(plane, 0).cumsum() - np.count_nonzero(plane == plane.min())
        if above_darkest[-1]:
            table = rounded(above_darkest * (white(plane) / above_darkest[-1]), plane.dtype)
            plane[...] = table.take(plane)
    return planes[0] if image.ndim == 2 else cv2.merge(planes)


def _histogram(image: Array, channel: int) -> Array:
    levels = white(image) + 1
    return cv2.calcHist([image], [channel], None, [levels], [0, levels]).ravel().astype(np.int64)


def _through_levels(image: Array, function: Callable[[Array], Array]) -> Array:
    """A function of histograms, applied to floats as 16-bit levels."""
    return (function(rounded(image * 65535, np.dtype("u2"))) / 65535).astype(image.dtype)
