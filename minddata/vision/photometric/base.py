"""What the ops that change an image's values share: the inputs they take, and their draws."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.levels import check_unit_range
from minddata.ops.base import OneToOne
from minddata.ops.kinds import check_channels_last
from minddata.ops.pictures import Pictures

if TYPE_CHECKING:
    from PIL.Image import Image

PIXEL_TYPES = tuple(map(DataType, ("uint8", "uint16", "float32", "float64")))
_PLAIN_MODES = ("L", "RGB", "RGBA", "I;16", "F")


def check_pixel_type(field: Field, types: Sequence[DataType] = PIXEL_TYPES) -> None:
    if field.dtype != UNKNOWN and field.dtype not in types:
        raise TypeError(f"takes pixels of {', '.join(map(str, types))}; not {field}")


def check_channels(field: Field, counts: Sequence[int], axis: int = -1) -> None:
    """An (H, W) image has one channel."""
    if field.shape is None:
        return
    if 0 in field.shape:
        raise ValueError(f"the image is empty: {field}")
    if (field.shape[axis] if len(field.shape) > 2 else 1) not in (None, *counts):
        order = "(H, W, C)" if axis == -1 else "(C, H, W)"
        wanted = " or ".join(map(str, counts))
        raise ValueError(f"takes {order} images of {wanted} channels, not {field}")


def within(bounds: Sequence[float], uniform: Array) -> list[float]:
    """Draws from [0, 1) as draws between the bounds."""
    low, high = bounds
    return [low + (high - low) * each for each in uniform.tolist()]


def as_picture(pixels: Array) -> Image:
    from PIL.Image import fromarray

    return fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


class ImageOp(OneToOne):
    """An op on the values of one image column. PIL images stay PIL images."""

    @classmethod
    def unchecked(cls, **arguments: object) -> Self:
        """The op for one row's draw, from all its arguments in their normal form."""
        op = cls.__new__(cls)
        op.__dict__.update(arguments)
        return op

    def compute_picture(self, picture: Image) -> Image:
        if picture.mode not in _PLAIN_MODES:
            raise ValueError(
                f"{self.name}: takes PIL images of mode {', '.join(_PLAIN_MODES)}; "
                f"not {picture.mode}. Call convert('RGB') on it first"
            )
        return as_picture(self.compute(np.asarray(picture)))

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        if isinstance(values, Pictures):
            return [Pictures([self.compute_picture(picture) for picture in values.images])]
        return [[self.compute(row) for row in column.rows(values)]]


class Photometric(ImageOp):
    """Adjusts grey, RGB and RGBA images, each frame on its own. Alpha stays as it is."""

    channel_counts: ClassVar[tuple[int, ...]] = (1, 3, 4)
    adjusts_alpha: ClassVar[bool] = False
    needs_white: ClassVar[bool] = False
    """True if the result depends on which value is white, so that floats must lie in 0..1."""

    @abstractmethod
    def adjust(self, image: Array) -> Array:
        """The result for one (H, W) or (H, W, 3) frame."""

    def output(self, field: Field) -> Field:
        check_channels_last(field)
        check_pixel_type(field)
        check_channels(field, self.channel_counts)
        return Field(field.dtype, field.shape, field.layout)

    def compute(self, value: Array) -> Array:
        if value.ndim > 3:
            return np.stack([self.compute(frame) for frame in value])
        channels = value.shape[2:]
        if channels == (1,):
            return self.compute(value[..., 0])[..., None]
        if channels == (4,) and not self.adjusts_alpha:
            return np.dstack([self.compute(np.ascontiguousarray(value[..., :3])), value[..., 3]])
        if self.needs_white:
            check_unit_range(self.name, value)
        return self.adjust(value)


class Drawn(OneToOne):
    """A random op: for each row, it draws the plain ops that the row goes through."""

    is_random: ClassVar[bool] = True

    @abstractmethod
    def sample(self, draws: Draws, images: Sequence[Array | Image]) -> Sequence[Sequence[ImageOp]]:
        """The plain ops for each image."""

    def compute(self, value: Array) -> Array:
        result: Array = self(value)
        return result

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        if isinstance(values, Pictures):
            pictures = list(values.images)
            for row, ops in enumerate(self.sample(draws, pictures)):
                for op in ops:
                    pictures[row] = op.compute_picture(pictures[row])
            return [Pictures(pictures, is_shared=True)]  # some may be the input's own
        images = list(column.rows(values))
        for row, ops in enumerate(self.sample(draws, images)):
            for op in ops:
                images[row] = op.compute(images[row])
        return [images]


class DrawnPhotometric(Drawn):
    """A random op whose draws do not depend on the image."""

    @abstractmethod
    def twins(self, draws: Draws) -> Sequence[Sequence[ImageOp]]: ...

    @property
    @abstractmethod
    def twin(self) -> ImageOp:
        """A plain op that takes the same inputs."""

    def sample(self, draws: Draws, images: Sequence[Array | Image]) -> Sequence[Sequence[ImageOp]]:
        return self.twins(draws)

    def output(self, field: Field) -> Field:
        return self.twin.output(field)


@dataclass(frozen=True)
class Sometimes(DrawnPhotometric):
    """Its twin with the probability in the field `prob`."""

    def __post_init__(self) -> None:
        _ = self._prob, self._ops

    @cached_property
    def _prob(self) -> float:
        return check.probability("prob", vars(self)["prob"])

    @cached_property
    def _ops(self) -> tuple[ImageOp]:
        return (self.twin,)

    def twins(self, draws: Draws) -> Sequence[Sequence[ImageOp]]:
        return [self._ops if each < self._prob else () for each in draws.uniform().tolist()]
