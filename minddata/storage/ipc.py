"""Arrow IPC files. Uncompressed ones on a disk are mapped: a row is read only when it is used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core.errors import ReadError
from minddata.core.schema import RowSchema
from minddata.storage.format import StoredFile
from minddata.storage.ipc_batches import WritableBatches
from minddata.storage.locations import Location
from minddata.storage.mapping import MappedFile
from minddata.storage.metadata import arrow_schema, label_of, row_schema
from minddata.storage.remote import IO_THREADS, in_parallel

_FILE_MAGIC = b"ARROW1"
_RELEASE_BYTES = 64 << 20


class IpcFile(StoredFile):
    """The file format, or the stream format in which Hugging Face caches its datasets."""

    format_name = "Arrow IPC"
    suffixes = (".arrow", ".ipc", ".feather", ".arrows")

    def __init__(self, path: Path | Location) -> None:
        super().__init__(path)
        self._is_stream = self.location.read(0, len(_FILE_MAGIC)) != _FILE_MAGIC
        mapping = None if self.location.is_remote else MappedFile(self.location)
        rows, row_bytes = [], 0.0
        with self._reader(mapping) as reader:
            self.schema, self.label = row_schema(reader.schema), label_of(reader.schema)
            for batch in self._batches(reader, mapping):
                if len(batch) and (held := _unmapped_bytes(batch, mapping)):
                    row_bytes = held / len(batch)
                    break
                rows.append(len(batch))
        if row_bytes:  # the rest is judged by that batch, to spare decompressing it all
            rows = self._count_rows(mapping)
            row_bytes = max(row_bytes, self.location.size / sum(rows))
        elif mapping is not None:
            self.mapping = mapping
            mapping.release()
        self.group_rows = np.array(rows, np.int64)
        self.group_bytes = np.ceil(self.group_rows * row_bytes).astype(np.int64)
        self.follows = (np.arange(len(rows)) > 0) & (self._is_stream and self.mapping is None)

    @cached_property
    def _stream(self) -> list[pa.RecordBatch]:
        """A stream has no index, so its batches are kept where they are views of the mapping."""
        with self._reader(self.mapping) as reader:
            return list(self._batches(reader, self.mapping))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k != "_stream"}

    @contextmanager
    def _reader(self, mapping: MappedFile | None, columns: Sequence[str] = ()) -> Iterator[Any]:
        """Naming the columns spares decompression, but would copy an uncompressed batch."""
        wanted = [at for at, name in enumerate(self.schema) if name in columns] if columns else []
        is_all = not wanted or len(wanted) == len(self.schema)
        options = pa.ipc.IpcReadOptions(included_fields=[] if is_all else wanted, use_threads=False)
        open_reader = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
        with nullcontext(mapping.checked()) if mapping else self._open(self._is_stream) as source:
            yield open_reader(source, options=options)

    def _batches(self, reader: Any, mapping: MappedFile | None) -> Iterator[pa.RecordBatch]:
        """Pages that were passed over are handed back."""
        is_stream, passed_bytes = self._is_stream, 0
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        for batch in batches:
            yield batch
            passed_bytes += batch.get_total_buffer_size()
            if mapping and passed_bytes > _RELEASE_BYTES:
                passed_bytes = 0
                mapping.release()

    def _count_rows(self, mapping: MappedFile | None) -> list[int]:
        narrowest = [self.narrowest_column]
        with self._reader(mapping, narrowest) as reader:
            if self._is_stream or mapping:
                return [len(batch) for batch in self._batches(reader, mapping)]
            shares = np.array_split(np.arange(reader.num_record_batches), IO_THREADS)

        def count(groups: Any) -> list[int]:
            with self._reader(None, narrowest) as own:
                return [len(own.get_batch(group)) for group in groups.tolist()]

        return [rows for share in in_parallel(count, list(filter(len, shares))) for rows in share]

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        if not self._is_stream:
            with self._reader(self.mapping, () if self.mapping else columns) as reader:
                return _checked(reader.get_batch(group), columns)
        if self.mapping is None:
            return next(self.read_from(group, columns))
        self.location.check_unchanged()
        return _checked(self._stream[group], columns)

    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        with self._reader(None, columns) as reader:
            for batch in islice(self._batches(reader, None), group, None):
                yield _checked(batch, columns)
        raise ReadError("the stream ends early")

    @classmethod
    def write(
        cls,
        path: Path,
        schema: RowSchema,
        groups: Iterable[pa.RecordBatch],
        label: str | None = None,
    ) -> None:
        stored = arrow_schema(schema, label)
        options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
        with (
            pa.OSFile(str(path), "wb") as sink,
            pa.ipc.new_file(sink, stored, options=options) as file,
        ):
            for group in map(WritableBatches(stored), groups):
                file.write_batch(group)


def _unmapped_bytes(batch: pa.RecordBatch, mapping: MappedFile | None) -> int:
    """0 unless the file is compressed or remote."""
    buffers = [buffer for array in batch.columns for buffer in array.buffers() if buffer]
    return sum(buffer.size for buffer in buffers if not (mapping and mapping.holds(buffer)))


def _checked(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.RecordBatch:
    batch = batch.select(list(columns))
    batch.validate(full=True)  # a damaged offset would otherwise be read out of bounds
    return batch
