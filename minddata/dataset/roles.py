"""The arguments of `with_roles`, and the refusal of maps that would part an image from its mask."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from minddata.core.dtype import UNKNOWN
from minddata.core.roles import Boxes, EncodedImage, Keypoints, Mask, Role
from minddata.core.schema import Field
from minddata.ops.annotations import check_boxes, check_keypoints
from minddata.ops.base import Op
from minddata.ops.binding import geometry_in, infer_with_roles
from minddata.ops.kinds import check_image, has_mask, may_be_encoded
from minddata.plan.nodes import Map, Node, Select

_PIXEL_SETTINGS = ("interpolation", "resample", "antialias", "fill_value", "padding_mode")


def add_roles(plan: Node, roles: Mapping[str, object]) -> Select:
    if not roles:
        raise ValueError("with_roles needs a column, as in with_roles(mask=roles.Mask())")
    fields, names = plan.schema.select(roles), tuple(plan.schema)
    checked = []
    for name, role in roles.items():
        try:
            checked.append((name, _checked(plan, name, fields[name], role)))
        except (TypeError, ValueError) as error:
            raise type(error)(f"with_roles, column {name!r}: {error}") from None
    return Select(plan, names, names, tuple(checked))


def _checked(plan: Node, name: str, field: Field, role: object) -> Role | None:
    if role is not None and not isinstance(role, Role):
        raise TypeError(f"a role is None or one like roles.Mask() or roles.Boxes(), not {role!r}")
    for _ in range(plan.batch_depth):
        field = field.unbatched()
    if isinstance(role, Mask):
        if isinstance(field.role, EncodedImage) or (
            field.dtype != UNKNOWN and may_be_encoded(field)
        ):
            return EncodedImage(role)
        check_image(field)
    elif isinstance(role, Keypoints):
        check_keypoints(field, role)
    elif isinstance(role, Boxes):
        check_boxes(field)
        if name in plan.schema.select(role.attached):
            raise ValueError("boxes cannot be attached to themselves")
    elif isinstance(role, EncodedImage) and not may_be_encoded(field):
        raise TypeError(f"an encoded picture is 1-D uint8 or bytes, not {field}")
    return role


def check_separate_geometry(later: Map, first_row: Callable[[Node], Mapping[str, Field]]) -> None:
    """Equal random geometry in two maps draws apart, which is wrong for an image and its mask."""
    if not (ours := _random_geometry(later)):
        return
    for earlier in later.child.find(Map):
        if set(earlier.outputs) & set(later.inputs) or earlier.outputs[0] not in later.schema:
            continue
        theirs = _random_geometry(earlier)
        for key in [key for key in ours if key in theirs]:
            fields = [*theirs[key], *ours[key]]
            is_declared = [
                any(isinstance(f.role, Mask) for f in each[key]) for each in (theirs, ours)
            ]
            if not any(is_declared) and any(field.dtype == UNKNOWN for field in fields):
                row = first_row(earlier.child)
                fields = [row[name] for name in (*earlier.inputs, *later.inputs) if name in row]
            if any(is_declared) or has_mask(fields) or has_mask(list(map(_unsized, fields))):
                names = [*earlier.outputs, *later.inputs]
                raise ValueError(
                    f"{key[0]} draws anew in each map, so {names} would not match. Declare the "
                    "mask, and use one map: with_roles(name=roles.Mask())"
                    f".map([..., {key[0]}(...)], {names})"
                )


def _unsized(field: Field) -> Field:
    """Sizes that vary count as equal."""
    return replace(field, shape=field.shape and tuple(size or 1 for size in field.shape))


def _random_geometry(node: Map) -> dict[tuple[str, str], Sequence[Field]]:
    """For each such op, by name and geometric settings, the columns as it finds them."""
    found: dict[tuple[str, str], Sequence[Field]] = {}
    if not node.has_random_geometry:
        return found
    fields: Sequence[Field] = list(node.child.schema.select(node.inputs).values())
    for op, _ in node.ops:
        for leaf in geometry_in([op]):
            if leaf.is_random:
                found.setdefault((leaf.name, _geometric_settings(leaf)), fields)
        try:
            fields = infer_with_roles(op, fields)
        except ValueError:  # a function before it has changed the number of columns
            break
    return found


def _geometric_settings(op: Op) -> str:
    names = [field.name for field in dataclasses.fields(op)]  # type: ignore[arg-type]
    return repr([getattr(op, name) for name in names if name not in _PIXEL_SETTINGS])
