"""Sampling boxes of images on a grid, with TensorFlow's float32 arithmetic."""

from typing import Any

import numpy as np

from minddata.core.parallel import in_parallel
from minddata.core.typing import Array
from minddata.kernels.blend import HALF, blend, value_at
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.operands import readable


def crop_and_resize(
    images: Array, boxes: Array, box_index: Array, nearest: bool, fill: float, out: Array
) -> None:
    """Write box k of `images[box_index[k]]` to `out[k]`. Both are NHWC."""
    if not out.size:
        return
    count, height, width, channels = images.shape
    fits = (
        (boxes.shape, box_index.shape) == ((len(out), 4), (len(out),))
        and (out.shape[3], out.dtype.char, out.flags.c_contiguous) == (channels, "f", True)
        and images.size
        and 0 <= box_index.min() <= box_index.max() < count
    )
    if not fits:
        raise ValueError("the boxes, their images and the output do not fit each other")
    dtype: Any = {"e": HALF, "?": np.uint8}.get(images.dtype.char, images.dtype)
    lines = readable(images.view(dtype), dtype).reshape(count, height, width * channels)
    boxes, box_index = readable(boxes, np.float32), readable(box_index, np.int64)
    order = box_index.argsort(kind="stable")  # one image's boxes find its pixels in the cache

    def work(start: int, stop: int) -> None:
        _crop(lines, boxes, box_index, order[start:stop], nearest, np.float32(fill), out)

    in_parallel(work, len(out), out.nbytes)


@kernel
def _crop(
    lines: Array, boxes: Array, box_index: Array, order: Array, nearest: bool, fill: Any, out: Array
) -> None:
    u = np.uint64  # unsigned indices spare numba's test for negative ones
    count, out_height, out_width, channels = out.shape
    out_lines = out.reshape(count, out_height, out_width * channels)
    ys, y_weights = np.empty((out_height, 2), u), np.empty(out_height, np.float32)
    xs, x_weights = np.empty((out_width, 2), u), np.empty(out_width, np.float32)
    height, width = lines.shape[1], lines.shape[2] // channels
    for k in order:
        image = lines[box_index[k]]
        top, bottom = _taps(boxes[k, 0], boxes[k, 2], height, 1, nearest, ys, y_weights)
        left, right = _taps(boxes[k, 1], boxes[k, 3], width, channels, nearest, xs, x_weights)
        columns, weights = xs[left:right], x_weights[left:right]
        for y in range(out_height):
            line = out_lines[k, y]
            if not top <= y < bottom:
                line[:] = fill
                continue
            line[: left * channels] = fill
            line[right * channels :] = fill
            inside = line[left * channels :]
            upper, lower, down = image[ys[y, 0]], image[ys[y, 1]], y_weights[y]
            # A literal count removes the loop over channels.
            if nearest and channels == 3:
                _pick(upper, columns, u(3), inside)
            elif nearest and channels == 1:
                _pick(upper, columns, u(1), inside)
            elif nearest:
                _pick(upper, columns, u(channels), inside)
            elif channels == 3:
                _interpolate(upper, lower, down, columns, weights, u(3), 3, inside)
            elif channels == 1:
                _interpolate(upper, lower, down, columns, weights, u(1), 1, inside)
            elif channels < 8:
                _interpolate(upper, lower, down, columns, weights, u(channels), 2, inside)
            else:
                _interpolate(upper, lower, down, columns, weights, u(channels), 8, inside)


@kernel
def _taps(
    start: Any, end: Any, size: int, stride: int, nearest: bool, taps: Array, weights: Array
) -> tuple[int, int]:
    """Each sample's two neighbours along an axis, and the second one's weight.

    Returns the range of samples that lie inside the image: positions are monotonic, so it is one.
    """
    f = np.float32
    count, last = len(weights), f(size - 1)
    if count > 1:
        origin, step = start * last, (end - start) * last / f(count - 1)
    else:
        origin, step = f(0.5) * (start + end) * last, f(0)
    first, stop = count, count
    for i in range(count):
        position = origin + f(i) * step
        if 0 <= position <= last:
            first, stop = min(first, i), i + 1
        else:
            position = f(0)
        low = int(np.float64(position) + 0.5) if nearest else int(position)
        high = low if nearest else int(np.ceil(position))
        # Past 2^24 pixels, float32 can round `last` up.
        taps[i, 0], taps[i, 1] = min(low, size - 1) * stride, min(high, size - 1) * stride
        weights[i] = position - f(low)
    return first, stop


@inlined
def _pick(line: Array, columns: Array, channels: Any, out: Array) -> None:
    u = np.uint64
    for x in range(u(len(columns))):
        column, at = columns[x, 0], u(x) * channels
        for c in range(channels):
            out[at + u(c)] = value_at(line, column + u(c))


@inlined
def _interpolate(
    upper: Array,
    lower: Array,
    down: Any,
    columns: Array,
    weights: Array,
    channels: Any,
    lanes: int,
    out: Array,
) -> None:
    """`lanes` is a literal of at most `channels`. The last group overlaps the one before it."""
    u = np.uint64
    for x in range(u(len(weights))):
        left, right, across, at = columns[x, 0], columns[x, 1], weights[x], u(x) * channels
        for group in range((channels + u(lanes - 1)) // u(lanes)):
            c = min(u(group) * u(lanes), channels - u(lanes))
            blend(lanes, upper, lower, left + c, right + c, across, down, out, at + c)
