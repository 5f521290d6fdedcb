"""Picture files of any format to 8-bit RGB. The bytes decide the format."""

import io
import re
import struct

import cv2
import numpy as np

from minddata.core.errors import DecodeError
from minddata.core.typing import Array
from minddata.kernels import jpeg

MAX_PIXELS = 1 << 30
SIGNATURE_BYTES = 12
_SIGNATURES = {
    "JPEG": re.escape(jpeg.SIGNATURE),
    "PNG": rb"\x89PNG",
    "BMP": rb"BM.{4}\0\0\0\0",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF.{4}WEBP",
    "AVIF": rb".{4}ftyp(?:avif|avis|mif1)",
    "PPM": rb"P[1-6]\s",
}
_FORMAT = re.compile(
    b"|".join(b"(?P<%s>%s)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_ORIENTATION_TAG = 0x0112


def image_format(data: bytes | memoryview) -> str | None:
    """The format of a file that starts with these bytes, if it is a picture."""
    found = _FORMAT.match(data)
    return found.lastgroup if found else None


class Picture:
    """An encoded picture. A JPEG's size is known without decoding it."""

    __slots__ = ("_orientation", "_source", "height", "width")
    _source: jpeg.Jpeg | Array

    def __init__(self, data: memoryview, apply_exif: bool) -> None:
        kind = image_format(data)
        if kind is None:
            start = f"it starts with {bytes(data[:16])!r}" if len(data) else "it is empty"
            raise DecodeError(f"not a picture in a known format; {start}")
        if kind == "JPEG":
            self._source = header = jpeg.parse(data)
            size = header.height, header.width
            if header.height * header.width > MAX_PIXELS:
                raise DecodeError(f"{size[1]}x{size[0]} is over the limit of {MAX_PIXELS} pixels")
            self._orientation = _orientation(header.exif) if apply_exif and header.exif else 1
        else:
            self._source = pixels = _decode_any(data, kind, apply_exif)
            size, self._orientation = (pixels.shape[0], pixels.shape[1]), 1
        self.height, self.width = size[::-1] if self._orientation > 4 else size

    def pixels(self) -> Array:
        source = self._source
        if isinstance(source, np.ndarray):
            return source
        pixels = jpeg.decode(source)
        if pixels is None:
            pixels = _decode_any(source.data, "JPEG", apply_exif=False)
        return pixels if self._orientation == 1 else _upright(pixels, self._orientation)


def _orientation(exif: bytes) -> int:
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        value = tags.get(_ORIENTATION_TAG)
    except (SyntaxError, struct.error):  # broken tags leave the pixels usable
        return 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def _upright(pixels: Array, orientation: int) -> Array:
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip_code = (None, 1, -1, 0)[(orientation - 1) % 4]
    return pixels if flip_code is None else cv2.flip(pixels, flip_code)


def _decode_any(data: bytes | memoryview, kind: str, apply_exif: bool) -> Array:
    errors = []
    for decoder in _DECODERS.get(kind, (_with_opencv, _with_pillow)):
        try:
            return decoder(data, kind, apply_exif)
        except Exception as error:  # each of Pillow's plugins has its own kinds
            errors.append(error)
    raise DecodeError(f"the {kind} is cut, damaged or of an unsupported kind") from errors[-1]


def _with_opencv(data: bytes | memoryview, kind: str, apply_exif: bool) -> Array:
    flags = cv2.IMREAD_COLOR | (0 if apply_exif else cv2.IMREAD_IGNORE_ORIENTATION)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise ValueError(f"OpenCV cannot read this {kind}")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)


def _with_pillow(data: bytes | memoryview, kind: str, apply_exif: bool) -> Array:
    from PIL import Image, ImageOps

    picture: Image.Image = Image.open(io.BytesIO(data), formats=[kind])
    if apply_exif:
        ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # Pillow's own conversion clips
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    elif picture.mode in ("I", "F"):
        raise ValueError("32-bit samples have no fixed range to scale from")
    return np.array(picture.convert("RGB"))


# OpenCV is the faster, but it premultiplies TIFF alpha and misses some orientation tags.
# Pillow gets no second try at a PNG, since it skips the checksums that OpenCV found wrong.
_DECODERS = {
    "PNG": (_with_opencv,),
    **dict.fromkeys(("TIFF", "WEBP", "AVIF", "GIF"), (_with_pillow, _with_opencv)),
}
