"""Several crops of one image, each as a column of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from minddata.core import check
from minddata.core.keys import Draws
from minddata.kernels.window import Border
from minddata.ops.joint import Views
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Ints, Mirror, Move, Sizes, Window
from minddata.vision.geometric.crop import check_fits

__all__ = ["FiveCrop", "SliceMode", "SlicePatches", "TenCrop"]

_PLACES = (0, 0), (0, 1), (1, 0), (1, 1), (0.5, 0.5)


class SliceMode(IntEnum):
    """What `SlicePatches` does where the patches do not divide the image."""

    PAD = 0
    DROP = 1


@dataclass(frozen=True)
class _Placed(Geometric):
    """A crop at a share of the room down and across, of the image or of its mirror image."""

    size: tuple[int, int]
    place: tuple[float, float]
    mirrored_axis: int | None = None

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        check_fits(0, 0, *self.size, Sizes(height, width))
        return self.size

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        check_fits(0, 0, *self.size, sizes)
        crop = Window(self._start(0, sizes), self._start(1, sizes), *self.size)
        return [crop] if self.mirrored_axis is None else [crop, Mirror(self.mirrored_axis == 0)]

    def _start(self, axis: int, sizes: Sizes) -> Ints:
        room = sizes[axis] - self.size[axis]
        exact = room * self.place[axis]
        start: Ints = round(exact) if isinstance(room, int) else np.rint(exact).astype(np.int64)
        return room - start if axis == self.mirrored_axis else start


@dataclass(frozen=True)
class FiveCrop(Views):
    """Five crops of `size`: top left, top right, bottom left, bottom right and middle.

    >>> [crop.item() for crop in FiveCrop(1)(np.arange(9).reshape(3, 3))]
    [0, 2, 6, 8, 4]
    """

    size: int | Sequence[int]

    def __post_init__(self) -> None:
        self._set(size=check.size("size", self.size))

    @cached_property
    def views(self) -> Sequence[Geometric]:
        return self._five(None)

    def _five(self, mirrored_axis: int | None) -> list[Geometric]:
        return [_Placed(check.size("size", self.size), each, mirrored_axis) for each in _PLACES]


@dataclass(frozen=True)
class TenCrop(FiveCrop):
    """`FiveCrop` of the image, and then of its mirror image.

    >>> [crop.item() for crop in TenCrop(1)(np.arange(9).reshape(3, 3))]
    [0, 2, 6, 8, 4, 2, 0, 8, 6, 4]
    """

    use_vertical_flip: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check.flag("use_vertical_flip", self.use_vertical_flip)

    @cached_property
    def views(self) -> Sequence[Geometric]:
        return self._five(None) + self._five(0 if self.use_vertical_flip else 1)


@dataclass(frozen=True)
class SlicePatches(Views):
    """A grid of equal patches, line by line. What is left over is padded to a patch, or dropped.

    >>> [patch.tolist() for patch in SlicePatches(1, 2)(np.uint8([[1, 2, 3]]))]
    [[[1, 2]], [[3, 0]]]
    """

    num_height: int = 1
    num_width: int = 1
    slice_mode: SliceMode = SliceMode.PAD
    fill_value: int = 0

    def __post_init__(self) -> None:
        self._set(num_height=check.integer("num_height", self.num_height, 1))
        self._set(num_width=check.integer("num_width", self.num_width, 1))
        check.member("slice_mode", self.slice_mode, SliceMode)
        check.integer("fill_value", self.fill_value, 0, 255)

    @cached_property
    def views(self) -> Sequence[Geometric]:
        counts = self.num_height, self.num_width
        fill = self.fill_value if self.slice_mode is SliceMode.PAD else None
        return [_Patch(counts, y, x, fill) for y in range(counts[0]) for x in range(counts[1])]


@dataclass(frozen=True)
class _Patch(Geometric):
    counts: tuple[int, int]
    down: int
    across: int
    fill_value: int | None
    """None drops what is left over."""

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        lines, columns = self.counts
        check_fits(0, 0, lines, columns, sizes, "a grid")
        if self.fill_value is None:
            height, width = sizes.height // lines, sizes.width // columns
            return [Window(self.down * height, self.across * width, height, width)]
        height, width = -(-sizes.height // lines), -(-sizes.width // columns)
        corner = self.down * height, self.across * width
        return [Window(*corner, height, width, Border.CONSTANT, (self.fill_value,))]
