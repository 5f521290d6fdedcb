"""Stretches of files, read into memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import buffers, memory
from minddata.core.typing import Array
from minddata.sources.raw_reads import fill
from minddata.sources.records.files import RecordFile

_SMALL_BYTES = 1 << 13
"""Copying this much costs about as much as one more read."""


class Spans(NamedTuple):
    """Values that lie in `data`, each after the one before."""

    data: Array
    starts: Array
    stops: Array

    def binary(self) -> pa.Array:
        """The values as an Arrow array, without a copy if nothing lies between them."""
        if not len(self.starts):
            return buffers.joined_binary([])
        if (self.starts[1:] == self.stops[:-1]).all():
            data = pa.py_buffer(self.data[self.starts[0] : self.stops[-1]])
            return buffers.binary_array(data, self.stops - self.starts[0])
        bounds = np.stack([self.starts, self.stops], axis=1).ravel().astype(np.int64)
        with_gaps = pa.Array.from_buffers(
            pa.large_binary(), len(bounds) - 1, [None, *map(pa.py_buffer, (bounds, self.data))]
        )
        values = with_gaps.take(buffers.from_numpy(np.arange(0, len(bounds), 2)))
        return buffers.binary_array(values.buffers()[2], np.cumsum(self.stops - self.starts))


Fetch: TypeAlias = Callable[[Array, Array, Array], Spans]
"""Takes each stretch's file number, start and stop."""


def from_disk(files: Sequence[RecordFile], numbers: Array, starts: Array, stops: Array) -> Spans:
    """Reads plain local files. Small neighbours come in one read; large values, back to back."""
    sizes, gaps = stops - starts, starts[1:] - stops[:-1]
    is_near = (gaps == 0) | ((gaps > 0) & (gaps + sizes[1:] < _SMALL_BYTES))
    is_first = np.ones(len(starts), bool)
    is_first[1:] = ~is_near | (numbers[1:] != numbers[:-1])
    firsts = np.flatnonzero(is_first)
    offsets, lengths = starts[firsts], stops[np.roll(is_first, -1)] - starts[firsts]
    places = np.cumsum(lengths) - lengths
    data = memory.empty((int(lengths.sum()),), np.dtype(np.uint8))

    order = np.argsort(numbers[firsts], kind="stable")
    owners = numbers[firsts[order]]
    reads = np.stack([offsets, places, places + lengths], axis=1)[order]
    for low, high in pairwise(np.flatnonzero(np.diff(owners, prepend=-1, append=-1)).tolist()):
        _read(files[owners.item(low)], reads[low:high], data)
    shifts = (places - offsets)[np.cumsum(is_first) - 1]
    return Spans(data, starts + shifts, stops + shifts)


def _read(file: RecordFile, reads: Array, data: Array) -> None:
    target = data.data
    with file.location.unchanged():
        fill(file.location.path, ((at, target[start:stop]) for at, start, stop in reads.tolist()))


def from_window(data: Array, offset: int, numbers: Array, starts: Array, stops: Array) -> Spans:
    """Finds stretches in `data`, which was read at `offset` of their file."""
    return Spans(data, starts - offset, stops - offset)
