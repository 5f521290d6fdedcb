"""PIL images in a pipeline: a column that keeps them as they are until arrays are needed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minddata.core import column
from minddata.core.column import Column, Form, Index, Lazy, Plain
from minddata.core.values import as_array, borrowed, for_user

if TYPE_CHECKING:
    from PIL.Image import Image


class Pictures(Lazy):
    def __init__(self, images: list[Image]) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images)

    @property
    def nbytes(self) -> int:
        return sum(4 * image.width * image.height for image in self.images)

    def load(self) -> Plain:
        return [as_array(image) for image in self.images]

    def form(self) -> Form:
        """As `column.form` of the arrays, without making them."""
        one_pixel = [as_array(image.crop((0, 0, 1, 1))) for image in self.images]
        return column.form(
            [
                np.broadcast_to(pixel, (image.height, image.width, *pixel.shape[2:]))
                for image, pixel in zip(self.images, one_pixel, strict=True)
            ]
        )

    def select(self, index: Index) -> Column:
        return Pictures([self.images[i] for i in np.arange(len(self))[index]])

    @classmethod
    def join(cls, parts: Sequence[Pictures]) -> Column:
        return cls([image for part in parts for image in part.images])


def is_picture(value: object) -> bool:
    module = sys.modules.get("PIL.Image")  # if nobody imported it, there are no such images
    return module is not None and isinstance(value, module.Image)


def as_input(values: Column) -> Column:
    """A column as ops take it: arrays, or PIL images."""
    return values if isinstance(values, Pictures) else column.load(values)


def from_user(value: Any) -> Column:
    """A user's value as a column of one row, which nothing will write to."""
    return Pictures([value]) if is_picture(value) else [borrowed(as_array(value))]


def to_user(values: Column) -> list[Any]:
    """Each row as a user's function gets it: a PIL image, or an array that it may edit."""
    if isinstance(values, Pictures):
        return values.images
    return [for_user(row) for row in column.rows(values)]
