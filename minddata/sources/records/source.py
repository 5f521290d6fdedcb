"""Indexed records as a source: by row from plain local files, and else by group."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np
import pyarrow as pa

from minddata.core import buffers, column
from minddata.core.arrow import ArrowColumn
from minddata.core.column import Column, RowError
from minddata.core.errors import ReadError
from minddata.core.schema import RowSchema
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.order.sampling import Groups
from minddata.plan.source import Detail, GroupSource, RowSource, SizedSource
from minddata.sources.records.bytes_column import BytesColumn
from minddata.sources.records.files import RecordFile
from minddata.sources.records.spans import Fetch, from_disk, from_window

_BYTES_PER_READ = 16 << 20


class Records(ABC):
    """What a format knows of its files: where each record lies, and how it becomes a row."""

    format_name: ClassVar[str]
    schema: RowSchema

    def __init__(self, files: Sequence[RecordFile], bounds: Sequence[Array]) -> None:
        """`bounds` has an (N, 2) array for each file: where its records start and stop."""
        self.files = files
        self.file_ends = np.cumsum([len(each) for each in bounds])
        self.starts, self.stops = np.concatenate(bounds).T
        if not len(self.starts):
            raise ReadError(f"{self} holds no rows")

    @abstractmethod
    def arrays(self, rows: Array, columns: Sequence[str], fetch: Fetch) -> list[ArrowColumn]:
        """The columns, each of its field's Arrow type."""

    def __len__(self) -> int:
        return len(self.starts)

    def __str__(self) -> str:
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        return f"{self.format_name} {self.files[0]}{more}"

    def file_numbers(self, rows: Array | int) -> Array:
        return np.asarray(np.searchsorted(self.file_ends, rows, "right"))

    def origin(self, row: int) -> str:
        number = int(self.file_numbers(row))
        within = row - (self.file_ends[number - 1] if number else 0)
        return f"{self.files[number]}, offset {self.starts[row]}, row {within}"

    def window(self, rows: Array) -> Fetch:
        """Reads neighbouring rows of one file in one go."""
        start, stop = self.starts.item(rows[0]), self.stops.item(rows[-1])
        data = self.files[int(self.file_numbers(rows[0]))].read(start, stop)
        return partial(from_window, data, start)

    def as_source(self) -> SizedSource:
        has_row_access = all(file.has_row_access for file in self.files)
        return RecordRows(self) if has_row_access else _RecordGroups(self)


class _RecordSource(SizedSource):
    def __init__(self, records: Records) -> None:
        self._records, self.schema = records, records.schema

    def __len__(self) -> int:
        return len(self._records)

    def __str__(self) -> str:
        return str(self._records)

    def origin(self, row: int) -> str:
        return self._records.origin(row)

    def identity(self, detail: Detail) -> object:
        files = [
            (
                each.location.name,
                each.location.stamp if detail is Detail.FILES else each.location.size,
            )
            for each in self._records.files
        ]
        return files, self._records.file_ends, repr(self.schema)


class RecordRows(_RecordSource, RowSource):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        usual = max(int((records.stops - records.starts).mean()), 1)
        self.max_rows_per_read = min(max(_BYTES_PER_READ // usual, 1), self.max_rows_per_read)

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        try:
            arrays = self._records.arrays(rows, columns, partial(from_disk, self._records.files))
        except OSError as error:
            raise ReadError(f"the file cannot be read: {error}") from error
        return list(map(_dense_if_even, arrays))


def _dense_if_even(values: ArrowColumn) -> Column:
    """Lists of one length, such as TFRecord's labels, then batch with no Python for each row."""
    if isinstance(values, BytesColumn):
        return values
    lists = values.array
    if not pa.types.is_list(lists.type) or lists.null_count:
        return values
    counts = np.diff(buffers.list_bounds(lists))
    if not pa.types.is_primitive(lists.type.value_type) or np.ptp(counts):
        return values
    return buffers.to_numpy(lists.flatten()).reshape(len(lists), counts[0])


class _RecordGroups(_RecordSource, GroupSource):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self.is_remote = any(file.location.is_remote for file in records.files)
        offsets = np.split(records.starts, records.file_ends[:-1])
        self.group_rows = np.concatenate(
            [
                np.unique(file.group_of(starts), return_counts=True)[1]
                for file, starts in zip(records.files, offsets, strict=True)
            ]
        )
        self._firsts = np.cumsum(self.group_rows) - self.group_rows
        sizes = records.stops[self._firsts + self.group_rows - 1] - records.starts[self._firsts]
        self.groups = Groups(self.group_rows, sizes, settings.shuffle_bytes)

    def identity(self, detail: Detail) -> object:
        return super().identity(detail), self.group_rows, self.groups and self.groups.budget

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        rows = self._firsts[group] + np.arange(self.group_rows[group])
        try:
            fetch = self._records.window(rows)
        except OSError as error:
            raise ReadError(f"the file cannot be read: {error}") from error

        def work(index: slice) -> list[Column]:
            return list(self._records.arrays(rows[index], columns, fetch))

        try:
            found = column.all_or_each(work, len(rows))
        except RowError as failure:
            where = self.origin(rows.item(failure.row))
            raise ReadError(f"its group fails at {where}: {failure.error}") from failure.error
        return pa.record_batch([each.array for each in found], list(columns))  # type: ignore[union-attr]
