"""Vectorised loops over uint8 pixels, for what takes numpy or OpenCV several passes.

Each takes its sizes from the arrays that it is given, and the wrappers make all the others.
"""

from typing import Any

import numpy as np

from minddata.core import memory
from minddata.core.typing import Array
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.operands import readable

_U1, _F4 = np.dtype("u1"), np.dtype("f4")
_RUN = 384  # values that one inner loop takes: whole pixels of 1 to 4 channels, whole vectors


def scale(image: Array, terms: Array) -> Array:
    """`(image - start) * factor + offset`, rounded and saturated.

    `terms` has the starts, factors and offsets, as float32 (3, channels) or (3, 1).
    """
    out = memory.empty(image.shape, _U1)
    _scale(readable(image, _U1).ravel(), terms, out.ravel())
    return out


def normalize(images: Array, statistics: Array) -> Array:
    """`(images - mean) / std`, from float32 (2, channels) or (2, 1)."""
    out = memory.empty(images.shape, _F4)
    _normalize(readable(images, _U1).ravel(), statistics, out.ravel())
    return out


def rescale(values: Array, factor: float, offset: float) -> Array:
    """`values * factor + offset` as float32, rounded once."""
    out = memory.empty(values.shape, _F4)
    _rescale(readable(values, _U1).ravel(), factor, offset, out.ravel())
    return out


def rescale_to_planes(image: Array, factor: float) -> Array:
    """An (H, W, 3) image times `factor`, as float32 (3, H, W)."""
    out = memory.empty((3, *image.shape[:2]), _F4)
    _rescale_to_planes(readable(image, _U1).ravel(), factor, out.reshape(3, -1))
    return out


def extremes(image: Array, channels: int) -> Array:
    """The least and the greatest value of each channel, as (2, channels)."""
    return _extremes(readable(image, _U1).ravel(), channels)


def turn_hue(image: Array, steps: int) -> Array:
    """Turn the hue of an (H, W, 3) image by `steps` of 256."""
    out = memory.empty(image.shape, _U1)
    _turn_hue(readable(image, _U1).ravel(), steps, out.ravel())
    return out


def sharpen(image: Array, factor: float) -> Array:
    """As `filters.sharpness`."""
    out = memory.empty(image.shape, _U1)
    lines = readable(image, _U1).reshape(len(image), -1)
    _sharpen(lines, lines.shape[1] // image.shape[1], factor, out.reshape(lines.shape))
    return out


@inlined
def _tiled(terms: Array) -> Array:
    tiles = np.empty((len(terms), _RUN), np.float32)
    channels = terms.shape[1]
    for row in range(len(terms)):
        for channel in range(channels):
            for at in range(channel, _RUN, channels):
                tiles[row, at] = terms[row, channel]
    return tiles


@inlined
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(np.rint(min(max(value, np.float32(0)), np.float32(255)))))


@kernel
def _scale(values: Array, terms: Array, out: Array) -> None:
    tiles = _tiled(terms)
    starts, factors, offsets = tiles[0], tiles[1], tiles[2]
    for first in range(0, len(values), _RUN):
        source, target = values[first : first + _RUN], out[first : first + _RUN]
        for i in range(len(source)):
            target[i] = _byte((np.float32(source[i]) - starts[i]) * factors[i] + offsets[i])


@kernel
def _normalize(values: Array, statistics: Array, out: Array) -> None:
    tiles = _tiled(statistics)
    means, deviations = tiles[0], tiles[1]
    for first in range(0, len(values), _RUN):
        source, target = values[first : first + _RUN], out[first : first + _RUN]
        for i in range(len(source)):
            target[i] = (np.float32(source[i]) - means[i]) / deviations[i]


@kernel
def _rescale(values: Array, factor: float, offset: float, out: Array) -> None:
    if offset == 0:  # then float32 rounds once too, on vectors of twice the length
        for i in range(len(values)):
            out[i] = np.float32(values[i]) * np.float32(factor) + np.float32(offset)
        return
    for i in range(len(values)):
        out[i] = np.int32(values[i]) * factor + offset


@kernel
def _rescale_to_planes(values: Array, factor: float, out: Array) -> None:
    reds, greens, blues, scale = out[0], out[1], out[2], np.float32(factor)
    for i in range(len(values) // 3):
        reds[i] = np.float32(values[3 * i]) * scale
        greens[i] = np.float32(values[3 * i + 1]) * scale
        blues[i] = np.float32(values[3 * i + 2]) * scale


@kernel
def _extremes(values: Array, channels: int) -> Array:
    lows, highs = np.full(_RUN, 255, np.uint8), np.zeros(_RUN, np.uint8)
    for first in range(0, len(values), _RUN):
        source = values[first : first + _RUN]
        for i in range(len(source)):
            lows[i], highs[i] = min(lows[i], source[i]), max(highs[i], source[i])
    result = np.empty((2, channels), np.int64)
    for channel in range(channels):
        low, high = lows[channel], highs[channel]
        for at in range(channel, _RUN, channels):
            low, high = min(low, lows[at]), max(high, highs[at])
        result[0, channel], result[1, channel] = low, high
    return result


@inlined
def _channel(value: Any, chroma: Any, sixths: Any) -> np.uint8:
    f = np.float32
    around = sixths - f(6) if sixths >= f(6) else sixths
    return _byte(value - chroma * min(max(min(around, f(4) - around), f(0)), f(1)))


@kernel
def _turn_hue(values: Array, steps: int, out: Array) -> None:
    f = np.float32
    for i in range(len(values) // 3):
        red, green, blue = f(values[3 * i]), f(values[3 * i + 1]), f(values[3 * i + 2])
        value = max(red, green, blue)
        chroma = value - min(red, green, blue)
        lead = blue - red + f(2) * chroma if value == green else red - green + f(4) * chroma
        lead = green - blue if value == red else lead
        hue = np.int32(np.rint(lead * f(256 / 6) / max(chroma, f(1))))
        # OpenCV, and so MindSpore, divides the circle by 256 on the way in and 255 on the way out.
        sixths = f(np.uint8(hue + np.int32(steps))) * f(6 / 255)
        out[3 * i] = _channel(value, chroma, sixths + f(5))
        out[3 * i + 1] = _channel(value, chroma, sixths + f(3))
        out[3 * i + 2] = _channel(value, chroma, sixths + f(1))


@kernel
def _sharpen(lines: Array, step: int, factor: float, out: Array) -> None:
    height, length = lines.shape
    own_share, smooth_share = np.float32(factor), np.float32(1 - factor)
    sums = np.empty(length, np.uint16)
    left, middle, right = sums, sums[step:], sums[2 * step :]
    for y in range(height):
        line, target = lines[y], out[y]
        if y == 0 or y == height - 1:
            for x in range(length):
                target[x] = line[x]
            continue
        above, below = lines[y - 1], lines[y + 1]
        for x in range(length):
            sums[x] = above[x] + line[x] + below[x]
        centres, inner = line[step:], target[step:]
        for x in range(length - 2 * step):
            own = np.float32(centres[x])
            around = np.float32(np.uint16(left[x] + middle[x] + right[x]))
            smooth = np.rint((around + np.float32(4) * own) * np.float32(1 / 13))
            inner[x] = _byte(own * own_share + smooth * smooth_share)
        for x in range(step):
            target[x], target[length - 1 - x] = line[x], line[length - 1 - x]
