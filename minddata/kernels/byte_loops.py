"""Vectorised loops over uint8 pixels, for what takes numpy or OpenCV several passes.

Each takes its sizes from the arrays that it is given, and the wrappers make all the others.
The public kernels take an image's values in one line, then their arguments, then the output.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from minddata.core import memory
from minddata.core.typing import Array
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.levels import LUMA, ROUND_DOWN
from minddata.kernels.operands import readable

_U1, _F4 = np.dtype("u1"), np.dtype("f4")
_RUN = 384  # values that one inner loop takes: whole pixels of 1 to 4 channels, whole vectors


def run(loop: Callable[..., None], image: Array, *arguments: Any) -> Array:
    """One of the public kernels on an image."""
    out = memory.empty(image.shape, _U1)
    loop(readable(image, _U1).ravel(), *arguments, out.ravel())
    return out


def normalize(images: Array, statistics: Array) -> Array:
    """`(images - mean) / std`, from float32 (2, channels) or (2, 1)."""
    out = memory.empty(images.shape, _F4)
    normalize_values(readable(images, _U1).ravel(), statistics, out.ravel())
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
def linear(values: Array, factor: float, offset: float, out: Array) -> None:
    f = np.float32
    for i in range(len(values)):
        out[i] = _byte(f(values[i]) * f(factor) + f(offset))


@kernel
def scale(values: Array, terms: Array, out: Array) -> None:
    """`(values - start) * factor + offset`, from float32 (3, channels)."""
    tiles = _tiled(terms)
    starts, factors, offsets = tiles[0], tiles[1], tiles[2]
    for first in range(0, len(values), _RUN):
        source, target = values[first : first + _RUN], out[first : first + _RUN]
        for i in range(len(source)):
            target[i] = _byte((np.float32(source[i]) - starts[i]) * factors[i] + offsets[i])


@kernel
def normalize_values(values: Array, statistics: Array, out: Array) -> None:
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
def keep_bits(values: Array, bits: int, out: Array) -> None:
    mask = np.uint8(255 - (255 >> bits))
    for i in range(len(values)):
        out[i] = values[i] & mask


@kernel
def solarize(values: Array, low: int, high: int, out: Array) -> None:
    least, most = np.uint8(low), np.uint8(high)
    for i in range(len(values)):
        value = values[i]
        out[i] = ~value if (value >= least) & (value <= most) else value


@kernel
def autocontrast(values: Array, channels: int, out: Array) -> None:
    lows, highs = np.full(_RUN, 255, np.uint8), np.zeros(_RUN, np.uint8)
    for first in range(0, len(values), _RUN):
        source = values[first : first + _RUN]
        for i in range(len(source)):
            lows[i], highs[i] = min(lows[i], source[i]), max(highs[i], source[i])
    terms = np.empty((3, channels), np.float32)
    for channel in range(channels):
        low, high = lows[channel], highs[channel]
        for at in range(channel, _RUN, channels):
            low, high = min(low, lows[at]), max(high, highs[at])
        terms[0, channel] = low if low < high else 0
        terms[1, channel] = 255 / (high - low) if low < high else 1
        terms[2, channel] = ROUND_DOWN
    scale(values, terms, out)


@kernel
def equalize(values: Array, out: Array) -> None:
    """OpenCV's rule, for each channel of RGB."""
    u, pixels = np.uint64, len(values) // 3
    # Neighbours are often equal, and would wait for each other on one counter.
    counts = np.zeros((12, 256 + 8), np.uint32)
    for group in range(u(len(values) // 12)):
        for lane in range(12):
            counts[lane, values[u(group) * u(12) + u(lane)]] += 1
    for i in range(len(values) // 12 * 12, len(values)):
        counts[i % 3, values[i]] += 1
    tables = np.empty((3, 256), np.uint8)
    for channel in range(3):
        darkest, total, step = 0, 0, np.float32(0)
        for level in range(256):
            count = 0
            for copy in range(4):
                count += counts[3 * copy + channel, level]
            if darkest:
                total += count
            elif count:
                darkest, step = count, np.float32(255) / np.float32(max(pixels - count, 1))
            tables[channel, level] = level if darkest == pixels else _byte(np.float32(total) * step)
    reds, greens, blues = tables[0], tables[1], tables[2]
    for pixel in range(u(pixels)):
        at = u(pixel) * u(3)
        red, green, blue = values[at], values[at + u(1)], values[at + u(2)]
        out[at], out[at + u(1)], out[at + u(2)] = reds[red], greens[green], blues[blue]


@kernel
def contrast(values: Array, factor: float, out: Array) -> None:
    """Of RGB, about the mean of OpenCV's grey."""
    total = 0
    for first in range(0, len(values), 3 << 16):
        source, part = values[first : first + (3 << 16)], np.int32(0)
        for i in range(len(source) // 3):
            red, green, blue = source[3 * i], source[3 * i + 1], source[3 * i + 2]
            part = np.int32(part + (9798 * red + 19235 * green + 3735 * blue + (1 << 14) >> 15))
        total += int(part)
    linear(values, factor, (1 - factor) * np.rint(total / (len(values) // 3)), out)


@inlined
def _weight(of_grey: float, is_own: int, factor: float) -> Any:
    """In whole 1024ths, as OpenCV has it. With these, float32 sums are exact."""
    return np.float32(np.rint(np.float32(of_grey + factor * (is_own - of_grey)) * 1024) / 1024)


@inlined
def _truncated(value: Any) -> np.uint8:
    return np.uint8(min(max(np.int32(value), np.int32(0)), np.int32(255)))


@kernel
def saturation(values: Array, factor: float, out: Array) -> None:
    """Of RGB, with the bits of `cv2.transform`, for a factor up to `edits.MOST_SATURATION`."""
    f, (r, g, b) = np.float32, LUMA
    shared = _weight(r, 0, factor), _weight(g, 0, factor), _weight(b, 0, factor)
    own = _weight(r, 1, factor), _weight(g, 1, factor), _weight(b, 1, factor)
    for i in range(len(values) // 3):
        red, green, blue = f(values[3 * i]), f(values[3 * i + 1]), f(values[3 * i + 2])
        grey = red * shared[0] + green * shared[1] + blue * shared[2] + f(0.5)
        out[3 * i] = _truncated(grey + red * (own[0] - shared[0]))
        out[3 * i + 1] = _truncated(grey + green * (own[1] - shared[1]))
        out[3 * i + 2] = _truncated(grey + blue * (own[2] - shared[2]))


@inlined
def _channel(value: Any, chroma: Any, sixths: Any) -> np.uint8:
    f = np.float32
    around = sixths - f(6) if sixths >= f(6) else sixths
    return _byte(value - chroma * min(max(min(around, f(4) - around), f(0)), f(1)))


@kernel
def turn_hue(values: Array, turn: float, out: Array) -> None:
    """Of RGB. The hue has 256 steps, as in MindSpore and Pillow."""
    f, steps = np.float32, int(turn * 255)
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
def sharpen(values: Array, height: int, step: int, factor: float, out: Array) -> None:
    """As `filters.sharpness`, of `step` channels."""
    length = len(values) // height
    own_share, smooth_share = np.float32(factor), np.float32(1 - factor)
    sums = np.empty(length, np.uint16)
    left, middle, right = sums, sums[step:], sums[2 * step :]
    for y in range(height):
        line, target = values[y * length :], out[y * length :]
        if y == 0 or y == height - 1:
            for x in range(length):
                target[x] = line[x]
            continue
        above, below = values[(y - 1) * length :], line[length:]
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
