"""The few things that all steps come down to, once shapes are known.

An action takes planes with one more axis in front, for the rows of a block, and gives such planes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from minddata.core import memory
from minddata.core.column import Column, Unwritten
from minddata.core.typing import Array
from minddata.kernels.saturate import saturate
from minddata.kernels.taps import Taps

Planes: TypeAlias = Sequence[Array]
Action: TypeAlias = Callable[[Planes], Planes]


@dataclass(frozen=True)
class View:
    """Picks or rearranges values without looking at them."""

    pick: Action

    def __call__(self, planes: Planes) -> Planes:
        return self.pick(planes)


@dataclass(frozen=True)
class Select:
    """A range of indices for each axis, running forwards or backwards."""

    ranges: tuple[range, ...]
    shape: tuple[int, ...]

    def __call__(self, planes: Planes) -> Planes:
        return (planes[0][:, *map(as_slice, self.ranges)],)

    def before(self, order: Sequence[int]) -> Select:
        """The same selection, made before a transposition in place of after it."""
        axes = inverse(order)
        return Select(tuple(self.ranges[a] for a in axes), tuple(self.shape[a] for a in axes))


@dataclass(frozen=True)
class Transpose:
    order: tuple[int, ...]

    def __call__(self, planes: Planes) -> Planes:
        return [plane.transpose(0, *[axis + 1 for axis in self.order]) for plane in planes]


@dataclass(frozen=True)
class Convert:
    source: np.dtype[Any]
    target: np.dtype[Any]

    def __call__(self, planes: Planes) -> Planes:
        return [saturate(plane, self.target) for plane in planes]

    @property
    def only_widens_bytes(self) -> bool:
        return bool(self.source == np.uint8 and self.target == np.float32)


@dataclass(frozen=True, eq=False)
class Pass:
    """One run of `kernels.separable.resample` over (..., H, W, C), with its arguments."""

    ys: Taps
    xs: Taps
    affine: Array
    dtype: np.dtype[Any]
    converts_color: bool = False
    rounds: tuple[bool, bool, bool] = (False, False, False)
    reverses_channels: bool = False
    order: tuple[int, ...] | None = None
    """A transposition of the result."""

    def __call__(self, planes: Planes) -> Planes:
        result = memory.empty((len(planes[0]), *self.row_shape(planes)), self.dtype)
        self.write(planes, result)
        return (result,)

    def row_shape(self, planes: Planes) -> tuple[int, ...]:
        shape = (*planes[0].shape[1:-3], self.ys.size, self.xs.size, self.affine.shape[2])
        return tuple([shape[axis] for axis in self.order]) if self.order else shape

    def write(self, planes: Planes, out: Array) -> None:
        from minddata.kernels.separable import resample

        if self.order:
            out = out.transpose(0, *[axis + 1 for axis in inverse(self.order)])
        if self.reverses_channels:
            out = out[..., ::-1]
        resample(planes, self.ys, self.xs, self.rounds, self.affine, out)

    @property
    def blends(self) -> bool:
        return self.ys.blends or self.xs.blends

    def then(self, later: Action) -> Pass | None:
        """One pass that gives the very bits of this one followed by `later`, if there is one."""
        if self.order is not None:
            return None
        if isinstance(later, Transpose):
            return replace(self, order=later.order)
        if isinstance(later, Convert) and later.only_widens_bytes:
            return replace(self, dtype=later.target)
        if isinstance(later, Select):
            return self._then_select(later)
        return self._then_pass(later) if isinstance(later, Pass) else None

    def _then_select(self, select: Select) -> Pass | None:
        *leading, ys, xs, channels = select.ranges
        whole = [range(size) for size in select.shape]
        if leading != whole[:-3] or channels not in (whole[-1], whole[-1][::-1]):
            return None
        return replace(
            self,
            ys=self.ys.select(as_slice(ys)),
            xs=self.xs.select(as_slice(xs)),
            reverses_channels=self.reverses_channels != (channels != whole[-1]),
        )

    def _then_pass(self, later: Pass) -> Pass | None:
        if later.converts_color or (later.blends and (self.blends or len(self.affine))):
            return None
        affine = later.affine[..., ::-1] if self.reverses_channels else later.affine
        return replace(
            self,
            ys=self.ys.then(later.ys),
            xs=self.xs.then(later.xs),
            affine=_joined(self.affine, affine),
            rounds=(self.rounds[0], *(later if later.blends else self).rounds[1:]),
        )


class LastPass(Unwritten):
    """Blocks of rows whose last pass waits until their place in a batch is known."""

    def __init__(self, blocks: Sequence[tuple[Pass, Planes]], row_shape: tuple[int, ...]) -> None:
        self._blocks = blocks
        self.shape = (sum(len(planes[0]) for _, planes in blocks), *row_shape)
        self.dtype = blocks[0][0].dtype

    def write(self, out: Array) -> None:
        for last, planes in self._blocks:
            count = len(planes[0])
            last.write(planes, out[:count].reshape(count, *last.row_shape(planes)))
            out = out[count:]

    @classmethod
    def join(cls, parts: Sequence[LastPass]) -> Column:
        if len({(part.shape[1:], part.dtype) for part in parts}) > 1:
            return super().join(parts)
        return cls([block for part in parts for block in part._blocks], parts[0].shape[1:])


def _joined(first: Array, second: Array) -> Array:
    """A subtraction and then a division take one row."""
    if len(first) and len(second) and (first[-1, 1] == 1).all() and not second[0, 0].any():
        return np.concatenate([first[:-1], [[first[-1, 0], second[0, 1]]], second[1:]])
    return np.concatenate([first, second])


def as_slice(indices: range) -> slice:
    if not indices:
        return slice(0)
    return slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(order.index, range(len(order))))


def reshape(shape: tuple[int, ...]) -> View:
    return View(lambda planes: (planes[0].reshape(len(planes[0]), *shape),))
