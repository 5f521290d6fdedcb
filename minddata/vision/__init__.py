"""Image transforms. Pass them to `Dataset.map`, or call them on an image."""

from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.vision.codec import Decode, RandomCropDecodeResize
from minddata.vision.convert import HWC2CHW, Normalize, Rescale, ToTensor
from minddata.vision.crop import CenterCrop, Pad, RandomCrop
from minddata.vision.flip import (
    HorizontalFlip,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    VerticalFlip,
)
from minddata.vision.resize import RandomResizedCrop, Resize

__all__ = [
    "HWC2CHW",
    "Border",
    "CenterCrop",
    "Decode",
    "HorizontalFlip",
    "Inter",
    "Normalize",
    "Pad",
    "RandomCrop",
    "RandomCropDecodeResize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Rescale",
    "Resize",
    "ToTensor",
    "VerticalFlip",
]
