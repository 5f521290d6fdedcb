"""The ordinary ops behind the names that the published policies use."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from minddata.core.keys import Draws
from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.ops.base import Op
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Ints, Move, Sizes, Window
from minddata.vision.geometric import affine
from minddata.vision.photometric import colour, filters, tone

_ENHANCERS: dict[str, Callable[[float], Op]] = {
    "Brightness": tone.AdjustBrightness,
    "Color": colour.AdjustSaturation,
    "Contrast": colour.AdjustContrast,
    "Sharpness": filters.AdjustSharpness,
}
_WITHOUT_LEVEL = {
    "AutoContrast": tone.AutoContrast(),
    "Equalize": tone.Equalize(),
    "Invert": tone.Invert(),
}
_SIGNED = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", *_ENHANCERS)
SEARCH_SPACE = ("Identity", *_SIGNED, "Posterize", "Solarize", "AutoContrast", "Equalize")


@dataclass(frozen=True)
class Limits:
    """How far each kind of step goes at the highest level."""

    shear: float
    share: float
    """A translation, as a share of the image's side."""
    pixels: float
    """A translation, whatever the image's size."""
    degrees: float
    enhancement: float
    lost_bits: int


STANDARD = Limits(shear=0.3, share=150 / 331, pixels=0, degrees=30, enhancement=0.9, lost_bits=4)
WIDE = Limits(shear=0.99, share=0, pixels=32, degrees=135, enhancement=0.99, lost_bits=6)


@dataclass(frozen=True)
class Translate(Geometric):
    """A shift by whole pixels, which needs no resampling."""

    is_vertical: bool
    share: float
    pixels: float
    fill_value: tuple[int, ...]

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        exact = -(sizes.height if self.is_vertical else sizes.width) * self.share - self.pixels
        start: Ints = exact.astype(np.int64) if isinstance(exact, np.ndarray) else int(exact)
        top, left = (start, 0) if self.is_vertical else (0, start)
        return [Window(top, left, sizes.height, sizes.width, Border.CONSTANT, self.fill_value)]


@dataclass(frozen=True)
class Steps:
    limits: Limits
    interpolation: Inter
    fill_value: tuple[int, ...]

    def both_ways(self, name: str, strength: float) -> tuple[Op | None, Op | None]:
        """The step at a strength in 0..1, in each direction. None changes nothing."""
        forwards = self._op(name, strength)
        return forwards, self._op(name, -strength) if name in _SIGNED else forwards

    def _op(self, name: str, strength: float) -> Op | None:
        limits, is_vertical = self.limits, name.endswith("Y")
        fill = self.fill_value if len(self.fill_value) > 1 else self.fill_value[0]
        if name in _WITHOUT_LEVEL:
            return _WITHOUT_LEVEL[name]
        if name == "Identity" or not strength:
            return None
        if name in _ENHANCERS:
            return _ENHANCERS[name](1 + limits.enhancement * strength)
        if name == "Posterize":
            return tone.Posterize(8 - round(limits.lost_bits * strength))
        if name == "Solarize":
            return tone.Solarize(round(255 * (1 - strength), 6))
        if name == "Rotate":
            return affine.Rotate(limits.degrees * strength, self.interpolation, fill_value=fill)
        if name.startswith("Translate"):
            share, pixels = limits.share * strength, limits.pixels * strength
            return Translate(is_vertical, share, pixels, self.fill_value)
        angle = math.degrees(limits.shear * strength)
        shear = (0, angle) if is_vertical else (angle, 0)
        return affine.Affine(0, (0, 0), 1, shear, self.interpolation, fill)
