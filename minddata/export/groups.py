"""Record batches recut into row groups, at places that depend on the rows alone."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.typing import Array

# Small groups let a shuffle mix many of them within its memory budget.
GROUP_BYTES = 2 << 20


def row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Each group ends with the row that brings it to GROUP_BYTES."""
    pending: list[pa.RecordBatch] = []
    room = GROUP_BYTES
    for batch in flattened(batches):
        ends = np.cumsum(row_bytes(batch))
        start, used = 0, 0
        while (stop := int(np.searchsorted(ends, used + room)) + 1) <= len(batch):
            yield _joined([*pending, batch[start:stop]])
            pending, room, start, used = [], GROUP_BYTES, stop, int(ends[stop - 1])
        if start < len(batch):
            pending.append(batch[start:])
            room -= int(ends[-1]) - used
    if pending:
        yield _joined(pending)


def flattened(items: Iterable[pa.RecordBatch | pa.Table]) -> Iterator[pa.RecordBatch]:
    for item in items:
        yield from item.to_batches() if isinstance(item, pa.Table) else [item]


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.concat_batches(batches)


def row_bytes(batch: pa.RecordBatch) -> Array:
    sizes = np.zeros(len(batch), np.int64)
    for array in batch.columns:
        sizes += _value_bytes(array)
    return sizes


def _value_bytes(array: pa.Array) -> Any:
    """An integer if all values have one size, else an array."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return _value_bytes(array.storage)
    if isinstance(array, pa.StructArray):
        return sum(_value_bytes(array.field(i)) for i in range(kind.num_fields))
    if isinstance(array, buffers.LISTS):
        bounds, items = buffers.list_bounds(array), _value_bytes(buffers.list_items(array))
        is_even = isinstance(items, int)
        return np.diff(
            bounds * items if is_even else np.concatenate([[0], np.cumsum(items)])[bounds]
        )
    if kind in (pa.binary(), pa.string(), pa.large_binary(), pa.large_string(), *buffers.VIEWS):
        return np.diff(buffers.binary_parts(array)[1]) + 4
    try:
        return max(int(kind.bit_width) // 8, 1)
    except ValueError:  # a rare type without a fixed width
        return 16
