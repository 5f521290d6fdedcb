"""Class ids from the colours that annotation formats paint them in."""

import numpy as np

from minddata.core.errors import DecodeError
from minddata.core.typing import Array

_LEVELS = np.arange(256)
# VOC deals an id's bits out to red, green and blue in turn, from each channel's top bit down.
_VOC_COLORS = np.stack(
    [sum((_LEVELS >> (3 * j + c) & 1) << (7 - j) for j in range(3)) for c in range(3)], axis=1
).astype(np.uint8)
_VOC_BITS_OF_RED = np.array(sum((_LEVELS >> (7 - j) & 1) << (3 * j) for j in range(3)), np.uint8)


def class_ids(pixels: Array, colors: str | None) -> Array:
    """(H, W) ids from (H, W, C) ids or colours, alpha aside: uint8 for VOC, int32 for panoptic."""
    if pixels.shape[2] < 3:
        ids = pixels[..., 0]
        if colors == "voc" and ids.dtype != np.uint8:
            raise DecodeError(f"a VOC mask has 8-bit ids, and this one has {ids.dtype}")
        return ids.astype(np.int32) if colors == "panoptic" else ids
    if colors is None or pixels.dtype != np.uint8:
        raise DecodeError(
            "the mask holds colours, not class ids; for 8-bit VOC or panoptic colours, give its "
            'column the role EncodedImage(Mask(colors="voc" or "panoptic"))'
        )
    if colors == "voc":
        return _voc_ids(pixels[..., :3])
    red, green, blue = (pixels[..., channel].astype(np.int32) for channel in range(3))
    return red | green << 8 | blue << 16


def _voc_ids(pixels: Array) -> Array:
    red, green, blue = (_VOC_BITS_OF_RED.take(pixels[..., channel]) for channel in range(3))
    ids: Array = red | green << 1 | blue << 2
    is_foreign = _VOC_COLORS.take(ids, axis=0) != pixels
    if is_foreign.any():
        y, x, _ = np.argwhere(is_foreign)[0]
        raise DecodeError(f"the colour {pixels[y, x].tolist()} at x={x}, y={y} is none of VOC's")
    return ids
