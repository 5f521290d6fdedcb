"""PIL images in a pipeline: a column that keeps them as they are until arrays are needed."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from minddata.core import column
from minddata.core.column import Column, Form, Index, Lazy, Plain
from minddata.core.typing import Array
from minddata.core.values import as_array, borrowed, for_user

if TYPE_CHECKING:
    from PIL.Image import Image


class Pictures(Lazy):
    def __init__(self, images: list[Image], is_shared: bool = False) -> None:
        self.images, self.is_shared = images, is_shared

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

    def with_pixels(self, pixels: Sequence[Array]) -> Pictures:
        return Pictures(list(map(picture_like, self.images, pixels)))

    def shared(self) -> Column:
        return Pictures(self.images, is_shared=True)

    def select(self, index: Index) -> Column:
        return Pictures([self.images[i] for i in np.arange(len(self))[index]], self.is_shared)

    @classmethod
    def join(cls, parts: Sequence[Pictures]) -> Column:
        return cls(
            [image for part in parts for image in part.images], any(p.is_shared for p in parts)
        )


def as_picture(pixels: Array) -> Image:
    import PIL.Image

    if pixels.shape[2:] == (3,) and pixels.dtype.char == "B":  # fromarray would clear it first
        picture = PIL.Image.new("RGB", pixels.shape[1::-1], None)
        picture.frombytes(np.ascontiguousarray(pixels).data)
        return picture
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def picture_like(picture: Image, pixels: Array) -> Image:
    """`pixels` as an image with the mode and palette of `picture`."""
    from PIL.Image import frombytes

    data = np.packbits(pixels, axis=1) if picture.mode == "1" else pixels
    result = frombytes(picture.mode, (pixels.shape[1], pixels.shape[0]), data.tobytes())
    if picture.palette is not None:
        result.putpalette(picture.palette)
    return result


def is_picture(value: object) -> bool:
    # Until somebody has finished importing Pillow, there are no such images.
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def as_input(values: Column) -> Column:
    """A column as ops take it: arrays, or PIL images."""
    return values if isinstance(values, Pictures) else column.load(values)


def from_user(value: Any) -> Column:
    """A user's value as a column of one row, which nothing will write to."""
    return Pictures([value]) if is_picture(value) else [borrowed(as_array(value))]


def to_user(values: Column) -> list[Any]:
    """Each row as a user's function gets it: a PIL image, or an array that it may edit."""
    if isinstance(values, Pictures):
        return [image.copy() for image in values.images] if values.is_shared else values.images
    return user_arrays(values)


def user_arrays(values: Column) -> list[Any]:
    plain = column.load(values)
    if isinstance(plain, np.ndarray) and plain.dtype.kind != "O":
        return column.rows(for_user(plain))
    return [for_user(row) for row in column.rows(plain)]
