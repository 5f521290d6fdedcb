"""JPEG through libjpeg-turbo, strictly: damage is an error, never grey pixels."""

import re
import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import simplejpeg

from minddata.core.errors import DecodeError
from minddata.core.typing import Array

SIGNATURE = b"\xff\xd8\xff"
_END_OF_IMAGE = b"\xff\xd9"
INDEX_MARKER, INDEX_NAME = 0xE9, b"minddata index\0"
_START_OF_SCAN, _APP0, _APP1 = 0xDA, 0xE0, 0xE1
_FRAME = struct.Struct(">BHHB")
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
SEQUENTIAL_HUFFMAN, _LOSSLESS = (0xC0, 0xC1), (0xC3, 0xC7, 0xCB, 0xCF)
_MARKER = re.compile(rb"\xff[^\x00\xff]")
_INDEX = re.compile(INDEX_NAME)
_JFIF_VERSION = re.compile(rb"(\xff\xe0..JFIF\0).", re.DOTALL)
_ADOBE_TRANSFORM = re.compile(rb"(\xff\xee..Adobe.{6})[^\0]", re.DOTALL)
_SCAN_RANGE = re.compile(rb"(\xff\xda\0(?:\x08.{3}|\x0a.{5}|\x0c.{7}|\x0e.{9}))...", re.DOTALL)
_EXIF = b"Exif\0\0"
_CUT = "the JPEG ends early"


class Jpeg(NamedTuple):
    data: memoryview
    height: int
    width: int
    channels: int
    frame_marker: int
    exif: bytes | None
    index_segments: list[tuple[int, int]]
    """Where those of `jpeg_index` start and end."""
    tables_at: int
    """Where the leading metadata ends."""
    scan_at: int


def parse(data: memoryview) -> Jpeg:
    """Walk the segments before the first scan. Stray bytes between them are harmless, and go."""
    bits = height = width = channels = frame_marker = tables_at = 0
    exif = None
    index_segments: list[tuple[int, int]] = []
    kept: list[memoryview] = []
    start, at = 0, 2
    try:
        while True:
            marker = data[at + 1]
            if data[at] != 0xFF or marker in (0x00, 0xFF):
                found = _MARKER.search(data, at)
                kept.append(data[start:at])
                start = at = found.start() if found else len(data)
                continue
            if marker == _START_OF_SCAN:
                break
            end = at + 2 + (data[at + 2] << 8 | data[at + 3])
            if marker < _APP0:
                tables_at = tables_at or at
                if marker in _FRAME_MARKERS:
                    bits, height, width, channels = _FRAME.unpack_from(data, at + 4)
                    frame_marker = marker
            elif marker == _APP1 and exif is None and data[at + 4 : at + 10] == _EXIF:
                exif = bytes(data[at + 4 : end])
            elif marker == INDEX_MARKER and not tables_at and _INDEX.match(data, at + 4, end):
                index_segments.append((at, end))
            at = end
    except (IndexError, struct.error):
        raise DecodeError(_CUT) from None
    if not height or not width:
        raise DecodeError("the JPEG does not state its size before its pixels")
    if bits != 8:
        raise DecodeError(f"the JPEG has {bits}-bit samples; only 8-bit ones are supported")
    if kept:
        return parse(memoryview(b"".join([*kept, data[start:]])))
    data = data.toreadonly()  # numba would compile again for a writable one
    return Jpeg(data, height, width, channels, frame_marker, exif, index_segments, tables_at, at)


