"""EXIF's eight orientations, numbered from 1 (upright)."""

import struct

import cv2
import numpy as np

from minddata.core.typing import Array, Box

TAG = 0x0112
BROKEN_TAGS = (SyntaxError, struct.error)
"""What Pillow raises for them. They leave the pixels usable."""


def from_tag(value: object) -> int:
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def from_exif(exif: bytes) -> int:
    from PIL import Image

    tags = Image.Exif()
    try:
        tags.load(exif)
        return from_tag(tags.get(TAG))
    except BROKEN_TAGS:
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
