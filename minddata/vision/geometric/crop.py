"""Crop and pad: a rectangle that lies inside the image, or reaches outside it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from minddata.core import check
from minddata.core.keys import Draws
from minddata.kernels.window import Border
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Ints, Move, Sizes, Window, anywhere


def check_fits(
    top: int, left: int, height: int, width: int, sizes: Sizes, what: str = "a crop"
) -> None:
    if anywhere((sizes.height < top + height) | (sizes.width < left + width)):
        place = f" at ({top}, {left})" if top or left else ""
        raise ValueError(
            f"{what} of {height}x{width}{place} does not fit an image of "
            f"{np.min(sizes.height)}x{np.min(sizes.width)}"
        )


class _OneWindow(Geometric):
    size: int | Sequence[int]

    @abstractmethod
    def window(self, sizes: Sizes) -> Window:
        """Raises if the sizes do not suit it."""

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        self.window(Sizes(height, width))
        return self.fixed_size

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [self.window(sizes)]


@dataclass(frozen=True)
class Crop(_OneWindow):
    """The rectangle of `size` = (height, width) whose corner is at `coordinates` = (top, left).

    >>> Crop((0, 1), (1, 2))(np.uint8([[1, 2, 3, 4]])).tolist()
    [[2, 3]]
    """

    coordinates: Sequence[int]
    size: int | Sequence[int]

    def __post_init__(self) -> None:
        corner = check.items("coordinates", self.coordinates, (2,))
        self._set(coordinates=check.integers("coordinates", corner, (2,), 0))
        self._set(size=check.size("size", self.size))

    def window(self, sizes: Sizes) -> Window:
        top, left = self.coordinates
        check_fits(top, left, *self.fixed_size, sizes)
        return Window(top, left, *self.fixed_size)


@dataclass(frozen=True)
class CenterCrop(Geometric):
    """The middle `size` = (height, width) of the image. A smaller image is padded with zeros.

    Half of an odd margin is rounded down. With `round_offset`, and for PIL images, it is rounded to
    even as in torchvision; a pretrained network notices that one pixel.

    >>> CenterCrop((1, 2))(np.uint8([[1, 2, 3, 4]])).tolist()
    [[2, 3]]
    >>> CenterCrop(1, round_offset=True)(np.uint8([[1, 2, 3, 4]])).tolist()
    [[3]]
    """

    size: int | Sequence[int]
    round_offset: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check.flag("round_offset", self.round_offset)
        self._set(size=check.size("size", self.size))

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [self._window(sizes, self.round_offset)]

    def sample_for_pictures(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [self._window(sizes, rounds=True)]

    def _window(self, sizes: Sizes, rounds: bool) -> Window:
        margins = (whole - part for whole, part in zip(sizes, self.fixed_size, strict=True))
        top, left = (margin // 2 + rounds * (margin % 4 == 3) for margin in margins)
        is_padded = anywhere(
            (sizes.height < self.fixed_size[0]) | (sizes.width < self.fixed_size[1])
        )
        return Window(top, left, *self.fixed_size, Border.CONSTANT if is_padded else None)


@dataclass(frozen=True)
class Pad(Geometric):
    """Add a border: one width, (left and right, top and bottom), or (left, top, right, bottom).

    `fill_value` is one level or an RGB colour, and serves `Border.CONSTANT`.

    >>> Pad((1, 0), 9)(np.uint8([[1, 2]])).tolist()
    [[9, 1, 2, 9]]
    """

    padding: int | Sequence[int]
    fill_value: int | Sequence[int] = 0
    padding_mode: Border = Border.CONSTANT
    shows_everything: ClassVar[bool] = True

    def __post_init__(self) -> None:
        widths = check.integers("padding", self.padding, (2, 4), 0)
        fill = check.integers("fill_value", self.fill_value, (1, 3), 0, 255)
        check.member("padding_mode", self.padding_mode, Border)
        self._set(padding=(widths * 4)[:4], fill_value=fill)

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        assert isinstance(self.padding, tuple)
        return [self.around(sizes, *self.padding)]

    def around(self, sizes: Sizes, left: Ints, top: Ints, right: Ints, bottom: Ints) -> Window:
        assert isinstance(self.fill_value, tuple)
        height, width = sizes.height + top + bottom, sizes.width + left + right
        return Window(-top, -left, height, width, self.padding_mode, self.fill_value)


@dataclass(frozen=True)
class PadToSize(_OneWindow):
    """`Pad` to `size` = (height, width), with the image at `offset` = (top, left) or in the middle.

    >>> PadToSize((1, 4), fill_value=9)(np.uint8([[1, 2]])).tolist()
    [[9, 1, 2, 9]]
    """

    size: int | Sequence[int]
    offset: int | Sequence[int] | None = None
    fill_value: int | Sequence[int] = 0
    padding_mode: Border = Border.CONSTANT
    shows_everything: ClassVar[bool] = True

    def __post_init__(self) -> None:
        offset = () if self.offset is None else check.integers("offset", self.offset, (0, 2), 0)
        fill = Pad(0, self.fill_value, self.padding_mode).fill_value
        self._set(size=check.size("size", self.size), offset=(offset * 2)[:2] or None)
        self._set(fill_value=fill)

    def window(self, sizes: Sizes) -> Window:
        assert isinstance(self.fill_value, tuple) and not isinstance(self.offset, int)
        height, width = self.fixed_size
        down, across = height - sizes.height, width - sizes.width
        top, left = self.offset or (0, 0)
        if anywhere((down < top) | (across < left)):
            raise ValueError(
                f"an image of {np.max(sizes.height)}x{np.max(sizes.width)} at ({top}, {left}) "
                f"does not fit {height}x{width}; resize first, or use LetterBox"
            )
        y, x = self.offset or (down // 2, across // 2)
        return Window(-y, -x, height, width, self.padding_mode, self.fill_value)


@dataclass(frozen=True)
class RandomCrop(Geometric):
    """A rectangle of `size` = (height, width) at a random place, after `Pad(padding, ...)`.

    With `pad_if_needed`, an image that is still too small gains the shortfall on both sides.

    >>> RandomCrop(32, padding=4)(np.zeros((32, 32, 3), np.uint8)).shape
    (32, 32, 3)
    """

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill_value: int | Sequence[int] = 0
    padding_mode: Border = Border.CONSTANT
    is_random: ClassVar[bool] = True
    _pad: ClassVar[Pad]

    def __post_init__(self) -> None:
        check.flag("pad_if_needed", self.pad_if_needed)
        pad = Pad(0 if self.padding is None else self.padding, self.fill_value, self.padding_mode)
        padding = None if self.padding is None else pad.padding
        self._set(size=check.size("size", self.size), _pad=pad)
        self._set(padding=padding, fill_value=pad.fill_value)

    @property
    def fixed_size(self) -> tuple[int, int]:
        return self.size  # type: ignore[return-value]

    def output_size(self, height: int, width: int) -> tuple[int, int]:
        self._padded(Sizes(height, width))
        return self.fixed_size

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        pads, sizes = self._padded(sizes)
        height, width = self.fixed_size
        top, left = draws.below(sizes.height - height + 1), draws.below(sizes.width - width + 1)
        return [*pads, Window(top, left, height, width)]

    def _padded(self, sizes: Sizes) -> tuple[list[Move], Sizes]:
        pads: list[Move] = []
        if self.padding is not None:
            assert isinstance(self.padding, tuple)
            pads.append(self._pad.around(sizes, *self.padding))
            sizes = pads[-1].sizes(sizes)
        height, width = self.fixed_size
        too_small = (sizes.height < height) | (sizes.width < width)
        if anywhere(too_small):
            if not self.pad_if_needed:
                raise ValueError(
                    f"a crop of {height}x{width} does not fit an image of "
                    f"{np.min(sizes.height)}x{np.min(sizes.width)}; "
                    "resize first, or pass pad_if_needed=True"
                )
            lines = (height - sizes.height) * (sizes.height < height)
            columns = (width - sizes.width) * (sizes.width < width)
            pads.append(self._pad.around(sizes, columns, lines, columns, lines))
            sizes = pads[-1].sizes(sizes)
        return pads, sizes
