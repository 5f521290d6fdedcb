"""Histograms of oriented gradients, with the Arm Compute Library's arithmetic.

Every array has one leading axis of images. Sizes are (width, height). The loops take a range of
lines, counted through all images, so that threads can share one image as well as many.
"""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from minddata.core import memory
from minddata.core.parallel import in_parallel
from minddata.core.typing import Array
from minddata.kernels.jit import inlined, kernel
from minddata.kernels.operands import readable

_STEEPEST = 255
_SLOPES = 2 * _STEEPEST + 1
_REPLICATE = -1
_BYTES_PER_PIXEL = 4  # the pixel, its magnitude and its phase


def gradients(images: Array, signed: bool, border: int | None) -> tuple[Array, Array]:
    """int16 magnitudes and uint8 phases. Outside lies `border`, or the nearest pixel if None."""
    count, height, width = images.shape
    magnitude = memory.empty((count * height, width), np.dtype(np.int16))
    phase = memory.empty((count * height, width), np.dtype(np.uint8))
    operands = _gradient_operands(images, signed, border)

    def work(start: int, stop: int) -> None:
        _gradient_lines(*operands, start, magnitude[start:stop], phase[start:stop])

    if images.size:
        in_parallel(work, count * height, images.size * _BYTES_PER_PIXEL)
    return magnitude.reshape(images.shape), phase.reshape(images.shape)


def cells_of_gradients(
    magnitude: Array, phase: Array, cell: tuple[int, int], bins: int, signed: bool
) -> Array:
    """Each cell's histogram, as float32 (images, rows, columns, bins)."""
    if magnitude.shape != phase.shape:
        raise ValueError("magnitude and phase differ in shape")
    loop = partial(_bin_gradients, readable(magnitude, np.int16), readable(phase, np.uint8))
    return _cells(loop, magnitude.shape, cell, bins, signed)


def cells_of_images(
    images: Array, border: int | None, cell: tuple[int, int], bins: int, signed: bool
) -> Array:
    """As `cells_of_gradients` of `gradients`, which here never leave the cache."""
    loop = partial(_bin_images, *_gradient_operands(images, signed, border))
    return _cells(loop, images.shape, cell, bins, signed)


def blocks(
    cells: Array, block: tuple[int, int], stride: tuple[int, int], l1: bool, clip: float | None
) -> Array:
    """Normalised blocks, whose size and stride count cells. With `clip`, L2 becomes L2Hys."""
    count, rows, columns, bins = cells.shape
    if min(*block, *stride) < 1 or block[0] > columns or block[1] > rows:
        raise ValueError("the blocks do not fit the cells")
    down, across = (rows - block[1]) // stride[1] + 1, (columns - block[0]) // stride[0] + 1
    out = memory.empty((count, down, across, block[0] * block[1] * bins), np.dtype(np.float32))
    lines = readable(cells, np.float32).reshape(count, rows, columns * bins)
    norm = l1, clip is not None, np.float32(clip or 0)
    work = partial(_normalize, lines, block[1], stride[1], stride[0] * bins, *norm, out)
    in_parallel(work, count * down, out.nbytes)
    return out


def _gradient_operands(images: Array, signed: bool, border: int | None) -> tuple[Array, int, Array]:
    return readable(images, np.uint8), _REPLICATE if border is None else border, _phases(signed)


