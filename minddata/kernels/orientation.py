"""EXIF's eight orientations, numbered from 1 (upright)."""

import struct
from contextlib import suppress

import cv2
import numpy as np

from minddata.core.typing import Array, Box

TAG = 0x0112
BROKEN_TAGS = (SyntaxError, struct.error)
"""What Pillow raises for them. They leave the pixels usable."""
_INTEGERS = {3: "H", 4: "I", 8: "h", 9: "i"}  # by TIFF's numbers for types


def from_tag(value: object) -> int:
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def from_exif(exif: bytes) -> int:
    """From the first list of tags. Pillow would parse them all, holding the GIL for 60 us."""
    tiff = exif.removeprefix(b"Exif\0\0")
    order = "<" if tiff[:2] == b"II" else ">"
    with suppress(struct.error):
        (start,) = struct.unpack_from(order + "I", tiff, 4)
        (count,) = struct.unpack_from(order + "H", tiff, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(order + "HH", tiff, at)
            if tag == TAG and kind in _INTEGERS:
                return from_tag(*struct.unpack_from(order + _INTEGERS[kind], tiff, at + 8))
    return 1


def upright(pixels: Array, orientation: int) -> Array:
    """(H, W, C) pixels as stored, turned for viewing."""
    if orientation > 4:
        pixels = cv2.transpose(pixels)
    flip_code = (None, 1, -1, 0)[(orientation - 1) % 4]
    return np.atleast_3d(pixels if flip_code is None else cv2.flip(pixels, flip_code))


def stored_box(box: Box, height: int, width: int, orientation: int) -> Box:
    """Where a rectangle of the upright picture, which has this size, lies in the stored one."""
    top, left, lines, columns = box
    if orientation % 4 in (2, 3):
        left = width - left - columns
    if orientation % 4 in (3, 0):
        top = height - top - lines
    return (left, top, columns, lines) if orientation > 4 else (top, left, lines, columns)


def as_stored(pixels: Array, orientation: int) -> Array:
    """The inverse of `upright`. All but the quarter turns undo themselves."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))
