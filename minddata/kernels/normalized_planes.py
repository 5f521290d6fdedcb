"""The lookup of RGB into float32 planes, where its table is a normalisation.

Arithmetic vectorises and a table does not, so this is several times as fast. It is used only with
terms that give the table's very bits.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import inlined, kernel

_FACTORS = np.array([1, 1 / 255], np.float32)  # pixels as they are, or after ToTensor
_NEIGHBOURS = np.arange(-8, 9, dtype=np.float32)


def write(pixels: Array, ys: Array, xs: Array, fill: Array, table: Array, out: Array) -> bool:
    """Do a planar `lookup` with its checked operands, or return False if this loop cannot."""
    if (table.dtype.char, len(table)) != ("f", 3):
        return False
    terms = _terms(table.tobytes())
    return terms is not None and _write(pixels, ys, xs, fill, terms, out.reshape(-1))


@lru_cache(maxsize=64)
def _terms(table: bytes) -> Array | None:
    found = [_fitted(levels) for levels in np.frombuffer(table, np.float32).reshape(3, 256)]
    return None if None in found else np.array(found, np.float32)


def _fitted(levels: Array) -> tuple[float, float, float] | None:
    """Factor, mean and std for which `(0..255 * factor - mean) / std` is exactly `levels`."""
    first, last = levels[[0, -1]].astype(np.float64)
    with np.errstate(all="ignore"):
        for factor in _FACTORS:
            std = 255 * float(factor) / (last - first)
            estimates = np.array([-first * std, std], np.float32)  # off by a few floats
            means, stds = (x + _NEIGHBOURS * np.spacing(x) for x in estimates)
            centred = np.arange(256, dtype=np.float32) * factor - means[:, None, None]
            is_exact = ((centred / stds[:, None]).view("u4") == levels.view("u4")).all(axis=2)
            for mean, deviation in np.argwhere(is_exact):
                return factor, means[mean], stds[deviation]
    return None


@kernel
def _write(pixels: Array, ys: Array, xs: Array, fill: Array, terms: Array, out: Array) -> bool:
    u = np.uint64  # unsigned indices spare numba's test for negative ones
    height, width = pixels.shape[1], pixels.shape[2] // 3
    out_height, out_width = ys.shape[1], xs.shape[1]
    plane = out_height * out_width
    red = terms[0, 0], terms[0, 1], terms[0, 2]
    green = terms[1, 0], terms[1, 1], terms[1, 2]
    blue = terms[2, 0], terms[2, 1], terms[2, 2]
    for n in range(len(pixels)):
        start, stop, step = _run(xs[n], width)
        if not step:
            return False
        count = stop - start
        first = 3 * min(xs[n, start], xs[n, stop - 1]) if count else 0
        image = out[3 * plane * n :]
        reds, greens, blues = image[:plane], image[plane : 2 * plane], image[2 * plane : 3 * plane]
        if count < out_width or ys[n].min() < 0 or ys[n].max() >= height:
            reds[:] = _normalized(fill[0], red)
            greens[:] = _normalized(fill[1], green)
            blues[:] = _normalized(fill[2], blue)
        for y in range(out_height):
            if not 0 <= ys[n, y] < height:
                continue
            line, at = pixels[n, ys[n, y], first:], u(y * out_width + start)
            if step > 0:
                for x in range(u(count)):
                    i, to = u(3) * u(x), at + u(x)
                    r, g, b = line[i], line[i + u(1)], line[i + u(2)]
                    reds[to], greens[to] = _normalized(r, red), _normalized(g, green)
                    blues[to] = _normalized(b, blue)
            else:
                for x in range(u(count)):
                    i, to = u(3) * u(x), at + u(count - 1) - u(x)
                    r, g, b = line[i], line[i + u(1)], line[i + u(2)]
                    reds[to], greens[to] = _normalized(r, red), _normalized(g, green)
                    blues[to] = _normalized(b, blue)
    return True


@inlined
def _run(columns: Array, width: int) -> tuple[int, int, int]:
    """Start and stop of the columns inside the image, and their step: 1, -1, or 0 for neither."""
    start, stop = 0, len(columns)
    while start < stop and not 0 <= columns[start] < width:
        start += 1
    while start < stop and not 0 <= columns[stop - 1] < width:
        stop -= 1
    step = -1 if start < stop and columns[stop - 1] < columns[start] else 1
    for x in range(start + 1, stop):
        if columns[x] - columns[x - 1] != step:
            step = 0
            break
    return start, stop, step


@inlined
def _normalized(value: Any, terms: Any) -> Any:
    return (np.float32(value) * terms[0] - terms[1]) / terms[2]
