"""From one colour space or channel order to another."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import ClassVar

import cv2
import numpy as np

from minddata.core import check
from minddata.core.dtype import DataType
from minddata.core.layout import Layout
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import colour
from minddata.ops.base import OneToOne
from minddata.ops.kinds import check_channels_last, check_image
from minddata.vision.photometric.base import (
    PIXEL_TYPES,
    ImageOp,
    Photometric,
    Sometimes,
    check_channels,
    check_pixel_type,
)

__all__ = ["ConvertColor", "ConvertMode", "Grayscale", "HsvToRgb", "RandomGrayscale", "RgbToHsv"]


class ConvertMode(IntEnum):
    """The conversions of `ConvertColor`, with OpenCV's names and numbers."""

    COLOR_BGR2BGRA = 0
    COLOR_RGB2RGBA = 0
    COLOR_BGRA2BGR = 1
    COLOR_RGBA2RGB = 1
    COLOR_BGR2RGBA = 2
    COLOR_RGB2BGRA = 2
    COLOR_RGBA2BGR = 3
    COLOR_BGRA2RGB = 3
    COLOR_BGR2RGB = 4
    COLOR_RGB2BGR = 4
    COLOR_BGRA2RGBA = 5
    COLOR_RGBA2BGRA = 5
    COLOR_BGR2GRAY = 6
    COLOR_RGB2GRAY = 7
    COLOR_GRAY2BGR = 8
    COLOR_GRAY2RGB = 8
    COLOR_GRAY2BGRA = 9
    COLOR_GRAY2RGBA = 9
    COLOR_BGRA2GRAY = 10
    COLOR_RGBA2GRAY = 11


def _converted(field: Field, counts: tuple[int, ...], channels: int) -> Field:
    """What OpenCV makes of images with one of `counts` channels. One grey image is (H, W)."""
    check_channels_last(field)
    check_pixel_type(field, PIXEL_TYPES[:3])
    check_channels(field, counts)
    if field.shape is None:
        return Field(field.dtype)
    if len(field.shape) > 3:
        return Field(field.dtype, (*field.shape[:-1], channels), field.layout)
    if channels == 1:
        return Field(field.dtype, field.shape[:2])
    return Field(field.dtype, (*field.shape[:2], channels), Layout("HWC"))


def _convert(images: Array, code: int) -> Array:
    if images.ndim <= 3:
        return cv2.cvtColor(images, code)
    lines = images.reshape(-1, *images.shape[-2:])
    return cv2.cvtColor(lines, code).reshape(*images.shape[:-1], -1)


@dataclass(frozen=True)
class ConvertColor(ImageOp):
    """Reorder channels, add or drop alpha, or go between colour and (H, W) grey.

    >>> ConvertColor(ConvertMode.COLOR_RGB2BGR)(np.uint8([[[1, 2, 3]]])).tolist()
    [[[3, 2, 1]]]
    """

    convert_mode: ConvertMode

    def __post_init__(self) -> None:
        check.member("convert_mode", self.convert_mode, ConvertMode)

    def output(self, field: Field) -> Field:
        spaces = self.convert_mode.name.removeprefix("COLOR_").split("2")
        before, after = (1 if space == "GRAY" else len(space) for space in spaces)
        return _converted(field, (1,) if before == 1 else (3, 4), after)

    def compute(self, value: Array) -> Array:
        return _convert(value, self.convert_mode)


@dataclass(frozen=True)
class Grayscale(ImageOp):
    """The luma of each pixel, as an (H, W) image or in 3 equal channels. Alpha is dropped.

    >>> Grayscale()(np.uint8([[[255, 0, 0], [0, 255, 0]]])).tolist()
    [[76, 150]]
    """

    num_output_channels: int = 1

    def __post_init__(self) -> None:
        if check.integer("num_output_channels", self.num_output_channels) not in (1, 3):
            raise ValueError(f"num_output_channels must be 1 or 3, not {self.num_output_channels}")

    def output(self, field: Field) -> Field:
        return _converted(field, (1, 3, 4), self.num_output_channels)

    def compute(self, value: Array) -> Array:
        if value.ndim > 2 and value.shape[-1] > 1:
            value = _convert(value, cv2.COLOR_RGB2GRAY)
        if self.num_output_channels == 3:
            return _convert(value, cv2.COLOR_GRAY2RGB)
        return value[..., 0] if value.ndim == 3 else value


class _GreyInEachChannel(Photometric):
    @property
    def name(self) -> str:
        return "RandomGrayscale"

    def adjust(self, image: Array) -> Array:
        if image.dtype.char == "d":  # which OpenCV does not convert
            return colour.saturation(image, 0)
        return image if image.ndim == 2 else _THREE_GREYS.compute(image)


_THREE_GREYS = Grayscale(3)


@dataclass(frozen=True)
class RandomGrayscale(Sometimes):
    """`Grayscale` with probability `prob`. The number of channels stays.

    >>> RandomGrayscale(1.0)(np.uint8([[[255, 0, 0]]])).tolist()
    [[[76, 76, 76]]]
    """

    prob: float = 0.1

    @property
    def twin(self) -> ImageOp:
        return _GreyInEachChannel()


@dataclass(frozen=True)
class _BetweenRgbAndHsv(OneToOne):
    is_hwc: bool = False
    _CHUNK: ClassVar[int] = 4096  # pixels whose temporaries stay in the cache

    def __post_init__(self) -> None:
        check.flag("is_hwc", self.is_hwc)

    @abstractmethod
    def _convert(self, planes: Array) -> Array: ...

    def output(self, field: Field) -> Field:
        check_image(field)
        check_channels(field, (3,), -1 if self.is_hwc else -3)
        return replace(field, dtype=DataType("float64"), role=None, foreign_type=None)

    def compute(self, value: Array) -> Array:
        result = np.empty(value.shape, np.float64)
        pixels = value.size // 3 if self.is_hwc else value.shape[-2] * value.shape[-1]
        sources, targets = (
            each.reshape(1, pixels, 3).swapaxes(1, 2)
            if self.is_hwc
            else each.reshape(-1, 3, pixels)
            for each in (value, result)
        )
        for source, target in zip(sources, targets, strict=True):
            for start in range(0, pixels, self._CHUNK):
                part = np.s_[:, start : start + self._CHUNK]
                target[part] = self._convert(source[part].astype(np.float64, order="C"))
        return result


class RgbToHsv(_BetweenRgbAndHsv):
    """RGB to float64 HSV. Hue and saturation lie in 0..1, and value keeps the input's scale.

    The image is (C, H, W), or (H, W, C) with `is_hwc`.

    >>> RgbToHsv(is_hwc=True)(np.float32([[[0, 0.5, 0.5]]])).tolist()
    [[[0.5, 1.0, 0.5]]]
    """

    def _convert(self, planes: Array) -> Array:
        return colour.rgb_to_hsv(planes)


class HsvToRgb(_BetweenRgbAndHsv):
    """The inverse of `RgbToHsv`, as float64.

    >>> HsvToRgb(is_hwc=True)(np.float32([[[0.5, 1, 0.5]]])).tolist()
    [[[0.0, 0.5, 0.5]]]
    """

    def _convert(self, planes: Array) -> Array:
        return colour.hsv_to_rgb(planes)
