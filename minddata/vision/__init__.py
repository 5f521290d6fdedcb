"""Image transforms. Pass them to `Dataset.map`, or call them on an image."""

from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.vision.codec import Decode, RandomCropDecodeResize
from minddata.vision.convert import HWC2CHW, Normalize, Rescale, ToTensor
from minddata.vision.crop import CenterCrop, Pad, RandomCrop
from minddata.vision.crop_and_resize import CropAndResize
from minddata.vision.crop_and_resize_shape import (
    InferredShape,
    InferStatus,
    TensorInfo,
    infer_crop_and_resize_shape,
)
from minddata.vision.flip import (
    HorizontalFlip,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    VerticalFlip,
)
from minddata.vision.hog import HOG, HOGBlockNormalization, HOGGradient, HOGOrientationBinning
from minddata.vision.hog_info import HOGInfo, HOGNormType, PhaseType
from minddata.vision.resize import RandomResizedCrop, Resize
from minddata.vision.space import BatchToSpaceND, SpaceToBatchND

__all__ = [
    "HOG",
    "HWC2CHW",
    "BatchToSpaceND",
    "Border",
    "CenterCrop",
    "CropAndResize",
    "Decode",
    "HOGBlockNormalization",
    "HOGGradient",
    "HOGInfo",
    "HOGNormType",
    "HOGOrientationBinning",
    "HorizontalFlip",
    "InferStatus",
    "InferredShape",
    "Inter",
    "Normalize",
    "Pad",
    "PhaseType",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Rescale",
    "Resize",
    "SpaceToBatchND",
    "TensorInfo",
    "ToTensor",
    "VerticalFlip",
    "infer_crop_and_resize_shape",
]
