"""Transforms for columns of any kind."""

from minddata.transforms.cast import TypeCast
from minddata.transforms.compose import Compose, RandomApply, RandomChoice, RandomOrder
from minddata.transforms.shapes import Concatenate, Duplicate, PadEnd, Slice, Unique
from minddata.transforms.values import Fill, Mask, OneHot, Relational

__all__ = [
    "Compose",
    "Concatenate",
    "Duplicate",
    "Fill",
    "Mask",
    "OneHot",
    "PadEnd",
    "RandomApply",
    "RandomChoice",
    "RandomOrder",
    "Relational",
    "Slice",
    "TypeCast",
    "Unique",
]
