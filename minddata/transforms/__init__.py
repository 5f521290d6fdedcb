"""Transforms for columns of any kind."""

from minddata.transforms.cast import TypeCast
from minddata.transforms.compose import Compose

__all__ = ["Compose", "TypeCast"]
