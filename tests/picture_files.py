"""Picture files that Pillow does not write, built from their formats' specifications."""

import io
import struct
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import minddata as ds
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.ops.base import OneToOne


def png(samples, bits, color_type):
    """From (H, W) or (H, W, C) samples of that many bits."""
    height, width = samples.shape[:2]
    lines = samples.reshape(height, -1)
    if bits < 8:
        each_bit = np.unpackbits(lines[..., None], axis=2)[..., -bits:]
        lines = np.packbits(each_bit.reshape(height, -1), axis=1)
    lines = lines.astype(">u2" if bits == 16 else "u1")
    chunks = [
        b"IHDR" + struct.pack(">IIBB3x", width, height, bits, color_type),
        b"IDAT" + zlib.compress(b"".join(b"\0" + line.tobytes() for line in lines)),
        b"IEND",
    ]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def deep_tiff(rgb, orientation=1, planar=False):
    """Uncompressed 16-bit RGB, in three strips of a plane or of a third of the lines each."""
    height, width, _ = rgb.shape
    pixels = (rgb.transpose(2, 0, 1) if planar else rgb).astype("<u2").tobytes()
    strip = len(pixels) // 3
    lists = struct.pack("<9H", 16, 16, 16, 26, 26 + strip, 26 + 2 * strip, strip, strip, strip)
    tags = {256: width, 257: height, 258: 8, 259: 1, 262: 2, 273: 14, 274: orientation, 277: 3}
    tags |= {278: height if planar else height // 3, 279: 20, 284: 1 + planar}
    entries = b"".join(
        struct.pack("<HHII", tag, 3, 3 if tag in (258, 273, 279) else 1, value)
        for tag, value in tags.items()
    )
    start = b"II*\0" + struct.pack("<I", 26 + len(pixels))
    return start + lists + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


def with_palette(ids, palette, kind="PNG", **options):
    image = Image.fromarray(ids)
    image.putpalette(palette.tobytes())
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def encoded_masks(folder, files, mask):
    """A dataset with these files in a column "mask", as VOC and COCO give them."""

    class AsMask(OneToOne):
        def output(self, field):
            return Field(field.dtype, field.shape, role=EncodedImage(mask))

        def compute(self, value):
            return value

    column = pa.array([{"bytes": data, "path": "mask"} for data in files])
    pq.write_table(pa.table({"mask": column}), folder / "masks.parquet")
    return ds.ParquetDataset(str(folder / "masks.parquet"), shuffle=False).map(AsMask(), "mask")
