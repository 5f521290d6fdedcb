"""Parquet files. Tensors of 8- and 16-bit numbers are stored as binary: as lists they are slow."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ENCODED_IMAGE, arrow_type, ragged_type
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.storage.format import StoredFile
from minddata.storage.metadata import arrow_schema, declared_fields, row_schema

_latest = threading.local()


class ParquetFile(StoredFile):
    format_name = "Parquet"
    suffixes = (".parquet", ".parq", ".pq")

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        super().__init__(path)
        with pq.ParquetFile(path) as file:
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
        self.group_rows = np.array([group.num_rows for group in groups], np.int64)
        # The footer counts dictionary-encoded bytes, which can be far fewer than those in memory.
        least = sum(field.fixed_bytes for field in self.schema.values())
        encoded = np.array([group.total_byte_size for group in groups], np.int64)
        self.group_bytes = np.maximum(encoded, self.group_rows * max(least, 1))

    def _reader(self) -> Any:
        """One reader may not serve two threads, so each keeps one open, for its latest file."""
        import pyarrow.parquet as pq

        if getattr(_latest, "file", None) is not self:
            self.check_unchanged()
            _latest.reader = pq.ParquetFile(
                pa.OSFile(str(self.path)),
                metadata=self._metadata,
                pre_buffer=False,
                page_checksum_verification=True,
            )
            _latest.file = self
        return _latest.reader

    def read_group(self, group: int, columns: Sequence[str]) -> pa.RecordBatch:
        table = self._reader().read_row_group(group, columns, use_threads=False)
        arrays = []
        for name in columns:
            chunks = table.column(name)
            array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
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
        with pq.ParquetWriter(
            path, stored, compression=codecs, use_dictionary=scalars, write_statistics=scalars
        ) as writer:
            for group in groups:
                arrays = group.columns
                for position, field in packed.items():
                    arrays[position] = _pack(arrays[position], field)
                writer.write_batch(pa.record_batch(arrays, schema=stored), len(group))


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
