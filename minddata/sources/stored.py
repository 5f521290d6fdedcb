"""Parquet and Arrow IPC files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar, TypeAlias

from minddata.core import check
from minddata.dataset.stored_files import StoredFiles, open_file
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.storage.folder import finished_parts
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile
from minddata.storage.parquet import ParquetFile

Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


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
        chain = sampling_chain(None, shuffle, num_samples, num_shards, shard_id, shard_tail)
        columns = None if columns_list is None else check.names("columns_list", columns_list)
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        files = [
            open_file(self._kind, file) for path in given for file in _expand(path, self._kind)
        ]
        if not files:
            raise ValueError("paths must not be empty")
        super().__init__(StoredFiles(files, columns), chain, num_parallel_workers)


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
