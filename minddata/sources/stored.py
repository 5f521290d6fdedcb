"""Parquet and Arrow IPC files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import check
from minddata.core.errors import ReadError
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.order.sampling import Groups, Sampling
from minddata.plan.source import GroupSource
from minddata.sources.base import SourceDataset
from minddata.storage.folder import finished_parts
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile
from minddata.storage.parquet import ParquetFile

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_RELEASE_AFTER_GROUPS = 64


class _StoredDataset(SourceDataset):
    _kind: ClassVar[type[StoredFile]]

    def __init__(
        self,
        paths: Paths,
        columns_list: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        *,
        shard_tail: str = "pad",
    ) -> None:
        sampling = Sampling.of(shuffle, num_samples, num_shards, shard_id, shard_tail)
        columns = None if columns_list is None else check.names("columns_list", columns_list)
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = [_open(self._kind, file) for path in given for file in _expand(path, self._kind)]
        if not files:
            raise ValueError("paths must not be empty")
        super().__init__(_StoredFiles(files, columns), sampling, num_parallel_workers)


class ParquetDataset(_StoredDataset):
    """Rows of Parquet files: a file, folder or glob, or a list of them. Shuffled by default.

    A shuffle permutes the row groups, and mixes the rows of as many as `config.set_shuffle_bytes`
    allows. Each shard is a contiguous range, so a rank reads about its own share.
    """

    _kind = ParquetFile


class ArrowDataset(_StoredDataset):
    """Rows of Arrow IPC files: a file, folder or glob, or a list of them. Shuffled by default.

    Uncompressed files are memory-mapped and shuffled row by row; compressed ones as Parquet is.
    """

    _kind = IpcFile


def _expand(given: str | os.PathLike[str], kind: type[StoredFile]) -> list[Path]:
    path = Path(given).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    files = [file.absolute() for match in matches for file in _files_at(match, kind)]
    if not files:
        raise ValueError(f"there is no {kind.format_name} file at {os.fspath(given)!r}")
    return files if path.exists() else list(dict.fromkeys(files))


def _files_at(path: Path, kind: type[StoredFile]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (parts := finished_parts(path)) is not None:
        yield from parts
    else:
        for entry in sorted(path.glob("[!._]*")):
            if entry.is_dir() or entry.suffix.lower() in kind.suffixes:
                yield from _files_at(entry, kind)


def _open(kind: type[StoredFile], path: Path) -> StoredFile:
    try:
        return kind(path)
    except (pa.ArrowException, OSError, ReadError, ValueError, KeyError, TypeError) as error:
        raise ReadError(f"{path} cannot be read as {kind.format_name}: {error}") from error


class _StoredFiles(GroupSource):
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

    def identity(self) -> object:
        files = [(file.path.name, file.stamp[0]) for file in self._files]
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
