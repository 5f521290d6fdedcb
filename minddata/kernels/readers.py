"""Pixels through OpenCV or Pillow, whichever is right for the file and the mode.

OpenCV is the faster and keeps 16-bit colour. It gives no palette indices, premultiplies TIFF alpha
and misses some orientation tags.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from minddata.core.errors import DecodeError
from minddata.core.typing import Array
from minddata.kernels import headers, orientation
from minddata.kernels.headers import Data, Header

if TYPE_CHECKING:
    from PIL.Image import Image

Reader = Callable[[Data, str, str, Header], tuple[Array, int]]
_AS_BGR = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
_AS_RGB = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION  # libpng writes it without a swap
_UNREADABLE = "the {} is cut, damaged or of an unsupported kind"


def read(data: Data, kind: str, mode: str) -> tuple[Array, int]:
    """(H, W, C) pixels as stored, and the orientation that the file states."""
    try:
        header = headers.parse(data, kind)
        if header.metadata:  # libpng prints a line for each flaw in it
            data = _without(data, header.metadata)
        pixels, stated = _first_able(data, kind, "rgb" if mode == "gray" else mode, header)
    except (DecodeError, MemoryError):
        raise
    except Exception as error:  # each of Pillow's plugins has its own kinds
        raise DecodeError(_UNREADABLE.format(kind)) from error
    if mode == "gray":
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]
    elif mode == "index":
        pixels = _ids(pixels, header)
    return pixels, stated


def _without(data: Data, parts: Sequence[tuple[int, int]]) -> bytes:
    starts, ends = zip(*parts, strict=True)
    return b"".join([data[a:b] for a, b in zip((0, *ends), (*starts, len(data)), strict=True)])


def _first_able(data: Data, kind: str, mode: str, header: Header) -> tuple[Array, int]:
    for reader in _readers(data, kind, mode, header):
        try:
            return reader(data, kind, mode, header)
        except _Unsupported as error:
            refusal = error
    raise DecodeError(str(refusal)) from refusal.__cause__


class _Unsupported(Exception):
    """This library cannot read the file; the other one may."""


def _readers(data: Data, kind: str, mode: str, header: Header) -> Sequence[Reader]:
    if kind == "PNG":
        return (_with_pillow,) if mode == "index" and header.has_palette else (_with_opencv,)
    if kind == "TIFF":
        return _tiff_readers(mode, header)
    if kind == "PPM":
        if header.is_scaled and mode == "index" and data[1] in b"23":
            raise DecodeError("ids in a text PNM file need a maximum of 255 or 65535")
        return (_with_pillow,) if header.is_scaled and mode == "rgb" else (_with_opencv,)
    if kind in ("JPEG", "BMP") and mode == "rgb":
        return _with_opencv, _with_pillow
    return (_with_pillow,)


def _tiff_readers(mode: str, header: Header) -> Sequence[Reader]:
    if mode == "rgb" and (header.bits > 16 or not header.is_unsigned):
        raise DecodeError(
            'signed, float and 32-bit samples have no fixed range; use mode="unchanged"'
        )
    if header.bits > 8 and header.channels > 1:  # Pillow keeps 8 bits of these
        if mode != "rgb" and not header.is_planar and header.channels > 2:
            return (_with_opencv,)
        if mode != "rgb":
            raise DecodeError(f"{header.bits}-bit samples in this layout decode only to 8 bits")
        if header.is_planar and not header.is_compressed:  # Pillow takes these for 8-bit planes
            if header.channels != 3:
                raise DecodeError("uncompressed 16-bit planes with alpha are not supported")
            return (_with_opencv,)
    if header.bits > 8 and header.is_scaled and mode == "rgb":  # Pillow would give the negative
        return (_with_opencv,)
    is_plain = header.channels in (1, 3) and not (header.has_palette and mode == "index")
    return (_with_pillow, _with_opencv) if is_plain else (_with_pillow,)


def _ids(pixels: Array, header: Header) -> Array:
    """Without the stretching of 1, 2 and 4 bits to 0..255."""
    if pixels.dtype.kind == "f":
        raise DecodeError(f"class ids are whole numbers, and this file holds {pixels.dtype}")
    if header.bits < 8 and not header.has_palette:
        pixels = pixels // (255 // (2**header.bits - 1))
    return pixels


def _with_opencv(data: Data, kind: str, mode: str, header: Header) -> tuple[Array, int]:
    flags = _AS_BGR if mode == "rgb" else cv2.IMREAD_UNCHANGED
    if mode == "rgb" and kind == "PNG" and header.bits == 8:
        flags = _AS_RGB
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise _Unsupported(_UNREADABLE.format(kind))
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    elif flags == _AS_BGR:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)
    elif mode != "rgb":  # OpenCV spreads grey with alpha over four channels
        order = [0, 3] if header.channels == 2 else [2, 1, 0, 3][: pixels.shape[2]]
        pixels = pixels.take(order, axis=2)
    return _unturned(pixels, kind, header.orientation)


def _unturned(pixels: Array, kind: str, stated: int) -> tuple[Array, int]:
    """Both libraries turn a TIFF upright, asked or not."""
    return orientation.as_stored(pixels, stated) if kind == "TIFF" else pixels, stated


class _File(io.BytesIO):
    """Keeps a cut file an error in programs that have told Pillow to pad such files."""

    must_go_on = False

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if self.must_go_on and size and not data:
            raise OSError("the file ends early")
        return data


def _with_pillow(data: Data, kind: str, mode: str, header: Header) -> tuple[Array, int]:
    from PIL import Image, ImageFile, UnidentifiedImageError

    file = _File(data)
    try:
        if kind == "PNG":  # loading skips the checksums
            Image.open(_File(data), formats=[kind]).verify()
        picture = Image.open(file, formats=[kind])
    except Image.DecompressionBombError as error:
        raise _Unsupported(
            f"this {kind} is over the limit that Pillow has; raise PIL.Image.MAX_IMAGE_PIXELS"
        ) from error
    except UnidentifiedImageError as error:
        raise _Unsupported(_UNREADABLE.format(kind)) from error
    headers.check_size(picture.height, picture.width)
    try:
        tag = header.orientation if kind == "PNG" else picture.getexif().get(orientation.TAG)
    except orientation.BROKEN_TAGS:
        tag = None
    file.must_go_on = ImageFile.LOAD_TRUNCATED_IMAGES
    pixels = _rgb(picture, header) if mode == "rgb" else _samples(picture, mode, header)
    return _unturned(np.atleast_3d(pixels), kind, orientation.from_tag(tag))


def _rgb(picture: Image, header: Header) -> Array:
    if picture.mode.startswith("I"):  # deep grey, which Pillow's own conversion clips
        gray = (np.asarray(picture) >> (header.bits - 8)).astype(np.uint8)
        return np.dstack([gray] * 3)
    return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _samples(picture: Image, mode: str, header: Header) -> Array:
    if picture.mode == "1":  # 0 and 255, as from OpenCV; but a BMP's two values are indices
        white = 1 if mode == "index" and header.bits > 1 else 255
        return np.where(np.asarray(picture), white, 0).astype(np.uint8)
    is_plain = picture.mode in ("L", "LA", "RGB", "RGBA", "F") or picture.mode.startswith("I")
    if not is_plain and not (mode == "index" and picture.mode in ("P", "PA")):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    pixels = np.asarray(picture)
    return np.array(pixels, pixels.dtype.newbyteorder("="))
