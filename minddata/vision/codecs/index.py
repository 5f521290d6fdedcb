"""JPEGs that carry their own index."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minddata.core.dtype import UINT8
from minddata.core.errors import DecodeError
from minddata.core.roles import EncodedImage
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import jpeg
from minddata.kernels.jpeg_index import embedded, regions
from minddata.ops.base import OneToOne
from minddata.ops.kinds import check_encoded, encoded_bytes


@dataclass(frozen=True)
class IndexJpeg(OneToOne):
    """Put an index into each JPEG, so that a crop decodes only its own part from the first epoch.

    The file grows by about 3%, and any decoder still gives the same pixels. What cannot be indexed
    (progressive, CMYK or damaged JPEGs, and other formats) passes through as it is.

    >>> from minddata.vision import Encode
    >>> plain = Encode()(np.zeros((64, 64, 3), np.uint8))
    >>> len(IndexJpeg()(plain)) - len(plain)
    68
    """

    keeps_file_names: ClassVar[bool] = True

    def output(self, field: Field) -> Field:
        check_encoded(field)
        role = field.role if isinstance(field.role, EncodedImage) else EncodedImage()
        return Field(UINT8, (None,), role=role)

    def compute(self, value: Array) -> Array:
        data = encoded_bytes(value)
        return np.frombuffer(_indexed(data) or data, np.uint8)


def _indexed(data: memoryview) -> bytes | None:
    if data[: len(jpeg.SIGNATURE)] != jpeg.SIGNATURE:
        return None
    try:
        header = jpeg.parse(data)
    except DecodeError:  # Decode says so, under the error mode of whoever reads it
        return None
    index = regions.index_of(header)
    return embedded.embed(header, index) if index else None
