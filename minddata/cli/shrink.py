"""The limit on pictures' size behind `export --max-size`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from minddata.cli.columns import Pictures
from minddata.core import column
from minddata.core.arrow import ENCODED_FIELD
from minddata.core.column import Column
from minddata.core.keys import Draws
from minddata.core.roles import EncodedImage, Mask, Role, mask_role, moves_along
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.dataset.dataset import Dataset
from minddata.kernels import headers
from minddata.kernels.decode import Picture, image_format
from minddata.ops.base import Op
from minddata.ops.joint import Cast, Jointly
from minddata.ops.kinds import encoded_bytes
from minddata.ops.moves import Sizes
from minddata.ops.steps import numbered
from minddata.plan.nodes import Map
from minddata.preview.scenes import opened
from minddata.vision import Encode, Inter, LimitSize, Resize

_GEOMETRY = re.compile(r"box|keypoint|landmark|polygon|segmentation|[xy]_?(min|max)", re.IGNORECASE)


def shrunk(
    dataset: Dataset, pictures: Pictures, as_is: Sequence[str], size: int, quality: int
) -> tuple[Dataset, list[str]]:
    """Also gives the columns that it changes."""
    schema = dataset.schema
    images = [name for name in pictures.images if name not in as_is]
    annotations = [n for n, f in schema.items() if moves_along(f.role) and n not in as_is]
    names = (*images, *annotations)
    if not images:
        raise ValueError(f"--max-size needs a column of pictures, and these are none: {schema}")
    for name, field in schema.items():
        is_settled = name in (*names, *as_is) or name.startswith("num_")
        if not is_settled and _GEOMETRY.search(f"{name} {field.foreign_type}"):
            raise ValueError(
                f"column {name!r} seems to hold positions, which would not follow the pictures. "
                f"Declare it with with_roles() in a script or, if it is not in pixels, pass "
                f"--as-is {name}"
            )
    roles = tuple(mask_role(schema[name].role) or schema[name].role for name in names)
    are_encoded = tuple(name in pictures.encoded for name in names)
    op = Shrink(size, quality, names, roles, are_encoded)
    return dataset._then(Map(dataset._plan, numbered([op]), names, names)), list(names)


@dataclass(frozen=True)
class Shrink(Op):
    """`Decode`, `LimitSize` and `Encode`, for the rows that are too large and no others."""

    size: int
    quality: int
    names: tuple[str, ...]
    roles: tuple[Role | None, ...]
    """The images come first."""
    are_encoded: tuple[bool, ...]
    keeps_file_names: ClassVar[bool] = True

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        results = []
        for field, role, is_encoded in zip(fields, self.roles, self.are_encoded, strict=True):
            if is_encoded:
                results.append(replace(ENCODED_FIELD, role=EncodedImage(mask_role(role))))
            elif isinstance(role, Mask):
                results.append(LimitSize(self.size).moved_field(field))
            elif moves_along(role):
                results.append(replace(field, foreign_type=None))
            else:
                results.append(LimitSize(self.size).infer([field])[0])
        return results

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        rows = zip(*map(column.rows, columns), strict=True)
        return list(map(list, zip(*map(self._row, rows), strict=True)))

    def _row(self, values: Sequence[Array]) -> list[Array]:
        results = [
            np.frombuffer(encoded_bytes(value), np.uint8) if is_encoded else value
            for value, is_encoded in zip(values, self.are_encoded, strict=True)
        ]
        images, sizes = Cast(self.roles).images, set()
        is_annotated = len(images) < len(values)
        for at in images:
            value = results[at]
            picture = opened(value, None, "unchanged") if self.are_encoded[at] else None
            sizes.add(size := (picture.height, picture.width) if picture else value.shape[:2])
            if max(size) > self.size:
                if len(images) > 1:
                    self._refuse_a_mask(at, value, picture)
                results[at] = self._image(value, picture, size, is_annotated)
        if is_annotated and max(map(max, sizes)) > self.size:
            if len(sizes) > 1:
                raise ValueError("the images differ in size, so no annotation can follow them all")
            results[len(images) :] = self._annotations(results, len(images), Sizes(*sizes.pop()))
        return results

    def _image(
        self, value: Array, picture: Picture | None, size: tuple[int, ...], is_annotated: bool
    ) -> Array:
        height, width = LimitSize(self.size).output_size(*size)
        resize = Resize((height or 1, width or 1), Inter.AREA)
        if picture is None:
            return np.asarray(resize(value))
        if image_format(value.data) != "JPEG":
            pixels = resize(picture.pixels())
            # Encode takes alpha only beside colours.
            return np.asarray(
                Encode("png")(pixels[..., [0, 0, 0, 1]] if pixels.shape[2] == 2 else pixels)
            )
        if not is_annotated:  # a reduced decode rounds the size up, which shifts the far edge
            picture = opened(value, None, "unchanged", self.size)
        return np.asarray(Encode("jpeg", self.quality)(resize(picture.pixels())))

    def _annotations(self, values: Sequence[Array], start: int, sizes: Sizes) -> list[Array]:
        roles, are_encoded = self.roles[start:], self.are_encoded[start:]
        # An encoded mask keeps its ids or colours as they are stored, so its role still holds.
        columns: list[Column] = [
            [opened(value, mask_role(role), "index").pixels() if is_encoded else value]
            for value, role, is_encoded in zip(values[start:], roles, are_encoded, strict=True)
        ]
        limit = Jointly(LimitSize(self.size), Cast(roles))
        moved, _ = limit.follow(columns, Draws(np.zeros(1, np.uint64), 0), sizes)
        return [
            Encode("png")(row) if is_encoded else row
            for (row,), is_encoded in zip(map(column.rows, moved), are_encoded, strict=True)
        ]

    def _refuse_a_mask(self, at: int, value: Array, picture: Picture | None) -> None:
        if picture is None:
            is_suspect = value.dtype.kind in "biu" and value.shape[2:] in ((), (1,))
        elif (kind := image_format(value.data)) in ("JPEG", None):
            is_suspect = False
        else:
            has_palette = headers.parse(value.data, str(kind)).has_palette
            is_suspect = has_palette or picture.pixels().shape[2] == 1
        if is_suspect:
            name = self.names[at]
            raise ValueError(
                f"column {name!r} looks like a mask, and shrinking would blend its class ids; "
                f"pass --mask {name}, or --as-is {name}"
            )
