"""A row's pictures, each with the annotations that belong on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from minddata.core.errors import DecodeError, located
from minddata.core.roles import Boxes, Keypoints, Mask, Role, mask_role, moves_along
from minddata.core.typing import Array
from minddata.kernels.boxes import to_xyxy
from minddata.kernels.decode import Picture
from minddata.kernels.mask_colors import class_ids
from minddata.ops.kinds import encoded_bytes
from minddata.plan.nodes import Node
from minddata.preview import labels
from minddata.preview.history import history
from minddata.preview.pixels import as_rgb
from minddata.preview.rows import Row, is_encoded, picture_columns


class Box(NamedTuple):
    corners: Array
    number: int
    """Picks its colour."""
    text: str


@dataclass
class Scene:
    name: str
    pixels: Array
    masks: list[tuple[Array, int]] = field(default_factory=list)
    """(H, W) ids, and the one to ignore."""
    boxes: list[Box] = field(default_factory=list)
    points: list[tuple[float, float, int]] = field(default_factory=list)
    """x, y, and which keypoint it is."""


def decoded(value: Array, role: Role | None) -> Array:
    """What `Decode` gives for a column of that role."""
    mask = mask_role(role)
    picture = opened(value, mask, "rgb")
    return picture.pixels() if mask is None else class_ids(picture.pixels(), mask.colors)


def opened(value: Array, mask: Mask | None, mode: str, min_size: int | None = None) -> Picture:
    if mask is not None:  # panoptic ids are in the colours, even if the file has a palette
        mode = "unchanged" if mask.colors == "panoptic" else "index"
    return Picture(encoded_bytes(value), True, mode, min_size)


class Scenes:
    """Reads the rows of one plan."""

    def __init__(self, plan: Node) -> None:
        self._schema = schema = plan.schema
        self._past = {name: history(plan, name) for name in schema}
        roles = [each.role for each in schema.values()]
        self._attached = {n for role in roles if isinstance(role, Boxes) for n in role.attached}

    def of(self, row: Row) -> list[Scene]:
        values, schema = row.values, self._schema
        scenes = [
            Scene(name, as_rgb(self._array(row, name), schema[name].layout, self._past[name].ops))
            for name in picture_columns(schema, values)
            if name in values
        ]
        alone = []
        for name in (name for name in values if moves_along(schema[name].role)):
            role, value, owners = schema[name].role, values[name], self._owners(name, scenes)
            if mask := mask_role(role):
                ids = _ids(self._array(row, name))
                owners = [scene for scene in owners if scene.pixels.shape[:2] == ids.shape]
                if not owners:  # stretching it would hide the mismatch
                    alone += (owners := [Scene(name, np.zeros((*ids.shape, 3), np.uint8))])
            for scene in owners:
                if mask:
                    scene.masks.append((ids, mask.ignore_value))
                elif isinstance(role, Boxes):
                    scene.boxes += self._boxes(value, role, values)
                elif isinstance(role, Keypoints):
                    scene.points += _points(value)
        return scenes + alone

    def caption(self, row: Row) -> str:
        """The row's labels or, if it has none, its first text."""
        free = {
            name: value
            for name, value in row.values.items()
            if name not in self._attached and not moves_along(self._schema[name].role)
        }
        chosen = [n for n, v in free.items() if v.ndim < 2 and labels.is_label(n, self._past[n])]
        texts = [n for n, v in free.items() if v.size and isinstance(v.item(0), str)]
        return " / ".join(labels.caption(free[n], self._past[n]) for n in chosen or texts[:1])

    def _array(self, row: Row, name: str) -> Array:
        value = row.values[name]
        try:
            return decoded(value, self._schema[name].role) if is_encoded(value) else value
        except DecodeError as error:
            raise located(error, f"{row.origin}, column {name!r}") from error

    def _owners(self, name: str, scenes: list[Scene]) -> list[Scene]:
        """One column of a kind is for all pictures of a size; each of several, for the last."""
        names, kind = list(self._schema), type(self._schema[name].role)
        kinds = [type(f.role) for f in self._schema.values() if moves_along(f.role)]
        if kinds.count(kind) == 1:
            return [s for s in scenes if s.pixels.shape == scenes[0].pixels.shape]
        return [s for s in scenes if names.index(s.name) < names.index(name)][-1:] or scenes[:1]

    def _boxes(self, value: Array, role: Boxes, values: Mapping[str, Array]) -> Iterator[Box]:
        if not value.size:
            return
        corners = to_xyxy(np.atleast_2d(value)[:, :4], role.format).T
        named = [
            name
            for name in role.attached
            if name in values and values[name].dtype.kind in "buif"
            if values[name].shape[:1] == (len(corners),) and labels.is_label(name, self._past[name])
        ]
        past = self._past[named[0]] if named else None
        numbers = labels.class_numbers(values[named[0]], past) if past else range(len(corners))
        for box, number in zip(corners, numbers, strict=True):
            # Padding has no area.
            if np.isfinite([*box, number]).all() and (box[2:] > box[:2]).all():
                yield Box(box, int(number), labels.class_name(number, past.classes) if past else "")


def _ids(mask: Array) -> Array:
    """A mask with several channels has one for each class or object."""
    if mask.ndim == 3 and mask.shape[0] == 1 < mask.shape[2]:
        mask = mask[0]
    if mask.ndim == 3:
        mask = mask[..., 0] if mask.shape[2] == 1 else (mask.argmax(2) + 1) * mask.any(2)
    return np.nan_to_num(mask).round().astype(np.int64) if mask.dtype.kind == "f" else mask


def _points(value: Array) -> Iterator[tuple[float, float, int]]:
    if value.size:
        for points in value.reshape(-1, *value.shape[-2:]).tolist():
            for number, (x, y, *visibility) in enumerate(points):
                if all(visibility) and np.isfinite([x, y]).all():
                    yield x, y, number
