"""Ops that move pixels."""

from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.vision.geometric.affine import Affine, RandomAffine, RandomRotation, Rotate
from minddata.vision.geometric.crop import CenterCrop, Crop, Pad, PadToSize, RandomCrop
from minddata.vision.geometric.flip import (
    HorizontalFlip,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    VerticalFlip,
)
from minddata.vision.geometric.patches import FiveCrop, SliceMode, SlicePatches, TenCrop
from minddata.vision.geometric.perspective import Perspective, RandomPerspective
from minddata.vision.geometric.resize import (
    LetterBox,
    LimitSize,
    RandomResize,
    RandomResizedCrop,
    Resize,
    ResizedCrop,
)
from minddata.vision.geometric.with_boxes import (
    BoundingBoxAugment,
    RandomCropWithBBox,
    RandomHorizontalFlipWithBBox,
    RandomResizedCropWithBBox,
    RandomResizeWithBBox,
    RandomVerticalFlipWithBBox,
    ResizeWithBBox,
)

__all__ = [
    "Affine",
    "Border",
    "BoundingBoxAugment",
    "CenterCrop",
    "Crop",
    "FiveCrop",
    "HorizontalFlip",
    "Inter",
    "LetterBox",
    "LimitSize",
    "Pad",
    "PadToSize",
    "Perspective",
    "RandomAffine",
    "RandomCrop",
    "RandomCropWithBBox",
    "RandomHorizontalFlip",
    "RandomHorizontalFlipWithBBox",
    "RandomPerspective",
    "RandomResize",
    "RandomResizeWithBBox",
    "RandomResizedCrop",
    "RandomResizedCropWithBBox",
    "RandomRotation",
    "RandomVerticalFlip",
    "RandomVerticalFlipWithBBox",
    "Resize",
    "ResizeWithBBox",
    "ResizedCrop",
    "Rotate",
    "SliceMode",
    "SlicePatches",
    "TenCrop",
    "VerticalFlip",
]
