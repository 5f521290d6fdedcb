"""Resampling, by OpenCV or by Pillow."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

import cv2
import numpy as np

from minddata.core.dtype import DataType
from minddata.core.typing import Array
from minddata.kernels.window import channel_count, height_axis

if TYPE_CHECKING:
    from PIL.Image import Image


class Inter(IntEnum):
    """Interpolation. ANTIALIAS (Lanczos) and PILCUBIC are Pillow's filters, the rest OpenCV's."""

    NEAREST = 0
    ANTIALIAS = 1
    BILINEAR = 2
    LINEAR = 2
    BICUBIC = 3
    CUBIC = 3
    AREA = 4
    PILCUBIC = 5


CV_FILTERS = {
    Inter.NEAREST: cv2.INTER_NEAREST,
    Inter.BILINEAR: cv2.INTER_LINEAR,
    Inter.BICUBIC: cv2.INTER_CUBIC,
    Inter.AREA: cv2.INTER_AREA,
}
_PILLOW_FILTERS = {
    Inter.NEAREST: "NEAREST",
    Inter.ANTIALIAS: "LANCZOS",
    Inter.BILINEAR: "BILINEAR",
    Inter.BICUBIC: "BICUBIC",
    Inter.AREA: "BOX",
    Inter.PILCUBIC: "BICUBIC",
}
_RADII = {Inter.NEAREST: 1, Inter.BILINEAR: 1, Inter.AREA: 1, Inter.BICUBIC: 2, Inter.PILCUBIC: 2}
_LANCZOS_RADIUS = 3
_CV_TYPES = ("uint8", "uint16", "int16", "float32", "float64")
MAX_CV_CHANNELS = 4  # some of OpenCV's filters take no more


def check_dtype(dtype: DataType, method: Inter) -> None:
    allowed = _CV_TYPES if method in CV_FILTERS else ("uint8", "float32")
    if method is not Inter.NEAREST and dtype.name not in (*allowed, "unknown"):
        raise TypeError(
            f"Inter.{method.name} takes {', '.join(allowed)}, not {dtype}; "
            "use Inter.NEAREST, or cast first"
        )


def radius(method: Inter | Array) -> int:
    """How far a filter, or any of several, reaches: in pixels of the coarser of its two grids."""
    return _RADII.get(method, _LANCZOS_RADIUS) if isinstance(method, Inter) else _LANCZOS_RADIUS


def resize(
    image: Array,
    height: int,
    width: int,
    method: Inter,
    out: Array | None = None,
    like_pillow: bool = False,
) -> Array:
    """`out`, if given, is contiguous and has the result's shape and dtype.

    `like_pillow` makes BILINEAR and BICUBIC antialias, and NEAREST go by the pixels' centres.
    """
    nearest = cv2.INTER_NEAREST_EXACT if like_pillow else cv2.INTER_NEAREST
    axis = height_axis(image.ndim)
    if out is None:
        out = np.empty((*image.shape[:axis], height, width, *image.shape[axis + 2 :]), image.dtype)
    if axis:
        for frame, target in zip(image, out, strict=True):
            resize(frame, height, width, method, target, like_pillow)
    elif method not in CV_FILTERS:
        _resize_with_pillow(image, method, out)
    elif channel_count(image.shape) > MAX_CV_CHANNELS:
        for start in range(0, image.shape[2], MAX_CV_CHANNELS):
            some = np.s_[..., start : start + MAX_CV_CHANNELS]
            out[some] = resize(image[some], height, width, method, None, like_pillow)
    elif method is Inter.NEAREST:
        # As raw bytes, since OpenCV narrows int64 and refuses bool.
        cv2.resize(_as_bytes(image), (width, height), _as_bytes(out), interpolation=nearest)
    elif like_pillow and _differs_from_pillow(image.shape, height, width, method):
        from minddata.kernels import antialias

        antialias.resize(image, method is Inter.BICUBIC, out)
    else:
        cv2.resize(image, (width, height), out, interpolation=CV_FILTERS[method])
    return out


def _as_bytes(image: Array) -> Array:
    if image.dtype == np.uint8:
        return image
    return np.ascontiguousarray(image).reshape(*image.shape[:2], -1).view(np.uint8)


def _differs_from_pillow(shape: tuple[int, ...], height: int, width: int, method: Inter) -> bool:
    return method is Inter.BICUBIC or height < shape[0] or width < shape[1]


def resize_picture(picture: Image, height: int, width: int, method: Inter) -> Image:
    from PIL.Image import Resampling

    return picture.resize((width, height), Resampling[_PILLOW_FILTERS[method]])


def _resize_with_pillow(image: Array, method: Inter, out: Array) -> None:
    from PIL.Image import fromarray

    if image.ndim == 2 or (image.shape[2] == 3 and image.dtype == np.uint8):
        out[...] = resize_picture(fromarray(image), out.shape[0], out.shape[1], method)
    else:
        for channel in range(image.shape[2]):
            _resize_with_pillow(image[..., channel], method, out[..., channel])
