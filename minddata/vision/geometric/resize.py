"""Change an image's size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minddata.core import check
from minddata.core.keys import Draws
from minddata.kernels.resize import Inter
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Move, Resample, Sizes, Window


@dataclass(frozen=True)
class Resize(Geometric):
    """Resize to (height, width). One number sets the short side, and the long one is floored.

    >>> Resize(4)(np.zeros((8, 13, 3), np.uint8)).shape
    (4, 6, 3)
    """

    size: int | Sequence[int]
    interpolation: Inter = Inter.BILINEAR

    def __post_init__(self) -> None:
        size = check.integers("size", self.size, (1, 2), 1)
        check.member("interpolation", self.interpolation, Inter)
        self._set(size=size if len(size) == 2 else size[0])

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        return None if isinstance(self.size, int) else (self.size[0], self.size[1])

    @property
    def resampling(self) -> Inter:
        return self.interpolation

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        if not isinstance(self.size, int):
            return [Resample(self.size[0], self.size[1], self.interpolation)]
        short = min(sizes) if sizes.are_equal else np.minimum(*sizes)
        height, width = sizes.height * self.size // short, sizes.width * self.size // short
        return [Resample(height, width, self.interpolation)]


@dataclass(frozen=True)
class RandomResizedCrop(Geometric):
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
        check.member("interpolation", self.interpolation, Inter)
        check.integer("max_attempts", self.max_attempts, 1, 10_000)
        self._set(size=check.size("size", self.size), scale=scale, ratio=ratio)

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    @property
    def resampling(self) -> Inter:
        return self.interpolation

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        attempts = self.max_attempts
        numbers = draws.uniforms(2 * attempts + 2)
        (least, most), (narrowest, widest) = self.scale, self.ratio
        area = (numbers[:attempts] * (most - least) + least) * (sizes.height * sizes.width)
        ratio = np.exp(numbers[attempts:-2] * math.log(widest / narrowest)) * narrowest
        heights, widths = np.rint(np.sqrt(area / ratio)), np.rint(np.sqrt(area * ratio))
        fits = (heights <= sizes.height) & (widths <= sizes.width) & (heights * widths > 0)

        first = fits.argmax(axis=0), np.arange(len(draws))
        height, width, found = heights[first], widths[first], fits[first]
        down, across = numbers[-2:]
        top, left = down * (sizes.height - height + 1), across * (sizes.width - width + 1)
        box = np.array([top, left, height, width])
        if not found.all():
            height = np.clip(np.rint(sizes.width / narrowest), 1, sizes.height)
            width = np.clip(np.rint(sizes.height * widest), 1, sizes.width)
            central = [(sizes.height - height) / 2, (sizes.width - width) / 2, height, width]
            box = np.where(found, box, np.reshape(central, (4, -1)))
        top, left, height, width = box.astype(np.int64)
        return [Window(top, left, height, width), Resample(*self.fixed_size, self.interpolation)]
