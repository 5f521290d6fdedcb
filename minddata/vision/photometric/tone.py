"""Tone curves, fixed or made from an image's histogram."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.typing import Array
from minddata.kernels import tone
from minddata.kernels.edits import Change, Edit
from minddata.ops.kinds import Pointwise
from minddata.vision.photometric.base import ImageOp, Photometric, Sometimes, Twinned

if TYPE_CHECKING:
    from PIL.Image import Image


class _Curve(Photometric, Pointwise):
    """Each value depends on one input value alone."""

    keeps_pictures: ClassVar[bool] = True
    is_faster_than_a_table: ClassVar[bool] = True
    needs_white: ClassVar[bool] = True


@dataclass(frozen=True)
class AdjustBrightness(_Curve):
    """Multiply by `brightness_factor`: 0 gives black, and 1 the image itself.

    >>> AdjustBrightness(1.5)(np.uint8([[10, 200]])).tolist()
    [[15, 255]]
    """

    brightness_factor: float
    needs_white: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check.number("brightness_factor", self.brightness_factor, 0)

    def adjust(self, image: Array) -> Array:
        return tone.linear(image, float(self.brightness_factor))

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.BRIGHTNESS, self.brightness_factor)


@dataclass(frozen=True)
class AdjustGamma(_Curve):
    """`white * gain * (image / white) ** gamma`, clipped. A `gamma` above 1 darkens shadows.

    >>> AdjustGamma(2)(np.uint8([[0, 128, 255]])).tolist()
    [[0, 64, 255]]
    """

    gamma: float
    gain: float = 1

    def __post_init__(self) -> None:
        self._set(gamma=check.number("gamma", self.gamma, 0))
        self._set(gain=check.number("gain", self.gain, 0))

    def adjust(self, image: Array) -> Array:
        return tone.gamma(image, self.gamma, self.gain)


@dataclass(frozen=True)
class Invert(_Curve):
    """The negative: `white - image`.

    >>> Invert()(np.uint8([[0, 200]])).tolist()
    [[255, 55]]
    """

    def adjust(self, image: Array) -> Array:
        return tone.invert(image)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.SOLARIZE, 256 * 255)


@dataclass(frozen=True)
class RandomInvert(Sometimes):
    """`Invert` with probability `prob`.

    >>> RandomInvert(1.0)(np.uint8([[0, 200]])).tolist()
    [[255, 55]]
    """

    prob: float = 0.5

    @property
    def twin(self) -> ImageOp:
        return Invert()


@dataclass(frozen=True)
class Posterize(_Curve):
    """Keep the highest `bits` bits of each value, from 0 to 8.

    >>> Posterize(2)(np.uint8([[63, 200]])).tolist()
    [[0, 192]]
    """

    bits: int

    def __post_init__(self) -> None:
        self._set(bits=check.integer("bits", self.bits, 0, 8))

    def adjust(self, image: Array) -> Array:
        return tone.posterize(image, self.bits)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.POSTERIZE, self.bits)


_POSTERIZE = [(Posterize(bits),) for bits in range(9)]


@dataclass(frozen=True)
class RandomPosterize(Twinned):
    """`Posterize` to a number of bits from (min, max), both included.

    >>> RandomPosterize((2, 2))(np.uint8([[63, 200]])).tolist()
    [[0, 192]]
    """

    bits: int | Sequence[int] = (8, 8)

    def __post_init__(self) -> None:
        bits = check.integers("bits", self.bits, (2,), 1, 8)
        check.interval("bits", bounds := (bits[0], bits[-1]))
        self._set(bits=bounds)

    @property
    def twin(self) -> ImageOp:
        return Posterize(8)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        return _POSTERIZE[_integer_within(self.bits, roll)]


def _integer_within(bounds: int | Sequence[int], roll: Iterator[float]) -> int:
    assert not isinstance(bounds, int)
    low, high = bounds
    return low + int(next(roll) * (high - low + 1))


@dataclass(frozen=True)
class Solarize(_Curve):
    """Invert the values from `threshold` up, or those within (min, max). White counts as 255.

    A pair of equal values means that one threshold.

    >>> Solarize(128)(np.uint8([[100, 200]])).tolist()
    [[100, 55]]
    """

    threshold: float | Sequence[float]

    def __post_init__(self) -> None:
        given = self.threshold
        pair = given if isinstance(given, list | tuple | np.ndarray) else (given, given)
        low, high = check.interval("threshold", pair, 0)
        check.number("threshold", high, 0, 255)
        self._set(threshold=(low, high))

    @property
    def _levels(self) -> tuple[int, int]:
        assert isinstance(self.threshold, tuple)
        low, high = self.threshold
        return math.ceil(low), 255 if low == high else int(high)

    def adjust(self, image: Array) -> Array:
        return tone.solarize(image, *self._levels)

    @property
    def edit(self) -> Edit | None:
        low, high = self._levels
        return Edit(Change.SOLARIZE, low + 256 * high)


@dataclass(frozen=True)
class RandomSolarize(Twinned):
    """`Solarize` between two levels, each drawn from (min, max).

    >>> RandomSolarize((128, 128))(np.uint8([[100, 200]])).tolist()
    [[100, 55]]
    """

    threshold: Sequence[int] = (0, 255)

    def __post_init__(self) -> None:
        check.interval("threshold", self.threshold)
        self._set(threshold=check.integers("threshold", self.threshold, (2,), 0, 255))

    @property
    def twin(self) -> ImageOp:
        return Solarize(self.threshold)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        ends = _integer_within(self.threshold, roll), _integer_within(self.threshold, roll)
        return (Solarize.unchecked(threshold=(min(ends), max(ends))),)


@dataclass(frozen=True)
class AutoContrast(Photometric):
    """Stretch each channel so that its darkest value is black and its lightest white.

    `cutoff` percent of the pixels at each end do not count, nor do the levels in `ignore`.

    >>> AutoContrast()(np.uint8([[10, 20, 61]])).tolist()
    [[0, 50, 255]]
    """

    cutoff: float = 0.0
    ignore: int | Sequence[int] | None = None
    needs_white: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if check.number("cutoff", self.cutoff, 0, 50) == 50:
            raise ValueError("cutoff must be below 50, which would leave no pixel")
        ignore = () if self.ignore is None else self.ignore
        self._set(ignore=check.integers("ignore", ignore, range(257), 0, 255))

    def adjust(self, image: Array) -> Array:
        assert isinstance(self.ignore, tuple)
        return tone.autocontrast(image, self.cutoff, self.ignore)

    @property
    def edit(self) -> Edit | None:
        return None if self.cutoff or self.ignore else Edit(Change.AUTOCONTRAST)


@dataclass(frozen=True)
class RandomAutoContrast(Sometimes):
    """`AutoContrast` with probability `prob`.

    >>> RandomAutoContrast(prob=1.0)(np.uint8([[10, 20, 61]])).tolist()
    [[0, 50, 255]]
    """

    cutoff: float = 0.0
    ignore: int | Sequence[int] | None = None
    prob: float = 0.5

    @property
    def twin(self) -> ImageOp:
        return AutoContrast(self.cutoff, self.ignore)


@dataclass(frozen=True)
class Equalize(Photometric):
    """Flatten each channel's histogram: by OpenCV's rule, or Pillow's for a PIL image.

    >>> Equalize()(np.uint8([[10, 11, 12, 90]])).tolist()
    [[0, 85, 170, 255]]
    """

    needs_white: ClassVar[bool] = True

    def adjust(self, image: Array) -> Array:
        return tone.equalize(image)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.EQUALIZE)

    def compute_picture(self, picture: Image) -> Image:
        from PIL.ImageOps import equalize

        is_for_pillow = picture.mode in ("L", "RGB")
        return equalize(picture) if is_for_pillow else super().compute_picture(picture)


@dataclass(frozen=True)
class RandomEqualize(Sometimes):
    """`Equalize` with probability `prob`.

    >>> RandomEqualize(1.0)(np.uint8([[10, 11, 12, 90]])).tolist()
    [[0, 85, 170, 255]]
    """

    prob: float = 0.5

    @property
    def twin(self) -> ImageOp:
        return Equalize()
