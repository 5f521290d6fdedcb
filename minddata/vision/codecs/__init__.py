"""Between files, encoded bytes and pixels."""

from minddata.vision.codecs.decode import Decode, RandomCropDecodeResize
from minddata.vision.codecs.encode import Encode, encode_jpeg, encode_png
from minddata.vision.codecs.files import (
    ImageReadMode,
    read_file,
    read_image,
    write_file,
    write_jpeg,
    write_png,
)
from minddata.vision.codecs.index import IndexJpeg

__all__ = [
    "Decode",
    "Encode",
    "ImageReadMode",
    "IndexJpeg",
    "RandomCropDecodeResize",
    "encode_jpeg",
    "encode_png",
    "read_file",
    "read_image",
    "write_file",
    "write_jpeg",
    "write_png",
]
