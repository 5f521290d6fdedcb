"""TensorFlow's TFRecord files of `tf.train.Example`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from minddata.core import check
from minddata.core.arrow import ENCODED_FIELD, ArrowColumn
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.order.sampling import Shuffle
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.records.columns import BYTES_FIELD, check_shape
from minddata.sources.records.cursors import Cursor
from minddata.sources.records.files import check_record, naming, scan_files
from minddata.sources.records.source import Records
from minddata.sources.records.spans import Fetch, Spans
from minddata.sources.schema import Schema
from minddata.storage.locations import Location, Paths, expand

if TYPE_CHECKING:
    from minddata.sources.records.examples import Examples

_SUFFIXES = [
    name + ending
    for name in (".tfrecord", ".tfrecords", ".tfrec")
    for ending in ("", ".gz", ".zlib", ".zz")
]
_SAMPLE_ROWS, _SAMPLE_BYTES = 1024, 4 << 20


class TFRecordDataset(SourceDataset):
    """Examples of plain, gzip or zlib TFRecord files: a file, folder, glob or URI, or a list.

    Without a `schema`, each feature is a 1-D column of int64 or float32, and one string is 1-D
    uint8. Checksums are verified. Shards are padded to one length; `shard_equal_rows=False` means
    `shard_tail="exact"`. Compression is detected; a given `compression_type` must match.
    """

    def __init__(
        self,
        dataset_files: Paths,
        schema: Schema | str | os.PathLike[str] | None = None,
        columns_list: str | Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shard_equal_rows: bool | None = None,
        cache: DatasetCache | None = None,
        compression_type: str | None = None,
        *,
        shard: str | None = None,
        shard_tail: str | None = None,
    ) -> None:
        tail = _tail(shard_equal_rows, shard_tail)
        if schema is not None and not isinstance(schema, Schema):
            schema = Schema(schema)
        limit = num_samples if num_samples or schema is None else schema.num_rows
        chain = sampling_chain(None, shuffle, limit, num_shards, shard_id, shard, tail)
        columns = None if columns_list is None else check.names("columns_list", columns_list)
        if compression_type is not None:
            check.one_of("compression_type", compression_type, ("", "GZIP", "ZLIB"))
        locations = sorted(expand(dataset_files, _SUFFIXES, "TFRecord"), key=str)
        records = _TFRecords(locations, schema, columns)
        for file in records.files:
            if compression_type and file.compression != compression_type and file.location.size:
                raise ValueError(
                    f"{file} is {file.compression or 'not compressed'}, but compression_type is "
                    f"{compression_type!r}; leave that out"
                )
        if num_shards and shard_tail is None and shard_equal_rows is False:
            fewest, extra = divmod(len(records), num_shards)
            if extra and not (limit and limit <= fewest):
                warnings.warn(
                    f"ranks may make different numbers of steps, since {len(records)} rows do not "
                    f"divide by {num_shards}. Pass shard_equal_rows=True to train, or "
                    "shard_tail='exact' to evaluate",
                    stacklevel=2,
                )
        super().__init__(records.as_source(), chain, num_parallel_workers, cache)


def _tail(equal_rows: bool | None, tail: str | None) -> str:
    if tail is None:
        tail = "exact" if equal_rows is False else "pad"
    if equal_rows is not None and check.flag("shard_equal_rows", equal_rows) == (tail == "exact"):
        raise ValueError(f"shard_equal_rows={equal_rows} cannot go with shard_tail={tail!r}")
    return tail


def is_tfrecord(head: bytes) -> bool:
    from minddata.kernels.tfrecord import frames

    return frames(np.frombuffer(head, np.uint8), 1 << 62, np.empty(1, np.int64))[0] == 1


def _scan(cursor: Cursor) -> Array:
    from minddata.kernels.tfrecord import HEADER_BYTES, frames

    offset, found, ends = 0, [np.zeros(1, np.int64)], np.empty(4096, np.int64)
    while len(data := cursor.at(offset, HEADER_BYTES)) >= HEADER_BYTES:
        count, fault = frames(np.frombuffer(data, np.uint8), settings.max_record_bytes, ends)
        if count:
            found.append(ends[:count] + offset)
            offset += ends.item(count - 1)
        check_record(fault, offset)
        if fault:
            raise ReadError(
                f"offset {offset}: the record's length is damaged, or this is no TFRecord"
            )
    bounds = np.concatenate(found)
    if offset != cursor.size():
        raise ReadError(f"offset {bounds[-1 - (offset > cursor.size())]}: the record ends early")
    return np.stack([bounds[:-1], bounds[1:]], axis=1)


class _TFRecords(Records):
    format_name = "TFRecord"

    def __init__(
        self, locations: Sequence[Location], schema: Schema | None, columns: Sequence[str] | None
    ) -> None:
        super().__init__(*scan_files(locations, is_tfrecord, _scan))
        self._is_strict = schema is None and columns is None
        if schema is None:
            fields = RowSchema(sorted(self._suggested(columns).items()))
            if not fields and columns is None:
                raise ReadError(f"{self.origin(0)}: the first records have no features")
        else:
            fields = RowSchema(self._declared(schema.fields()))
        self.schema = fields if columns is None else fields.select(columns)

    def _declared(self, fields: RowSchema) -> Iterator[tuple[str, Field]]:
        suggested = self._suggested(list(fields))
        for name, field in fields.items():
            field = replace(field, shape=(None,)) if field.shape is None else field
            check_shape(name, field)
            is_image = field == BYTES_FIELD and suggested.get(name) == ENCODED_FIELD
            yield name, ENCODED_FIELD if is_image else field

    def _suggested(self, names: Sequence[str] | None) -> dict[str, Field]:
        """From the first records. Bad ones are left for their turn, when SKIP may pass them."""
        file_end = self.file_ends[self.file_numbers(0)]
        count = np.searchsorted(self.starts[: min(file_end, _SAMPLE_ROWS)], _SAMPLE_BYTES)
        rows = np.arange(count)
        with naming(self.origin(0)):
            frames = self._frames(rows, self.window(rows))
        try:
            return _fields(frames, names)
        except ReadError:
            is_good = [_is_readable(frames, row) for row in rows.tolist()]
        if any(is_good):
            frames = Spans(frames.data, frames.starts[is_good], frames.stops[is_good])
        with naming(self.origin(0)):
            return _fields(frames, names)

    def _frames(self, rows: Array, fetch: Fetch) -> Spans:
        return fetch(self.file_numbers(rows), self.starts[rows], self.stops[rows])

    def arrays(self, rows: Array, columns: Sequence[str], fetch: Fetch) -> list[ArrowColumn]:
        names = list(self.schema) if self._is_strict else columns
        examples = _examples()(self._frames(rows, fetch), names, int(self._is_strict))
        if examples.other_names:
            raise ReadError(
                f"the first records lack this one's feature {min(examples.other_names)!r:.100}. "
                "Name the columns to read, in a schema or columns_list"
            )
        arrays = []
        for name in columns:
            with naming(f"column {name!r}"):
                arrays.append(examples.column(name, self.schema[name]))
        return arrays


def _examples() -> type[Examples]:
    """Imported late, since it loads numba."""
    from minddata.sources.records.examples import Examples

    return Examples


def _fields(frames: Spans, names: Sequence[str] | None) -> dict[str, Field]:
    if names is not None and len(found := _examples()(frames, names).fields()) == len(names):
        return found
    return _examples().with_all_names(frames).fields()  # so that an error can list them


def _is_readable(frames: Spans, row: int) -> bool:
    try:
        _examples()(Spans(frames.data, frames.starts[[row]], frames.stops[[row]]), [])
    except ReadError:
        return False
    return True
