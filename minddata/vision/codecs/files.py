"""Reading and writing single files."""

import os
from enum import IntEnum
from typing import Any

import numpy as np

from minddata.core import check
from minddata.core.errors import DecodeError, ReadError, located
from minddata.core.typing import Array
from minddata.vision.codecs.decode import Decode
from minddata.vision.codecs.encode import encode_jpeg, encode_png

FileName = str | os.PathLike[str]


class ImageReadMode(IntEnum):
    """What `read_image` gives: the file's depth in one or three channels, or 8-bit grey or RGB."""

    UNCHANGED = 0
    GRAYSCALE = 1
    COLOR = 2


_DECODERS = {
    ImageReadMode.UNCHANGED: Decode(mode="unchanged", apply_exif=False),
    ImageReadMode.GRAYSCALE: Decode(mode="gray"),
    ImageReadMode.COLOR: Decode(mode="rgb"),
}


def read_file(filename: FileName) -> Array:
    """A file's bytes, as 1-D uint8."""
    try:
        with open(os.fspath(filename), "rb", buffering=0) as file:
            data = np.empty(os.fstat(file.fileno()).st_size, np.uint8)
            data = data[: file.readinto(data.data)]
            rest = file.readall()  # of a pipe, or of more than one read gives
            return np.concatenate([data, np.frombuffer(rest, np.uint8)]) if rest else data
    except OSError as error:
        raise ReadError(f"{os.fspath(filename)}: {error.strerror}") from error


def read_image(filename: FileName, mode: ImageReadMode = ImageReadMode.UNCHANGED) -> Array:
    """A picture file as (H, W, 1) grey or (H, W, 3) RGB.

    As in MindSpore, UNCHANGED keeps 16 bits and the stored orientation, but not alpha.
    `Decode(mode="unchanged")` keeps that too.
    """
    decode = _DECODERS[check.member("mode", mode, ImageReadMode)]
    try:
        pixels: Array = decode(read_file(filename))
    except DecodeError as error:
        raise located(error, os.fspath(filename)) from error
    colors = {2: [0, 0, 0], 4: [0, 1, 2]}.get(pixels.shape[2])
    return pixels if colors is None else pixels.take(colors, axis=2)


def write_file(filename: FileName, data: Any) -> None:
    """Write 1-D uint8 `data`, in place of any file of that name."""
    values = np.asarray(data)
    if values.dtype != np.uint8 or values.ndim != 1:
        raise TypeError(f"data must be 1-D uint8, not {values.dtype} of shape {values.shape}")
    with open(os.fspath(filename), "wb") as file:
        file.write(np.ascontiguousarray(values).data)


def write_jpeg(filename: FileName, image: Any, quality: int = 75) -> None:
    """Write what `encode_jpeg` gives, whatever the name's extension."""
    write_file(filename, encode_jpeg(image, quality))


def write_png(filename: FileName, image: Any, compression_level: int = 6) -> None:
    """Write what `encode_png` gives, whatever the name's extension."""
    write_file(filename, encode_png(image, compression_level))
