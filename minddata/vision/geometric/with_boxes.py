"""MindSpore's ops on an image and its boxes.

Unless the second column is declared as `roles.Boxes`, it is taken as (N, 4 or more): x, y, width,
height, and anything else, which stays with its box.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column, RowError
from minddata.core.keys import Draws, keys_at, unit_interval
from minddata.core.roles import Boxes, Keypoints, Mask
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import boxes, resize
from minddata.kernels.resize import Inter
from minddata.ops.annotations import check_boxes
from minddata.ops.base import Op
from minddata.ops.binding import geometry_in
from minddata.ops.function import as_ops
from minddata.ops.fusion import fuse
from minddata.ops.joint import IMAGE_AND_BOXES, Cast, Jointly, RoleAware
from minddata.ops.kinds import Geometric, check_channels_last
from minddata.ops.pictures import Pictures
from minddata.ops.steps import Step, numbered
from minddata.vision.geometric.crop import RandomCrop
from minddata.vision.geometric.flip import RandomHorizontalFlip, RandomVerticalFlip
from minddata.vision.geometric.resize import RandomResize, RandomResizedCrop, Resize


class _WithBBox(Geometric):
    def parts(self) -> Sequence[Op]:
        return (Jointly(self, IMAGE_AND_BOXES),)


class ResizeWithBBox(_WithBBox, Resize):
    """`Resize` of an image and its xywh boxes.

    >>> ResizeWithBBox(8)(np.zeros((4, 4, 3), np.uint8), np.float32([[1, 1, 2, 2]]))[1].tolist()
    [[2.0, 2.0, 4.0, 4.0]]
    """


class RandomResizeWithBBox(_WithBBox, RandomResize):
    """`RandomResize` of an image and its xywh boxes.

    >>> image, boxes = np.zeros((4, 4, 3), np.uint8), np.float32([[1, 1, 2, 2]])
    >>> RandomResizeWithBBox(8)(image, boxes)[1].tolist()
    [[2.0, 2.0, 4.0, 4.0]]
    """


class RandomCropWithBBox(_WithBBox, RandomCrop):
    """`RandomCrop` of an image and its xywh boxes. A box outside the crop is dropped.

    >>> RandomCropWithBBox(2)(np.zeros((4, 4, 3), np.uint8), np.float32([[0, 0, 4, 4]]))[1].tolist()
    [[0.0, 0.0, 2.0, 2.0]]
    """


class RandomResizedCropWithBBox(_WithBBox, RandomResizedCrop):
    """`RandomResizedCrop` of an image and its xywh boxes. A box outside the crop is dropped.

    >>> image, boxes = np.zeros((4, 4, 3), np.uint8), np.float32([[0, 0, 4, 4]])
    >>> RandomResizedCropWithBBox(8)(image, boxes)[1].tolist()
    [[0.0, 0.0, 8.0, 8.0]]
    """


class RandomHorizontalFlipWithBBox(_WithBBox, RandomHorizontalFlip):
    """`RandomHorizontalFlip` of an image and its xywh boxes.

    >>> image, boxes = np.zeros((4, 4, 3), np.uint8), np.float32([[0, 0, 1, 2]])
    >>> RandomHorizontalFlipWithBBox(1.0)(image, boxes)[1].tolist()
    [[3.0, 0.0, 1.0, 2.0]]
    """


class RandomVerticalFlipWithBBox(_WithBBox, RandomVerticalFlip):
    """`RandomVerticalFlip` of an image and its xywh boxes.

    >>> image, boxes = np.zeros((4, 4, 3), np.uint8), np.float32([[0, 0, 1, 2]])
    >>> RandomVerticalFlipWithBBox(1.0)(image, boxes)[1].tolist()
    [[0.0, 2.0, 1.0, 2.0]]
    """


@dataclass(frozen=True)
class BoundingBoxAugment(RoleAware):
    """Apply `transform` inside each xywh box with probability `ratio`. The boxes stay.

    A result of another size is resized to the box.

    >>> from minddata.vision import HorizontalFlip
    >>> image, boxes = np.uint8([[1, 2, 3]]), np.float32([[1, 0, 2, 1]])
    >>> BoundingBoxAugment(HorizontalFlip(), 1.0)(image, boxes)[0].tolist()
    [[1, 3, 2]]
    """

    transform: Callable[..., Any]
    ratio: float = 0.3
    is_random: ClassVar[bool] = True
    cast = IMAGE_AND_BOXES

    def __post_init__(self) -> None:
        check.probability("ratio", self.ratio)
        as_ops("transform", self.transform)

    @property
    def runs_user_code(self) -> bool:
        return any(step.runs_user_code for step in self._steps)

    @cached_property
    def _steps(self) -> Sequence[Step]:
        return fuse(numbered(as_ops("transform", self.transform)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_steps"}

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        cast: Cast = self.cast
        cast.check_count(len(fields))
        if len(cast.having(Boxes)) > 1 or not cast.images:
            raise ValueError("takes an image and one column of boxes")
        moves = geometry_in(as_ops("transform", self.transform))
        if moves and any(isinstance(role, Mask | Keypoints) for role in cast.roles):
            raise ValueError("masks and keypoints cannot follow geometry inside a box")
        check_boxes(fields[cast.having(Boxes)[0][0]])
        for position in cast.images:
            check_channels_last(fields[position])
            if len(fields[position].shape or ()) > 3:
                raise ValueError(f"takes one image, (H, W) or (H, W, C), not {fields[position]}")
        return list(fields)

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        ((where, role),) = self.cast.having(Boxes)
        edges = [boxes.to_xyxy(each, role.format) for each in column.rows(columns[where])]
        keys, results = draws.key_list(), list(columns)
        for position in self.cast.images:
            values = columns[position]
            images = list(map(self._augmented, column.rows(values), edges, keys))
            results[position] = (
                values.with_pixels(images) if isinstance(values, Pictures) else images
            )
        return results

    def _augmented(self, image: Array, edges: Array, key: int) -> Array:
        image, keys = image.copy(), keys_at(key, np.arange(edges.shape[1]))
        corners = np.maximum(edges.T, 0).astype(np.int64).tolist()
        for box in np.flatnonzero(unit_interval(keys) < self.ratio).tolist():
            left, top, right, bottom = corners[box]
            if (region := image[top:bottom, left:right]).size:
                region[...] = self._transformed(region, keys[box : box + 1])
        return image

    def _transformed(self, region: Array, key: Array) -> Array:
        columns: list[Column] = [[region]]
        try:
            for step in self._steps:
                columns = step.run(columns, key)
        except RowError as failure:
            raise failure.error from failure.error.__cause__
        (result,) = column.rows(columns[0])
        if (result.dtype, result.shape[2:]) != (region.dtype, region.shape[2:]):
            raise ValueError(
                f"{self.name}: the transform must keep dtype and channels, and made "
                f"{column.describe([result])} of {column.describe([region])}"
            )
        if result.shape == region.shape:
            return result
        return resize.resize(result, region.shape[0], region.shape[1], Inter.BILINEAR)
