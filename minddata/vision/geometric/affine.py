"""Turn, shift, scale and shear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.kernels.resize import CV_FILTERS, Inter
from minddata.kernels.warp import affine_matrix
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Move, Sizes, Warp

__all__ = ["Affine", "RandomAffine", "RandomRotation", "Rotate"]


def check_warp_filter(name: str, method: object) -> None:
    if (given := check.member(name, method, Inter)) not in CV_FILTERS:
        options = ", ".join(f"Inter.{each.name}" for each in CV_FILTERS)
        raise ValueError(f"{name} must be one of {options}; not Inter.{given.name}")


class _Warping(Geometric):
    resample: Inter
    fill_value: Any

    def _check_pixels(self) -> None:
        check_warp_filter("resample", self.resample)
        self._set(fill_value=check.integers("fill_value", self.fill_value, (1, 3), 0, 255))

    @property
    def resampling(self) -> Inter:
        return self.resample

    def _affine(self, sizes: Sizes, settings: Sequence[Sequence[float]]) -> Sequence[Move]:
        """A setting, for all rows or for each: degrees, x and y shift, scale, x and y shear."""
        matrices = [
            affine_matrix(_middle(height, width), degrees, (x * width, y * height), scale, shear)
            for height, width, (degrees, x, y, scale, *shear) in sizes.beside(settings)
        ]
        return [Warp(matrices, *sizes, self.resample, self.fill_value)]


def _middle(height: int, width: int) -> tuple[float, float]:
    return (width - 1) / 2, (height - 1) / 2


def _numbers_within(name: str, value: object, lengths: Sequence[int], limit: float) -> Any:
    return tuple(check.number(name, x, -limit, limit) for x in check.items(name, value, lengths))


def _either_way(name: str, value: object) -> tuple[float, float]:
    """(min, max); one number stands for (-number, number)."""
    if isinstance(value, list | tuple | np.ndarray):
        return check.interval(name, value)
    return -check.number(name, value, 0), check.number(name, value)


def _two_ranges(name: str, value: object, limit: float) -> tuple[float, ...]:
    """(min x, max x, min y, max y), of which y may be left out."""
    values = (*_numbers_within(name, value, (2, 4), limit), 0.0, 0.0)
    return *check.interval(name, values[:2]), *check.interval(name, values[2:4])


@dataclass(frozen=True)
class Affine(_Warping):
    """Shear, turn clockwise and scale about the middle, then shift. The size stays.

    `translate` is (x, y) as shares of the width and height. `shear` is x or (x, y), in degrees.

    >>> Affine(0, (0.25, 0), 1, 0, fill_value=9)(np.uint8([[1, 2, 3, 4]])).tolist()
    [[9, 1, 2, 3]]
    """

    degrees: float
    translate: Sequence[float]
    scale: float
    shear: float | Sequence[float]
    resample: Inter = Inter.NEAREST
    fill_value: int | Sequence[int] = 0

    def __post_init__(self) -> None:
        check.number("degrees", self.degrees, -180, 180)
        if check.number("scale", self.scale) <= 0:
            raise ValueError(f"scale must be positive, not {self.scale}")
        shear = self.shear if np.ndim(self.shear) else (self.shear, 0)
        self._set(translate=_numbers_within("translate", self.translate, (2,), 1))
        self._set(shear=_numbers_within("shear", shear, (2,), 180))
        self._check_pixels()

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        assert isinstance(self.shear, tuple)
        return self._affine(sizes, [(self.degrees, *self.translate, self.scale, *self.shear)])


@dataclass(frozen=True)
class RandomAffine(_Warping):
    """`Affine`, with each setting uniform in its range.

    `degrees` and `scale` are (min, max). `translate` and `shear` are (min x, max x) or
    (min x, max x, min y, max y). One number for `degrees` or `shear` means (-number, number).

    >>> RandomAffine(0, translate=(0.25, 0.25))(np.uint8([[1, 2, 3, 4]])).tolist()
    [[0, 1, 2, 3]]
    """

    degrees: float | Sequence[float]
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: float | Sequence[float] | None = None
    resample: Inter = Inter.NEAREST
    fill_value: int | Sequence[int] = 0
    is_random: ClassVar[bool] = True
    _ranges: ClassVar[Sequence[tuple[float, ...]]]

    def __post_init__(self) -> None:
        degrees = _either_way("degrees", self.degrees)
        shift = _two_ranges("translate", (0, 0) if self.translate is None else self.translate, 1)
        scale = check.interval("scale", (1, 1) if self.scale is None else self.scale, 0)
        if not scale[1]:
            raise ValueError(f"scale must be positive, not {scale}")
        given: Any = 0 if self.shear is None else self.shear
        shear = _two_ranges("shear", given if np.ndim(given) else _either_way("shear", given), 180)
        self._set(degrees=degrees, translate=shift, scale=scale, shear=shear)
        self._set(_ranges=(degrees, shift[:2], shift[2:], scale, shear[:2], shear[2:]))
        self._check_pixels()

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        settings = [
            [low + (high - low) * u for (low, high), u in zip(self._ranges, row, strict=True)]
            for row in draws.uniforms(len(self._ranges)).T.tolist()
        ]
        return self._affine(sizes, settings)


@dataclass(frozen=True)
class _Rotation(_Warping):
    degrees: Any
    resample: Inter = Inter.NEAREST
    expand: bool = False
    center: Sequence[float] | None = None
    fill_value: int | Sequence[int] = 0

    def __post_init__(self) -> None:
        check.flag("expand", self.expand)
        if self.center is not None:
            self._set(center=check.numbers("center", self.center, (2,)))
        self._check_pixels()

    def _turned(self, sizes: Sizes, angles: Sequence[float]) -> Sequence[Move]:
        matrices, expanded = zip(*(self._turn(*row) for row in sizes.beside(angles)), strict=True)
        after = Sizes.of(list(expanded)).within_limit() if self.expand else sizes
        return [Warp(matrices, *after, self.resample, self.fill_value)]  # type: ignore[arg-type]

    def _turn(self, height: int, width: int, degrees: float) -> tuple[Array, tuple[int, int]]:
        new_height, new_width = float(height), float(width)
        if self.expand:
            cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
            new_height, new_width = height * cos + width * sin, width * cos + height * sin
        shift = (new_width - width) / 2, (new_height - height) / 2
        matrix = affine_matrix(self.center or _middle(height, width), -degrees, shift)
        return matrix, (round(new_height), round(new_width))


class Rotate(_Rotation):
    """Turn anticlockwise by `degrees` about `center` = (x, y), by default the middle.

    With `expand`, the output is large enough for the whole image turned about its middle.

    >>> Rotate(90, expand=True)(np.uint8([[1, 2]])).tolist()
    [[2], [1]]
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check.number("degrees", self.degrees)

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return self._turned(sizes, [self.degrees])


class RandomRotation(_Rotation):
    """`Rotate` by an angle uniform in `degrees` = (min, max). One number means (-number, number).

    >>> RandomRotation((180, 180))(np.uint8([[1, 2]])).tolist()
    [[2, 1]]
    """

    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(degrees=_either_way("degrees", self.degrees))

    def output_size(self, height: int, width: int) -> tuple[int | None, int | None]:
        return (None, None) if self.expand else (height, width)

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        low, high = self.degrees
        return self._turned(sizes, [low + (high - low) * u for u in draws.uniform().tolist()])
