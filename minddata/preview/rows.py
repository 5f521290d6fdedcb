"""Rows to look at, and which of their columns are pictures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from typing import NamedTuple

import numpy as np

from minddata.core import column
from minddata.core.arrow import ArrowColumn
from minddata.core.block import Block
from minddata.core.column import Column
from minddata.core.keys import PassKeys
from minddata.core.roles import Boxes, EncodedImage
from minddata.core.schema import RowSchema
from minddata.core.typing import Array
from minddata.engine.run import Run, Span
from minddata.engine.view import Report
from minddata.kernels.decode import image_format
from minddata.ops.kinds import encoded_bytes, may_be_encoded
from minddata.plan.nodes import Node
from minddata.plan.ordering import Slice

CHANNELS = (1, 3, 4)


class Row(NamedTuple):
    origin: str
    values: Mapping[str, Array]
    """Without those that are null, or that no array can hold."""


def blocks(plan: Node, keys: PassKeys, report: Report | None = None) -> Iterator[Block]:
    with closing(Run(plan, [Span(keys)], column.computed, report)) as run:
        yield from run.blocks()


def rows_of(block: Block, depth: int) -> Iterator[Row]:
    """The rows of a block whose items are batched `depth` times."""
    columns = {name: values_of(values) for name, values in block.columns.items()}
    for item, number in enumerate(block.ids.tolist()):
        values = {name: each for name in columns if (each := columns[name][item]) is not None}
        for row in _unbatched(values, depth):
            yield Row(block.origin(number), row)


def values_of(values: Column) -> list[Array | None]:
    if not isinstance(values, ArrowColumn):
        return list(column.rows(values))
    try:
        return list(column.rows(values))
    except TypeError:  # of a type that no array can hold
        return [None] * len(values)
    except ValueError:  # null somewhere
        if len(values) == 1:
            return [None]
        return [values_of(values.select(slice(i, i + 1)))[0] for i in range(len(values))]


def _unbatched(values: Mapping[str, Array], depth: int) -> Iterator[Mapping[str, Array]]:
    if not depth:
        yield values
        return
    largest = max(values.values(), key=lambda each: each.size)
    # A function on batches may have added columns that are about the whole batch.
    shared = {name: each for name, each in values.items() if each.shape[:1] == largest.shape[:1]}
    for row in range(len(largest)):
        yield from _unbatched({name: each[row, ...] for name, each in shared.items()}, depth - 1)


def first_rows(plan: Node, keys: PassKeys, count: int, start: int = 0) -> Iterator[Row]:
    items = -(-count // plan.rows_per_item) if plan.length is not None else count
    found = blocks(Slice(plan, start, items), keys)
    return islice((row for block in found for row in rows_of(block, plan.batch_depth)), count)


def sample_rows(plan: Node, keys: PassKeys, count: int) -> Iterator[Row]:
    """Rows in a fixed order are taken at even steps, or a folder would show only one class."""
    length = plan.length or 0
    if length <= count or plan.reshuffles or plan.batch_depth or not plan.is_indexed:
        return first_rows(plan, keys, count)
    return (row for n in range(count) for row in first_rows(plan, keys, 1, n * length // count))


def picture_columns(schema: RowSchema, values: Mapping[str, Array]) -> list[str]:
    """The columns that hold images, encoded or not, judged by their roles and one row."""
    roles = [field.role for field in schema.values()]
    attached = {name for role in roles if isinstance(role, Boxes) for name in role.attached}
    return [
        name
        for name, role in zip(schema, roles, strict=True)
        if role == EncodedImage()
        or (role is None and name in values and name not in attached and _is_picture(values[name]))
    ]


def is_encoded(value: Array) -> bool:
    """Whether a value of a column of pictures or masks is a file's bytes."""
    return value.ndim < 2


def _is_picture(value: Array) -> bool:
    if is_encoded(value):
        return may_be_encoded(column.describe([value])) and _has_signature(value)
    if value.dtype.kind not in "buif" or not value.size:
        return False
    if value.ndim == 2:  # narrower ones are points or boxes
        return bool(min(value.shape) > 6)
    is_points = value.dtype != np.uint8 and value.shape[-1] == 3 and min(value.shape[:2]) <= 4
    return value.ndim == 3 and not is_points and any(value.shape[at] in CHANNELS for at in (0, 2))


def _has_signature(value: Array) -> bool:
    is_bytes = value.ndim == 1 or isinstance(value.item(), bytes)
    return is_bytes and image_format(encoded_bytes(value)) is not None
