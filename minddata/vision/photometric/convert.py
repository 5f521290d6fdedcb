"""From pixels to a model's input: range, dtype and layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.dtype import FLOAT32, UINT8, DataType
from minddata.core.layout import Layout
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import pointwise
from minddata.ops.base import OneToOne, Op, Transform
from minddata.ops.cast import CastTo
from minddata.ops.kinds import Pointwise, check_channels_last, check_image, check_numbers
from minddata.ops.shortcuts import OnArrays


@dataclass(frozen=True)
class Rescale(OnArrays, Pointwise):
    """`image * rescale + shift`, as float32.

    >>> Rescale(0.5, 1)(np.uint8([[2, 4]])).tolist()
    [[2.0, 3.0]]
    """

    rescale: float
    shift: float
    is_faster_than_a_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check.number("rescale", self.rescale)
        check.number("shift", self.shift)

    def output(self, field: Field) -> Field:
        check_numbers(field)
        if field.role is not None:
            check_image(field)
        return Field(FLOAT32, field.shape, field.layout)

    def compute(self, value: Array) -> Array:
        return pointwise.rescale(value, *self._terms)

    @cached_property
    def _terms(self) -> tuple[float, float]:
        return float(np.float32(self.rescale)), float(np.float32(self.shift))


@dataclass(frozen=True)
class Normalize(OnArrays, Pointwise):
    """`(image - mean) / std` for each channel, as float32. It does not divide by 255.

    >>> Normalize([10, 20], [2, 4])(np.uint8([[[12, 12]]])).tolist()
    [[[1.0, -2.0]]]
    """

    mean: Sequence[float]
    std: Sequence[float]
    is_hwc: bool = True
    is_faster_than_a_table: ClassVar[bool] = True

    def __post_init__(self) -> None:
        mean, std = check.numbers("mean", self.mean), check.numbers("std", self.std)
        if not mean or len(mean) != len(std):
            raise ValueError(f"mean and std need one value per channel, not {mean} and {std}")
        if min(std) <= 0:
            raise ValueError(f"std must be positive, not {std}")
        check.flag("is_hwc", self.is_hwc)
        self._set(mean=mean, std=std)

    @property
    def reads_channels_first(self) -> bool:
        return not self.is_hwc

    def output(self, field: Field) -> Field:
        check_image(field)
        if field.dtype == UINT8 and all(0 < value < 1 for value in (*self.mean, *self.std)):
            raise ValueError(
                "mean and std are for values in 0..1, and the image is uint8; "
                "multiply both by 255, or put Rescale(1 / 255, 0) first"
            )
        if len(self.mean) > 1:
            self.check_channels(field)
        return Field(FLOAT32, field.shape, field.layout)

    def check_channels(self, field: Field) -> None:
        axis, shape = self.axis, field.shape
        channels = None if shape is None else shape[axis] if len(shape) > 2 else 1
        is_elsewhere = len(axes := field.layout.axes) > 2 and axes[axis] != "C"
        if is_elsewhere or channels not in (None, len(self.mean)):
            raise ValueError(
                f"with is_hwc={self.is_hwc} it takes {len(self.mean)} channels on axis {axis}, "
                f"not {field}; check is_hwc and the number of means"
            )

    @property
    def axis(self) -> int:
        return -1 if self.is_hwc else -3

    def compute(self, value: Array) -> Array:
        return pointwise.normalize(value, self.mean, self.std, self.axis)


@dataclass(frozen=True)
class NormalizePad(Transform):
    """`Normalize`, and one more channel of zeros, as "float32" or "float16".

    >>> NormalizePad([10, 20], [2, 4])(np.uint8([[[12, 12]]])).tolist()
    [[[1.0, -2.0, 0.0]]]
    """

    mean: Sequence[float]
    std: Sequence[float]
    dtype: str = "float32"
    is_hwc: bool = True

    def __post_init__(self) -> None:
        plain = Normalize(self.mean, self.std, self.is_hwc)
        self._set(mean=plain.mean, std=plain.std)
        check.one_of("dtype", self.dtype, ("float32", "float16"))

    def parts(self) -> Sequence[Op]:
        # Bytes are cheaper to pad than floats.
        pad = _AddChannel(Normalize(self.mean, self.std, self.is_hwc))
        normalize = Normalize((*self.mean, 0), (*self.std, 1), self.is_hwc)
        return (pad, normalize, ToType(self.dtype))[: 2 if self.dtype == "float32" else 3]


@dataclass(frozen=True)
class _AddChannel(OneToOne):
    before: Normalize

    @property
    def name(self) -> str:
        return "NormalizePad"

    def output(self, field: Field) -> Field:
        self.before.output(field)
        self.before.check_channels(field)
        if field.shape is None:
            return Field(field.dtype)
        shape = list(field.shape)
        if len(shape) == 2:
            shape.insert(2 if self.before.is_hwc else 0, 1)
        shape[self.before.axis] = len(self.before.mean) + 1
        return Field(field.dtype, tuple(shape), field.layout if len(field.shape) > 2 else Layout())

    def compute(self, value: Array) -> Array:
        return pointwise.with_empty_channel(value, self.before.axis)


class ToType(OnArrays, CastTo):
    """Cast as `transforms.TypeCast` does. It does not scale.

    >>> ToType("float32")(np.uint8([[0, 255]])).tolist()
    [[0.0, 255.0]]
    """


@dataclass(frozen=True)
class HWC2CHW(OnArrays, Pointwise):
    """(H, W, C) to (C, H, W). An (H, W) image stays as it is.

    >>> HWC2CHW()(np.zeros((4, 5, 3), np.uint8)).shape
    (3, 4, 5)
    """

    moves_channels_first: ClassVar[bool] = True
    is_faster_than_a_table: ClassVar[bool] = True

    def output(self, field: Field) -> Field:
        check_image(field)
        if not field.layout.empty:
            check_channels_last(field)
        if field.shape is None or len(field.shape) == 2:
            return Field(field.dtype, field.shape, field.layout)
        *leading, height, width, channels = field.shape
        layout = Layout.of((*(field.layout.axes[:-3] or "?" * len(leading)), *"CHW"))
        return Field(field.dtype, (*leading, channels, height, width), layout)

    def compute(self, value: Array) -> Array:
        return value if value.ndim == 2 else pointwise.channels_first(value)


@dataclass(frozen=True)
class ToTensor(OnArrays, Pointwise):
    """Divide by 255, and turn (H, W, C) into (C, H, W), or (H, W) into (1, H, W).

    >>> ToTensor()(np.uint8([[0, 255]])).tolist()
    [[[0.0, 1.0]]]
    """

    output_type: object = np.float32
    is_faster_than_a_table: ClassVar[bool] = True
    moves_channels_first: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self._set(output_type=check.number_type("output_type", self.output_type))

    def output(self, field: Field) -> Field:
        if field.shape is not None and len(field.shape) == 2:
            field = Field(field.dtype, (*field.shape, 1))
        return replace(HWC2CHW().output(field), dtype=DataType(self.output_type))

    def compute(self, value: Array) -> Array:
        # MindSpore multiplies by the reciprocal, which differs from division in the last bit.
        scaled = pointwise.scaled_planes(value[..., None] if value.ndim == 2 else value, 1 / 255)
        return scaled if self._dtype == scaled.dtype else pointwise.cast(scaled, self._dtype)

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        return DataType(self.output_type).as_numpy()
