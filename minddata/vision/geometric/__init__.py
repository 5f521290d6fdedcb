"""Ops that move pixels."""

from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.vision.geometric.affine import Affine, RandomAffine, RandomRotation, Rotate
from minddata.vision.geometric.crop import CenterCrop, Pad, RandomCrop
from minddata.vision.geometric.flip import (
    HorizontalFlip,
    RandomHorizontalFlip,
    RandomVerticalFlip,
    VerticalFlip,
)
from minddata.vision.geometric.resize import RandomResizedCrop, Resize

__all__ = [
    "Affine",
    "Border",
    "CenterCrop",
    "HorizontalFlip",
    "Inter",
    "Pad",
    "RandomAffine",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomVerticalFlip",
    "Resize",
    "Rotate",
    "VerticalFlip",
]
