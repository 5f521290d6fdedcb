"""Coordinate maps: what a geometric op does, drawn for all rows of a morsel at once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.kernels import resize, warp, window
from minddata.kernels.resize import Inter
from minddata.kernels.window import Border
from minddata.ops.pictures import picture_like

if TYPE_CHECKING:
    from PIL.Image import Image

IDENTITY = np.eye(3)
"""The matrix of a row that a warp leaves as it is."""
T = TypeVar("T")
Ints: TypeAlias = int | Array
"""One value for all rows, or one for each."""
Span: TypeAlias = tuple[Ints, Ints]
"""The first pixel along an axis, and the one after the last."""


def at(values: Ints, row: int) -> int:
    return values if isinstance(values, int) else values.item(row)


def of_rows(values: Ints, rows: Array) -> Ints:
    return values if isinstance(values, int) else values[rows]


def anywhere(condition: Any) -> bool:
    return condition if isinstance(condition, bool) else bool(condition.any())


def _per_row(values: Ints) -> Ints:
    return values if isinstance(values, int) else values[:, None]


def _inside(start: Ints, stop: Ints, size: Ints) -> Span:
    first = np.minimum(np.maximum(start, 0), size - 1)
    return first, np.minimum(np.maximum(stop, first + 1), size)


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

    def differ_from(self, other: Sizes) -> bool:
        return anywhere((self.height != other.height) | (self.width != other.width))

    def within_limit(self) -> Sizes:
        """For sizes that follow an image's shape: a thin strip would grow to gigabytes."""
        if anywhere(self.height * self.width > settings.max_image_pixels):
            raise ValueError(
                f"the result would have {np.max(self.height * self.width)} pixels, over the limit "
                f"of {settings.max_image_pixels}; config.set_max_image_pixels() sets another"
            )
        return self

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

    @abstractmethod
    def points(self, xs: Array, ys: Array, rows: Array, before: Sizes) -> tuple[Array, Array]:
        """Where points go, measured from the image's corner. Their last axis goes with `rows`."""

    def needs(self, span: Span, axis: int, before: Ints, after: Ints) -> Span:
        """Input pixels, at least one, that decide this span of the output. Axis 0 is vertical."""
        return 0, before

    def mirrors(self, row: int) -> bool:
        """Whether left and right change places."""
        return False

    def for_masks(self, fill: float) -> Move:
        """The same move without blending, and with this constant."""
        return self

    @property
    def fill(self) -> tuple[float, ...] | None:
        """The constant that this move brings in, if any."""
        return None

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        return picture_like(picture, self.apply(np.asarray(picture), row))


def after_moves(image: Array, moves: Sequence[Move], row: int) -> Array:
    for move in moves:
        image = move.apply(image, row)
    return image


class IndexMove(Move):
    """A move that only picks pixels, along each axis on its own. A run of them is one gather."""

    @abstractmethod
    def trace(self, ys: Array, xs: Array, before: Sizes) -> tuple[Array, Array]:
        """The input lines and columns that these output ones show; -1 for constant padding."""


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

    def needs(self, span: Span, axis: int, before: Ints, after: Ints) -> Span:
        if self.border in (Border.REFLECT, Border.SYMMETRIC):
            return 0, before
        corner = self.left if axis else self.top
        return _inside(span[0] + corner, span[1] + corner, before)

    @property
    def fill(self) -> tuple[float, ...] | None:
        return self.fill_value if self.border is Border.CONSTANT else None

    def points(self, xs: Array, ys: Array, rows: Array, before: Sizes) -> tuple[Array, Array]:
        return xs - of_rows(self.left, rows), ys - of_rows(self.top, rows)

    def for_masks(self, fill: float) -> Move:
        return replace(self, fill_value=(fill,))

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        if self.border is not None:
            return Move.apply_to_picture(self, picture, row)
        top, left = at(self.top, row), at(self.left, row)
        return picture.crop((left, top, left + at(self.width, row), top + at(self.height, row)))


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

    def points(self, xs: Array, ys: Array, rows: Array, before: Sizes) -> tuple[Array, Array]:
        where = of_rows(self.where, rows)
        if self.vertically:
            return xs, np.where(where, of_rows(before.height, rows) - ys, ys)
        return np.where(where, of_rows(before.width, rows) - xs, xs), ys

    def needs(self, span: Span, axis: int, before: Ints, after: Ints) -> Span:
        (start, stop), where = span, self.where & (self.vertically == (axis == 0))
        shift = where * (before - stop - start)
        return start + shift, stop + shift

    def mirrors(self, row: int) -> bool:
        return bool(at(self.where, row))


@dataclass(frozen=True, eq=False)
class Resample(Move):
    height: Ints
    width: Ints
    method: Inter | Array
    like_pillow: bool | Array = False
    """See `minddata.kernels.resize.resize`."""

    def sizes(self, before: Sizes) -> Sizes:
        return Sizes(self.height, self.width)

    def apply(self, image: Array, row: int, out: Array | None = None) -> Array:
        return resize.resize(image, *self._at(row), out, bool(at(self.like_pillow, row)))

    def apply_to_picture(self, picture: Image, row: int) -> Image:
        return resize.resize_picture(picture, *self._at(row))

    def _at(self, row: int) -> tuple[int, int, Inter]:
        method = self.method if isinstance(self.method, Inter) else Inter(self.method.item(row))
        return at(self.height, row), at(self.width, row), method

    def points(self, xs: Array, ys: Array, rows: Array, before: Sizes) -> tuple[Array, Array]:
        return (
            xs * of_rows(self.width, rows) / of_rows(before.width, rows),
            ys * of_rows(self.height, rows) / of_rows(before.height, rows),
        )

    def needs(self, span: Span, axis: int, before: Ints, after: Ints) -> Span:
        reach = resize.radius(self.method) * np.maximum(before, after)
        start, stop = (span[0] * before - reach) // after, (span[1] * before + reach) // after
        return _inside(start, stop + 1, before)

    def for_masks(self, fill: float) -> Move:
        # OpenCV's nearest pixel lies half a pixel off, which is right only beside itself.
        by_centres = (self.method != Inter.NEAREST) | self.like_pillow
        return Resample(self.height, self.width, Inter.NEAREST, by_centres)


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

    def points(self, xs: Array, ys: Array, rows: Array, before: Sizes) -> tuple[Array, Array]:
        matrices = np.array(self.matrices)[rows % len(self.matrices)].transpose(1, 2, 0)
        x, y, depth = (m[0] * (xs - 0.5) + m[1] * (ys - 0.5) + m[2] for m in matrices)
        depth = np.maximum(depth, 1e-9)  # what lies behind the horizon goes far outside
        return x / depth + 0.5, y / depth + 0.5

    def mirrors(self, row: int) -> bool:
        return bool(np.linalg.det(self.matrices[row % len(self.matrices)]) < 0)

    def for_masks(self, fill: float) -> Move:
        return replace(self, method=Inter.NEAREST, fill_value=(fill,))

    @property
    def fill(self) -> tuple[float, ...]:
        return self.fill_value
