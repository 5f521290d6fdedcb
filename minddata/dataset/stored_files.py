"""Parquet or IPC files as a source."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from minddata.core.arrow import arrow_type, foreign_field, is_encoded_image
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.order.sampling import Groups
from minddata.plan.source import Detail, GroupSource
from minddata.storage import linked_images, nested
from minddata.storage.format import StoredFile
from minddata.storage.locations import Location
from minddata.storage.mapping import detached
from minddata.storage.partitions import partition_columns

_RELEASE_AFTER_GROUPS = 64


def open_file(kind: type[StoredFile], path: Path | Location) -> StoredFile:
    try:
        file = kind(path)
    except (pa.ArrowException, OSError, ReadError, ValueError, KeyError, TypeError) as error:
        raise ReadError(f"{path} cannot be read as {kind.format_name}: {error}") from error
    if not file.schema:
        raise ReadError(f"{path} has no columns")
    return file


class StoredFiles(GroupSource):
    def __init__(self, files: Sequence[StoredFile], columns: Sequence[str] | None) -> None:
        self._files = files
        keys = partition_columns([file.location for file in files])
        self._keys = {name: values for name, values in keys.items() if name not in files[0].schema}
        names = dict.fromkeys(name for file in files for name in file.schema)
        fields = [(name, self._field(name)) for name in names if not columns or name in columns]
        fields += [(name, foreign_field(values.type)) for name, values in self._keys.items()]
        known = RowSchema((name, Field()) for name in [*names, *self._keys])
        self.schema = RowSchema(fields).select(known.select(columns or known))
        self._types = {name: arrow_type(field) for name, field in self.schema.items()}
        self._images = {
            n for n, kind in self._types.items() if nested.holds(kind, is_encoded_image)
        }
        # Searched by `bisect`: numpy gives up the GIL, and getting it back costs far more.
        self._group_ends = list(accumulate(len(file.group_rows) for file in files))
        self._row_ends = np.cumsum([file.group_rows.sum() for file in files])
        self.group_rows = np.concatenate([file.group_rows for file in files])
        follows = np.concatenate([file.follows for file in files])
        self.follows = follows if follows.any() else None
        self.is_remote = any(file.location.is_remote for file in files)
        sizes = np.concatenate([file.group_bytes for file in files])
        self._mappings = [file.mapping for file in files if file.mapping]
        is_mapped = bool(self._mappings) and not sizes.any()
        self.groups = None if is_mapped else Groups(self.group_rows, sizes, settings.shuffle_bytes)
        self._unreleased = 0

    def _field(self, name: str) -> Field:
        """Writers give a column of nothing but nulls no type, so that agrees with any."""

        def is_untyped(field: Field | None) -> bool:
            return field is not None and field.foreign_type == pa.null()

        typed = [file for file in self._files if not is_untyped(file.schema.get(name))]
        first, *others = typed or self._files
        ours = first.schema.get(name)
        for file in others:
            theirs = file.schema.get(name)
            if (ours, ours and ours.foreign_type) != (theirs, theirs and theirs.foreign_type):
                raise ReadError(
                    f"column {name!r} is {_told(theirs)} in {file.location}, and "
                    f"{_told(ours)} in {first.location}; types and classes must agree"
                )
        if ours is None:
            raise ReadError(f"column {name!r} is missing in {first.location}")
        return ours

    def __str__(self) -> str:
        more = f" and {len(self._files) - 1} more" if len(self._files) > 1 else ""
        return f"{self._files[0].format_name} {self._files[0].location}{more}"

    def origin(self, row: int) -> str:
        file, row = _locate(row, self._row_ends)
        return f"{self._files[file].location}, row {row}"

    def identity(self, detail: Detail) -> object:
        places = [file.location for file in self._files]
        files = [(at.name, at.stamp if detail is Detail.FILES else at.size) for at in places]
        keys = {name: values.to_pylist() for name, values in self._keys.items()}
        return files, keys, self.group_rows, self.groups and self.groups.budget

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        file, group = _locate(group, self._group_ends)
        with self._reading(file, group):
            batch = self._files[file].read_group(group, self._stored(file, columns))
            return self._as_declared(batch, file, columns)

    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        file, first = _locate(group, self._group_ends)
        batches = self._files[file].read_from(first, self._stored(file, columns))
        for group in range(first, len(self._files[file].group_rows)):
            with self._reading(file, group):
                batch = self._as_declared(next(batches), file, columns)
            yield batch

    @contextmanager
    def _reading(self, file: int, group: int) -> Iterator[None]:
        try:
            with self._files[file].location.unchanged():
                yield
        except (pa.ArrowException, OSError) as error:
            number = self._files[file].stored_number(group)
            raise ReadError(f"row group {number} cannot be read: {error}") from error

    def _stored(self, file: int, columns: Sequence[str]) -> list[str]:
        """At least one column, since it gives the batch its length."""
        stored = [name for name in columns if name not in self._keys]
        return stored or [self._files[file].narrowest_column]

    def _as_declared(
        self, batch: pa.RecordBatch, file: int, columns: Sequence[str]
    ) -> pa.RecordBatch:
        """With partition keys, and with types where the file has only nulls."""
        if batch.schema.types == [self._types[name] for name in columns] and not self._keys:
            return batch

        def array_of(name: str) -> pa.Array:
            if name in self._keys:
                return pa.repeat(self._keys[name][file], len(batch))
            array, kind = batch.column(name), self._types[name]
            if pa.types.is_null(array.type):
                return pa.nulls(len(array), kind)
            return array if array.type == kind else array.cast(kind)

        return pa.record_batch(list(map(array_of, columns)), list(columns))

    def completed(self, batch: pa.RecordBatch, rows: Array) -> pa.RecordBatch:
        if self._mappings:
            batch = pa.record_batch(list(map(detached, batch.columns)), batch.schema.names)
            self._check_files(self._row_ends.searchsorted(rows, "right").tolist())
        for name in self._images.intersection(batch.schema.names) if self._images else ():
            position = batch.schema.get_field_index(name)
            if linked_images.may_lack_bytes(array := batch.column(position)):
                files = np.searchsorted(self._row_ends, rows, "right")
                bounds = [0, *(np.flatnonzero(np.diff(files)) + 1).tolist(), len(files)]
                parts = [
                    linked_images.with_bytes(array[a:b], self._files[files[a]].location)
                    for a, b in pairwise(bounds)
                ]
                whole = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
                batch = batch.set_column(position, name, whole)
        return batch

    def before_taking(self, groups: Sequence[int]) -> None:
        if self._mappings:
            self._check_files([bisect_right(self._group_ends, group) for group in groups])
        # Unlocked: a lost update only delays the release.
        self._unreleased += len(groups)
        if self._unreleased > _RELEASE_AFTER_GROUPS:
            self._unreleased = 0
            for mapping in self._mappings:
                mapping.release()

    def _check_files(self, numbers: list[int]) -> None:
        for number in set(numbers):
            self._files[number].location.check_unchanged()


def _locate(number: int, ends: Sequence[int] | Array) -> tuple[int, int]:
    """The file that holds a row or group, and its number there."""
    file = bisect_right(ends, number)
    return file, number - (int(ends[file - 1]) if file else 0)


def _told(field: Field | None) -> str:
    if field is None:
        return "missing"
    is_plain = field.foreign_type is None or str(field.foreign_type) == field.dtype.name
    return str(field) if is_plain else f"{field} ({field.foreign_type})"
