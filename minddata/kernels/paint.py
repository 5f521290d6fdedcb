"""Fills boxes in each image of a block."""

import math

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import kernel


def fill_boxes(images: Array, is_hwc: bool, boxes: Array, level: Array) -> None:
    """`boxes` is (N, boxes, 4): top, left, height and width. They may reach outside.

    `images` is contiguous, (N, ..., H, W) or (N, ..., H, W, C), and `level` one value of its dtype.
    """
    if not images.flags.c_contiguous or (len(boxes), boxes.shape[2]) != (len(images), 4):
        raise ValueError("the boxes and their images do not fit each other")
    count, *frames, height, width, channels = images.shape if is_hwc else (*images.shape, 1)
    bits = f"u{images.itemsize}"
    lines = images.view(bits).reshape(count, math.prod(frames), height, width * channels)
    _fill(lines, channels, boxes.astype(np.int64, order="C"), level.view(bits)[0])


@kernel
def _fill(lines: Array, channels: int, boxes: Array, level: int) -> None:
    for row in range(len(lines)):
        for top, left, height, width in boxes[row]:
            start, stop = max(left, 0) * channels, max(left + width, 0) * channels
            for frame in range(lines.shape[1]):
                for y in range(max(top, 0), min(top + height, lines.shape[2])):
                    lines[row, frame, y][start:stop] = level
