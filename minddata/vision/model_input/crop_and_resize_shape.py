"""Shape inference for CropAndResize, with the outcomes of MindSpore Lite's, quirks included."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.layout import NHWC, Layout
from minddata.core.typing import Shape

__all__ = ["InferStatus", "InferredShape", "TensorInfo", "infer_crop_and_resize_shape"]


class InferStatus(IntEnum):
    """INFER_INVALID is no failure: it means "not known yet, ask again when the data is there"."""

    OK = 0
    ERR = 1
    NULL_PTR = 2
    INFER_INVALID = 4
    INPUT_TENSOR_ERROR = 5


class TensorInfo(NamedTuple):
    """What is known of an input. An unknown size is -1 or None; an unknown shape or values None."""

    shape: Shape | None
    dtype: DataType | str = UNKNOWN
    layout: Layout | str = NHWC
    values: ArrayLike | None = None


class InferredShape(NamedTuple):
    """The outcome, and what reached the output before inference stopped."""

    status: InferStatus
    shape: tuple[int, ...] | None = None
    dtype: DataType | None = None
    layout: Layout | None = None


def infer_crop_and_resize_shape(
    inputs: Sequence[TensorInfo | None], num_outputs: int = 1
) -> InferredShape:
    """The output for `inputs`, which are the image, boxes, box_index and crop_size.

    It reports bad input in its status, and lets pass much that the op refuses.

    >>> image, index = TensorInfo((2, 8, 9, 3), "float32"), TensorInfo((5,))
    >>> boxes, size = TensorInfo((5, 4), values=np.zeros((5, 4))), TensorInfo((2,), values=[6, 7])
    >>> infer_crop_and_resize_shape([image, boxes, index, size]).shape
    (5, 6, 7, 3)
    >>> infer_crop_and_resize_shape([image, TensorInfo((5, 4)), index, size]).status.name
    'INFER_INVALID'
    """
    tensors = [tensor for tensor in inputs if tensor is not None]
    if len(tensors) < len(inputs):
        return InferredShape(InferStatus.NULL_PTR)
    if len(tensors) != 4 or num_outputs < 1:
        return InferredShape(InferStatus.INPUT_TENSOR_ERROR)
    dtype, layout = DataType(tensors[0].dtype), Layout(tensors[0].layout)
    outcome = _shape(tensors, layout)
    if isinstance(outcome, InferStatus):
        return InferredShape(outcome, None, dtype, layout)
    return InferredShape(InferStatus.OK, outcome, dtype, layout)


def _shape(tensors: Sequence[TensorInfo], layout: Layout) -> tuple[int, ...] | InferStatus:
    shapes = [_sizes(tensor.shape) for tensor in tensors]
    if any(-1 in shape for shape in shapes):
        return InferStatus.INFER_INVALID
    image_shape, boxes_shape, _, _ = shapes
    _, boxes, _, crop_size = tensors
    if len(image_shape) not in (0, 4):
        return InferStatus.ERR
    count = 0
    if image_shape[:1] != (0,):
        if boxes.values is None:
            return InferStatus.INFER_INVALID
        if not boxes_shape:
            return InferStatus.INPUT_TENSOR_ERROR
        count = boxes_shape[0]
    if crop_size.values is None:
        return InferStatus.INFER_INVALID
    size = np.asarray(crop_size.values).ravel().tolist()
    if len(size) < 2:
        return InferStatus.INPUT_TENSOR_ERROR
    channels = image_shape[layout.index("C") if "C" in layout else -1] if image_shape else -1
    return count, int(size[0]), int(size[1]), channels


def _sizes(shape: Shape | None) -> tuple[int, ...]:
    return (-1,) if shape is None else tuple(-1 if size is None else size for size in shape)