def reduced_size(jpeg: Jpeg, min_size: int) -> tuple[int, int]:
    """The size at the smallest of 1/8, 1/4, 1/2 and full scale whose short side has `min_size`."""
    for divisor in () if jpeg.frame_marker in _LOSSLESS else (8, 4, 2):
        size = -(-jpeg.height // divisor), -(-jpeg.width // divisor)
        if min(size) >= min_size:
            return size
    return jpeg.height, jpeg.width


def decode(jpeg: Jpeg, size: tuple[int, int], gray: bool) -> Array | None:
    """Pixels as stored, or None for a rare kind of JPEG that needs another decoder.

    `size` is the full size, or a `reduced_size`.
    """
    try:
        return decode_strictly(jpeg.data, size, gray)
    except ValueError as error:
        complaint = str(error)
    if "Unsupported color conversion" in complaint:
        if gray != (jpeg.channels == 1):
            decode(jpeg, size, not gray)  # in its own colours, it shows any damage
        return None
    if "Could not determine" in complaint:  # the subsampling, or the colours
        _check_scan(jpeg)
        return None
    if (mended := _without_quirks(jpeg)) != jpeg.data:  # libjpeg tells only its first complaint
        return decode(jpeg._replace(data=memoryview(mended)), size, gray)
    if pixels_are_whole := _tidied(jpeg, complaint):
        with suppress(ValueError):
            return decode_strictly(pixels_are_whole, size, gray)
    ends_early = "premature end" in complaint.lower()
    raise DecodeError(_CUT if ends_early else f"the JPEG is damaged ({complaint})")


def decode_strictly(
    data: bytes | memoryview, size: tuple[int, int] = (0, 0), gray: bool = False
) -> Array:
    """Raises ValueError if libjpeg has any complaint."""
    pixels: Array = simplejpeg.decode_jpeg(
        data, "GRAY" if gray else "RGB", min_height=size[0], min_width=size[1], strict=True
    )
    return pixels


def _check_scan(jpeg: Jpeg) -> None:
    """The other decoders would fill what is missing with grey."""
    data = _without_quirks(jpeg)
    if (end := data.find(_END_OF_IMAGE, jpeg.scan_at)) < 0:
        raise DecodeError(_CUT)
    if _is_one_scan(jpeg) and jpeg.channels == 3:
        from minddata.kernels.jpeg_index.walk import build_index

        as_it_is = data[:end].rstrip(b"\xff")
        for scan in as_it_is, as_it_is.rstrip(b"\0"):  # zeros may be padding
            if len(build_index(np.frombuffer(scan + _END_OF_IMAGE, np.uint8))):
                return
        raise DecodeError("the JPEG is damaged (its scan does not hold its pixels)")


def _without_quirks(jpeg: Jpeg) -> bytes:
    """The file with what libjpeg assumes in the place of the odd fields that it warns of."""
    head, scans = bytes(jpeg.data[: jpeg.scan_at]), bytes(jpeg.data[jpeg.scan_at :])
    head = _JFIF_VERSION.sub(b"\\1\x01", head)
    head = _ADOBE_TRANSFORM.sub(b"\\1\x02" if jpeg.channels == 4 else b"\\1\x01", head)
    if jpeg.frame_marker in SEQUENTIAL_HUFFMAN:
        scans = _SCAN_RANGE.sub(b"\\1\0\x3f\0", scans)
    return head + scans


def _is_one_scan(jpeg: Jpeg) -> bool:
    has_all_channels = jpeg.data[jpeg.scan_at + 4 :][:1] == bytes([jpeg.channels])
    return jpeg.frame_marker in SEQUENTIAL_HUFFMAN and has_all_channels


def _tidied(jpeg: Jpeg, complaint: str) -> bytes | None:
    """The file with a lost end marker restored, or without zero padding before that marker."""
    data = bytes(jpeg.data)
    if padding := re.search(r"(\d+) extraneous bytes before marker 0xd9", complaint):
        # Anything but zeros is picture data that the decoder missed because it lost its place.
        end = data.find(bytes(int(padding[1])) + _END_OF_IMAGE)
        return None if end < 0 else data[:end] + _END_OF_IMAGE
    # Only a single Huffman scan shows whether it is whole: a file may be cut between scans, and
    # arithmetic coding reads on past any end. A zero-filled tail would also pass for pixels.
    if complaint == "Premature end of JPEG file" and _is_one_scan(jpeg) and any(data[-4:]):
        return data + _END_OF_IMAGE
    return None
