"""Pillow's bilinear and bicubic filters, which widen as the image shrinks.

Both passes sum whole lines, which vectorises; the image is transposed between them. Where the
bilinear filter shrinks uint8 RGB a lot, it is faster to sum each line's pixels while in the cache.
"""

from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels import taps
from minddata.kernels.blend import sum_pixels
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.operands import readable
from minddata.kernels.taps import ResizeAlgorithm


def resize(image: Array, is_cubic: bool, out: Array) -> None:
    """Both have one dtype and at most four channels, and `out` is contiguous."""
    height, width = out.shape[:2]
    if is_cubic:
        # Pillow clips the overshoot between its passes, so their order shows. This is Pillow 13's.
        algorithm, between = ResizeAlgorithm.RESIZE_BICUBIC_PILLOW, image.dtype
        if image.shape[0] - height <= max(2 * (image.shape[1] - width), 0):
            narrow = _resized_lines(cv2.transpose(image), width, algorithm, between)
            _resized_lines(cv2.transpose(narrow), height, algorithm, between, out)
            return
    elif image.dtype.char == "B" and image.shape[2:] == (3,) and image.shape[1] >= 3 * width:
        lines = readable(image, np.uint8).reshape(len(image), -1)
        down = taps.resizing(len(image), height, ResizeAlgorithm.RESIZE_BILINEAR_PILLOW)
        _resize_rgb(lines, *down, *_across(image.shape[1], width), out.reshape(height, -1))
        return
    else:
        algorithm = ResizeAlgorithm.RESIZE_BILINEAR_PILLOW
        between = np.promote_types(image.dtype, np.float32)
    low = _resized_lines(image, height, algorithm, between)
    cv2.transpose(_resized_lines(cv2.transpose(low), width, algorithm, image.dtype), out)


def _resized_lines(
    image: Array,
    count: int,
    algorithm: ResizeAlgorithm,
    dtype: np.dtype[Any],
    out: Array | None = None,
) -> Array:
    out = np.empty((count, *image.shape[1:]), dtype) if out is None else out
    lines = np.ascontiguousarray(image).reshape(len(image), -1)
    lines.setflags(write=False)  # one signature for each dtype
    if out.size != count * lines.shape[1]:
        raise ValueError("the resampling's arrays do not fit each other")
    total = np.empty(lines.shape[1], np.promote_types(image.dtype, np.float32))
    low, high = _limits(dtype)
    indices, weights = taps.resizing(len(image), count, algorithm)
    _sum_lines(lines, indices, weights, total, low, high, out.reshape(count, -1))
    return out


@lru_cache(maxsize=1024)
def _across(size: int, new_size: int) -> tuple[Array, Array]:
    """For each new pixel, the first of the pixels that it sums, and an even number of weights."""
    indices, weights = taps.resizing(size, new_size, ResizeAlgorithm.RESIZE_BILINEAR_PILLOW)
    padded = np.zeros((new_size, len(weights) + len(weights) % 2), np.float32)
    padded[:, : len(weights)] = weights.T
    return indices[0].astype(np.int64), padded


@cache
def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 0) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


@inlined
def _sum(lines: Array, indices: Array, weights: Array, y: int, total: Array) -> None:
    length, last, f = np.uint64(lines.shape[1]), len(indices) - 1, np.float32
    for k in range(0, last + 1, 2):
        other = min(k + 1, last)
        upper, lower = lines[indices[k, y]], lines[indices[other, y]]
        above, below = weights[k, y], weights[other, y] if k < last else f(0)
        if k:
            for x in range(length):
                total[x] += above * upper[x] + below * lower[x]
        else:
            for x in range(length):
                total[x] = above * upper[x] + below * lower[x]


@kernel
def _resize_rgb(
    lines: Array, indices: Array, weights: Array, starts: Array, shares: Array, out: Array
) -> None:
    width, count = shares.shape
    total = np.zeros(lines.shape[1] + 3 * count + 2, np.float32)  # taps past the end read zeros
    summed, flat = np.empty(3 * width + 1, np.float32), shares.ravel()
    for y in range(len(out)):
        _sum(lines, indices, weights, y, total)
        for x in range(width):
            sum_pixels(total, 3 * starts[x], flat, x * count, count // 2, summed, 3 * x)
        line = out[y]
        for x in range(3 * width):
            line[x] = min(max(np.int32(np.rint(summed[x])), np.int32(0)), np.int32(255))


@kernel
def _sum_lines(
    lines: Array, indices: Array, weights: Array, total: Array, low: int, high: int, out: Array
) -> None:
    """Unless `low` equals `high`, the sums are rounded and clipped to them."""
    length = np.uint64(len(total))
    for y in range(len(out)):
        _sum(lines, indices, weights, y, total)
        line = out[y]
        if low == high:
            for x in range(length):
                line[x] = total[x]
        else:
            for x in range(length):
                line[x] = min(max(np.int32(np.rint(total[x])), np.int32(low)), np.int32(high))
