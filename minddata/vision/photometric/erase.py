"""Painting over rectangles."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, ClassVar, TypeAlias

import numpy as np

from minddata.core import check
from minddata.core.column import Column, Unwritten
from minddata.core.keys import Draws, rolls
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.kernels.levels import rounded
from minddata.ops.kinds import check_channels_last, check_image
from minddata.vision.photometric.base import Drawn, ImageOp, all_rolls, check_channels, within

if TYPE_CHECKING:
    from PIL.Image import Image

Box: TypeAlias = tuple[int, int, int, int]
"""Top, left, height and width."""
_MOST_CHANNELS = 4


def _colour(value: object) -> tuple[float, ...]:
    is_many = isinstance(value, list | tuple | np.ndarray)
    return check.numbers("value", value, (1, 3)) if is_many else (check.number("value", value),)


def _painted(field: Field, colour: Sequence[float], is_hwc: bool) -> Field:
    check_image(field)
    if len(colour) == 3:
        check_channels(field, (3, 4), -1 if is_hwc else -3)
    if field.dtype.is_int():
        limits = np.iinfo(field.dtype.as_numpy())
        if min(colour) < limits.min or max(colour) > limits.max:
            raise ValueError(f"value must lie in {limits.min}..{limits.max} for {field}: {colour}")
    return Field(field.dtype, field.shape, field.layout)


def _size(image: Array | Image, is_hwc: bool) -> tuple[int, ...]:
    if not isinstance(image, np.ndarray):
        return image.height, image.width
    return _sides(image.shape, is_hwc)


def _sides(shape: tuple[int, ...], is_hwc: bool) -> tuple[int, ...]:
    return shape[-3:-1] if is_hwc and len(shape) > 2 else shape[-2:]


@dataclass(frozen=True)
class _Paint(ImageOp):
    """Fills boxes with `colour`, or with noise from `seed`. A colour leaves alpha alone."""

    boxes: Sequence[Box]
    colour: tuple[float, ...] = (0,)
    is_hwc: bool = True
    seed: int | None = None

    @property
    def name(self) -> str:
        return "erasing"

    def output(self, field: Field) -> Field:
        return _painted(field, self.colour, self.is_hwc)

    def compute(self, value: Array) -> Array:
        result = value.copy()
        self.paint(result)
        return result

    def paint(self, image: Array) -> None:
        is_planar = image.ndim == 2 or not self.is_hwc
        for top, left, height, width in self.boxes:
            lines = slice(top if top > 0 else 0, top + height)
            columns = slice(left if left > 0 else 0, left + width)
            self.fill(image[..., lines, columns] if is_planar else image[..., lines, columns, :])

    def fill(self, region: Array) -> None:
        is_float = region.dtype.kind == "f"
        if self.seed is not None:
            rng = np.random.default_rng(self.seed)
            if is_float:
                region[...] = rng.standard_normal(region.shape, np.float32)
            else:
                top = 1 if region.dtype.kind == "b" else np.iinfo(region.dtype).max
                region[...] = rng.integers(0, top, region.shape, region.dtype, endpoint=True)
        elif len(self.colour) == 1:
            region.fill(self.colour[0] if is_float else round(self.colour[0]))
        else:
            for channel, level in enumerate(rounded(self.colour, region.dtype)):
                np.moveaxis(region, -1 if self.is_hwc else -3, 0)[channel] = level


class _Painted(Unwritten):
    """A block with boxes to fill, once it lies in its place in the batch."""

    def __init__(self, images: Array | Unwritten, paint: Callable[[Array], None]) -> None:
        self._images, self._paint = images, paint
        self.shape, self.dtype = images.shape, images.dtype

    def write(self, out: Array) -> None:
        if isinstance(self._images, Unwritten):
            self._images.write(out)
        else:
            out[...] = self._images
        self._paint(out)


class _Erasing(Drawn):
    takes_unwritten: ClassVar[bool] = True

    @abstractmethod
    def painter(self, draws: Draws, shape: tuple[int, ...]) -> Callable[[Array], None]:
        """What does `sample` for all rows of this shape, in place."""

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        values = columns[0]
        if isinstance(values, np.ndarray | Unwritten) and len(values) > 1:
            return [_Painted(values, self.painter(draws, values.shape[1:]))]
        return super().apply(columns, draws)


def _fill_all(boxes: Array, colour: float, is_hwc: bool, images: Array) -> None:
    from minddata.kernels.paint import fill_boxes

    level = np.empty(1, images.dtype)
    _Paint((), (colour,)).fill(level)
    fill_boxes(images, is_hwc and images.ndim > 3, boxes, level)


@dataclass(frozen=True)
class Erase(ImageOp):
    """Fill a rectangle with `value`: one number, or red, green and blue.

    The input is never changed, whatever `inplace` says.

    >>> Erase(0, 1, 1, 2, value=9)(np.uint8([[1, 2, 3, 4]])).tolist()
    [[1, 9, 9, 4]]
    """

    top: int
    left: int
    height: int
    width: int
    value: float | Sequence[float] = 0.0
    inplace: bool = False

    def __post_init__(self) -> None:
        for name, least in ("top", 0), ("left", 0), ("height", 1), ("width", 1):
            check.integer(name, getattr(self, name), least)
        check.flag("inplace", self.inplace)
        self._set(value=_colour(self.value))

    @cached_property
    def _paint(self) -> _Paint:
        return _Paint([(self.top, self.left, self.height, self.width)], _colour(self.value))

    def output(self, field: Field) -> Field:
        check_channels_last(field)
        shape = field.shape or (None, None)
        height, width = shape[-3:-1] if len(shape) > 2 else shape
        if self.top >= (height or math.inf) or self.left >= (width or math.inf):
            raise ValueError(f"top={self.top}, left={self.left} lies outside the image, {field}")
        return self._paint.output(field)

    def compute(self, value: Array) -> Array:
        height, width = _size(value, is_hwc=True)
        if self.top >= height or self.left >= width:
            self.check_alone(value)
        return self._paint.compute(value)


@dataclass(frozen=True)
class CutOut(_Erasing):
    """Set `num_patches` squares of side `length` to 0. Each may lie partly or wholly outside.

    >>> CutOut(2, num_patches=200)(np.uint8([[1, 2], [3, 4]])).tolist()
    [[0, 0], [0, 0]]
    """

    length: int
    num_patches: int = 1
    is_hwc: bool = True

    def __post_init__(self) -> None:
        check.integer("length", self.length, 1)
        check.integer("num_patches", self.num_patches, 1)
        check.flag("is_hwc", self.is_hwc)

    def output(self, field: Field) -> Field:
        check_image(field)
        if (is_hwc := _is_hwc(field.shape or ())) not in (None, self.is_hwc):
            raise ValueError(f"the image is {field}, which needs is_hwc={is_hwc}")
        return _painted(field, (0,), self.is_hwc)

    def sample(self, roll: Iterator[float], image: Array | Image) -> Sequence[ImageOp]:
        side, is_hwc = self.length, self.is_hwc or not isinstance(image, np.ndarray)
        down, across = (size + side + 1 for size in _size(image, is_hwc))
        boxes = [
            (int(next(roll) * down) - side, int(next(roll) * across) - side, side, side)
            for _ in range(self.num_patches)
        ]
        return (_Paint.unchecked(boxes=boxes, is_hwc=is_hwc),)

    def painter(self, draws: Draws, shape: tuple[int, ...]) -> Callable[[Array], None]:
        roll, side = all_rolls(draws), self.length
        boxes = np.full((len(draws), self.num_patches, 4), side)
        for patch in range(self.num_patches):
            for axis, size in enumerate(_sides(shape, self.is_hwc)):
                boxes[:, patch, axis] = (next(roll) * (size + side + 1)).astype(np.int64) - side
        return partial(_fill_all, boxes, 0, self.is_hwc)


@lru_cache(maxsize=256)
def _is_hwc(shape: Shape) -> bool | None:
    """Where the shape shows it: channels are few, and lines and columns many."""
    if len(shape) < 3:
        return None
    first_is_few, last_is_few = ((n or math.inf) <= _MOST_CHANNELS for n in (shape[-3], shape[-1]))
    return last_is_few if first_is_few != last_is_few and None not in shape[-3::2] else None


@dataclass(frozen=True)
class RandomErasing(_Erasing):
    """With probability `prob`, erase a rectangle (Zhong et al., Random Erasing Data Augmentation).

    Its share of the area comes from `scale`, and its width over its height from `ratio`. `value`
    is one number, three, or "random": normal noise for floats, and any level for integers.
    The image is (C, H, W) unless its shape shows it to be (H, W, C). The input is never changed,
    whatever `inplace` says.

    >>> int(RandomErasing(1.0, (0.25, 0.25), (1, 1))(np.ones((1, 8, 8), np.float32)).sum())
    48
    """

    prob: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | str | Sequence[float] = 0
    inplace: bool = False
    max_attempts: int = 10

    def __post_init__(self) -> None:
        check.probability("prob", self.prob)
        self._set(scale=check.interval("scale", self.scale, 0))
        self._set(ratio=check.interval("ratio", self.ratio, 0))
        if not self.scale[1] or not self.ratio[0]:
            raise ValueError(f"scale and ratio must be above 0, not {self.scale} and {self.ratio}")
        if isinstance(self.value, str):
            check.one_of("value", self.value, ("random",))
        else:
            self._set(value=_colour(self.value))
        check.flag("inplace", self.inplace)
        check.integer("max_attempts", self.max_attempts, 1)

    @cached_property
    def _colour(self) -> tuple[float, ...]:
        return self.value if isinstance(self.value, tuple) else (0,)

    def output(self, field: Field) -> Field:
        shape = field.shape or ()
        colour = self._colour if None not in shape else self._colour[:1]
        return _painted(field, colour, bool(_is_hwc(shape)))

    def sample(self, roll: Iterator[float], image: Array | Image) -> Sequence[_Paint]:
        if next(roll) >= self.prob:
            return ()
        is_hwc = not isinstance(image, np.ndarray) or bool(_is_hwc(image.shape))
        lines, columns = _size(image, is_hwc)
        for _ in range(self.max_attempts):
            area, ratio = lines * columns * within(self.scale, roll), within(self.ratio, roll)
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if height < lines and width < columns:
                top, left = next(roll) * (lines - height + 1), next(roll) * (columns - width + 1)
                boxes = [(int(top), int(left), height, width)]
                seed = int(next(roll) * 2**53) if self.value == "random" else None
                return (
                    _Paint.unchecked(boxes=boxes, colour=self._colour, is_hwc=is_hwc, seed=seed),
                )
        return ()

    def painter(self, draws: Draws, shape: tuple[int, ...]) -> Callable[[Array], None]:
        if self.value == "random" or len(self._colour) > 1:
            return partial(self._paint_each, draws.key_list())
        is_hwc, roll = bool(_is_hwc(shape)), all_rolls(draws)
        size = np.array(_sides(shape, is_hwc))[:, None]
        boxes, is_open = np.zeros((4, len(draws))), next(roll) < self.prob
        pair = next(roll), next(roll)
        for _ in range(self.max_attempts):
            area, ratio = size.prod() * within(self.scale, at := iter(pair)), within(self.ratio, at)
            sides = np.rint(np.sqrt([area / ratio, area * ratio]))
            pair = next(roll), next(roll)  # the place of a box that fits, or the next attempt
            fits = is_open & (sides < size).all(axis=0)
            np.copyto(boxes, np.concatenate([pair * (size - sides + 1), sides]), where=fits)
            if not (is_open := is_open & ~fits).any():
                break
        return partial(_fill_all, boxes.T[:, None], self._colour[0], is_hwc)

    def _paint_each(self, keys: Sequence[int], images: Array) -> None:
        for key, image in zip(keys, images, strict=True):
            for op in self.sample(rolls(key), image):
                op.paint(image)
