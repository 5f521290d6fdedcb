"""Decodes mutated pictures of every format, and prints the counts as JSON.

    python -m tests.fuzz_decode [--seconds 180] [--seed 0] [FOLDER ...]

Each must give well-formed pixels or a DecodeError. The files under each FOLDER join the seeds.
"""

import argparse
import io
import json
import time
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

from minddata import DecodeError, config, vision
from minddata.kernels.decode import MODES, image_format
from tests.jpegs import SAMPLINGS, make_jpeg, with_unusual_sampling
from tests.picture_files import deep_tiff, png, with_palette
from tests.support import encode, picture

MOST_PIXELS = 1 << 20
EXTREMES = b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x7f\xff\xff\xff", b"\0\0\0\x80", b"\0\1\0\1"
DECODERS = [*(vision.Decode(mode=mode) for mode in MODES), vision.Decode(min_size=4)]


def seeds():
    rng, rgb, tags = np.random.default_rng(0), picture(18, 27), Image.Exif()
    tags[0x0112] = 6
    grey, rgba, cmyk = rgb[..., 0], picture(18, 27, 4), io.BytesIO()
    Image.fromarray(rgb).convert("CMYK").save(cmyk, "JPEG")
    files = [make_jpeg(rng, 18, 27, each, restart=i % 3) for i, each in enumerate(SAMPLINGS)]
    files += [encode(rgb, progressive=True), cmyk.getvalue(), with_unusual_sampling(rng)]
    for kind in "JPEG", "PNG", "WEBP", "TIFF", "AVIF":
        files.append(encode(rgb, kind, exif=tags))
    for kind in "PNG", "BMP", "TIFF", "GIF":
        files += [encode(rgba, kind), with_palette(grey, picture(1, 256), kind)]
    for kind in "PNG", "BMP", "TIFF", "PPM":
        files += [encode(each, kind) for each in (rgb, grey, grey > 99)]
    files += [encode(rgb, "TIFF", compression=c) for c in ("tiff_lzw", "jpeg", "packbits")]
    files += [encode(rgba, "WEBP", lossless=True), encode(rgb, "TIFF", big_tiff=True)]
    deep = rgb * np.uint16(257)
    files += [deep_tiff(deep), deep_tiff(deep, planar=True), png(deep, 16, 2), png(grey % 4, 2, 0)]
    return [*files, encode(np.float32(grey), "TIFF"), b"P2 2 2 15 0 1 2 3 ", b"P1 2 1 0 1 "]


def mutated(rng, seed):
    data = bytearray(seed)
    for _ in range(rng.integers(1, 4)):
        at = int(rng.integers(rng.choice([min(len(data), n) for n in (32, 256, len(data))]) + 1))
        length = int(rng.integers(1, 5))
        match rng.integers(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + length]
            case 2:
                data[at:at] = rng.bytes(length)
            case 3:
                data[at : at + length] = EXTREMES[rng.integers(len(EXTREMES))][:length]
            case 4:
                data[at : at + 1] = bytes([rng.integers(17)])
            case _:
                data[at : at + 1] = rng.bytes(1)
    if data.startswith(b"\x89PNG") and rng.integers(2):
        repair_checksums(data)
    return bytes(data)


def repair_checksums(data):
    """Or few mutations would get past them."""
    at = 8
    while (end := at + 8 + int.from_bytes(data[at : at + 4])) + 4 <= len(data):
        data[end : end + 4] = zlib.crc32(data[at + 4 : end]).to_bytes(4)
        at = end + 4


def outcome(decode, data):
    try:
        pixels = decode(data)
    except DecodeError:
        return "refused"
    assert 0 < pixels.shape[0] * pixels.shape[1] <= MOST_PIXELS
    channels = {"index": [()], "gray": [(1,)], "unchanged": [(1,), (2,), (3,), (4,)]}
    assert pixels.shape[2:] in channels.get(decode.mode, [(3,)])
    assert pixels.dtype == np.uint8 or decode.mode in ("index", "unchanged")
    if decode.mode == "rgb":  # geometry is drawn for the size that the header states
        stated = decode.open(memoryview(data))
        assert pixels.shape[:2] == (stated.height, stated.width)
    return "decoded"


def cases(files, seed):
    rng = np.random.default_rng(seed)
    config.set_max_image_pixels(MOST_PIXELS)
    while True:
        original = files[rng.integers(len(files))]
        yield image_format(original), DECODERS[rng.integers(len(DECODERS))], mutated(rng, original)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=180, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    found = [p for folder in options.folders for p in sorted(folder.rglob("*")) if p.is_file()]
    small = [path.read_bytes() for path in found if path.stat().st_size < 30_000]
    counts, slowest = Counter(), 0
    for kind, decode, data in cases([*seeds(), *filter(image_format, small)], options.seed):
        if (start := time.process_time()) > options.seconds:
            break
        try:
            counts[outcome(decode, data)] += 1
        except Exception as error:
            counts["failed"] += 1
            Path(name := f"failed-{zlib.crc32(data):08x}.{kind.lower()}").write_bytes(data)
            print(name, decode, repr(error))
        counts[kind] += 1
        slowest = max(slowest, time.process_time() - start)
    print(json.dumps({**counts, "slowest seconds": round(slowest, 2)}))
    return counts["failed"] > 0


if __name__ == "__main__":
    raise SystemExit(main())