def _cells(
    loop: Callable[..., None],
    shape: tuple[int, ...],
    cell: tuple[int, int],
    bins: int,
    signed: bool,
) -> Array:
    count, height, width = shape
    out = memory.empty((count, height // cell[1], width // cell[0], bins), np.dtype(np.float32))
    if out.size:
        work = partial(loop, *cell, *_votes(bins, signed), out)
        in_parallel(work, count * out.shape[1], count * height * width * _BYTES_PER_PIXEL)
    return out


@cache
def _phases(signed: bool) -> Array:
    """The phase of every possible gradient, gy by gx."""
    slopes = np.arange(-_STEEPEST, _STEEPEST + 1, dtype=np.float64)
    angle = np.arctan2(slopes[:, None], slopes)
    if signed:
        half_turns = angle / np.pi
        phase = np.floor(128 * np.where(angle < 0, half_turns + 2, half_turns) + 0.5) % 256
    else:
        degrees = np.degrees(angle)
        # A last-bit error of arctan2 must not take a diagonal from 45 down to 44.
        phase = np.floor(np.where(angle < 0, degrees + 180, degrees) + 1e-9)
    return readable(phase.ravel(), np.uint8)


@lru_cache(maxsize=16)
def _votes(bins: int, signed: bool) -> tuple[Array, Array]:
    """For every phase, the first of its two bins, and the shares of both."""
    position = np.arange(256) * (bins / (255 if signed else 180)) + 0.5
    first, share = np.divmod(position, 1)
    return readable(first % bins, np.uint64), readable(np.stack([1 - share, share], 1), np.float32)


# Indices below are unsigned, which spares numba's test for negative ones.


@kernel
def _gradient_lines(
    images: Array, border: int, phases: Array, start: int, magnitude: Array, phase: Array
) -> None:
    u, i32 = np.uint64, np.int32
    _, height, width = images.shape
    padded = np.empty(width + 2, np.uint8)
    above, below = np.empty(width, np.uint8), np.empty(width, np.uint8)
    slopes = np.empty(width, np.uint32)
    for line in range(len(magnitude)):
        n, y = divmod(start + line, height)
        middle, up, down = images[n, y], images[n, max(y - 1, 0)], images[n, min(y + 1, height - 1)]
        for x in range(u(width)):
            padded[u(x) + u(1)], above[x], below[x] = middle[x], up[x], down[x]
        if border == _REPLICATE:
            padded[0], padded[-1] = middle[0], middle[-1]
        else:
            padded[0] = padded[-1] = border
            if y == 0:
                above[:] = border
            if y == height - 1:
                below[:] = border
        lengths, angles = magnitude[line], phase[line]
        for x in range(u(width)):  # apart from the look-up, so that it is vectorised
            gx, gy = i32(padded[u(x) + u(2)]) - i32(padded[x]), i32(below[x]) - i32(above[x])
            lengths[x] = i32(np.sqrt(np.float32(i32(gx * gx + gy * gy))) + np.float32(0.5))
            slopes[x] = (gy + _STEEPEST) * _SLOPES + gx + _STEEPEST
        for x in range(u(width)):
            angles[x] = phases[slopes[x]]


@inlined
def _bin_row(
    magnitude: Array, phase: Array, cell_width: int, first_bins: Array, shares: Array, out: Array
) -> None:
    """The histograms of one row of cells."""
    u = np.uint64
    columns, bins = out.shape
    sums = np.zeros((columns, bins, 2), np.float32)
    for y in range(len(magnitude)):
        lengths, angles = magnitude[y], phase[y]
        # Going from cell to cell, no addition waits for the one before it.
        for offset in range(u(cell_width)):
            for cell in range(u(columns)):
                x = u(cell) * u(cell_width) + u(offset)
                length, angle = np.float32(lengths[x]), angles[x]
                first = first_bins[angle]
                own, passed = length * shares[angle, 0], length * shares[angle, 1]
                sums[cell, first, 0] += own
                sums[cell, first, 1] += passed
    for cell in range(columns):
        for b in range(bins):
            out[cell, b] = sums[cell, b, 0] + sums[cell, b - 1, 1]


@kernel
def _bin_gradients(
    magnitude: Array,
    phase: Array,
    cell_width: int,
    cell_height: int,
    first_bins: Array,
    shares: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    for line in range(start, stop):
        n, row = divmod(line, out.shape[1])
        top, bottom = row * cell_height, (row + 1) * cell_height
        lengths, angles = magnitude[n, top:bottom], phase[n, top:bottom]
        _bin_row(lengths, angles, cell_width, first_bins, shares, out[n, row])


@kernel
def _bin_images(
    images: Array,
    border: int,
    phases: Array,
    cell_width: int,
    cell_height: int,
    first_bins: Array,
    shares: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    _, height, width = images.shape
    lengths = np.empty((cell_height, width), np.int16)
    angles = np.empty((cell_height, width), np.uint8)
    for line in range(start, stop):
        n, row = divmod(line, out.shape[1])
        _gradient_lines(images, border, phases, n * height + row * cell_height, lengths, angles)
        _bin_row(lengths, angles, cell_width, first_bins, shares, out[n, row])


@kernel
def _normalize(
    lines: Array,
    block_rows: int,
    row_step: int,
    value_step: int,
    l1: bool,
    clips: bool,
    clip: Any,
    out: Array,
    start: int,
    stop: int,
) -> None:
    u, f = np.uint64, np.float32
    _, down, across, size = out.shape
    run = size // block_rows
    for line in range(start, stop):
        n, y = divmod(line, down)
        for x in range(across):
            block, total = out[n, y, x], f(0)
            for row in range(block_rows):
                values, at = lines[n, y * row_step + row, x * value_step :], u(row * run)
                for i in range(u(run)):
                    value = block[at + u(i)] = values[i]
                    total += abs(value) if l1 else value * value
            scale = f(1) / (np.sqrt(total) + f(0.1) * f(size))  # the root is there for L1 too
            if clips:
                total = f(0)
                for i in range(u(size)):
                    value = block[i] = min(block[i] * scale, clip)
                    total += value * value
                scale = f(1) / (np.sqrt(total) + f(0.001))
            for i in range(u(size)):
                block[i] *= scale
