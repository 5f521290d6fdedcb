"""Parquet and Arrow IPC files."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from minddata.core import check
from minddata.dataset.sorted_classes import for_shuffling
from minddata.dataset.stored_files import StoredFiles, open_file
from minddata.order.sampling import shuffles
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.storage.folder import check_published, finished_parts
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile
from minddata.storage.locations import Paths, expand
from minddata.storage.parquet import ParquetFile
from minddata.storage.remote import in_parallel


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
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(None, shuffle, num_samples, num_shards, shard_id, shard, shard_tail)
        columns = None if columns_list is None else check.names("columns_list", columns_list)
        kind = self._kind
        places = expand(paths, kind.suffixes, kind.format_name, finished_parts)
        check_published(places)
        files = in_parallel(partial(open_file, kind), places, any(at.is_remote for at in places))
        source = StoredFiles(files, columns)
        chosen = for_shuffling(source) if shuffles(shuffle) else source
        super().__init__(chosen, chain, num_parallel_workers)


class ParquetDataset(_StoredDataset):
    """Rows of Parquet files: a file, folder, glob or URI, or a list. Shuffled by default.

    A shuffle permutes the row groups, and mixes the rows of as many as `config.set_shuffle_bytes`
    allows. Each shard is a contiguous range, so a rank reads about its own share.
    """

    _kind = ParquetFile


class ArrowDataset(_StoredDataset):
    """Rows of Arrow IPC files: a file, folder, glob or URI, or a list. Shuffled by default.

    Uncompressed files are memory-mapped and shuffled row by row; compressed ones as Parquet is.
    """

    _kind = IpcFile
