"""Parquet files. Tensors of 8- and 16-bit numbers are stored as binary: as lists they are slow."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ENCODED_IMAGE, arrow_type, ragged_type
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.storage.format import StoredFile
from minddata.storage.locations import Location
from minddata.storage.metadata import arrow_schema, declared_fields, row_schema
from minddata.storage.remote import BLOCK_BYTES, RangeReader, open_ranges

HUGE_GROUP_BYTES = 64 << 20
PIECE_BYTES = 8 << 20
_SAMPLE_ROWS = 8
_latest = threading.local()


class ParquetFile(StoredFile):
    """Its groups are the row groups, with each huge one cut into a run of pieces."""

    format_name = "Parquet"
    suffixes = (".parquet", ".parq", ".pq")

    def __init__(self, path: Path | Location) -> None:
        import pyarrow.parquet as pq

        super().__init__(path)
        with self._open() as source, pq.ParquetFile(source) as file:
            self._metadata, stored = file.metadata, file.schema_arrow
        self._packed = {
            name: field
            for name, field in declared_fields(stored).items()
            if name in stored.names and stored.field(name).type == _packed_type(field)
        }
        for name, field in self._packed.items():
            stored = stored.set(stored.get_field_index(name), pa.field(name, arrow_type(field)))
        self.schema = row_schema(stored)
        groups = [self._metadata.row_group(i) for i in range(self._metadata.num_row_groups)]
        rows = np.array([group.num_rows for group in groups], np.int64)
        # Memory is set aside by these counts. Some old writers leave the total at 0.
        if rows.min(initial=0) < 0 or self._metadata.num_rows not in (0, sum(rows.tolist())):
            raise ReadError("the footer's counts of rows do not add up")
        # The footer counts dictionary-encoded bytes, which can be far fewer than those in memory.
        least = sum(field.fixed_bytes for field in self.schema.values())
        encoded = np.array([group.total_byte_size for group in groups], np.int64)
        if len(groups):
            least += self._repeated_bytes(int(rows.argmax()))
        self._cut(rows, np.maximum(encoded, rows * max(least, 1)))

    def _repeated_bytes(self, number: int) -> int:
        """The size of a row's strings, where a small dictionary might unfold into gigabytes."""
        group = self._metadata.row_group(number)
        if group.total_byte_size * group.num_rows < 2**31:
            return 0
        suspects = [
            chunk.path_in_schema
            for chunk in self._chunks(number, list(self.schema))
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
            if (size := chunk.total_uncompressed_size) < PIECE_BYTES
            if size * chunk.num_values >= 2**31
        ]
        if not suspects:
            return 0
        with self._open() as source:
            batches = self._reader(source, BLOCK_BYTES).iter_batches(
                _SAMPLE_ROWS, [number], suspects, use_threads=False
            )
            sample = next(batches)
        return int(sample.nbytes) // len(sample)

    def _cut(self, rows: Array, sizes: Array) -> None:
        steps = np.where(sizes > HUGE_GROUP_BYTES, rows * (PIECE_BYTES / sizes.clip(1)), rows)
        steps = steps.astype(np.int64).clip(1)
        counts = (-(-rows // steps)).clip(1)
        self._owners = owners = np.repeat(np.arange(len(rows)), counts)
        self._pieces = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        self.follows = self._pieces > 0
        self.group_rows = np.minimum(steps[owners], rows[owners] - self._pieces * steps[owners])
        share = self.group_rows / rows[owners].clip(1)
        self.group_bytes = np.ceil(sizes[owners] * share).astype(np.int64)

    def stored_number(self, group: int) -> int:
        return int(self._owners[group])

    def _reader(self, source: Any, buffer_size: int = 0) -> Any:
        """With a `buffer_size`, it reads a column page by page."""
        import pyarrow.parquet as pq

        return pq.ParquetFile(
            source,
            metadata=self._metadata,
            buffer_size=buffer_size,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def _chunks(self, number: int, columns: Sequence[str]) -> list[Any]:
        """The footer's entries for these columns of a row group.

        Asked for a damaged one, pyarrow ends the process. A reader raises instead, and looks at
        them all before it reads a byte.
        """
        with suppress(_NotNow), RangeReader(_refuse, self.location.size, False) as source:
            self._reader(source, BLOCK_BYTES).read_row_group(number, columns, use_threads=False)
        group, prefixes = self._metadata.row_group(number), tuple(f"{name}." for name in columns)
        leaves = enumerate(self._metadata.schema)
        return [group.column(at) for at, leaf in leaves if f"{leaf.path}.".startswith(prefixes)]

    def _ranges(self, number: int, columns: Sequence[str]) -> Iterator[tuple[int, int]]:
        for chunk in self._chunks(number, columns):
            pages = filter(None, [chunk.dictionary_page_offset, chunk.data_page_offset])
            yield (start := min(pages, default=0)), start + chunk.total_compressed_size

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        number = self.stored_number(group)
        if self.follows[group : group + 2].any():
            return next(self.read_from(group, columns))
        if self.location.is_remote:
            ranges = self._ranges(number, columns)
            reader = self._reader(open_ranges(self.location.read, self.location.size, ranges))
        else:
            reader = self._kept_reader()
        return self._batch(
            reader.read_row_group(number, columns, use_threads=False), columns, group
        )

    def _kept_reader(self) -> Any:
        """One reader may not serve two threads, so each keeps one open, for its latest file."""
        if getattr(_latest, "file", None) is not self:
            _latest.reader, _latest.file = self._reader(self._open()), self
        return _latest.reader

    def read_from(self, group: int, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
        number, first = self.stored_number(group), group - int(self._pieces[group])
        # Only one worker at a time can read a run, so Arrow's threads share out its columns.
        in_parallel = (
            len(columns) > 2 and settings.worker_count() > 1 and not self.location.is_remote
        )
        buffer_size = BLOCK_BYTES if self.location.is_remote else 1 << 16
        with self._open() as source:
            batches = self._reader(source, buffer_size).iter_batches(
                self.group_rows[first], [number], columns, use_threads=in_parallel
            )
            for piece in range(first, int(np.searchsorted(self._owners, number, "right"))):
                parts, missing = [], self.group_rows[piece]
                while missing > 0 and (part := next(batches, None)) is not None:
                    parts.append(part)  # a batch also ends where a dictionary does
                    missing -= len(part)
                if not parts:
                    raise ReadError(f"row group {number} has fewer rows than the footer says")
                if piece >= group:
                    yield self._batch(pa.Table.from_batches(parts), columns, piece)

    def _batch(self, table: pa.Table, columns: Sequence[str], group: int) -> pa.RecordBatch:
        if len(table) != self.group_rows[group]:
            number = self.stored_number(group)
            raise ReadError(f"row group {number} does not have the rows that the footer says")
        if not self._packed and len(batches := table.to_batches()) == 1:
            return batches[0].select(columns)
        arrays = []
        for name in columns:
            chunks = table.column(name)
            array = chunks.chunk(0) if chunks.num_chunks == 1 else pa.concat_arrays(chunks.chunks)
            arrays.append(_unpack(array, self._packed[name]) if name in self._packed else array)
        return pa.record_batch(arrays, list(columns))

    @classmethod
    def write(
        cls,
        path: Path,
        schema: RowSchema,
        groups: Iterable[pa.RecordBatch],
        label: str | None = None,
    ) -> None:
        import pyarrow.parquet as pq

        stored = arrow_schema(schema, label)
        packed = {i: f for i, f in enumerate(schema.values()) if _packed_type(f) is not None}
        for position, field in packed.items():
            stored = stored.set(position, stored.field(position).with_type(_packed_type(field)))
        scalars = [name for name, f in schema.items() if f.shape == () and f.dtype != "bytes"]
        images = {f"{field.name}.bytes" for field in stored if field.type == ENCODED_IMAGE}
        codecs = {leaf: "none" if leaf in images else "snappy" for leaf in _leaves(stored)}
        options = {"compression": codecs, "use_dictionary": scalars, "write_statistics": scalars}
        with pq.ParquetWriter(path, stored, **options) as writer:
            for group in groups:
                arrays = group.columns
                for position, field in packed.items():
                    arrays[position] = _pack(arrays[position], field)
                writer.write_batch(pa.record_batch(arrays, schema=stored), len(group))


class _NotNow(Exception):
    pass


def _refuse(offset: int, size: int) -> bytes:
    raise _NotNow


def _leaves(schema: pa.Schema) -> Iterator[str]:
    """Parquet's own names for the columns, as its writer options need them."""
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.ParquetWriter(sink, schema).close()
    return (leaf.path for leaf in pq.read_metadata(pa.BufferReader(sink.getvalue())).schema)


def _packed_type(field: Field) -> pa.DataType | None:
    is_narrow = field.dtype.size_in_bytes in (1, 2) and not field.dtype.is_bool()
    if not is_narrow or len(field.shape or ()) < 2 or field.foreign_type is not None:
        return None
    return ragged_type(pa.binary()) if pa.types.is_struct(arrow_type(field)) else pa.binary()


def _pack(array: pa.Array, field: Field) -> pa.Array:
    is_ragged = pa.types.is_struct(array.type)
    lists = array.field("data") if is_ragged else array.storage
    values, ends = buffers.to_numpy(lists.flatten()), buffers.list_bounds(lists)[1:]
    data = buffers.binary_array(pa.py_buffer(values), ends * values.itemsize)
    if not is_ragged:
        return data
    return pa.StructArray.from_arrays([data, array.field("shape")], ["data", "shape"])


def _unpack(array: pa.Array, field: Field) -> pa.Array:
    target, element = arrow_type(field), field.dtype.as_numpy()
    is_ragged = pa.types.is_struct(target)
    if array.null_count or (is_ragged and array.field("data").null_count):
        raise ReadError(f"a value is null, which {field} cannot hold")
    data, bounds = buffers.binary_parts(array.field("data") if is_ragged else array)
    values, bounds = buffers.from_numpy(data.view(element)), bounds // element.itemsize
    if is_ragged:
        parts = [
            pa.ListArray.from_arrays(buffers.offsets(bounds[1:]), values),
            array.field("shape"),
        ]
        return pa.StructArray.from_arrays(parts, fields=list(target))
    size = target.storage_type.list_size
    if (np.diff(bounds) != size).any():
        raise ReadError(f"a value does not have the size of {field}")
    return pa.ExtensionArray.from_storage(target, pa.FixedSizeListArray.from_arrays(values, size))
