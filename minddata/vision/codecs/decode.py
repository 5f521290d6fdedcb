"""Between encoded bytes and pixels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.kernels.decode import Picture
from minddata.ops.base import Op
from minddata.ops.kinds import Decoder
from minddata.ops.pictures import Pictures
from minddata.vision.geometric.resize import RandomResizedCrop


@dataclass(frozen=True)
class Decode(Decoder):
    """JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or PNM bytes to (H, W, 3) uint8 RGB, or a PIL image.

    The picture is turned upright unless `apply_exif` is false. A cut or damaged one is an error.

    >>> Decode()(b"P5 2 1 255 ab").tolist()
    [[[97, 97, 97], [98, 98, 98]]]
    """

    to_pil: bool = False
    _: KW_ONLY
    apply_exif: bool = True

    def __post_init__(self) -> None:
        check.flag("to_pil", self.to_pil)
        check.flag("apply_exif", self.apply_exif)

    def parts(self) -> Sequence[Op]:
        return (self, _AsPictures()) if self.to_pil else (self,)

    def open(self, data: memoryview) -> Picture:
        return Picture(data, self.apply_exif)


@dataclass(frozen=True)
class _AsPictures(Op):
    @property
    def name(self) -> str:
        return "to_pil"

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return list(fields)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        from PIL.Image import fromarray

        return [Pictures([fromarray(row) for row in column.rows(values)]) for values in columns]


class RandomCropDecodeResize(RandomResizedCrop):
    """`Decode()`, then `RandomResizedCrop` with these arguments. The two fuse either way.

    >>> RandomCropDecodeResize(4)(b"P5 2 1 255 ab").shape
    (4, 4, 3)
    """

    def parts(self) -> Sequence[Op]:
        return Decode(), self
