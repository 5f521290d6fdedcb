"""Affine and perspective warps. A matrix is 3x3, and takes input pixel centres to output ones."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from minddata.core.typing import Array
from minddata.kernels.resize import CV_FILTERS, MAX_CV_CHANNELS, Inter
from minddata.kernels.window import channel_count, fill_values, height_axis

_NEAREST_TYPES = frozenset(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))


def warp(
    image: Array, matrix: Array, height: int, width: int, method: Inter, fill: tuple[float, ...]
) -> Array:
    axis, channels = height_axis(image.ndim), channel_count(image.shape)
    values = fill_values(fill, channels, image.dtype)
    out = np.empty((*image.shape[:axis], height, width, *image.shape[axis + 2 :]), image.dtype)
    if axis:
        for frame, target in zip(image, out, strict=True):
            target[...] = warp(frame, matrix, height, width, method, fill)
    elif image.dtype not in _NEAREST_TYPES:
        # OpenCV narrows or refuses these, so it moves each pixel's number instead.
        numbers = np.arange(image.shape[0] * image.shape[1], dtype=np.int32)
        sources = np.empty((height, width), np.int32)
        _warp_into(numbers.reshape(image.shape[:2]), matrix, Inter.NEAREST, [-1], sources)
        out[...] = image.reshape(-1, *image.shape[2:])[sources]
        out[sources < 0] = values
    elif channels > MAX_CV_CHANNELS:
        for start in range(0, channels, MAX_CV_CHANNELS):
            some = np.s_[..., start : start + MAX_CV_CHANNELS]
            out[some] = warp(image[some], matrix, height, width, method, tuple(values[some]))
    else:
        _warp_into(image, matrix, method, values.tolist(), out)
    return out


def _warp_into(image: Array, matrix: Array, method: Inter, fill: list[float], out: Array) -> None:
    size = out.shape[1], out.shape[0]
    flags = CV_FILTERS[Inter.BILINEAR if method is Inter.AREA else method]
    if matrix[2].tolist() == [0, 0, 1]:
        cv2.warpAffine(image, matrix[:2], size, out, flags, cv2.BORDER_CONSTANT, fill)
    else:
        cv2.warpPerspective(image, matrix, size, out, flags, cv2.BORDER_CONSTANT, fill)


def affine_matrix(
    center: Sequence[float],
    degrees: float,
    shift: Sequence[float] = (0, 0),
    scale: float = 1,
    shear: Sequence[float] = (0, 0),
) -> Array:
    """Shear along x and then y, turn clockwise and scale, all about `center`; then shift."""
    angle = math.radians(degrees)
    cos, sin = scale * math.cos(angle), scale * math.sin(angle)
    along_x, along_y = math.tan(math.radians(shear[0])), math.tan(math.radians(shear[1]))
    a, c = cos + sin * along_y, sin - cos * along_y
    b, d = -a * along_x - sin, -c * along_x + cos
    x, y = center
    rows = (a, b, x + shift[0] - a * x - b * y), (c, d, y + shift[1] - c * x - d * y), (0, 0, 1)
    return np.array(rows, np.float64)


def perspective_matrix(corners: Sequence[Sequence[float]], to: Sequence[Sequence[float]]) -> Array:
    """Scaled so that the last coordinate is positive at the corners."""
    matrix = cv2.getPerspectiveTransform(np.array(corners, np.float32), np.array(to, np.float32))
    (x, y), (along_x, along_y, offset) = corners[0], matrix[2].tolist()
    return matrix if along_x * x + along_y * y + offset > 0 else -matrix
