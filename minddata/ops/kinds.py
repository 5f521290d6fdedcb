"""The kinds of op that fusion knows."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from minddata.core import column
from minddata.core.column import Column
from minddata.core.dtype import BYTES, UINT8, UNKNOWN
from minddata.core.keys import Draws
from minddata.core.layout import HWC
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import resize
from minddata.kernels.decode import Picture
from minddata.kernels.resize import Inter
from minddata.kernels.window import height_axis
from minddata.ops.base import OneToOne, Op
from minddata.ops.moves import Move, Sizes, after_moves
from minddata.ops.pictures import Pictures

_LARGE_IMAGE_VALUES = 1 << 15


class Decoder(OneToOne):
    """Encoded bytes to an RGB image. It tells the size first, so geometry is drawn beforehand."""

    @abstractmethod
    def open(self, data: memoryview) -> Picture: ...

    def picture(self, value: Array) -> Picture:
        return self.open(encoded_bytes(value))

    def output(self, field: Field) -> Field:
        check_encoded(field)
        return Field(UINT8, (None, None, 3), HWC)

    def compute(self, value: Array) -> Array:
        return self.picture(value).pixels()


class Pointwise(OneToOne):
    """Each output value depends on one input value and its channel; the channels may move first.

    `compute` must also take many rows at once. On uint8 images a run of these becomes one table.
    """

    moves_channels_first: ClassVar[bool] = False
    keeps_pictures: ClassVar[bool] = False
    """True if `apply` gives PIL images for PIL images."""
    is_faster_than_a_table: ClassVar[bool] = False
    """True if `compute` is one vectorised pass, which wins when the op stands alone."""

    @property
    def reads_channels_first(self) -> bool:
        return False

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = column.load(columns[0])
        # With the axis of rows in front, a stack of (H, W) images would read as one (H, W, C).
        # And the quick ways to split channels take one image, which repays them if it is large.
        if isinstance(values, list) or (
            self.moves_channels_first and (values.ndim == 3 or values[0].size > _LARGE_IMAGE_VALUES)
        ):
            return super().apply([values], draws)
        return [self.compute(values)]


class Geometric(Op):
    """Moves pixels. One draw serves all columns that it is given."""

    shows_everything: ClassVar[bool] = False
    """True if no part of the image is ever lost, so that no box is dropped."""

    @abstractmethod
    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]: ...

    def fixed_moves(self, sizes: Sizes) -> Sequence[Move]:
        """`sample`, where the draws have no bearing."""
        return self.sample(Draws(np.zeros(1, np.uint64), 0), sizes)

    def sample_for_pictures(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return self.sample(draws, sizes)

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """The output's size, if the input's has no bearing on it."""
        return None

    @property
    def resampling(self) -> Inter | None:
        return None

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        outputs = [self._output(field) for field in fields]
        sizes = {_size(field) for field in fields} - {None}
        if len(sizes) > 1 and self.is_random and self.fixed_size:
            raise ValueError(f"one crop cannot serve columns of different sizes, {sizes}")
        if self.resampling not in (None, Inter.NEAREST) and has_mask(fields):
            raise ValueError(
                "one column looks like a mask, and interpolation would blend its class ids; "
                "declare it with with_roles(name=roles.Mask()), or use Inter.NEAREST"
            )
        return outputs

    def _output(self, field: Field) -> Field:
        check_channels_last(field)
        if self.resampling is not None:
            resize.check_dtype(field.dtype, self.resampling)
        return self.moved_field(field)

    def moved_field(self, field: Field) -> Field:
        if field.shape is None:
            return Field(field.dtype)
        if 0 in field.shape:
            raise ValueError(f"the image is empty: {field}")
        size: Sequence[int | None] = self.fixed_size or (None, None)
        if known := _size(field):
            size = self.output_size(*known)
        axis = height_axis(len(field.shape))
        shape = (*field.shape[:axis], *size, *field.shape[axis + 2 :])
        return replace(field, shape=shape, foreign_type=None)

    def output_size(self, height: int, width: int) -> tuple[int | None, int | None]:
        if self.fixed_size:
            return self.fixed_size
        sizes = Sizes(height, width)
        for move in self.fixed_moves(sizes):
            sizes = move.sizes(sizes)
        return sizes.of_all

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [self._move(values, draws.again()) for values in columns]

    def _move(self, values: Column, draws: Draws) -> Column:
        if isinstance(values, Pictures):
            return moved(values, self.sample_for_pictures(draws, sizes_of(values)))
        images = column.rows(values)
        return moved(images, self.sample(draws, sizes_of(images)))


def moved(values: Column, moves: Sequence[Move]) -> Column:
    if isinstance(values, Pictures):
        pictures = values.images
        for move in moves:
            pictures = [move.apply_to_picture(p, row) for row, p in enumerate(pictures)]
        return Pictures(pictures, values.is_shared)
    return [after_moves(image, moves, row) for row, image in enumerate(column.rows(values))]


def sizes_of(values: Column) -> Sizes:
    if isinstance(values, Pictures):
        return Sizes.of([(picture.height, picture.width) for picture in values.images])
    images = column.load(values)
    first = images[0].shape
    axis = height_axis(len(first))
    if isinstance(images, np.ndarray) or len(images) == 1:
        return Sizes(first[axis], first[axis + 1])
    return Sizes.of([image.shape[axis : axis + 2] for image in images])


def may_be_encoded(field: Field) -> bool:
    rank = None if field.shape is None else len(field.shape)
    return (field.dtype, rank) in ((UINT8, 1), (BYTES, 0), (UNKNOWN, None))


def check_encoded(field: Field) -> None:
    if not may_be_encoded(field):
        raise TypeError(f"takes an encoded picture, as 1-D uint8 or bytes; not {field}")


def encoded_bytes(value: Array) -> memoryview:
    is_boxed = value.dtype.kind == "O"
    return memoryview(value.item()) if is_boxed else np.ascontiguousarray(value).data


def check_numbers(field: Field) -> None:
    if not field.dtype.is_numeric():
        raise TypeError(f"takes numbers, not {field}")


def check_image(field: Field) -> None:
    check_numbers(field)
    if field.shape is not None and len(field.shape) < 2:
        is_encoded = isinstance(field.role, EncodedImage) or field.dtype == UINT8
        advice = "; put Decode() before it" if is_encoded and field.shape else ""
        raise ValueError(f"takes an image, (H, W) or (H, W, C), not {field}{advice}")


def check_channels_last(field: Field) -> None:
    check_image(field)
    axes, shape = field.layout.axes, field.shape or ()
    if axes[-3:] == ("N", "?", "?"):
        raise ValueError(f"{field} is a batch of (H, W) images; put this before batch()")
    if axes:
        is_wrong = axes[-1] != "C" and "C" in axes
    else:
        is_wrong = len(shape) > 2 and shape[-3] in (1, 3) and min(n or 0 for n in shape[-2:]) > 4
    if is_wrong:
        raise ValueError(
            f"takes (H, W, C) images, and {field} has its channels first; "
            "put it before HWC2CHW or ToTensor"
        )


def _size(field: Field) -> tuple[int, int] | None:
    if field.shape is None:
        return None
    axis = height_axis(len(field.shape))
    height, width = field.shape[axis : axis + 2]
    return None if height is None or width is None else (height, width)


def has_mask(fields: Sequence[Field]) -> bool:
    """Whether an integer image of one channel stands beside a colour image of its size."""
    colour = {_size(f) for f in fields if f.shape and f.shape[2:] in ((3,), (4,))} - {None}
    return any(
        f.dtype.is_int() and f.shape and f.shape[2:] in ((), (1,)) and _size(f) in colour
        for f in fields
    )
