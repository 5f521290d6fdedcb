"""Colour conversion, a separable resize and normalisation in one pass, a line at a time.

Only the pixels that the taps name are read and converted. Source and result may have any strides,
so crops, channel order and layout are views that cost nothing.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from minddata.core.parallel import in_parallel
from minddata.core.typing import Array
from minddata.kernels import byte_loops as loops
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.operands import readable
from minddata.kernels.taps import Taps


def resample(
    planes: Sequence[Array],
    ys: Taps,
    xs: Taps,
    rounds: tuple[bool, bool, bool],
    affine: Array,
    out: Array,
) -> None:
    """Fill `out`, (..., H, W, C), from one such image or from Y, U and V planes.

    Three planes give RGB, and three channels written to one give grey. `rounds` says whether values
    become uint8 after that conversion, after the horizontal sum, and after the vertical one. Each
    row of `affine`, (steps, 2, C), then subtracts and divides; its dtype is that of all arithmetic.
    """
    if out.ndim > 4:
        if out.shape[1] == 1:
            resample([plane[:, 0] for plane in planes], ys, xs, rounds, affine, out[:, 0])
            return
        for index, part in enumerate(out):
            resample([plane[index] for plane in planes], ys, xs, rounds, affine, part)
        return
    if not out.size:
        return
    image, *chroma = planes
    count, height, width, channels = image.shape
    fits = (
        out.shape == (count, ys.size, xs.size, affine.shape[2])
        and (channels, out.shape[3]) in (((1, 3),) if chroma else ((channels, channels), (3, 1)))
        and all(plane.shape == (count, height / 2, width / 2, 1) for plane in chroma)
        and affine.shape[1] == 2
        and all(taps.indices.shape == taps.weights.shape for taps in (ys, xs))
        and height
        and width
    )
    if not fits:
        raise ValueError("the resampling's arrays do not fit each other")
    if not chroma and _only_normalizes(image, ys, xs, rounds, affine, out):
        in_parallel(
            partial(_normalize, readable(image, image.dtype), affine[0], out), count, out.nbytes
        )
        return
    us, vs = chroma or (image, image)
    lines = _compiled(image.dtype, affine.dtype, out.dtype)
    arguments = (image, us, vs, bool(chroma), *ys, *xs, *rounds, affine, out)
    touched = out.size * len(ys.indices) * len(xs.indices) // 2
    in_parallel(lambda start, stop: lines(*arguments, start, stop), count * ys.size, touched)


def _only_normalizes(
    image: Array, ys: Taps, xs: Taps, rounds: tuple[bool, ...], affine: Array, out: Array
) -> bool:
    """Whether whole images of three channels just go to float32, as planes or as they are."""
    return (
        image.shape == out.shape
        and (affine.shape, affine.dtype.char, out.dtype.char) == ((1, 2, 3), "f", "f")
        and image.dtype.char in ("B" if any(rounds) else "Bf")
        and image.flags.c_contiguous
        and min(image.shape[1:3]) > 1
        and (out.flags.c_contiguous or out[0, ..., 0].flags.c_contiguous)
        and ys.is_identity
        and xs.is_identity
    )


def _normalize(images: Array, statistics: Array, out: Array, start: int, stop: int) -> None:
    images, out, statistics = images[start:stop], out[start:stop], statistics.copy()
    if out.flags.c_contiguous:
        loops.normalize_values(images.ravel(), statistics, out.ravel())
    else:
        _normalize_planes(images.reshape(len(images), -1), statistics, out)


@kernel
def _normalize_planes(images: Array, statistics: Array, out: Array) -> None:
    f, means, deviations = np.float32, statistics[0], statistics[1]
    mean, std = (means[0], means[1], means[2]), (deviations[0], deviations[1], deviations[2])
    for n in range(len(images)):
        values = images[n]
        # Still views, but typed as contiguous.
        reds = np.ascontiguousarray(out[n, :, :, 0]).ravel()
        greens = np.ascontiguousarray(out[n, :, :, 1]).ravel()
        blues = np.ascontiguousarray(out[n, :, :, 2]).ravel()
        for i in range(len(reds)):
            red, green, blue = values[3 * i], values[3 * i + 1], values[3 * i + 2]
            reds[i] = (f(red) - mean[0]) / std[0]
            greens[i] = (f(green) - mean[1]) / std[1]
            blues[i] = (f(blue) - mean[2]) / std[2]


@cache
def _compiled(source: np.dtype[Any], working: np.dtype[Any], result: np.dtype[Any]) -> Any:
    """One signature for all strides; left alone, numba compiles anew for each mix of views."""

    def array(dtype: Any, rank: int, layout: str = "C", readonly: bool = True) -> Any:
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), rank, layout, readonly)

    planes = [array(source, 4, "A")] * 3
    taps = [array(np.uint64, 2), array(np.float32, 2)] * 2
    flag, index = numba.boolean, numba.int64
    tail = [array(working, 3), array(result, 4, "A", readonly=False), index, index]
    compiled: Any = kernel(_lines)
    compiled.compile((*planes, flag, *taps, flag, flag, flag, *tail))
    compiled.disable_compile()
    return compiled


def _lines(
    image: Array,
    us: Array,
    vs: Array,
    is_yuv: bool,
    ys: Array,
    y_weights: Array,
    xs: Array,
    x_weights: Array,
    rounds_color: bool,
    rounds_across: bool,
    rounds_down: bool,
    affine: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    u = np.uint64  # unsigned indices spare numba's test for negative ones
    _, height, width, channels = out.shape
    depth, read = len(ys), 3 if is_yuv else image.shape[3]
    last_y, last_x = u(image.shape[1] - 1), u(image.shape[2] - 1)
    picked = np.empty((read, width), image.dtype)
    pixels = np.empty((read, width), affine.dtype)
    total = np.empty(width, affine.dtype)
    # Source lines after their horizontal sum. Neighbouring output lines share them.
    kept = np.empty((depth, channels, width), affine.dtype)
    kept_lines = np.empty(depth, np.int64)
    slots = np.empty(depth, np.int64)
    for slot in range(depth):
        kept_lines[slot] = -1
    for line in range(start, stop):
        n, y = line // height, line % height
        for tap in range(depth):
            source_y = min(ys[tap, y], last_y)
            key = n * image.shape[1] + np.int64(source_y)
            slot = _slot_for(key, kept_lines, slots, tap)
            if kept_lines[slot] == key:
                continue
            kept_lines[slot] = key
            for k in range(len(xs)):
                if is_yuv:
                    for x in range(u(width)):
                        at = min(xs[k, x], last_x)
                        picked[0, x] = image[n, source_y, at, 0]
                        picked[1, x] = us[n, source_y >> u(1), at >> u(1), 0]
                        picked[2, x] = vs[n, source_y >> u(1), at >> u(1), 0]
                elif read == 3:
                    for x in range(u(width)):
                        at = min(xs[k, x], last_x)
                        picked[0, x] = image[n, source_y, at, 0]
                        picked[1, x] = image[n, source_y, at, 1]
                        picked[2, x] = image[n, source_y, at, 2]
                else:
                    for c in range(read):
                        for x in range(u(width)):
                            picked[c, x] = image[n, source_y, min(xs[k, x], last_x), c]
                for c in range(read):  # apart from the gathering, this is vectorised
                    for x in range(u(width)):
                        pixels[c, x] = picked[c, x]
                if is_yuv:
                    _yuv_to_rgb(pixels)
                elif read != channels:
                    _rgb_to_gray(pixels)
                for c in range(channels):
                    for x in range(u(width)):
                        value = x_weights[k, x] * _level(pixels[c, x], rounds_color)
                        kept[slot, c, x] = kept[slot, c, x] + value if k else value
        for c in range(channels):
            for tap in range(depth):
                weight, slot = y_weights[tap, y], slots[tap]
                for x in range(u(width)):
                    value = weight * _level(kept[slot, c, x], rounds_across)
                    total[x] = total[x] + value if tap else value
            if rounds_down:
                for x in range(u(width)):
                    total[x] = _level(total[x], True)
            for step in range(len(affine)):
                mean, scale = affine[step, 0, c], affine[step, 1, c]
                for x in range(u(width)):
                    total[x] = (total[x] - mean) / scale
            if out.strides[2] == out.itemsize:
                # Still a view, but typed as contiguous, so the stores are vectorised.
                run = np.ascontiguousarray(out[n, y, :, c])
                for x in range(u(width)):
                    run[x] = total[x]
            else:
                for x in range(u(width)):
                    out[n, y, x, c] = total[x]


@inlined
def _slot_for(key: Any, kept_lines: Array, slots: Array, tap: int) -> int:
    """The slot that holds line `key`, or else the oldest that no earlier tap is using."""
    best = -1
    for slot in range(len(slots)):
        if kept_lines[slot] == key:
            best = slot
            break
        if best < 0 or kept_lines[slot] < kept_lines[best]:
            is_free = True
            for earlier in range(tap):
                is_free &= slots[earlier] != slot
            if is_free:
                best = slot
    slots[tap] = best
    return best


@inlined
def _clip(value: Any) -> Any:
    value = np.float32(0) if value < 0 else value
    return np.float32(255) if value > 255 else value


@inlined
def _level(value: Any, rounds: bool) -> Any:
    return np.rint(_clip(value)) if rounds else value


@inlined
def _yuv_to_rgb(pixels: Array) -> None:
    """BT.601, with Y from 16 to 235."""
    f = np.float32
    for x in range(np.uint64(pixels.shape[1])):
        luma = f(1.164) * (pixels[0, x] - f(16))
        blue, red = pixels[1, x] - f(128), pixels[2, x] - f(128)
        pixels[0, x] = _clip(luma + f(1.596) * red)
        pixels[1, x] = _clip(luma - f(0.391) * blue - f(0.813) * red)
        pixels[2, x] = _clip(luma + f(2.018) * blue)


@inlined
def _rgb_to_gray(pixels: Array) -> None:
    f = np.float32
    for x in range(np.uint64(pixels.shape[1])):
        pixels[0, x] = f(0.299) * pixels[0, x] + f(0.587) * pixels[1, x] + f(0.114) * pixels[2, x]
