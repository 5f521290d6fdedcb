"""Arithmetic across the channels of an (H, W, 3) RGB image."""

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels.edits import MOST_SATURATION
from minddata.kernels.levels import LUMA, rounded, white
from minddata.kernels.tone import linear, scale_bytes

_TO_GREY = np.array([LUMA] * 3)
_AWAY_FROM_GREY = np.eye(3) - _TO_GREY
_FROM_SIXTH = np.array([5, 3, 1])[:, None]


def grey(image: Array) -> Array:
    """ITU-R 601 luma, as (H, W)."""
    if image.ndim == 2:
        return image
    if image.dtype.char == "d":
        return np.asarray(image @ _TO_GREY[0])
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def contrast(image: Array, factor: float) -> Array:
    if image.dtype.char == "B" and image.ndim == 3:
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.contrast, image, float(factor))
    luma = grey(image)
    mean: float = cv2.sumElems(luma)[0] / luma.size
    return linear(image, factor, (1 - factor) * (mean if luma.dtype.kind == "f" else round(mean)))


def saturation(image: Array, factor: float) -> Array:
    if image.ndim == 2:
        return image
    if image.dtype.char == "B" and factor <= MOST_SATURATION:
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.saturation, image, float(factor))
    return cv2.transform(image, _TO_GREY + factor * _AWAY_FROM_GREY)


def shift(image: Array, offsets: tuple[float, ...]) -> Array:
    """Add to each channel its offset, in levels out of 255."""
    if image.dtype.char == "B":
        return scale_bytes(image, (0, 0, 0), (1, 1, 1), offsets)
    return rounded(image + np.multiply(offsets, white(image) / 255, dtype="f4"), image.dtype)


def hue(image: Array, turn: float) -> Array:
    if image.ndim == 2 or turn == 0:
        return image
    if image.dtype.char == "B":
        import minddata.kernels.byte_loops as loops

        return loops.run(loops.turn_hue, image, float(turn))
    hsv = cv2.cvtColor(image.astype(np.float32, copy=False), cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + 360 * turn) % 360
    return rounded(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB, hsv), image.dtype)


def rgb_to_hsv(planes: Array) -> Array:
    """(3, N) float64 to the same. Hue and saturation lie in 0..1; value keeps the input's scale."""
    red, green, blue = planes
    value = planes.max(axis=0)
    chroma = value - planes.min(axis=0)
    is_red, is_green = value == red, value == green
    lead = np.where(is_red, green - blue, np.where(is_green, blue - red, red - green))
    sixths = lead / np.where(chroma == 0, 1, chroma) + np.where(is_red, 0, 4 - 2 * is_green)
    turns = sixths / 6 + (sixths < 0)
    return np.array([turns, chroma / np.where(value == 0, np.inf, value), value])


def hsv_to_rgb(planes: Array) -> Array:
    turns, saturations, value = planes
    sixths = turns * 6 + _FROM_SIXTH
    sixths -= 6 * np.floor(sixths / 6)
    return np.asarray(value - value * saturations * np.minimum(sixths, 4 - sixths).clip(0, 1))
