"""Colour formats, and how each lays an image out in planes."""

from collections.abc import Sequence
from enum import IntEnum

from minddata.core.layout import NHWC, Layout
from minddata.core.typing import Array, Shape


class ColorFormat(IntEnum):
    UNDEFINED = 0
    NV12_SINGLE_PLANE = 1
    NV12_TWO_PLANES = 2
    I420_SINGLE_PLANE = 3
    I420_THREE_PLANES = 4
    RGB = 5
    BGR = 6
    GRAY = 7
    RGBX = 8
    BGRX = 9

    @property
    def is_yuv(self) -> bool:
        return self.name.startswith(("NV12", "I420"))

    @property
    def plane_count(self) -> int:
        return {"NV12_TWO_PLANES": 2, "I420_THREE_PLANES": 3}.get(self.name, 1)

    @property
    def channels(self) -> int:
        """Of the first plane."""
        return 1 if self.is_yuv or self is ColorFormat.GRAY else len(self.name)


def plane_shapes(color: ColorFormat, image: Shape, layout: Layout) -> tuple[Shape, ...]:
    """The planes that hold images of this shape."""
    if color is ColorFormat.UNDEFINED:
        return (image,)
    if not color.is_yuv:
        if "C" not in layout:
            return (image,)
        sizes = list(image)
        sizes[layout.index("C")] = color.channels
        return (tuple(sizes),)
    check_yuv_layout(color, layout, len(image))
    count, height, width, _ = image
    if (height or 0) % 2 or (width or 0) % 2:
        raise ValueError(f"{color.name} needs an even height and width, not {height} and {width}")
    if color.plane_count == 1:
        return ((count, height and height * 3 // 2, width, 1),)
    chroma = (count, height and height // 2, width and width // 2, 2 // (color.plane_count - 1))
    return ((count, height, width, 1), *[chroma] * (color.plane_count - 1))


def check_yuv_layout(color: ColorFormat, layout: Layout, rank: int) -> None:
    if layout != NHWC or rank != 4:
        raise ValueError(f"{color.name} needs the layout NHWC, not {layout} with {rank} axes")


def luma_shape(color: ColorFormat, shapes: Sequence[Shape]) -> Shape:
    """The shape of Y in these YUV planes."""
    count, rows, width, _ = shapes[0]
    if color.plane_count > 1:
        return count, rows, width, 1
    if (rows or 0) % 3:
        raise ValueError(f"{color.name} needs 3/2 of an even height as its rows, not {rows}")
    return count, rows and rows * 2 // 3, width, 1


def split_yuv(color: ColorFormat, planes: Sequence[Array]) -> tuple[Array, ...]:
    """Y, U and V, each (..., H, W, 1), as views where the strides allow."""
    if color is ColorFormat.I420_THREE_PLANES:
        return tuple(planes)
    if color is ColorFormat.NV12_TWO_PLANES:
        return planes[0], planes[1][..., :1], planes[1][..., 1:]
    *leading, rows, width, _ = planes[0].shape
    height = rows * 2 // 3
    luma, chroma = planes[0][..., :height, :, :], planes[0][..., height:, :, :]
    if color is ColorFormat.NV12_SINGLE_PLANE:
        return luma, chroma[..., ::2, :], chroma[..., 1::2, :]
    chroma = chroma.reshape(*leading, height, width // 2, 1)
    return luma, chroma[..., : height // 2, :, :], chroma[..., height // 2 :, :, :]
