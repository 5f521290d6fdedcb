"""Coordinate maps: what a geometric op does, drawn for all rows of a morsel at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from minddata.core.typing import Array
from minddata.kernels import resize, warp, window
from minddata.kernels.resize import Inter
from minddata.kernels.window import Border

if TYPE_CHECKING:
    from PIL.Image import Image

IDENTITY = np.eye(3)
"""The matrix of a row that a warp leaves as it is."""
T = TypeVar("T")
Ints: TypeAlias = int | Array
"""One value for all rows, or one for each."""


def at(values: Ints, row: int) -> int:
    return values if isinstance(values, int) else values.item(row)


def anywhere(condition: Any) -> bool:
    return condition if isinstance(condition, bool) else bool(condition.any())


def _per_row(values: Ints) -> Ints:
    return values if isinstance(values, int) else values[:, None]


class Sizes(NamedTuple):
    height: Ints
    width: Ints

    @classmethod
    def of(cls, sizes: list[tuple[int, ...]]) -> Sizes:
        return cls(*sizes[0]) if len(set(sizes)) == 1 else cls(*np.array(sizes).T)

    @property
    def are_equal(self) -> bool:
        return isinstance(self.height, int) and isinstance(self.width, int)

    @property
    def of_all(self) -> tuple[int, int]:
        """The one size, where they are equal."""
        return int(self.height), int(self.width)

    def beside(self, values: Sequence[T]) -> Iterable[tuple[int, int, T]]:
        """Height, width and value: once if all rows share them, or else for each row."""
        if self.are_equal:
            return [(*self.of_all, value) for value in values]
        heights, widths = (each.tolist() for each in np.broadcast_arrays(*self))
        return zip(heights, widths, list(values) * (len(heights) // len(values)), strict=True)


class Move(ABC):
    @abstractmethod
    def sizes(self, before: Sizes) -> Sizes: ...

    @abstractmethod
    def apply(self, image: Array, row: int) -> Array: ...

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        from PIL.Image import frombytes

        pixels = self.apply(np.asarray(picture), row)
        data = np.packbits(pixels, axis=1) if picture.mode == "1" else pixels
        result = frombytes(picture.mode, (pixels.shape[1], pixels.shape[0]), data.tobytes())
        if picture.palette is not None:
            result.putpalette(picture.palette)
        return result


class IndexMove(Move):
    """A move that only picks pixels, along each axis on its own. A run of them is one gather."""

    @abstractmethod
    def trace(self, ys: Array, xs: Array, before: Sizes) -> tuple[Array, Array]:
        """The input lines and columns that these output ones show; -1 for constant padding."""

    @property
    def fill(self) -> tuple[float, ...] | None:
        """The constant that this move brings in, if any."""
        return None


@dataclass(frozen=True, eq=False)
class Window(IndexMove):
    """A rectangle of the image. Where it reaches outside, it pads."""

    top: Ints
    left: Ints
    height: Ints
    width: Ints
    border: Border | None = None
    """None if the rectangle is known to lie inside."""
    fill_value: tuple[float, ...] = (0,)

    def sizes(self, before: Sizes) -> Sizes:
        return Sizes(self.height, self.width)

    def apply(self, image: Array, row: int) -> Array:
        corner = at(self.top, row), at(self.left, row)
        size = at(self.height, row), at(self.width, row)
        return window.window(image, *corner, *size, self.border or Border.EDGE, self.fill_value)

    def trace(self, ys: Array, xs: Array, before: Sizes) -> tuple[Array, Array]:
        ys, xs = ys + _per_row(self.top), xs + _per_row(self.left)
        if self.border is None:
            return ys, xs
        return (
            window.source_index(ys, _per_row(before.height), self.border),
            window.source_index(xs, _per_row(before.width), self.border),
        )

    @property
    def fill(self) -> tuple[float, ...] | None:
        return self.fill_value if self.border is Border.CONSTANT else None


@dataclass(frozen=True, eq=False)
class Mirror(IndexMove):
    vertically: bool
    where: bool | Array = True

    def sizes(self, before: Sizes) -> Sizes:
        return before

    def apply(self, image: Array, row: int) -> Array:
        return window.flip(image, self.vertically) if at(self.where, row) else image

    def trace(self, ys: Array, xs: Array, before: Sizes) -> tuple[Array, Array]:
        where = _per_row(self.where)
        if self.vertically:
            return np.where(where, _per_row(before.height) - 1 - ys, ys), xs
        return ys, np.where(where, _per_row(before.width) - 1 - xs, xs)


@dataclass(frozen=True, eq=False)
class Resample(Move):
    height: Ints
    width: Ints
    method: Inter

    def sizes(self, before: Sizes) -> Sizes:
        return Sizes(self.height, self.width)

    def apply(self, image: Array, row: int, out: Array | None = None) -> Array:
        return resize.resize(image, at(self.height, row), at(self.width, row), self.method, out)

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        size = at(self.height, row), at(self.width, row)
        return resize.resize_picture(picture, *size, self.method)


@dataclass(frozen=True, eq=False)
class Warp(Move):
    matrices: Sequence[Array]
    """One for all rows, or one for each. See `minddata.kernels.warp`."""
    height: Ints
    width: Ints
    method: Inter
    fill_value: tuple[float, ...] = (0,)

    def sizes(self, before: Sizes) -> Sizes:
        return Sizes(self.height, self.width)

    def apply(self, image: Array, row: int) -> Array:
        matrix = self.matrices[row % len(self.matrices)]
        if matrix is IDENTITY:
            return image
        size = at(self.height, row), at(self.width, row)
        return warp.warp(image, matrix, *size, self.method, self.fill_value)

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        has_indices = picture.mode in ("1", "P", "PA")
        move = replace(self, method=Inter.NEAREST) if has_indices else self
        return Move.apply_to_picture(move, picture, row)
