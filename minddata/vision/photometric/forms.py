"""Between arrays and PIL images, and the questions that both answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minddata.core import column
from minddata.core.column import Column
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.window import channel_count, height_axis
from minddata.ops.base import OneToOne
from minddata.ops.kinds import check_channels_last
from minddata.ops.pictures import Pictures, is_picture
from minddata.ops.shortcuts import CalledByRow, OnArrays
from minddata.vision.photometric.base import (
    PIXEL_TYPES,
    as_picture,
    check_channels,
    check_pixel_type,
)


@dataclass(frozen=True)
class ToNumpy(OnArrays):
    """A PIL image as an array. Arrays stay as they are.

    >>> ToNumpy()(ToPIL()(np.uint8([[1, 2]]))).tolist()
    [[1, 2]]
    """

    def output(self, field: Field) -> Field:
        return field

    def compute(self, value: Array) -> Array:
        return value

    def call(self, *values: Any) -> Any:
        if getattr(image := values[0], "mode", None) != "RGB":
            return super().call(image)
        # numpy's own conversion gives a read-only array, and takes longer to describe it.
        return np.ndarray((image.height, image.width, 3), np.uint8, bytearray(image.tobytes()))


@dataclass(frozen=True)
class ToPIL(CalledByRow, OneToOne):
    """An array as a PIL image: uint8 with 1 to 4 channels, or grey uint16 or float32.

    >>> ToPIL()(np.zeros((2, 5, 3), np.uint8)).size
    (5, 2)
    """

    def output(self, field: Field) -> Field:
        check_channels_last(field)
        check_channels(field, (1, 2, 3, 4))
        shape = field.shape or ()
        if len(shape) > 3:
            raise ValueError(f"takes one image, not {field}")
        is_colour = shape[2:] in ((2,), (3,), (4,))
        check_pixel_type(field, PIXEL_TYPES[: 1 if is_colour else 3])
        if shape[2:] == (None,):
            return Field(field.dtype)
        return Field(field.dtype, shape[:2], role=field.role) if shape[2:] == (1,) else field

    def compute(self, value: Array) -> Array:
        return np.asarray(as_picture(value))

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        if isinstance(values, Pictures):
            return [values]
        return [Pictures([self.call(image) for image in column.rows(values)])]

    def call(self, *values: Any) -> Any:
        if not isinstance(image := values[0], np.ndarray):
            return image
        # Pillow keeps the memory of all but RGB arrays.
        return as_picture(image if image.shape[2:] == (3,) else image.copy())


def _shape(name: str, image: Any) -> tuple[int, ...]:
    if is_picture(image):
        return image.height, image.width, len(image.getbands())
    if not hasattr(image, "shape"):
        raise TypeError(f"{name} takes an array, Tensor or PIL image, not {type(image).__name__}")
    if len(image.shape) < 2:
        raise ValueError(f"{name} takes an image, (H, W) or (H, W, C), not shape {image.shape}")
    return tuple(image.shape)


def get_image_size(image: Any) -> list[int]:
    """[height, width] of an (H, W) or (..., H, W, C) array or a PIL image.

    >>> get_image_size(np.zeros((4, 5, 3)))
    [4, 5]
    """
    shape = _shape("get_image_size", image)
    return list(shape[height_axis(len(shape)) :][:2])


def get_image_num_channels(image: Any) -> int:
    """The number of channels of an (H, W) or (..., H, W, C) array or a PIL image.

    >>> get_image_num_channels(np.zeros((4, 5)))
    1
    """
    return channel_count(_shape("get_image_num_channels", image))
