"""Arrow IPC files, memory-mapped: a row is read from the disk only when it is used."""

from __future__ import annotations

import ctypes
import mmap
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core.schema import RowSchema
from minddata.storage.format import StoredFile
from minddata.storage.metadata import arrow_schema, label_of, row_schema

_FILE_MAGIC = b"ARROW1"


class IpcFile(StoredFile):
    """The file format, or the stream format in which Hugging Face caches its datasets."""

    format_name = "Arrow IPC"
    suffixes = (".arrow", ".ipc", ".feather", ".arrows")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._is_stream = self._mapping[: len(_FILE_MAGIC)].to_pybytes() != _FILE_MAGIC
        reader = (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(self._mapping)
        self.schema = row_schema(reader.schema)
        self.label = label_of(reader.schema)
        count = len(self._stream) if self._is_stream else reader.num_record_batches
        sizes = []
        for group in range(count):
            batch = self._stream[group] if self._is_stream else reader.get_batch(group)
            sizes.append((len(batch), self._unmapped_bytes(batch)))
            if group % 32 == 31 or group == count - 1:
                self.release()
        self.group_rows, self.group_bytes = np.array(sizes, np.int64).reshape(-1, 2).T

    @cached_property
    def _mapping(self) -> pa.Buffer:
        self.check_unchanged()
        with pa.memory_map(str(self.path)) as file:
            return file.read_buffer()

    @cached_property
    def _stream(self) -> list[pa.RecordBatch]:
        """A stream has no index, so its batches are kept. They are views of the mapping."""
        return list(pa.ipc.open_stream(self._mapping))

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k not in ("_mapping", "_stream")}

    def _unmapped_bytes(self, batch: pa.RecordBatch) -> int:
        """0 unless the file is compressed."""
        mapped = range(self._mapping.address, self._mapping.address + self._mapping.size)
        buffers = (buffer for array in batch.columns for buffer in array.buffers() if buffer)
        return sum(buffer.size for buffer in buffers if buffer.address not in mapped)

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        self.check_unchanged()
        if self._is_stream:
            batch = self._stream[group]
        elif not self.group_bytes[group]:
            batch = pa.ipc.open_file(self._mapping).get_batch(group)
        else:  # naming the fields spares decompression, but would copy an uncompressed batch
            wanted = [position for position, name in enumerate(self.schema) if name in columns]
            options = pa.ipc.IpcReadOptions(included_fields=wanted, use_threads=False)
            batch = pa.ipc.open_file(self._mapping, options=options).get_batch(group)
        batch = batch.select(list(columns))
        batch.validate(full=True)  # a damaged offset would otherwise be read out of bounds
        return batch

    def release(self) -> None:
        if sys.platform == "linux" and "_mapping" in self.__dict__:
            start, size = (
                ctypes.c_void_p(self._mapping.address),
                ctypes.c_size_t(self._mapping.size),
            )
            _LIBC.madvise(start, size, mmap.MADV_DONTNEED)

    @classmethod
    def write(
        cls,
        path: Path,
        schema: RowSchema,
        groups: Iterable[pa.RecordBatch],
        label: str | None = None,
    ) -> None:
        with (
            pa.OSFile(str(path), "wb") as sink,
            pa.ipc.new_file(sink, arrow_schema(schema, label)) as file,
        ):
            for group in groups:
                file.write_batch(group)


if sys.platform == "linux":
    _LIBC = ctypes.CDLL(None)
