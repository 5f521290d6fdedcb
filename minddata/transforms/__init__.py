"""Transforms for columns of any kind."""

# ruff: noqa: F403
from minddata.transforms.cast import *
from minddata.transforms.compose import *
from minddata.transforms.shapes import *
from minddata.transforms.values import *
