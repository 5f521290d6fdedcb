"""Parquet or IPC files as a source."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from minddata.core.errors import ReadError
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.order.sampling import Groups
from minddata.plan.source import Detail, GroupSource
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile

_RELEASE_AFTER_GROUPS = 64


def open_file(kind: type[StoredFile], path: Path) -> StoredFile:
    try:
        return kind(path)
    except (pa.ArrowException, OSError, ReadError, ValueError, KeyError, TypeError) as error:
        raise ReadError(f"{path} cannot be read as {kind.format_name}: {error}") from error


class StoredFiles(GroupSource):
    def __init__(self, files: Sequence[StoredFile], columns: Sequence[str] | None) -> None:
        self._files = files
        self.schema = files[0].schema if columns is None else files[0].schema.select(columns)
        for file in files[1:]:
            self._check_like_first(file, whole=columns is None)
        self._group_ends = np.cumsum([len(file.group_rows) for file in files])
        self._row_ends = np.cumsum([file.group_rows.sum() for file in files])
        self.group_rows = np.concatenate([file.group_rows for file in files])
        sizes = np.concatenate([file.group_bytes for file in files])
        is_mapped = isinstance(files[0], IpcFile) and not sizes.any()
        self.groups = None if is_mapped else Groups(self.group_rows, sizes, settings.shuffle_bytes)
        self._unreleased = 0

    def _check_like_first(self, file: StoredFile, whole: bool) -> None:
        for name in [*self.schema, *(file.schema if whole else ())]:
            ours, theirs = self.schema.get(name), file.schema.get(name)
            if (
                ours is None
                or theirs is None
                or (ours, ours.foreign_type) != (theirs, theirs.foreign_type)
            ):
                raise ReadError(
                    f"column {name!r} is {theirs or 'missing'} in {file.path}, and "
                    f"{ours or 'missing'} in {self._files[0].path}; types and classes must agree"
                )

    def __str__(self) -> str:
        more = f" and {len(self._files) - 1} more" if len(self._files) > 1 else ""
        return f"{self._files[0].format_name} {self._files[0].path}{more}"

    def _locate(self, number: int, ends: Array) -> tuple[StoredFile, int]:
        position = int(np.searchsorted(ends, number, "right"))
        return self._files[position], number - (int(ends[position - 1]) if position else 0)

    def origin(self, row: int) -> str:
        file, row = self._locate(row, self._row_ends)
        return f"{file.path}, row {row}"

    def identity(self, detail: Detail) -> object:
        files = [
            (file.path.name, file.stamp[: 1 + (detail is Detail.FILES)]) for file in self._files
        ]
        return files, self.group_rows, self.groups and self.groups.budget

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        file, group = self._locate(group, self._group_ends)
        try:
            return file.read_group(group, columns)
        except (pa.ArrowException, OSError) as error:
            raise ReadError(f"row group {group} cannot be read: {error}") from error

    def note_taken(self, groups: int) -> None:
        # Unlocked: a lost update only delays the release.
        self._unreleased += groups
        if self._unreleased > _RELEASE_AFTER_GROUPS:
            self._unreleased = 0
            for file in self._files:
                file.release()
