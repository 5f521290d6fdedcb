"""(H, W) or (H, W, C) pixels to the bytes of a file, as 1-D uint8."""

import cv2

from minddata.core.typing import Array

# Run-length matching is four times as fast as zlib's default on photos, for files 7% larger.
_RUN_LENGTHS = (cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE)
_TO_OPENCV = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def jpeg(pixels: Array, quality: int) -> Array:
    # simplejpeg would save the swap to BGR, but gives other pixels than MindSpore and Pillow.
    return _encoded(pixels, ".jpg", (cv2.IMWRITE_JPEG_QUALITY, quality))


def png(pixels: Array, level: int) -> Array:
    # The strategy comes last, since setting the level resets it.
    return _encoded(pixels, ".png", (cv2.IMWRITE_PNG_COMPRESSION, level, *_RUN_LENGTHS))


def _encoded(pixels: Array, suffix: str, options: tuple[int, ...]) -> Array:
    if pixels.ndim == 3 and pixels.shape[2] > 1:
        pixels = cv2.cvtColor(pixels, _TO_OPENCV[pixels.shape[2]])
    is_done, data = cv2.imencode(suffix, pixels, options)
    if not is_done:
        raise ValueError(f"a {suffix} file cannot hold an image of shape {pixels.shape}")
    return data.reshape(-1)
