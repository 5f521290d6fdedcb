"""Crop, pad, flip, pointwise arithmetic and layout change of uint8 images, in one pass."""

from typing import Any

import numpy as np

from minddata.core.typing import Array
from minddata.kernels import normalized_planes
from minddata.kernels.jit import inlined, kernel

_CACHE_LINE = 64


def lookup(
    images: Array, ys: Array, xs: Array, fill: Array, table: Array, planar: bool, out: Array
) -> None:
    """Write `table[c, images[n, ys[n, y], xs[n, x], c]]` to `out`, as NCHW if `planar`, else NHWC.

    A negative index reads `fill[c]` in place of a pixel.
    """
    count, height, width, channels = images.shape
    fits = (
        images.dtype == fill.dtype == np.uint8
        and (len(ys), len(xs), fill.shape, table.shape)
        == (count, count, (channels,), (channels, 256))
        and (out.size, out.dtype) == (ys.size * xs.shape[1] * channels, table.dtype)
        and out.flags.c_contiguous
    )
    if not fits:
        raise ValueError("the lookup's arrays do not fit each other")
    # One read-only, contiguous signature per element size keeps compilation short.
    pixels = np.ascontiguousarray(images).reshape(count, height, width * channels)
    pixels.setflags(write=False)
    if planar and normalized_planes.write(pixels, ys, xs, fill, table, out):
        return
    bits = f"u{table.itemsize}"
    _lookup(pixels, ys, xs, fill, table.view(bits), planar, out.reshape(-1).view(bits))


@kernel
def _lookup(
    pixels: Array, ys: Array, xs: Array, fill: Array, table: Array, planar: bool, out: Array
) -> int:
    # Indices are unsigned, which spares numba's test for negative ones. A negative coordinate
    # becomes a huge one, so a single comparison finds padding and keeps reads inside the image.
    u = np.uint64
    channels, out_height, out_width = u(len(fill)), u(ys.shape[1]), u(xs.shape[1])
    height, width = u(pixels.shape[1]), u(pixels.shape[2]) // channels
    plane = out_height * out_width
    pixel_step, channel_step = (u(1), plane) if planar else (channels, u(1))
    touched = 0
    for n in range(len(pixels)):
        columns = xs[n]
        for y in range(out_height):
            at = u(n) * plane * channels + u(y) * out_width * pixel_step
            inside = u(ys[n, y]) < height
            line = pixels[n, ys[n, y] if inside else 0]
            limit = width if inside else u(0)
            # Mirrored reads defeat the processor's prefetcher; a forward touch keeps it going.
            for byte in range(0, len(line), _CACHE_LINE):
                touched += line[byte]
            if channels == 3:
                reds, greens, blues = (
                    out[at:],
                    out[at + channel_step :],
                    out[at + u(2) * channel_step :],
                )
                if planar:  # the literal step lets the compiler share one index
                    _rgb_line(line, columns, limit, fill, table, reds, greens, blues, u(1))
                else:
                    _rgb_line(line, columns, limit, fill, table, reds, greens, blues, u(3))
                continue
            for c in range(channels):
                for x in range(out_width):
                    column = u(columns[x])
                    value = line[column * channels + u(c)] if column < limit else fill[c]
                    out[at + u(x) * pixel_step + u(c) * channel_step] = table[c, value]
    return touched


@inlined
def _rgb_line(
    line: Array,
    columns: Array,
    limit: Any,
    fill: Array,
    table: Array,
    reds: Array,
    greens: Array,
    blues: Array,
    step: Any,
) -> None:
    u = np.uint64
    to_red, to_green, to_blue = table[0], table[1], table[2]
    for x in range(u(len(columns))):
        column, at = u(columns[x]), u(x) * step
        if column < limit:
            first = column * u(3)
            red, green, blue = line[first], line[first + u(1)], line[first + u(2)]
        else:
            red, green, blue = fill[0], fill[1], fill[2]
        reds[at], greens[at], blues[at] = to_red[red], to_green[green], to_blue[blue]
