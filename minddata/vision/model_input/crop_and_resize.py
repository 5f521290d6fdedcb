"""Cutting boxes out of a batch of images, all to one size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minddata.core import check, column, memory
from minddata.core.column import Column
from minddata.core.dtype import FLOAT32, UNKNOWN
from minddata.core.keys import Draws
from minddata.core.layout import NHWC
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.ops.base import Op
from minddata.vision.model_input.crop_and_resize_shape import (
    InferredShape,
    InferStatus,
    TensorInfo,
    infer_crop_and_resize_shape,
)

__all__ = ["CropAndResize"]

_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class CropAndResize(Op):
    """From (images, boxes, box_index) to float32 crops of (boxes, height, width, channels).

    `images` is (N, H, W, C). Box k is (y1, x1, y2, x2) in `images[box_index[k]]`, with 0 and 1 at
    the centres of the first and last pixel. A sample outside the image is `extrapolation_value`.

    >>> images = np.uint8([0, 10]).reshape(1, 1, 2, 1)
    >>> CropAndResize((1, 4), extrapolation_value=-1)(images, [[0, 0, 0, 1.5]], [0]).ravel()
    array([ 0.,  5., 10., -1.], dtype=float32)
    """

    crop_size: int | Sequence[int]
    method: str = "bilinear"
    extrapolation_value: float = 0.0
    keeps_column_count: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check.one_of("method", self.method, ("bilinear", "nearest"))
        fill = check.number("extrapolation_value", self.extrapolation_value, -_LARGEST, _LARGEST)
        self._set(crop_size=check.size("crop_size", self.crop_size), extrapolation_value=fill)

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        inputs = [TensorInfo(field.shape) for field in fields]
        if self._infer_shape(inputs).status is InferStatus.INPUT_TENSOR_ERROR:
            raise ValueError(f"takes three columns, images, boxes and box_index; not {len(fields)}")
        # That function waits for the boxes' values, and is lenient. Here every known size counts.
        images, boxes, box_index = fields
        _check_dtypes(images, boxes, box_index)
        _, height, width, channels = _shape("images", images, "(N, H, W, C)", 4)
        if 0 in (height, width):
            raise ValueError(f"images must have pixels, not {images}")
        if "C" in images.layout and images.layout.axes[-1] != "C":
            raise ValueError(f"images must have their channels last, not {images}")
        count, corners = _shape("boxes", boxes, "(B, 4)", 2)
        if corners not in (4, None):
            raise ValueError(f"boxes must be (B, 4), not {boxes}")
        (indexed,) = _shape("box_index", box_index, "(B,)", 1)
        if None not in (count, indexed) and count != indexed:
            raise ValueError(f"box_index must have {count} entries, as boxes, not {box_index}")
        size = check.size("crop_size", self.crop_size)
        return [Field(FLOAT32, (indexed if count is None else count, *size, channels), NHWC)]

    def _infer_shape(self, inputs: Sequence[TensorInfo]) -> InferredShape:
        return infer_crop_and_resize_shape([*inputs, TensorInfo((2,), values=self.crop_size)])

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [[self._crop(*row) for row in zip(*map(column.rows, columns), strict=True)]]

    def _crop(self, images: Array, boxes: Array, box_index: Array) -> Array:
        from minddata.kernels.crop_and_resize import crop_and_resize  # loads numba

        inputs = [TensorInfo(array.shape, values=array) for array in (images, boxes, box_index)]
        shape = self._infer_shape(inputs).shape
        assert shape is not None  # `infer` accepted these shapes
        _check_values(len(images), boxes, box_index)
        out = memory.empty(shape, FLOAT32.as_numpy())
        nearest = self.method == "nearest"
        crop_and_resize(images, boxes, box_index, nearest, self.extrapolation_value, out)
        return out


def _shape(name: str, field: Field, form: str, rank: int) -> Shape:
    if field.shape is not None and len(field.shape) != rank:
        raise ValueError(f"{name} must be {form}, not {field}")
    return field.shape or (None,) * rank


def _check_dtypes(images: Field, boxes: Field, box_index: Field) -> None:
    for name, field in ("images", images), ("boxes", boxes):
        if not field.dtype.is_numeric():
            raise TypeError(f"{name} must hold numbers, not {field}")
    is_empty = box_index.shape == (0,)  # numpy makes floats of an empty list
    if not (box_index.dtype.is_int() or box_index.dtype == UNKNOWN or is_empty):
        raise TypeError(f"box_index must hold integers, not {box_index}")


def _check_values(image_count: int, boxes: Array, box_index: Array) -> None:
    is_finite = np.abs(boxes, dtype=np.float64) <= _LARGEST
    if not is_finite.all():
        bad = is_finite.all(axis=1).argmin()
        raise ValueError(f"boxes must be finite in float32, and box {bad} is {boxes[bad].tolist()}")
    is_outside = (box_index < 0) | (box_index >= image_count)
    if is_outside.any():
        bad = is_outside.argmax()
        raise ValueError(
            f"box_index[{bad}] is {box_index[bad]}, and there are {image_count} images"
        )
