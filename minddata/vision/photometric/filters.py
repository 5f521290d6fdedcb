"""Blurring and sharpening. Both also filter the alpha channel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minddata.core import check
from minddata.core.typing import Array
from minddata.kernels import filters
from minddata.kernels.edits import Change, Edit
from minddata.vision.photometric.base import (
    ImageOp,
    Photometric,
    Sometimes,
    Twinned,
    within,
)


@dataclass(frozen=True)
class GaussianBlur(Photometric):
    """Blur with a Gaussian. `kernel_size`, which is odd, and `sigma` are one value or (x, y).

    A `sigma` of None or 0 is `0.15 * width + 0.35` along x, and the same as x along y.

    >>> GaussianBlur(3, 1.0)(np.uint8([[0, 0, 100, 0, 0]])).tolist()
    [[0, 27, 45, 27, 0]]
    """

    kernel_size: int | Sequence[int]
    sigma: float | Sequence[float] | None = None
    channel_counts: ClassVar[tuple[int, ...]] = (1, 2, 3, 4)
    adjusts_alpha: ClassVar[bool] = True

    def __post_init__(self) -> None:
        size = check.size("kernel_size", self.kernel_size)
        if not size[0] % 2 or not size[1] % 2:
            raise ValueError(f"kernel_size must be odd, not {self.kernel_size}")
        given = 0 if self.sigma is None else self.sigma
        values = check.items("sigma", given, (1, 2)) if np.ndim(given) else (given,)
        along_x = check.number("sigma", values[0], 0) or 0.15 * size[0] + 0.35
        along_y = check.number("sigma", values[-1], 0) or along_x
        self._set(kernel_size=size, sigma=(along_x, along_y))

    def adjust(self, image: Array) -> Array:
        assert isinstance(self.kernel_size, tuple) and isinstance(self.sigma, tuple)
        return filters.gaussian_blur(image, self.kernel_size, self.sigma)


@dataclass(frozen=True)
class AdjustSharpness(Photometric):
    """Scale the detail: 0 smooths, 1 is the image itself, 2 sharpens. The outer pixels stay.

    >>> AdjustSharpness(0)(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]]))[1].tolist()
    [0, 50, 0]
    """

    sharpness_factor: float
    channel_counts: ClassVar[tuple[int, ...]] = (1, 2, 3, 4)
    adjusts_alpha: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check.number("sharpness_factor", self.sharpness_factor, 0)

    def adjust(self, image: Array) -> Array:
        return filters.sharpness(image, self.sharpness_factor)

    @property
    def edit(self) -> Edit | None:
        return Edit(Change.SHARPNESS, self.sharpness_factor)


@dataclass(frozen=True)
class RandomAdjustSharpness(Sometimes):
    """`AdjustSharpness(degree)` with probability `prob`.

    >>> RandomAdjustSharpness(0, 1.0)(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]]))[1].tolist()
    [0, 50, 0]
    """

    degree: float
    prob: float = 0.5

    @property
    def twin(self) -> ImageOp:
        return AdjustSharpness(check.number("degree", self.degree, 0))


@dataclass(frozen=True)
class RandomSharpness(Twinned):
    """`AdjustSharpness` by a factor from (min, max).

    >>> RandomSharpness((0, 0))(np.uint8([[0, 0, 0], [0, 130, 0], [0, 0, 0]]))[1].tolist()
    [0, 50, 0]
    """

    degrees: Sequence[float] = (0.1, 1.9)

    def __post_init__(self) -> None:
        self._set(degrees=check.interval("degrees", self.degrees, 0))

    @property
    def twin(self) -> ImageOp:
        return AdjustSharpness(1)

    def sample(self, roll: Iterator[float], image: object) -> Sequence[ImageOp]:
        return (AdjustSharpness.unchecked(sharpness_factor=within(self.degrees, roll)),)

    def edits(self, roll: Iterator[Array]) -> Sequence[Edit]:
        return [Edit(Change.SHARPNESS, within(self.degrees, roll))]
