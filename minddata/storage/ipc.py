"""Arrow IPC files. On a disk they are memory-mapped: a row is read only when it is used."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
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
        self._passed_bytes, rows, row_bytes = 0, [], 0.0
        with self._reader() as reader:
            self.schema, self.label = row_schema(reader.schema), label_of(reader.schema)
            for batch in self._batches(reader):
                if len(batch) and (held := self._unmapped_bytes(batch)):
                    row_bytes = held / len(batch)
                    break
                rows.append(len(batch))
        if row_bytes:  # the rest is judged by that batch, to spare decompressing it all
            rows = self._count_rows()
            row_bytes = max(row_bytes, self.location.size / sum(rows))
        self.mapping.release()
        self.group_rows = np.array(rows, np.int64)
        self.group_bytes = np.ceil(self.group_rows * row_bytes).astype(np.int64)
        self._is_mapped = not row_bytes and not self.location.is_remote
        self.follows = (np.arange(len(rows)) > 0) & (self._is_stream and not self._is_mapped)

    @cached_property
    def _stream(self) -> list[pa.RecordBatch]:
        """A stream has no index, so its batches are kept where they are views of the mapping."""
        return list(pa.ipc.open_stream(self.mapping.buffer))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k != "_stream"}

    @contextmanager
    def _reader(self, columns: Sequence[str] = ()) -> Iterator[Any]:
        """Naming the columns spares decompression, but would copy an uncompressed batch."""
        wanted = [at for at, name in enumerate(self.schema) if name in columns] if columns else []
        is_all = not wanted or len(wanted) == len(self.schema)
        options = pa.ipc.IpcReadOptions(included_fields=[] if is_all else wanted, use_threads=False)
        with ExitStack() as stack:
            source = (
                stack.enter_context(self.location.open(read_ahead=self._is_stream))
                if self.location.is_remote
                else self.mapping.buffer
            )
            open_reader = pa.ipc.open_stream if self._is_stream else pa.ipc.open_file
            yield open_reader(source, options=options)

    def _batches(self, reader: Any) -> Iterator[pa.RecordBatch]:
        is_stream = self._is_stream
        batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        return map(self._noted, batches)

    def _noted(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Pages that were passed over are handed back. A lost update only delays that."""
        self._passed_bytes += batch.get_total_buffer_size()
        if self._passed_bytes > _RELEASE_BYTES:
            self._passed_bytes = 0
            self.mapping.release()
        return batch

    def _count_rows(self) -> list[int]:
        narrowest = [self.narrowest_column]
        with self._reader(narrowest) as reader:
            if self._is_stream or not self.location.is_remote:
                return [len(batch) for batch in self._batches(reader)]
            shares = np.array_split(np.arange(reader.num_record_batches), IO_THREADS)

        def count(groups: Any) -> list[int]:
            with self._reader(narrowest) as own:
                return [len(own.get_batch(group)) for group in groups.tolist()]

        return [rows for share in in_parallel(count, list(filter(len, shares))) for rows in share]

    def _unmapped_bytes(self, batch: pa.RecordBatch) -> int:
        """0 unless the file is compressed or remote."""
        buffers = [buffer for array in batch.columns for buffer in array.buffers() if buffer]
        if self.location.is_remote:
            return sum(buffer.size for buffer in buffers)
        file = self.mapping.buffer
        mapped = range(file.address, file.address + file.size)
        return sum(buffer.size for buffer in buffers if buffer.address not in mapped)

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        if self._is_stream and not self._is_mapped:
            return next(self.read_from(group, columns))
        if not self.location.is_remote:  # a remote file is checked with each request
            self.location.check_unchanged()
        if not self._is_mapped:
            with self._reader(columns) as reader:
                return _checked(self._noted(reader.get_batch(group)), columns)
        if self._is_stream:
            return _checked(self._stream[group], columns)
        return _checked(pa.ipc.open_file(self.mapping.buffer).get_batch(group), columns)

    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        self.location.check_unchanged()
        with self._reader(columns) as reader:
            for batch in islice(self._batches(reader), group, None):
                yield _checked(batch, columns)
                self.location.check_unchanged()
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


def _checked(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.RecordBatch:
    batch = batch.select(list(columns))
    batch.validate(full=True)  # a damaged offset would otherwise be read out of bounds
    return batch
