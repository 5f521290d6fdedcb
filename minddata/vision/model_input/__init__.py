"""Operators that models take their input through."""

from minddata.vision.model_input.crop_and_resize import CropAndResize
from minddata.vision.model_input.crop_and_resize_shape import (
    InferredShape,
    InferStatus,
    TensorInfo,
    infer_crop_and_resize_shape,
)
from minddata.vision.model_input.hog import (
    HOG,
    HOGBlockNormalization,
    HOGGradient,
    HOGOrientationBinning,
)
from minddata.vision.model_input.hog_info import HOGInfo, HOGNormType, PhaseType
from minddata.vision.model_input.space import BatchToSpaceND, SpaceToBatchND

__all__ = [
    "HOG",
    "BatchToSpaceND",
    "CropAndResize",
    "HOGBlockNormalization",
    "HOGGradient",
    "HOGInfo",
    "HOGNormType",
    "HOGOrientationBinning",
    "InferStatus",
    "InferredShape",
    "PhaseType",
    "SpaceToBatchND",
    "TensorInfo",
    "infer_crop_and_resize_shape",
]
