"""MindSpore's MindRecord files."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from minddata.core import check
from minddata.core.arrow import ArrowColumn
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.order.sampling import Shuffle
from minddata.plan.source import RowSource
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.records.columns import BYTES_FIELD, bytes_field
from minddata.sources.records.files import RecordFile, naming
from minddata.sources.records.mindrecord_index import MindFile
from minddata.sources.records.padding import Padded
from minddata.sources.records.source import RecordRows, Records
from minddata.sources.records.spans import Fetch, Spans
from minddata.storage.locations import Location, Paths, expand


class MindDataset(SourceDataset):
    """Rows of MindRecord files, each with its `.db` index beside it. Shuffled by default.

    One file's name stands for all the shards that were written with it; a list or glob reads just
    those files. Bytes are 1-D uint8. `padded_sample` is added `num_padded` times, before sharding.
    """

    def __init__(
        self,
        dataset_files: Paths,
        columns_list: str | Sequence[str] | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        sampler: Any = None,
        padded_sample: Mapping[str, Any] | None = None,
        num_padded: int | None = None,
        num_samples: int | None = None,
        cache: DatasetCache | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        columns = None if columns_list is None else check.names("columns_list", columns_list)
        if (padded_sample is None) != (num_padded is None):
            raise ValueError("padded_sample and num_padded go together; give both or neither")
        source: RowSource = RecordRows(_MindRecords(_files(dataset_files), columns))
        if padded_sample is not None:
            source = Padded(source, padded_sample, check.integer("num_padded", num_padded, 0))
        super().__init__(source, chain, num_parallel_workers, cache)


def _files(paths: Paths) -> list[MindFile]:
    is_one = isinstance(paths, str | os.PathLike)
    given: Any = [paths] if is_one else paths
    if any(Location.of(path).is_remote for path in given):
        raise ValueError("MindRecord's SQLite index needs a disk; copy the files there")
    locations = expand(paths, (), "MindRecord", _indexed_files)
    if is_one and [each.path for each in locations] == [Location.of(given[0]).path]:
        return _with_siblings(MindFile(locations[0]))
    files = [MindFile(location) for location in locations if location.suffix != ".db"]
    if not files:
        raise ValueError("dataset_files must name the MindRecord files, not their .db indexes")
    return files


def _indexed_files(folder: Location) -> list[Location]:
    """Shards end in a number, not a suffix. Either half of a pair counts, so none is left out."""
    visible = [e.name for e in folder.entries() if not (e.is_folder or e.name.startswith("."))]
    names = {n.removesuffix(".db") for n in visible if n.endswith(".db") or ".mindrecord" in n}
    return [_existing(folder / name) for name in sorted(names - {"Thumbs"})]


def _existing(location: Location) -> Location:
    try:
        return location.as_file()
    except FileNotFoundError as error:
        raise ReadError(f"the shard {location} is missing; to read some, pass a list") from error


def _with_siblings(file: MindFile) -> list[MindFile]:
    files = [
        file if number == file.shard_number else MindFile(_existing(file.location.parent / name))
        for number, name in enumerate(file.shard_names)
    ]
    for number, other in enumerate(files):
        if (other.shard_number, other.shard_names) != (number, file.shard_names):
            raise ReadError(f"{other.location} was not written together with {file.location}")
    return files


class _MindRecords(Records):
    format_name = "MindRecord"

    def __init__(self, files: Sequence[MindFile], columns: Sequence[str] | None) -> None:
        first = files[0]
        for file in files:
            if (file.fields, file.blob_names) != (first.fields, first.blob_names):
                raise ReadError(f"{file.location} has other columns than {first.location}")
        raw, blobs = zip(*(file.bounds() for file in files), strict=True)
        super().__init__([RecordFile(file.location) for file in files], blobs)
        self._raw, self._blob_names = np.concatenate(raw), first.blob_names
        schema = RowSchema((name, self._with_role(name, f)) for name, f in first.fields.items())
        self.schema = schema if columns is None else schema.select(columns)

    def _with_role(self, name: str, field: Field) -> Field:
        if field == BYTES_FIELD:
            first = np.zeros(1, np.int64)
            with suppress(ReadError):  # reading will report it, in its turn
                return bytes_field(self._blob_values(first, self.window(first))[name].binary())
        return field

    def _blob_values(self, rows: Array, fetch: Fetch) -> dict[str, Spans]:
        from minddata.sources.records.mindrecord_rows import blob_values

        blobs = fetch(self.file_numbers(rows), self.starts[rows], self.stops[rows])
        return blob_values(blobs, self._blob_names)

    def arrays(self, rows: Array, columns: Sequence[str], fetch: Fetch) -> list[ArrowColumn]:
        from minddata.sources.records.mindrecord_rows import blob_column, scalar_columns

        scalars = {name: self.schema[name] for name in columns if name not in self._blob_names}
        arrays = {}
        if scalars:
            arrays = scalar_columns(fetch(self.file_numbers(rows), *self._raw[rows].T), scalars)
        if len(scalars) < len(columns):
            for name, values in self._blob_values(rows, fetch).items():
                if name in columns:
                    with naming(f"column {name!r}"):
                        arrays[name] = blob_column(values, self.schema[name])
        return [arrays[name] for name in columns]
