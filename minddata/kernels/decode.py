"""Picture files of any format to pixels. The bytes decide the format."""

import re

import cv2
import numpy as np

from minddata.core.errors import DecodeError
from minddata.core.typing import Array, Box
from minddata.kernels import headers, jpeg, orientation, readers
from minddata.kernels.jpeg_index.regions import decode_region

MODES = ("rgb", "gray", "index", "unchanged")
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


def image_format(data: bytes | memoryview) -> str | None:
    """The format of a file that starts with these bytes, if it is a picture."""
    found = _FORMAT.match(data)
    return found.lastgroup if found else None


class Picture:
    """An encoded picture. A JPEG's size is known without decoding it.

    Its pixels are (H, W, C) in each of the `MODES`. With "index", a file that holds colours and
    no ids gives those.
    """

    __slots__ = ("_gray", "_orientation", "_size", "_source", "height", "width")
    _source: jpeg.Jpeg | Array

    def __init__(
        self, data: memoryview, apply_exif: bool, mode: str = "rgb", min_size: int | None = None
    ) -> None:
        kind = image_format(data)
        if kind is None:
            start = f"it starts with {bytes(data[:16])!r}" if len(data) else "it is empty"
            raise DecodeError(f"not a picture in a known format; {start}")
        if kind == "JPEG":
            self._source = header = jpeg.parse(data)
            size = header.height, header.width
            headers.check_size(*size)
            if min_size:
                size = jpeg.reduced_size(header, min_size)
            self._gray = mode != "rgb" and (mode == "gray" or header.channels == 1)
            stated = orientation.from_exif(header.exif) if apply_exif and header.exif else 1
        else:
            self._source, stated = readers.read(data, kind, mode)
            size = self._source.shape[0], self._source.shape[1]
        self._size, self._orientation = size, stated if apply_exif else 1
        self.height, self.width = size[::-1] if self._orientation > 4 else size

    def pixels(self) -> Array:
        source = self._source
        if isinstance(source, np.ndarray):
            pixels = source
        elif (decoded := jpeg.decode(source, self._size, self._gray)) is not None:
            pixels = decoded
        else:
            pixels, _ = readers.read(source.data, "JPEG", "gray" if self._gray else "rgb")
            pixels = np.atleast_3d(cv2.resize(pixels, self._size[::-1], None, 0, 0, cv2.INTER_AREA))
        return pixels if self._orientation == 1 else orientation.upright(pixels, self._orientation)

    def region(self, box: Box) -> Array:
        """`pixels`, cropped to a rectangle that lies inside."""
        part = self._only(box)
        return self.pixels()[_slices(box)] if part is None else part

    def pixels_within(self, box: Box) -> Array:
        """As `pixels`, but those outside the rectangle may have any value."""
        if (part := self._only(box)) is None:
            return self.pixels()
        canvas = np.empty((self.height, self.width, 3), np.uint8)
        canvas[_slices(box)] = part
        return canvas

    def _only(self, box: Box) -> Array | None:
        """The rectangle, if decoding it alone is possible and quicker."""
        source, turn = self._source, self._orientation
        if (
            isinstance(source, np.ndarray)
            or self._gray
            or self._size != (source.height, source.width)
        ):
            return None
        if turn == 1:
            return decode_region(source, *box)
        part = decode_region(source, *orientation.stored_box(box, self.height, self.width, turn))
        return None if part is None else orientation.upright(part, turn)


def _slices(box: Box) -> tuple[slice, slice]:
    top, left, height, width = box
    return slice(top, top + height), slice(left, left + width)
