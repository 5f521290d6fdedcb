"""Between files, encoded bytes and pixels."""

from minddata.vision.codecs.decode import Decode, RandomCropDecodeResize

__all__ = ["Decode", "RandomCropDecodeResize"]
