"""What a picture file says of itself, read before any memory is set aside for its pixels."""

import io
import re
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from minddata.core.errors import DecodeError
from minddata.core.settings import settings
from minddata.kernels import orientation

Data = bytes | memoryview
_PNG_START, _PNG_CHUNK = struct.Struct(">16xIIBB"), struct.Struct(">I4s")
_PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
_IS_ANCILLARY, _PNG_PIXEL_CHUNKS = 0x20, (b"tRNS", b"acTL", b"fcTL", b"fdAT")
_PNM_NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d++)"
_PNM_BITMAP = re.compile(rb"P[14]" + _PNM_NUMBER * 2)
_PNM_SAMPLES = re.compile(rb"P[2356]" + _PNM_NUMBER * 3)


class Header(NamedTuple):
    """Beyond the size, each format fills in only what its reader needs."""

    height: int = 0
    width: int = 0
    bits: int = 8
    channels: int = 3
    has_palette: bool = False
    orientation: int = 1
    is_unsigned: bool = True
    is_planar: bool = False
    is_compressed: bool = True
    is_scaled: bool = False
    """Whether white is some other value than the largest that fits the bits."""
    metadata: Sequence[tuple[int, int]] = ()
    """Where the parts that have no bearing on the pixels start and end."""


def check_size(height: int, width: int) -> None:
    if height * width > settings.max_image_pixels:
        raise DecodeError(
            f"{width}x{height} is over the limit of {settings.max_image_pixels} pixels; "
            "config.set_max_image_pixels() sets another"
        )


def parse(data: Data, kind: str) -> Header:
    """JPEG has a parser of its own, and AVIF's size is checked when Pillow has opened it."""
    header = _PARSERS[kind](data) if kind in _PARSERS else Header()
    check_size(header.height, header.width)
    return header


def _png(data: Data) -> Header:
    width, height, bits, color_type = _PNG_START.unpack_from(data)
    stated, metadata, at, name = 1, [], 8, b""
    while name != b"IEND":
        size, name = _PNG_CHUNK.unpack_from(data, at)
        if (end := at + size + 12) > len(data):  # OpenCV would allocate up to 4 GB for it
            raise ValueError("a chunk reaches past the end of the file")
        if name[0] & _IS_ANCILLARY and name not in _PNG_PIXEL_CHUNKS:
            metadata.append((at, end))
            if name == b"eXIf":
                stated = orientation.from_exif(bytes(data[at + 8 : end - 4]))
        at = end
    channels = _PNG_CHANNELS[color_type]
    return Header(height, width, bits, channels, color_type == 3, stated, metadata=metadata)


def _bmp(data: Data) -> Header:
    is_old = data[14] == 12  # the length of OS/2's header
    width, height = struct.unpack_from("<HH" if is_old else "<ii", data, 18)
    return Header(abs(height), abs(width))


def _gif(data: Data) -> Header:
    width, height = struct.unpack_from("<HH", data, 6)
    return Header(height, width)


def _webp(data: Data) -> Header:
    if data[12:16] == b"VP8X":
        width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    elif data[12:16] == b"VP8L":
        packed = int.from_bytes(data[21:25], "little")
        width, height = (packed & 0x3FFF) + 1, (packed >> 14 & 0x3FFF) + 1
    else:
        width, height = (size & 0x3FFF for size in struct.unpack_from("<HH", data, 26))
    return Header(height, width)


def _pnm(data: Data) -> Header:
    found = _PNM_BITMAP.match(data) or _PNM_SAMPLES.match(data)
    if not found:
        raise ValueError("it does not state its size")
    width, height, white = [*map(int, found.groups()), 1][:3]
    bits = 1 if found.re is _PNM_BITMAP else 8 if white < 256 else 16
    return Header(height, width, bits, is_scaled=white != 2**bits - 1)


def _tiff(data: Data) -> Header:
    from PIL import TiffImagePlugin as Tiff

    is_big = b"+" in bytes(data[2:4])
    tags = Tiff.ImageFileDirectory_v2(bytes(data[: 16 if is_big else 8]))
    file = io.BytesIO(data)
    file.seek(tags.next)
    tags.load(file)
    channels = tags.get(Tiff.SAMPLESPERPIXEL, 1)
    return Header(
        tags[Tiff.IMAGELENGTH],
        tags[Tiff.IMAGEWIDTH],
        tags.get(Tiff.BITSPERSAMPLE, (1,))[0],
        channels,
        tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 3,
        orientation.from_tag(tags.get(orientation.TAG)),
        tags.get(Tiff.SAMPLEFORMAT, (1,))[0] == 1,
        channels > 1 and tags.get(Tiff.PLANAR_CONFIGURATION) == 2,
        tags.get(Tiff.COMPRESSION, 1) != 1,
        tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 0,  # white is zero
    )


_PARSERS: dict[str, Callable[[Data], Header]] = {
    "PNG": _png,
    "BMP": _bmp,
    "GIF": _gif,
    "WEBP": _webp,
    "PPM": _pnm,
    "TIFF": _tiff,
}
