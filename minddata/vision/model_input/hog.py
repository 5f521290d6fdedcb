"""Histograms of oriented gradients, whole and stage by stage."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.dtype import FLOAT32, UINT8, UNKNOWN, DataType
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.ops.shortcuts import CalledByRow
from minddata.vision.model_input.hog_info import HOGInfo, HOGNormType, PhaseType

_INT16 = DataType("int16")
_USUAL = HOGInfo()


@dataclass(frozen=True)
class _Stage(CalledByRow):
    """Works on each image alone, so one kernel call takes a batch, or all rows of one shape."""

    info: HOGInfo = _USUAL
    inputs: ClassVar[dict[str, DataType]]

    def __post_init__(self) -> None:
        if not isinstance(self.info, HOGInfo):
            raise TypeError(f"info must be a HOGInfo, not {self.info!r}")

    @abstractmethod
    def _outputs(self, *fields: Field) -> list[Field]: ...

    @abstractmethod
    def _compute(self, *stacks: Array) -> list[Array]:
        """Arrays in and out have a first axis of rows."""

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        if len(fields) != len(self.inputs):
            raise ValueError(f"takes {' and '.join(self.inputs)}, not {len(fields)} columns")
        for (name, dtype), field in zip(self.inputs.items(), fields, strict=True):
            if field.dtype not in (dtype, UNKNOWN):
                raise TypeError(f"{name} must be {dtype}, not {field}")
        return self._outputs(*fields)

    def call(self, *values: Any) -> Any:
        stacks = self._compute(*[np.asarray(value)[None] for value in values])
        return stacks[0][0] if len(stacks) == 1 else tuple(stack[0] for stack in stacks)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        loaded = [column.load(values) for values in columns]
        dense = [values for values in loaded if isinstance(values, np.ndarray)]
        if len(dense) == len(loaded):
            return list(self._compute(*dense))
        rows = zip(*map(column.rows, loaded), strict=True)
        results = [self._compute(*(value[None] for value in row)) for row in rows]
        return [[stack[0] for stack in stacks] for stacks in zip(*results, strict=True)]

    @property
    def _is_signed(self) -> bool:
        return self.info.phase_type is PhaseType.SIGNED


@dataclass(frozen=True)
class _FromImage(_Stage):
    border_mode: str = "replicate"
    constant_border_value: int = 0
    inputs: ClassVar[dict[str, DataType]] = {"image": UINT8}

    def __post_init__(self) -> None:
        super().__post_init__()
        check.one_of("border_mode", self.border_mode, ("replicate", "constant", "undefined"))
        value = check.integer("constant_border_value", self.constant_border_value, 0, 255)
        if value and self.border_mode != "constant":
            raise ValueError("constant_border_value needs border_mode='constant'")
        self._set(constant_border_value=value)

    @property
    def _border(self) -> int | None:
        return self.constant_border_value if self.border_mode == "constant" else None


@dataclass(frozen=True)
class HOG(_FromImage):
    """From a grey uint8 image to float32 (blocks down, blocks across, features per block).

    The image is (H, W) or (H, W, 1), after any batch axes. `border_mode` says what lies outside it:
    "replicate", "constant", or "undefined" for no preference, which replicates.

    >>> HOG()(np.zeros((128, 64), np.uint8)).shape
    (15, 7, 36)
    """

    def _outputs(self, *fields: Field) -> list[Field]:
        cells = _cells_shape(self.info, "image", fields[0])
        return [Field(FLOAT32, _blocks_shape(self.info, "image", cells))]

    def _compute(self, *stacks: Array) -> list[Array]:
        from minddata.kernels import hog  # loads numba

        leading, images = _planes(stacks[0])
        cell, bins = self.info.cell_size, self.info.num_bins
        cells = hog.cells_of_images(images, self._border, cell, bins, self._is_signed)
        return [_blocks(self.info, cells.reshape(*leading, *cells.shape[1:]))]


@dataclass(frozen=True)
class HOGGradient(_FromImage):
    """From what HOG takes to the int16 magnitude and uint8 phase of each pixel's gradient.

    >>> [values.tolist() for values in HOGGradient()(np.uint8([[0, 3], [4, 7]]))]
    [[[5, 5], [5, 5]], [[53, 53], [53, 53]]]
    """

    keeps_column_count: ClassVar[bool] = False

    def _outputs(self, *fields: Field) -> list[Field]:
        (image,) = fields
        _grey_shape("image", image)
        return [Field(dtype, image.shape, image.layout) for dtype in (_INT16, UINT8)]

    def _compute(self, *stacks: Array) -> list[Array]:
        from minddata.kernels import hog  # loads numba

        results = hog.gradients(_planes(stacks[0])[1], self._is_signed, self._border)
        return [result.reshape(stacks[0].shape) for result in results]


@dataclass(frozen=True)
class HOGOrientationBinning(_Stage):
    """From an int16 magnitude and a uint8 phase to float32 (cells down, cells across, bins).

    >>> HOGOrientationBinning()(np.ones((8, 8), np.int16), np.zeros((8, 8), np.uint8)).tolist()
    [[[32.0, 32.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]]]
    """

    inputs: ClassVar[dict[str, DataType]] = {"magnitude": _INT16, "phase": UINT8}
    keeps_column_count: ClassVar[bool] = False

    def _outputs(self, *fields: Field) -> list[Field]:
        magnitude, phase = fields
        if magnitude.shape is not None and phase.shape is not None:
            sizes = zip(magnitude.shape, phase.shape, strict=False)
            differ = any(a != b and None not in (a, b) for a, b in sizes)
            if differ or len(magnitude.shape) != len(phase.shape):
                raise ValueError(f"magnitude and phase differ in shape: {magnitude} and {phase}")
        return [Field(FLOAT32, _cells_shape(self.info, "magnitude", magnitude))]

    def _compute(self, *stacks: Array) -> list[Array]:
        from minddata.kernels import hog  # loads numba

        (leading, magnitude), (_, phase) = map(_planes, stacks)
        cell, bins = self.info.cell_size, self.info.num_bins
        cells = hog.cells_of_gradients(magnitude, phase, cell, bins, self._is_signed)
        return [cells.reshape(*leading, *cells.shape[1:])]


@dataclass(frozen=True)
class HOGBlockNormalization(_Stage):
    """From HOGOrientationBinning's cells to what HOG gives.

    >>> HOGBlockNormalization()(np.ones((3, 2, 9), np.float32)).shape
    (2, 1, 36)
    """

    inputs: ClassVar[dict[str, DataType]] = {"cells": FLOAT32}

    def _outputs(self, *fields: Field) -> list[Field]:
        shape, bins = fields[0].shape, self.info.num_bins
        if shape is not None and (len(shape) < 3 or shape[-1] not in (bins, None)):
            raise ValueError(f"cells must be (..., down, across, {bins} bins), not {fields[0]}")
        return [Field(FLOAT32, _blocks_shape(self.info, "cells", shape))]

    def _compute(self, *stacks: Array) -> list[Array]:
        return [_blocks(self.info, stacks[0])]


def _blocks(info: HOGInfo, cells: Array) -> Array:
    from minddata.kernels import hog  # loads numba

    leading, norm = cells.shape[:-3], info.normalization_type
    clip = info.l2_hyst_threshold if norm is HOGNormType.L2HYS_NORM else None
    flat = cells.reshape(math.prod(leading), *cells.shape[-3:])
    block, stride = info.cells_per_block, info.cells_per_block_stride
    blocks = hog.blocks(flat, block, stride, norm is HOGNormType.L1_NORM, clip)
    return blocks.reshape(*leading, *blocks.shape[1:])


def _has_channel_axis(shape: Shape) -> bool:
    """Arrays carry no layout, so a short last axis is taken for channels, not for a width."""
    return len(shape) > 2 and shape[-1] in (1, 2, 3, 4)


def _planes(stack: Array) -> tuple[tuple[int, ...], Array]:
    """The axes before the height, and the images as (count, H, W)."""
    *leading, height, width = stack.shape[: -1 if _has_channel_axis(stack.shape[1:]) else None]
    return tuple(leading), stack.reshape(math.prod(leading), height, width)


def _grey_shape(name: str, field: Field) -> Shape | None:
    """(..., H, W), or None while the last axis may be either the width or the channels."""
    shape, layout = field.shape, field.layout
    if shape is None:
        return None
    channel = layout.index("C") if "C" in layout else -1 if _has_channel_axis(shape) else None
    if len(shape) < 2 or (channel is not None and shape[channel] not in (1, None)):
        advice = "decode it" if len(shape) == 1 else "convert it to grey"
        raise ValueError(f"{name} must be (..., H, W) or (..., H, W, 1), not {field}; {advice}")
    if _has_channel_axis(shape) or layout.axes[-1:] == ("C",):
        return shape[:-1]
    return None if len(shape) > 2 and shape[-1] is None and layout.empty else shape


def _cells_shape(info: HOGInfo, name: str, field: Field) -> Shape | None:
    if (shape := _grey_shape(name, field)) is None:
        return None
    sizes = zip(shape[-2:], info.cell_size[::-1], strict=True)
    counts = [None if pixels is None else pixels // cell for pixels, cell in sizes]
    if 0 in counts:
        raise ValueError(f"{name} {field} is smaller than cell_size {info.cell_size}")
    return (*shape[:-2], *counts, info.num_bins)


def _blocks_shape(info: HOGInfo, name: str, cells: Shape | None) -> Shape | None:
    if cells is None:
        return None
    *leading, rows, columns, _ = cells
    # An unknown size stands in as one block.
    width = info.block_size[0] if columns is None else columns * info.cell_size[0]
    height = info.block_size[1] if rows is None else rows * info.cell_size[1]
    across, down = info.block_positions((width, height)) if width and height else (0, 0)
    if not (across and down):
        raise ValueError(f"{name} must cover at least one block of block_size {info.block_size}")
    return (*leading, rows and down, columns and across, info.features_per_block)
