"""Pixels to encoded bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from minddata.core import check
from minddata.core.column import Column
from minddata.core.dtype import UINT8, UNKNOWN, DataType
from minddata.core.keys import Draws
from minddata.core.roles import EncodedImage, Mask
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.core.values import as_array
from minddata.kernels import encode
from minddata.ops.base import OneToOne
from minddata.ops.kinds import check_channels_last
from minddata.ops.pictures import Pictures
from minddata.ops.shortcuts import CalledByRow

_DEFAULT_QUALITY, _DEFAULT_LEVEL = 90, 6
_DTYPES = {"jpeg": (UINT8,), "png": (UINT8, DataType("uint16"))}
_CHANNELS = {"jpeg": (1, 3), "png": (1, 3, 4)}
_MAX_SIDE = {"jpeg": 65_500, "png": 1_000_000}  # of libjpeg and libpng


@dataclass(frozen=True)
class Encode(CalledByRow, OneToOne):
    """An image to the bytes of a "jpeg" or "png" file, which exports store as an image.

    JPEG takes grey or RGB uint8, at a `quality` of 1 to 100. PNG loses nothing, and also takes
    RGBA, uint16 and masks; `Decode()` gives a mask back as one.

    >>> Encode("png")(np.zeros((2, 2, 3), np.uint8))[1:4].tobytes()
    b'PNG'
    """

    format: str = "jpeg"
    quality: int = _DEFAULT_QUALITY

    def __post_init__(self) -> None:
        check.one_of("format", self.format, tuple(_DTYPES))
        self._set(quality=check.integer("quality", self.quality, 1, 100))
        if self.format == "png" and self.quality != _DEFAULT_QUALITY:
            raise ValueError("PNG loses nothing, so it takes no quality")

    def output(self, field: Field) -> Field:
        mask = field.role if isinstance(field.role, Mask) else None
        if mask and self.format != "png":
            raise ValueError('JPEG would change the class ids of a mask; use Encode("png")')
        _check_fits(field, self.format)
        return Field(UINT8, (None,), role=EncodedImage(mask))

    def compute(self, value: Array) -> Array:
        if self.format == "png":
            return encode.png(value, _DEFAULT_LEVEL)
        return encode.jpeg(value, self.quality)

    def call(self, *values: Any) -> Any:
        _check_mode(self.name, values[0])
        return self.compute(as_array(values[0]))

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        if isinstance(values := columns[0], Pictures):
            return [list(map(self.call, values.images))]
        return super().apply(columns, draws)


def encode_jpeg(image: Any, quality: int = 75) -> Array:
    """A grey or RGB uint8 image as a JPEG of `quality` 1 to 100, in 1-D uint8.

    >>> encode_jpeg(np.zeros((2, 2), np.uint8))[:2].tolist()
    [255, 216]
    """
    quality = check.integer("quality", quality, 1, 100)
    return encode.jpeg(_pixels("encode_jpeg", image, "jpeg"), quality)


def encode_png(image: Any, compression_level: int = _DEFAULT_LEVEL) -> Array:
    """A grey, RGB or RGBA image of uint8 or uint16 as a PNG, in 1-D uint8. Levels are 0 to 9.

    >>> encode_png(np.zeros((2, 2), np.uint8))[1:4].tobytes()
    b'PNG'
    """
    level = check.integer("compression_level", compression_level, 0, 9)
    return encode.png(_pixels("encode_png", image, "png"), level)


def _check_mode(caller: str, image: Any) -> None:
    if getattr(image, "mode", None) in ("CMYK", "YCbCr", "HSV", "LAB", "RGBX"):
        raise ValueError(f"{caller}: takes grey, RGB or RGBA; convert this {image.mode} image")


def _pixels(caller: str, image: Any, format: str) -> Array:
    _check_mode(caller, image)
    pixels = as_array(image)
    _check_call(caller, pixels.dtype, pixels.shape, format)
    return pixels


@lru_cache(maxsize=256)
def _check_call(caller: str, dtype: np.dtype[Any], shape: tuple[int, ...], format: str) -> None:
    try:
        _check_fits(Field(DataType.from_numpy(dtype), shape), format)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{caller}: {error}") from None


def _check_fits(field: Field, format: str) -> None:
    name, dtypes, channels = format.upper(), _DTYPES[format], _CHANNELS[format]
    if field.dtype not in (*dtypes, UNKNOWN):
        raise TypeError(f"{name} takes {' or '.join(map(str, dtypes))} pixels, not {field}")
    check_channels_last(field)
    shape = field.shape or ()
    if len(shape) > 3 or (len(shape) == 3 and shape[2] not in (*channels, None)):
        raise ValueError(f"{name} takes (H, W), or (H, W, C) with C in {channels}; not {field}")
    if any(side is not None and not 0 < side <= _MAX_SIDE[format] for side in shape[:2]):
        raise ValueError(f"{name} takes sides of 1 to {_MAX_SIDE[format]} pixels, not {field}")
