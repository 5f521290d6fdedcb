"""JPEGs of every common kind, and rectangles in them."""

import io

import cv2
import numpy as np
from PIL import Image

SAMPLINGS = ("444", "422", "420", "440", "411", "gray")


def texture(rng, height, width):
    """Flat, smooth and noisy areas, which between them use short, long and missing codes."""
    coarse = rng.integers(0, 256, (height // 9 + 1, width // 9 + 1, 3), np.uint8)
    smooth = cv2.resize(coarse, (width, height), interpolation=int(rng.integers(2)))
    noise = rng.integers(0, 256, smooth.shape, np.uint8)
    pixels = np.where(smooth[..., :1] > rng.integers(100, 300), noise, smooth)
    return pixels // np.uint8(rng.choice([1, 1, 40]))


def make_jpeg(rng, height, width, sampling="420", quality=85, optimize=False, restart=0):
    pixels = texture(rng, height, width)
    options = {
        cv2.IMWRITE_JPEG_QUALITY: quality,
        cv2.IMWRITE_JPEG_OPTIMIZE: optimize,
        cv2.IMWRITE_JPEG_RST_INTERVAL: restart,
    }
    if sampling == "gray":
        pixels = pixels[..., 0]
    else:
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        options[cv2.IMWRITE_JPEG_SAMPLING_FACTOR] = factor
    return cv2.imencode(".jpg", pixels, [int(n) for pair in options.items() for n in pair])[
        1
    ].tobytes()


def any_jpeg(rng, longest, sampling=None):
    height, width = rng.integers(1, longest + 1, 2).tolist()
    quality, restart = rng.choice([5, 50, 75, 90, 100]), rng.choice([0, 0, 0, 1, 2, 5, 19])
    sampling = sampling or rng.choice(SAMPLINGS)
    return make_jpeg(rng, height, width, sampling, quality, rng.integers(2), restart)


def any_box(rng, height, width):
    top, left = int(rng.integers(height)), int(rng.integers(width))
    return top, left, int(rng.integers(height - top)) + 1, int(rng.integers(width - left)) + 1


def crop(pixels, box):
    top, left, height, width = box
    return pixels[top : top + height, left : left + width]


def with_unusual_sampling(rng):
    """The 48 blocks of a grey JPEG, relabelled as 8 tiles of 3x1, 1x1 and 1x2 blocks."""
    buffer = io.BytesIO()
    grey = Image.fromarray(rng.integers(120, 136, (32, 96), np.uint8))
    grey.save(buffer, "JPEG")
    data = buffer.getvalue()
    frame, scan = data.index(b"\xff\xc0"), data.index(b"\xff\xda")
    channels = bytes([3, 1, 0x31, 0, 2, 0x11, 0, 3, 0x12, 0])
    return b"".join(
        [
            data[:frame],
            b"\xff\xc0\0\x11\x08\0\x20\0\x60" + channels,
            data[frame + 13 : scan],
            b"\xff\xda\0\x0c\x03\x01\0\x02\0\x03\0",
            data[scan + 7 :],
        ]
    )
