"""Binds a map's ops to the roles of its columns, so that each touches only what it suits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from minddata.core.roles import Boxes, EncodedImage, Mask, moves_along, once_decoded
from minddata.core.schema import Field
from minddata.ops.base import OneToOne, Op, infer_named
from minddata.ops.branching import Branching
from minddata.ops.function import Function
from minddata.ops.joint import Cast, Jointly, Only, RoleAware, Views, Wrapper
from minddata.ops.kinds import Decoder, Geometric, has_mask, may_be_encoded


def bind_chain(
    ops: Sequence[Op],
    fields: Sequence[Field],
    inputs: Sequence[str],
    outputs: Sequence[str],
    unlisted: int = 0,
) -> list[Op]:
    """Each op bound to what the ones before it give.

    The last `unlisted` columns are there only to follow their boxes; functions do not see them.
    """
    bound: list[Op] = []
    last_change = max((i for i, op in enumerate(ops) if not op.keeps_column_count), default=-1)
    named, names, is_countless = dict(zip(inputs, fields, strict=False)), inputs, False
    for position, op in enumerate(ops):
        parts = _bind(op, fields, names, unlisted)
        bound += parts
        if position == last_change and len(outputs) != len(inputs):
            names = outputs
        if type(op) is Function or (is_countless and position == last_change):
            # Only the names tell how many columns a function returns, and what they are.
            fields = [with_role_of(named.get(name, Field()), Field()) for name in names]
            is_countless = position < last_change
        elif not is_countless:
            for part in parts:
                fields = infer_with_roles(part, fields)
            if len(fields) == len(names):
                named |= zip(names, fields, strict=True)
    return bound


def with_role_of(before: Field, after: Field) -> Field:
    """A mask, boxes or keypoints stay that through any op, until `with_roles` says otherwise."""
    if after.role is not None or not moves_along(before.role):
        return after
    return replace(after, role=once_decoded(before.role))


def infer_with_roles(op: Op, fields: Sequence[Field]) -> list[Field]:
    results = infer_named(op, fields)
    return list(map(with_role_of, fields, results)) if len(results) == len(fields) else results


def leaves(ops: Sequence[Op]) -> Iterator[Op]:
    """The ops themselves, out of their wrappers and branches."""
    for op in ops:
        if isinstance(op, Wrapper):
            yield from leaves([op.op])
        elif isinstance(op, Branching):
            yield from leaves([each for branch in op.branches for each in branch])
        else:
            yield op


def geometry_in(ops: Sequence[Op]) -> list[Geometric]:
    found = [each for op in leaves(ops) for each in (op.views if isinstance(op, Views) else [op])]
    return [op for op in found if isinstance(op, Geometric)]


def with_implied_roles(ops: Sequence[Op], fields: Sequence[Field]) -> list[Field]:
    """An op like `ResizeWithBBox` says for its whole map what the columns are."""
    for op in ops:
        cast = op.cast if isinstance(op, Jointly | RoleAware) else None
        if cast and len(cast.roles) == len(fields) and not any(f.role for f in fields[1:]):
            return [replace(f, role=f.role or r) for f, r in zip(fields, cast.roles, strict=True)]
    return list(fields)


def _bind(op: Op, fields: Sequence[Field], names: Sequence[str], unlisted: int) -> list[Op]:
    if isinstance(op, Branching):
        branches = [bind_chain(each, fields, names, names, unlisted) for each in op.branches]
        return [op.with_branches(branches)] if len(names) == len(fields) else [op]
    cast = Cast.of(fields, names if len(names) == len(fields) else ())
    if isinstance(op, Jointly | RoleAware) and op.cast and not cast.having(Boxes):
        return [op]
    if cast.has_annotations:
        op.check_beside_annotations()
        if isinstance(op, Jointly):
            return [Jointly(op.op, cast)]
        if isinstance(op, Geometric):
            return [Jointly(op, cast)]
        if isinstance(op, RoleAware):
            return [op.with_cast(cast)]
    if isinstance(op, Function) or not op.keeps_column_count:
        return [Only(op, 0, -unlisted) if unlisted else op.bound_to(fields)]
    is_joint = cast.has_annotations or (isinstance(op, OneToOne) and _are_images(fields, op))
    if len(fields) == 1 or not is_joint:
        return [_bound_to(op, fields)]
    return [Only(_bound_to(op, [fields[i]]), i, i + 1) for i in _suited(op, fields, cast)]


def _bound_to(op: Op, fields: Sequence[Field]) -> Op:
    if isinstance(op, Decoder) and len(fields) == 1 and isinstance(fields[0].role, Mask):
        fields = [replace(fields[0], role=EncodedImage(fields[0].role))]
    return op.bound_to(fields)


def _are_images(fields: Sequence[Field], op: Op) -> bool:
    if isinstance(op, Decoder):
        return all(isinstance(field.role, EncodedImage) for field in fields)
    return all("C" in field.layout.axes for field in fields) and not has_mask(fields)


def _suited(op: Op, fields: Sequence[Field], cast: Cast) -> list[int]:
    """The columns that an op on one column takes."""
    if isinstance(op, Decoder):
        # The images come last, so that their decoder fuses with the geometry after it.
        chosen = cast.encoded_masks + [i for i in cast.images if may_be_encoded(fields[i])]
    else:
        chosen = cast.images
        if has_mask([fields[i] for i in chosen]):
            raise ValueError(
                f"{op.name}: one column looks like a mask; declare it with "
                "with_roles(name=roles.Mask())"
            )
    if not chosen:
        kind = "an encoded picture" if isinstance(op, Decoder) else "an image"
        raise ValueError(f"{op.name}: none of its columns is {kind}; give it a map of its own")
    return chosen
