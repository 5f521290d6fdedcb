"""Change an image's size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from minddata.core import check
from minddata.core.keys import Draws, rolls
from minddata.kernels.resize import Inter
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Ints, Move, Resample, Sizes, Window, at
from minddata.vision.geometric.crop import Crop, PadToSize

__all__ = [
    "Inter",
    "LetterBox",
    "LimitSize",
    "RandomResize",
    "RandomResizedCrop",
    "Resize",
    "ResizedCrop",
]

_RANDOM_FILTERS = np.array([Inter.NEAREST, Inter.BILINEAR, Inter.BICUBIC, Inter.AREA])


@dataclass(frozen=True)
class _Resizing(Geometric):
    antialias: bool = field(default=False, kw_only=True)

    def _check_filter(self) -> None:
        method = check.member("interpolation", self.resampling, Inter)
        if check.flag("antialias", self.antialias) and method in (Inter.NEAREST, Inter.AREA):
            raise ValueError(f"antialias takes Inter.BILINEAR or BICUBIC, not Inter.{method.name}")

    @property
    def resampling(self) -> Inter:
        return self.interpolation  # type: ignore[attr-defined,no-any-return]

    def _resample(self, height: Ints, width: Ints) -> Resample:
        return Resample(height, width, self.resampling, self.antialias)


@dataclass(frozen=True)
class _ToSize(_Resizing):
    size: int | Sequence[int]
    shows_everything: ClassVar[bool] = True

    def __post_init__(self) -> None:
        size = check.integers("size", self.size, (1, 2), 1)
        self._check_filter()
        self._set(size=size if len(size) == 2 else size[0])

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        return None if isinstance(self.size, int) else (self.size[0], self.size[1])

    def _new_sizes(self, sizes: Sizes) -> tuple[Ints, Ints]:
        if not isinstance(self.size, int):
            return self.size[0], self.size[1]
        short = min(sizes) if sizes.are_equal else np.minimum(*sizes)
        resized = Sizes(sizes.height * self.size // short, sizes.width * self.size // short)
        return resized.within_limit()


@dataclass(frozen=True)
class Resize(_ToSize):
    """Resize to (height, width). One number sets the short side, and the long one is floored.

    `antialias=True` gives Pillow's bilinear or bicubic filter, to within one level.

    >>> Resize(4)(np.zeros((8, 13, 3), np.uint8)).shape
    (4, 6, 3)
    """

    interpolation: Inter = Inter.BILINEAR

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [self._resample(*self._new_sizes(sizes))]


class RandomResize(_ToSize):
    """`Resize` with NEAREST, BILINEAR, BICUBIC or AREA, each as likely as the others.

    `antialias` serves BILINEAR and BICUBIC.

    >>> RandomResize(4)(np.zeros((8, 13, 3), np.uint8)).shape
    (4, 6, 3)
    """

    is_random: ClassVar[bool] = True

    @property
    def resampling(self) -> Inter:
        return Inter.BILINEAR  # the others take the same dtypes

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        methods = _RANDOM_FILTERS[draws.below(len(_RANDOM_FILTERS))]
        antialiases = self.antialias and (methods == Inter.BILINEAR) | (methods == Inter.BICUBIC)
        return [Resample(*self._new_sizes(sizes), methods, antialiases)]


@dataclass(frozen=True)
class LetterBox(_Resizing):
    """Resize to fit `size` = (height, width) without distortion, and pad equally on both sides.

    >>> LetterBox((3, 2), fill_value=9)(np.ones((2, 4), np.uint8)).tolist()
    [[9, 9], [1, 1], [9, 9]]
    """

    size: int | Sequence[int]
    interpolation: Inter = Inter.BILINEAR
    fill_value: int | Sequence[int] = 114
    shows_everything: ClassVar[bool] = True
    _pad: ClassVar[PadToSize]

    def __post_init__(self) -> None:
        self._check_filter()
        pad = PadToSize(self.size, None, self.fill_value)
        self._set(_pad=pad, size=pad.size, fill_value=pad.fill_value)

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self._pad.fixed_size

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        fitted = Sizes.of([self._fitted(height, width) for height, width, _ in sizes.beside([0])])
        return [self._resample(*fitted), self._pad.window(fitted)]

    def _fitted(self, height: int, width: int) -> tuple[int, ...]:
        return _scaled(height, width, min(self.fixed_size[0] / height, self.fixed_size[1] / width))


@dataclass(frozen=True)
class LimitSize(_Resizing):
    """Shrink an image without distortion until its long side is `size`. A smaller one stays.

    >>> LimitSize(6)(np.zeros((8, 12, 3), np.uint8)).shape
    (4, 6, 3)
    """

    size: int
    interpolation: Inter = Inter.AREA
    shows_everything: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._check_filter()
        self._set(size=check.integer("size", self.size, 1))

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        limited = [
            _scaled(height, width, min(self.size / max(height, width), 1))
            for height, width, _ in sizes.beside([0])
        ]
        return [self._resample(*Sizes.of(limited))]


def _scaled(height: int, width: int, scale: float) -> tuple[int, ...]:
    return max(round(height * scale), 1), max(round(width * scale), 1)


@dataclass(frozen=True)
class ResizedCrop(_Resizing):
    """`Crop` a rectangle, and resize it to `size` = (height, width). One number is a square.

    >>> ResizedCrop(0, 1, 1, 1, 2)(np.uint8([[1, 2]])).tolist()
    [[2, 2], [2, 2]]
    """

    top: int
    left: int
    height: int
    width: int
    size: int | Sequence[int]
    interpolation: Inter = Inter.BILINEAR
    _crop: ClassVar[Crop]

    def __post_init__(self) -> None:
        corner = check.integer("top", self.top, 0), check.integer("left", self.left, 0)
        sides = check.integer("height", self.height, 1), check.integer("width", self.width, 1)
        self._check_filter()
        self._set(_crop=Crop(corner, sides), size=check.size("size", self.size))

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        self._crop.output_size(height, width)
        return self.fixed_size

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [self._crop.window(sizes), self._resample(*self.fixed_size)]


@dataclass(frozen=True)
class RandomResizedCrop(_Resizing):
    """A random rectangle, resized to `size` = (height, width).

    Its share of the area is uniform in `scale`, and its width over height log-uniform in `ratio`.
    If none of `max_attempts` fits, it is the largest central rectangle that `ratio` allows.

    >>> RandomResizedCrop(8)(np.zeros((20, 30, 3), np.uint8)).shape
    (8, 8, 3)
    """

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Inter = Inter.BILINEAR
    max_attempts: int = 10
    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        scale, ratio = (
            check.interval("scale", self.scale, 0),
            check.interval("ratio", self.ratio, 0),
        )
        if not scale[1] or not ratio[0]:
            raise ValueError(f"scale and ratio must be positive, not {scale} and {ratio}")
        self._check_filter()
        check.integer("max_attempts", self.max_attempts, 1, 10_000)
        self._set(size=check.size("size", self.size), scale=scale, ratio=ratio)

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        boxes = [
            self._box(rolls(key), at(sizes.height, row), at(sizes.width, row))
            for row, key in enumerate(draws.key_list())
        ]
        box: Sequence[Ints] = boxes[0] if len(boxes) == 1 else list(np.array(boxes).T)
        top, left, height, width = box
        return [Window(top, left, height, width), self._resample(*self.fixed_size)]

    def _box(self, roll: Iterator[float], lines: int, columns: int) -> tuple[int, int, int, int]:
        (least, most), (narrowest, widest) = self.scale, self.ratio
        for _ in range(self.max_attempts):
            area = (least + next(roll) * (most - least)) * lines * columns
            ratio = narrowest * (widest / narrowest) ** next(roll)
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < height <= lines and 0 < width <= columns:
                top, left = next(roll) * (lines - height + 1), next(roll) * (columns - width + 1)
                return int(top), int(left), height, width
        height = min(max(round(columns / narrowest), 1), lines)
        width = min(max(round(lines * widest), 1), columns)
        return (lines - height) // 2, (columns - width) // 2, height, width
