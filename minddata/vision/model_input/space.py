"""Trading the batch axis for space, and back."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minddata.core import check, memory
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.kernels import space
from minddata.ops.base import OneToOne

__all__ = ["BatchToSpaceND", "SpaceToBatchND"]


@dataclass(frozen=True)
class _BlockOp(OneToOne):
    block_shape: Sequence[int]

    @abstractmethod
    def _shape(self, shape: Shape) -> tuple[Any, ...]:
        """The output's sizes, known where the input's are."""

    def output(self, field: Field) -> Field:
        if field.layout.axes[:1] in (("H",), ("C",)):
            raise ValueError(f"takes a batch, and {field} is one image; put this after batch()")
        if field.shape is None:
            return Field(field.dtype, None, field.layout)
        if len(field.shape) <= (axes := len(self.block_shape)):
            raise ValueError(f"block_shape needs a batch axis and {axes} more, not {field}")
        return Field(field.dtype, self._shape(field.shape), field.layout)


@dataclass(frozen=True)
class BatchToSpaceND(_BlockOp):
    """Interleave groups of the batch along the next axes, one for each entry of `block_shape`.

    `crops` then removes (before, after) from each of those axes. Later axes ride along.

    >>> BatchToSpaceND([2], [[0, 1]])(np.array([[1, 3], [2, 4]])).tolist()
    [[1, 2, 3]]
    """

    crops: Sequence[Sequence[int]]

    def __post_init__(self) -> None:
        block = _block(self.block_shape)
        self._set(block_shape=block, crops=_margins("crops", self.crops, len(block)))

    def _shape(self, shape: Shape) -> tuple[Any, ...]:
        sizes, group = list(shape), math.prod(self.block_shape)
        if shape[0] is not None:
            if shape[0] % group:
                raise ValueError(
                    f"the batch of {shape[0]} is not a multiple of {group}, "
                    f"the product of block_shape {self.block_shape}"
                )
            sizes[0] = shape[0] // group
        for axis, (step, crop) in enumerate(zip(self.block_shape, self.crops, strict=True), 1):
            if (size := shape[axis]) is not None:
                if sum(crop) > size * step:
                    raise ValueError(f"crops {crop} exceed axis {axis}, which has {size * step}")
                sizes[axis] = size * step - sum(crop)
        return tuple(sizes)

    def compute(self, value: Array) -> Array:
        out = memory.empty(self._shape(value.shape), value.dtype)
        space.batch_to_space(value, tuple(self.block_shape), _starts(self.crops), out)
        return out


@dataclass(frozen=True)
class SpaceToBatchND(_BlockOp):
    """Pad with zeros by (before, after) on each block axis, then do the inverse of BatchToSpaceND.

    >>> SpaceToBatchND([2], [[0, 1]])(np.array([[1, 2, 3]])).tolist()
    [[1, 3], [2, 0]]
    """

    paddings: Sequence[Sequence[int]]

    def __post_init__(self) -> None:
        block = _block(self.block_shape)
        self._set(block_shape=block, paddings=_margins("paddings", self.paddings, len(block)))

    def _shape(self, shape: Shape) -> tuple[Any, ...]:
        sizes = list(shape)
        if shape[0] is not None:
            sizes[0] = shape[0] * math.prod(self.block_shape)
        for axis, (step, pad) in enumerate(zip(self.block_shape, self.paddings, strict=True), 1):
            if (size := shape[axis]) is not None:
                sizes[axis], leftover = divmod(size + sum(pad), step)
                if leftover:
                    raise ValueError(
                        f"with paddings {pad}, axis {axis} has {size + sum(pad)}, "
                        f"which is not a multiple of its block_shape entry {step}"
                    )
        return tuple(sizes)

    def compute(self, value: Array) -> Array:
        out = memory.empty(self._shape(value.shape), value.dtype)
        space.space_to_batch(value, tuple(self.block_shape), _starts(self.paddings), out)
        return out


def _block(value: object) -> tuple[int, ...]:
    entries = check.items("block_shape", value)
    if not entries:
        raise ValueError("block_shape must hold at least one value")
    return tuple(check.integer("block_shape", entry, 1) for entry in entries)


def _margins(name: str, value: object, axes: int) -> tuple[tuple[int, ...], ...]:
    pairs = check.items(name, value)
    if len(pairs) != axes or any(np.shape(pair) != (2,) for pair in pairs):
        raise ValueError(
            f"{name} must have shape ({axes}, 2), a (before, after) for each entry of "
            f"block_shape; not {value!r}"
        )
    return tuple(check.integers(name, pair, (2,), 0) for pair in pairs)


def _starts(margins: Sequence[Sequence[int]]) -> tuple[int, ...]:
    return tuple(before for before, _ in margins)
