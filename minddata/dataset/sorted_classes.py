"""Shuffling files that are sorted by class. A batch has no more classes than groups are held."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core.errors import ReadError
from minddata.core.roles import LABEL_NAMES, ClassLabel
from minddata.core.schema import RowSchema
from minddata.core.typing import Array
from minddata.export.groups import GROUP_BYTES
from minddata.order.sampling import Groups
from minddata.plan.source import Detail, GroupSource
from minddata.storage.remote import in_parallel

_LEAST_HELD, _MOST_HELD = 512, 2048
"""Twice the rows of a batch of 256, and of 1,024."""
_MOST_READS = 8
_SAMPLES = 32


def for_shuffling(source: GroupSource) -> GroupSource:
    """`source`, with smaller groups if its own are too large to mix its classes."""
    groups, label = source.groups, _label_column(source.schema)
    if label is None or groups is None or groups.sizes.sum() <= groups.window:
        return source
    wanted = min(max(groups.budget // GROUP_BYTES, _LEAST_HELD), _MOST_HELD)
    reads = round(wanted * groups.sizes.mean() / groups.window)
    if (reads < 2 and source.follows is None) or not (classes := _sorted_classes(source, label)):
        return source
    if source.follows is None and classes <= _SAMPLES // 2:
        return source  # even a few groups hold them all
    if source.follows is not None or reads > _MOST_READS:
        warnings.warn(
            f"{source} is sorted by {label!r}, in groups too large for a shuffle to mix. Export "
            "it once with to_parquet(), and train on that",
            stacklevel=3,
        )
    return source if source.follows is not None else _Sliced(source, min(reads, _MOST_READS))


def _label_column(schema: RowSchema) -> str | None:
    scalars = {name: field.role for name, field in schema.items() if field.shape == ()}
    declared = [name for name, role in scalars.items() if isinstance(role, ClassLabel)]
    return next(iter(declared or [name for name in scalars if name in LABEL_NAMES]), None)


def _sorted_classes(source: GroupSource, label: str) -> int:
    """How many classes some groups hold; 0 unless neighbours are alike far more than by chance."""
    follows = np.zeros(len(source.group_rows), bool) if source.follows is None else source.follows
    starts = np.flatnonzero(~follows)
    starts = starts[:: math.ceil(len(starts) / _SAMPLES)].tolist()

    def labels_from(group: int) -> list[Any]:
        count = 1 + int(np.append(follows[group + 1 :], False).argmin())
        if count == 1:
            return list(source.read_group(group, [label])[0].to_pylist())
        batches = islice(source.read_from(group, [label]), min(count, _SAMPLES // len(starts)))
        return [value for batch in batches for value in batch[0].to_pylist()]

    try:
        samples = in_parallel(labels_from, starts, source.is_remote)
    except ReadError:  # reading will report it, in its turn
        return 0
    counts = Counter(value for sample in samples for value in sample)
    changes = [a != b for sample in samples for a, b in pairwise(sample)]
    by_chance = 1 - sum((count / counts.total()) ** 2 for count in counts.values())
    return len(counts) if sum(changes) < len(changes) * by_chance / 4 else 0


class _Sliced(GroupSource):
    """Reads each group once for each of its slices, so that the same memory holds more groups."""

    def __init__(self, source: GroupSource, slices: int) -> None:
        assert source.groups is not None
        self._source, self._slices = source, slices
        self.schema, self.is_remote = source.schema, source.is_remote
        self._bounds = source.group_rows[:, None] * np.arange(slices + 1) // slices
        self.group_rows = np.diff(self._bounds).ravel()
        sizes = np.repeat(source.groups.sizes // slices, slices)
        self.groups = Groups(self.group_rows, sizes, source.groups.budget)

    def __str__(self) -> str:
        return f"{self._source}, sorted by class and so read {self._slices} times"

    def origin(self, row: int) -> str:
        return self._source.origin(row)

    def identity(self, detail: Detail) -> object:
        return self._source.identity(detail), self._slices

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        whole, part = divmod(group, self._slices)
        start, stop = self._bounds[whole, part : part + 2].tolist()
        rows = self._source.read_group(whole, columns)[start:stop]
        return pa.concat_batches([rows])  # a copy, which lets the other rows go

    def completed(self, batch: pa.RecordBatch, rows: Array) -> pa.RecordBatch:
        return self._source.completed(batch, rows)

    def before_taking(self, groups: Sequence[int]) -> None:
        self._source.before_taking([group // self._slices for group in groups])
