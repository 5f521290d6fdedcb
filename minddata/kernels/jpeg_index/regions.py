"""A rectangle's pixels by way of an index, where that is quicker than decoding everything."""

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jpeg import SEQUENTIAL_HUFFMAN, Jpeg, decode_strictly
from minddata.kernels.jpeg_index import embedded
from minddata.kernels.jpeg_index.store import store

# Measured costs, in the time that decoding one pixel takes.
_SETUP, _SPLICE_PER_PIXEL, _WALK_PER_PIXEL = 5_000, 1.08, 0.3
_PIXELS_PER_INDEX_BYTE = 64


def decode_region(jpeg: Jpeg, top: int, left: int, height: int, width: int) -> Array | None:
    """RGB pixels as stored, or None if the file is to be decoded whole."""
    pixels = jpeg.height * jpeg.width
    saving = pixels - _SETUP - _SPLICE_PER_PIXEL * (height + 8) * (width + 8)
    if saving <= 0 or jpeg.frame_marker not in SEQUENTIAL_HUFFMAN:
        return None
    checksum = embedded.checksum_of(jpeg)
    index = embedded.extract(jpeg, checksum) if jpeg.index_segments else None
    if index is None and (index := store.get(checksum)) is None:
        # A walk either pays for itself at once, or is for a file that keeps coming back.
        is_regular = store.has_met(checksum) and store.has_room(pixels // _PIXELS_PER_INDEX_BYTE)
        if saving > _WALK_PER_PIXEL * pixels or is_regular:
            index = index_of(jpeg)
        store.put(checksum, index)
    return decode_by_index(jpeg, index, top, left, height, width) if index else None


def index_of(jpeg: Jpeg) -> bytes:
    """Empty unless the file is of the common kind, and sound from end to end."""
    from minddata.kernels.jpeg_index.walk import build_index

    return build_index(np.frombuffer(jpeg.data, np.uint8)).tobytes()


def decode_by_index(
    jpeg: Jpeg, index: bytes, top: int, left: int, height: int, width: int
) -> Array | None:
    from minddata.kernels.jpeg_index.splice import splice

    data = np.frombuffer(jpeg.data, np.uint8)
    part, y, x = splice(data, np.frombuffer(index, np.uint8), top, left, height, width)
    try:
        return decode_strictly(part.data)[y : y + height, x : x + width] if len(part) else None
    except ValueError:
        return None
