"""Contrast, saturation, hue and lighting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from statistics import NormalDist
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.typing import Array
from minddata.kernels import colour
from minddata.kernels.edits import MOST_SATURATION, Change, Edit
from minddata.vision.photometric.base import ImageOp, Photometric, Twinned, within
from minddata.vision.photometric.tone import AdjustBrightness

if TYPE_CHECKING:
    from PIL.Image import Image

# The principal components of ImageNet's colours, one a column, times their eigenvalues, as
# used since Krizhevsky et al., "ImageNet Classification with Deep Convolutional Neural Networks".
_COMPONENTS = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
) * [55.46, 4.794, 1.148]
_normal = NormalDist().inv_cdf


@dataclass(frozen=True)
class AdjustContrast(Photometric):
    """Scale each value's distance from the mean grey: 0 gives plain grey, 1 the image itself.

    >>> AdjustContrast(2)(np.uint8([[90, 110]])).tolist()
    [[80, 120]]
    """

    contrast_factor: float

    def __post_init__(self) -> None:
        self._set(contrast_factor=check.number("contrast_factor", self.contrast_factor, 0))

    def adjust(self, image: Array) -> Array:
        return colour.contrast(image, self.contrast_factor)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.CONTRAST, self.contrast_factor)


@dataclass(frozen=True)
class AdjustSaturation(Photometric):
    """Scale each pixel's distance from its own grey: 0 gives a grey image, 1 the image itself.

    >>> AdjustSaturation(0)(np.uint8([[[200, 100, 0]]])).tolist()
    [[[118, 118, 118]]]
    """

    saturation_factor: float

    def __post_init__(self) -> None:
        check.number("saturation_factor", self.saturation_factor, 0)

    def adjust(self, image: Array) -> Array:
        return colour.saturation(image, self.saturation_factor)

    @property
    def edit(self) -> Edit | None:
        factor = self.saturation_factor
        return Edit(Change.SATURATION, factor) if factor <= MOST_SATURATION else None


@dataclass(frozen=True)
class AdjustHue(Photometric):
    """Turn the hue by `hue_factor` of the colour circle, from -0.5 to 0.5.

    >>> AdjustHue(0.5)(np.float32([[[1, 0, 0]]])).round(3).tolist()
    [[[0.0, 1.0, 1.0]]]
    """

    hue_factor: float

    def __post_init__(self) -> None:
        self._set(hue_factor=check.number("hue_factor", self.hue_factor, -0.5, 0.5))

    def adjust(self, image: Array) -> Array:
        return colour.hue(image, self.hue_factor)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.HUE, self.hue_factor) if self.hue_factor else None

    def compute_picture(self, picture: Image) -> Image:
        if picture.mode != "RGB" or not self.hue_factor:
            return super().compute_picture(picture)
        # Pillow rounds its 256 hues otherwise than OpenCV, by over a level on average.
        ramp = np.arange(256)
        table = np.concatenate([(ramp + int(self.hue_factor * 255)) % 256, ramp, ramp])
        return picture.convert("HSV").point(table.tolist()).convert("RGB")


@dataclass(frozen=True)
class RandomColor(Twinned):
    """`AdjustSaturation` by a factor from (min, max).

    >>> RandomColor((0, 0))(np.uint8([[[200, 100, 0]]])).tolist()
    [[[118, 118, 118]]]
    """

    degrees: Sequence[float] = (0.1, 1.9)

    def __post_init__(self) -> None:
        self._set(degrees=check.interval("degrees", self.degrees, 0))

    @property
    def twin(self) -> ImageOp:
        return AdjustSaturation(1)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        return (AdjustSaturation.unchecked(saturation_factor=within(self.degrees, roll)),)

    def edits(self, roll: Iterator[Array]) -> Sequence[Edit]:
        if self.degrees[1] > MOST_SATURATION:
            return ()
        return [Edit(Change.SATURATION, within(self.degrees, roll))]


_ADJUSTMENTS: dict[str, tuple[type[ImageOp], int]] = {
    "brightness": (AdjustBrightness, 1),
    "contrast": (AdjustContrast, 1),
    "saturation": (AdjustSaturation, 1),
    "hue": (AdjustHue, 0),
}
"""Each with the factor that changes nothing."""


@dataclass(frozen=True)
class RandomColorAdjust(Twinned):
    """`AdjustBrightness`, `AdjustContrast`, `AdjustSaturation` and `AdjustHue` in a random order.

    Each factor is drawn from (min, max). One number x means 1 - x to 1 + x, or -x to x for hue.

    >>> RandomColorAdjust(brightness=(2, 2))(np.uint8([[[10, 20, 30]]])).tolist()
    [[[20, 40, 60]]]
    """

    brightness: float | Sequence[float] = (1, 1)
    contrast: float | Sequence[float] = (1, 1)
    saturation: float | Sequence[float] = (1, 1)
    hue: float | Sequence[float] = (0, 0)

    def __post_init__(self) -> None:
        for name, (_, neutral) in _ADJUSTMENTS.items():
            low, high = (-0.5, 0.5) if name == "hue" else (0, np.inf)
            if not np.ndim(bounds := getattr(self, name)):
                reach = check.number(name, bounds, 0, high)
                bounds = max(neutral - reach, low), neutral + reach
            self._set(**{name: check.interval(name, bounds, low)})
            check.number(name, bounds[1], low, high)

    @property
    def twin(self) -> ImageOp:
        return AdjustContrast(1)

    @cached_property
    def _orders(self) -> list[tuple[tuple[type[ImageOp], str, Sequence[float]], ...]]:
        """Each order of the adjustments that change something: their ops, arguments and ranges."""
        active = [
            (kind, f"{name}_factor", getattr(self, name))
            for name, (kind, neutral) in _ADJUSTMENTS.items()
            if getattr(self, name) != (neutral, neutral)
        ]
        return list(permutations(active))

    @cached_property
    def _order_table(self) -> Array:
        """`_orders` as (place in the order; change, min or max; order)."""
        table = [
            [(Change[name.removesuffix("_factor").upper()], *bounds) for _, name, bounds in order]
            for order in self._orders
        ]
        return np.reshape(table, (len(table), len(table[0]), 3)).transpose(1, 2, 0)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        order = self._orders[int(next(roll) * len(self._orders))]
        return [kind.unchecked(**{name: within(bounds, roll)}) for kind, name, bounds in order]

    def edits(self, roll: Iterator[Array]) -> Sequence[Edit]:
        if np.max(self.saturation) > MOST_SATURATION:
            return ()
        edits = []
        for step in self._order_table[:, :, (next(roll) * len(self._orders)).astype(np.int64)]:
            changes, amounts = step[0], within(step[1:], roll)
            is_no_turn = (changes == Change.HUE) & (amounts == 0)
            edits.append(Edit(np.where(is_no_turn, Change.NOTHING, changes), amounts))
        return edits


@dataclass(frozen=True)
class _Lighting(Photometric):
    offsets: tuple[float, ...]
    channel_counts: ClassVar[tuple[int, ...]] = (3, 4)
    needs_white: ClassVar[bool] = True

    @property
    def name(self) -> str:
        return "RandomLighting"

    def adjust(self, image: Array) -> Array:
        return colour.shift(image, self.offsets)


@dataclass(frozen=True)
class RandomLighting(Twinned):
    """AlexNet's lighting noise: shift all pixels along ImageNet's principal colours.

    The weight of each is normal, with standard deviation `alpha`.

    >>> RandomLighting(0.1)(np.full((2, 2, 3), 128, np.uint8)).shape
    (2, 2, 3)
    """

    alpha: float = 0.05

    def __post_init__(self) -> None:
        check.number("alpha", self.alpha, 0)

    @property
    def twin(self) -> ImageOp:
        return _Lighting((0, 0, 0))

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        weights = [self.alpha * _normal(next(roll) or 0.5) for _ in range(3)]
        return (_Lighting(tuple(_COMPONENTS.dot(weights).tolist())),)
