"""What the ops that change an image's values share: the inputs they take, and their draws."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import numpy as np

from minddata.core import check, column, memory
from minddata.core.column import Column
from minddata.core.dtype import UINT8, UNKNOWN, DataType
from minddata.core.keys import Draws, rolls
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.edits import Edit
from minddata.kernels.levels import check_unit_range
from minddata.ops.base import OneToOne, infer_named
from minddata.ops.kinds import check_channels_last
from minddata.ops.pictures import Pictures
from minddata.ops.row_key import direct_call_key
from minddata.ops.shortcuts import CalledByRow

if TYPE_CHECKING:
    from PIL.Image import Image

Number = TypeVar("Number", float, Array)
"""Of one row, or of each."""
PIXEL_TYPES = tuple(map(DataType, ("uint8", "uint16", "float32", "float64")))
_MOST_EDITED_BYTES = 1 << 19  # beyond this, Python per row costs less than a pass over a block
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


def within(bounds: Any, roll: Iterator[Number]) -> Number:
    result: Number = bounds[0] + (bounds[1] - bounds[0]) * next(roll)
    return result


def shuffled(count: int, roll: Iterator[float]) -> list[int]:
    return sorted(range(count), key=lambda _: next(roll))


def as_picture(pixels: Array) -> Image:
    import PIL.Image

    if pixels.shape[2:] == (3,) and pixels.dtype.char == "B":  # fromarray would clear it first
        picture = PIL.Image.new("RGB", pixels.shape[1::-1], None)
        picture.frombytes(np.ascontiguousarray(pixels).data)
        return picture
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def editable(values: Column) -> Array | None:
    """Several uint8 RGB images of one size as a block, which one compiled loop can take."""
    if len(values) < 2 or isinstance(values, Pictures):
        return None
    dtype, shape = column.form(plain := column.load(values))
    if dtype != UINT8 or shape[2:] != (3,) or not all(shape):
        return None
    if plain[0].size > _MOST_EDITED_BYTES:
        return None
    if isinstance(plain, np.ndarray):
        return plain
    return np.stack(plain, out=memory.empty((len(plain), *plain[0].shape), plain[0].dtype))


def _edited(values: Column, edits: Sequence[Edit]) -> Array | None:
    if not edits or (images := editable(values)) is None:
        return None
    from minddata.kernels.edit_loop import edited

    return edited(images, edits)


def all_rolls(draws: Draws) -> Iterator[Any]:
    """Each row's `rolls`, side by side in arrays."""
    return rolls(cast(Any, draws.keys()))


class ImageOp(CalledByRow, OneToOne):
    """An op on the values of one image column. PIL images stay PIL images."""

    @classmethod
    def unchecked(cls, **arguments: object) -> Self:
        """The op for one row's draw, from all its arguments in their normal form."""
        op = cls.__new__(cls)
        op.__dict__.update(arguments)
        return op

    @property
    def edit(self) -> Edit | None:
        """What it does to uint8 RGB, if the loop over whole blocks knows that."""
        return None

    def check_alone(self, value: Array) -> None:
        """Among rows of different shapes, `output` saw only the sizes that they share."""
        infer_named(self, [column.describe([value])])

    def compute_picture(self, picture: Image) -> Image:
        if picture.mode not in _PLAIN_MODES:
            raise ValueError(
                f"{self.name}: takes PIL images of mode {', '.join(_PLAIN_MODES)}; "
                f"not {picture.mode}. Call convert('RGB') on it first"
            )
        return as_picture(self.compute(np.asarray(picture)))

    def call(self, *values: Any) -> Any:
        image = values[0]
        return self.compute(image) if isinstance(image, np.ndarray) else self.compute_picture(image)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        if isinstance(values, Pictures):
            return [Pictures([self.compute_picture(picture) for picture in values.images])]
        edit = self.edit if len(values) > 1 else None
        if edit and (block := _edited(values, [edit])) is not None:
            return [block]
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
        if value.ndim == 3 and (channels := value.shape[2]) != 3:
            if channels not in self.channel_counts:
                self.check_alone(value)
            if channels == 1:
                return self.compute(value[..., 0])[..., None]
            if not self.adjusts_alpha:
                return np.dstack([self.compute(value[..., :3].copy()), value[..., 3]])
        if self.needs_white and value.itemsize > 2:
            check_unit_range(self.name, value)
        return self.adjust(value)


class Drawn(CalledByRow, OneToOne):
    """A random op: for each row, it draws the plain ops that the row goes through."""

    is_random: ClassVar[bool] = True

    @abstractmethod
    def sample(self, roll: Iterator[float], image: Array | Image) -> Sequence[ImageOp]: ...

    def edits(self, roll: Iterator[Array]) -> Sequence[Edit]:
        """`sample` for all rows at once, if the loop over whole blocks knows its ops."""
        return ()

    def _on_row(self, image: Any, key: int) -> Any:
        for op in self.sample(rolls(key), image):
            image = op.compute(image) if type(image) is np.ndarray else op.call(image)
        return image

    def call(self, *values: Any) -> Any:
        return self._on_row(values[0], direct_call_key())

    def compute(self, value: Array) -> Array:
        result: Array = self.call(value)
        return result

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        edits = self.edits(all_rolls(draws.again())) if len(values) > 1 else ()
        if (block := _edited(values, edits)) is not None:
            return [block]
        keys = draws.key_list()
        if isinstance(values, Pictures):
            return [Pictures(list(map(self._on_row, values.images, keys)), values.is_shared)]
        return [list(map(self._on_row, column.rows(values), keys))]


class Twinned(Drawn):
    """A random op that takes the inputs that its plain twin does."""

    @property
    @abstractmethod
    def twin(self) -> ImageOp: ...

    def output(self, field: Field) -> Field:
        return self.twin.output(field)


@dataclass(frozen=True)
class Sometimes(Twinned):
    """Its twin with the probability in the field `prob`."""

    def __post_init__(self) -> None:
        _ = self._prob, self._ops

    @cached_property
    def _prob(self) -> float:
        return check.probability("prob", vars(self)["prob"])

    @cached_property
    def _ops(self) -> tuple[ImageOp]:
        return (self.twin,)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        return self._ops if next(roll) < self._prob else ()

    def edits(self, roll: Iterator[Array]) -> Sequence[Edit]:
        edit = self._ops[0].edit
        return [Edit(edit.change * (next(roll) < self._prob), edit.amount)] if edit else ()
