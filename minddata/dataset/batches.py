"""The arguments of the batching methods, as nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from minddata.core import check
from minddata.core.batched import stack
from minddata.core.values import as_array
from minddata.dataset.maps import add_map, add_note
from minddata.dataset.user_rows import name_of
from minddata.plan.batches import INFO, LENGTH, Batch, BatchBy, Bucket, Padding, Unstack
from minddata.plan.nodes import Node, Select
from minddata.plan.source import Workers


def batch(plan: Node, batch_size: object, drop_remainder: object, pad_info: object = None) -> Node:
    drops = check.flag("drop_remainder", drop_remainder)
    padding = {} if pad_info is None else _padding(plan, pad_info, pads_the_rest=not pad_info)
    if callable(batch_size):
        return BatchBy(plan, drops, padding, batch_size)
    return Batch(plan, drops, padding, check.integer("batch_size", batch_size, 1))


def _padding(plan: Node, pad_info: object, pads_the_rest: bool) -> dict[str, Padding]:
    if not isinstance(pad_info, Mapping):
        raise TypeError(f"pad_info must map column names to (shape, value), not {pad_info!r}")
    padding = dict.fromkeys(plan.schema if pads_the_rest else (), Padding())
    for name in plan.schema.select(pad_info):
        entry = pad_info[name]
        shape, value = (None, None) if entry is None else check.items("pad_info", entry, (2,))
        if value is not None:
            check.scalar("a pad value", value)
        shape = None if shape is None else check.partial_shape("a padded shape", shape)
        padding[name] = Padding(shape, value, is_listed=True)
    return padding


def bucket(
    plan: Node,
    column_names: object,
    bucket_boundaries: object,
    bucket_batch_sizes: object,
    length_function: object,
    pad_info: object,
    pad_to_bucket_boundary: object,
    drop_remainder: object,
) -> Node:
    names = check.names("column_names", column_names)
    boundaries, sizes = (
        tuple(check.integer(name, each, 1) for each in check.items(name, values))
        for name, values in [
            ("bucket_boundaries", bucket_boundaries),
            ("bucket_batch_sizes", bucket_batch_sizes),
        ]
    )
    if not boundaries or any(low >= high for low, high in pairwise(boundaries)):
        raise ValueError(f"bucket_boundaries must rise, not {list(boundaries)}")
    if len(sizes) != len(boundaries) + 1:
        raise ValueError(
            f"{len(boundaries)} boundaries need {len(boundaries) + 1} bucket_batch_sizes"
        )
    if length_function is None and len(names) > 1:
        raise ValueError("several column_names need an element_length_function")
    function = (
        len
        if length_function is None
        else check.function("element_length_function", length_function)
    )
    to_boundary = check.flag("pad_to_bucket_boundary", pad_to_bucket_boundary)
    padding = _padding(plan, {} if pad_info is None else pad_info, pads_the_rest=not pad_info)
    if to_boundary and not pad_info:
        padding |= dict.fromkeys(names, Padding(is_listed=True))
    measured = add_note(plan, function, names, LENGTH, int, Workers())
    return Bucket(
        measured,
        check.flag("drop_remainder", drop_remainder),
        padding,
        boundaries,
        sizes,
        to_boundary,
    )


def map_batches(
    batches: Node,
    function: Callable[..., Any],
    inputs: Sequence[str],
    outputs: Sequence[str],
    workers: Workers,
    takes_info: bool,
) -> Node:
    """`function` gets a list of rows for each input, and returns a batch for each output."""
    call = _PerBatch(function, len(outputs), takes_info)
    lists = Unstack(batches, tuple(inputs))
    mapped = add_map(lists, call, (*inputs, INFO), (*outputs, INFO), workers)
    names = tuple(mapped.schema.without(INFO))
    return Select(mapped, names, names)


@dataclass(frozen=True)
class _PerBatch:
    function: Callable[..., Any]
    outputs: int
    takes_info: bool

    @property
    def __name__(self) -> str:
        return name_of(self.function)

    def __call__(self, *values: Any) -> tuple[Any, ...]:
        result = self.function(*(values if self.takes_info else values[:-1]))
        is_several = isinstance(result, tuple) or (self.outputs > 1 and isinstance(result, list))
        columns = result if is_several else (result,)
        if len(columns) != self.outputs:
            raise ValueError(
                f"it gave {len(columns)} columns, and output_columns has {self.outputs}"
            )
        return (*map(_stacked, columns), np.False_)  # the last takes the place of the BatchInfo


def _stacked(batch: Any) -> Any:
    return stack([as_array(row) for row in batch]) if isinstance(batch, list) and batch else batch
