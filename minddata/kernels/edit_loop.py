"""Takes each image of a block through its own edits, in one call without the GIL."""

from collections.abc import Sequence

import numpy as np

from minddata.core import memory
from minddata.core.typing import Array
from minddata.kernels import byte_loops as loops
from minddata.kernels.edits import Change, Edit
from minddata.kernels.jit import kernel
from minddata.kernels.operands import readable

_NO_MAPS = np.empty((0, 0), np.uint16)


def edited(
    images: Array, edits: Sequence[Edit], maps: Array = _NO_MAPS, fill: Sequence[int] = (0, 0, 0)
) -> Array:
    """(N, H, W, 3) uint8 images after the edits, in order.

    A line of `maps` has the number of the pixel that each one shows, or a larger one for `fill`.
    """
    count, height, width, channels = images.shape
    changes, amounts = np.empty((len(edits), count), np.int64), np.empty((len(edits), count))
    for position, edit in enumerate(edits):
        changes[position], amounts[position] = edit
    if (images.dtype.char, channels, len(fill)) != ("B", 3, 3):
        raise ValueError("edits take uint8 RGB")
    out = memory.empty(images.shape, images.dtype)
    pixels = readable(images, np.uint8).reshape(count, height * width * 3)
    operands = readable(maps, np.uint16), np.array(fill, np.uint8)
    _edit(pixels, height, changes, amounts, *operands, out.reshape(pixels.shape))
    return out


@kernel
def _edit(
    images: Array, height: int, changes: Array, amounts: Array, maps: Array, fill: Array, out: Array
) -> None:
    spare, channels = np.empty(images.shape[1], np.uint8), len(fill)
    for row in range(len(images)):
        source, left = images[row], 0
        for position in range(len(changes)):
            left += changes[position, row] != Change.NOTHING
        if not left:
            for i in range(len(source)):
                out[row, i] = source[i]
        for position in range(len(changes)):
            change, amount = changes[position, row], amounts[position, row]
            if change == Change.NOTHING:
                continue
            target = out[row] if left % 2 else spare  # so that the last edit writes to `out`
            if change == Change.BRIGHTNESS:
                loops.linear(source, amount, 0.0, target)
            elif change == Change.CONTRAST:
                loops.contrast(source, amount, target)
            elif change == Change.SATURATION:
                loops.saturation(source, amount, target)
            elif change == Change.HUE:
                loops.turn_hue(source, amount, target)
            elif change == Change.SHARPNESS:
                loops.sharpen(source, height, channels, amount, target)
            elif change == Change.POSTERIZE:
                loops.keep_bits(source, int(amount), target)
            elif change == Change.SOLARIZE:
                loops.solarize(source, int(amount) % 256, int(amount) // 256, target)
            elif change == Change.AUTOCONTRAST:
                loops.autocontrast(source, channels, target)
            elif change == Change.EQUALIZE:
                loops.equalize(source, target)
            elif change == Change.GATHER:
                if not 0 <= amount < len(maps) or 3 * maps.shape[1] != len(source):
                    raise ValueError("the maps do not fit the images")
                _gather(source, maps[int(amount)], fill, target)
            source, left = target, left - 1


@kernel
def _gather(values: Array, numbers: Array, fill: Array, out: Array) -> None:
    u = np.uint64  # unsigned indices spare numba's test for negative ones
    for pixel in range(u(len(numbers))):
        at, to = u(numbers[pixel]) * u(3), u(pixel) * u(3)
        if at < u(len(values)):
            red, green, blue = values[at], values[at + u(1)], values[at + u(2)]
        else:
            red, green, blue = fill[0], fill[1], fill[2]
        out[to], out[to + u(1)], out[to + u(2)] = red, green, blue
