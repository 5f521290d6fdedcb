"""Encoded bytes to pixels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column
from minddata.core.dtype import UINT8, UNKNOWN, DataType
from minddata.core.keys import Draws
from minddata.core.layout import HWC
from minddata.core.roles import EncodedImage, Mask
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels.decode import MODES, Picture
from minddata.kernels.mask_colors import class_ids
from minddata.ops.base import OneToOne, Op
from minddata.ops.kinds import Decoder
from minddata.ops.pictures import Pictures
from minddata.vision.geometric.resize import RandomResizedCrop

_ID_TYPES = {"voc": UINT8, "panoptic": DataType("int32"), None: UNKNOWN}


@dataclass(frozen=True)
class Decode(Decoder):
    """JPEG, PNG, WebP, TIFF, BMP, GIF, AVIF or PNM bytes to pixels, or to a PIL image.

    `mode` is "rgb" for (H, W, 3) uint8, "gray" for (H, W, 1) uint8, "index" for a mask's (H, W)
    class ids, or "unchanged" for (H, W, C) with the file's alpha and depth. Left out, it is "index"
    on a column of encoded masks and "rgb" elsewhere.

    `min_size` decodes a JPEG at the smallest of 1/2, 1/4 and 1/8 scale whose short side reaches it.
    The picture is turned upright unless `apply_exif` is false. A cut or damaged one is an error.

    >>> Decode()(b"P5 2 1 255 ab").tolist()
    [[[97, 97, 97], [98, 98, 98]]]
    >>> Decode(mode="index")(b"P5 2 1 255 ab").tolist()
    [[97, 98]]
    """

    to_pil: bool = False
    _: KW_ONLY
    mode: str | None = None
    apply_exif: bool = True
    min_size: int | None = None

    def __post_init__(self) -> None:
        check.flag("to_pil", self.to_pil)
        check.flag("apply_exif", self.apply_exif)
        if self.mode is not None:
            check.one_of("mode", self.mode, MODES)
        if self.min_size is not None:
            self._set(min_size=check.integer("min_size", self.min_size, 1))
            if self.mode == "index":
                raise ValueError("min_size cannot shrink a mask; decode it in a map of its own")

    def parts(self) -> Sequence[Op]:
        op = self if self.mode in (None, "rgb") else _DecodeAs(self)
        return (op, _AsPictures()) if self.to_pil else (op,)

    def bound_to(self, fields: Sequence[Field]) -> Op:
        if self.mode is None and (mask := _encoded_mask(fields)):
            return _DecodeAs(replace(self, mode="index"), mask)
        return self

    def open(self, data: memoryview) -> Picture:
        return Picture(data, self.apply_exif, self.mode or "rgb", self.min_size)


@dataclass(frozen=True)
class _DecodeAs(OneToOne):
    """`Decode` in a mode other than RGB, which is all that fuses."""

    decode: Decode
    mask: Mask = Mask()  # noqa: RUF009 (it is frozen)

    @property
    def name(self) -> str:
        return self.decode.name

    def bound_to(self, fields: Sequence[Field]) -> Op:
        return replace(self, mask=_encoded_mask(fields) or self.mask)

    def output(self, field: Field) -> Field:
        rgb = self.decode.output(field)
        if self.decode.mode == "index":
            return Field(_ID_TYPES[self.mask.colors], (None, None), role=self.mask)
        if self.decode.mode == "gray":
            return replace(rgb, shape=(None, None, 1))
        return Field(UNKNOWN, (None, None, None), HWC)

    def compute(self, value: Array) -> Array:
        if self.decode.mode != "index":
            return self.decode.compute(value)
        # Panoptic ids are in the colours, even where an optimiser has given the file a palette.
        decode = self.decode
        if self.mask.colors == "panoptic":
            decode = replace(decode, mode="unchanged")
        return class_ids(decode.compute(value), self.mask.colors)


def _encoded_mask(fields: Sequence[Field]) -> Mask | None:
    role = fields[0].role if len(fields) == 1 else None
    return role.decoded if isinstance(role, EncodedImage) else None


@dataclass(frozen=True)
class _AsPictures(Op):
    @property
    def name(self) -> str:
        return "to_pil"

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return list(fields)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return [Pictures([_as_picture(row) for row in column.rows(values)]) for values in columns]


def _as_picture(pixels: Array) -> Any:
    from PIL.Image import fromarray

    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if pixels.ndim == 3 and pixels.dtype != np.uint8:
        raise TypeError(f"a PIL image cannot hold {pixels.dtype} colours; leave to_pil out")
    return fromarray(pixels)


class RandomCropDecodeResize(RandomResizedCrop):
    """`Decode()`, then `RandomResizedCrop` with these arguments. The two fuse either way.

    >>> RandomCropDecodeResize(4)(b"P5 2 1 255 ab").shape
    (4, 4, 3)
    """

    def parts(self) -> Sequence[Op]:
        return Decode(), self
