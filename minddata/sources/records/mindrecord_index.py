"""A MindRecord file's header, and the SQLite index that lies beside it.

A file is a JSON header and pages of one size. Each row has a piece in a raw page, for its scalars,
and one in a blob page, for its bytes and arrays. Both start with their length in 8 bytes.
"""

from __future__ import annotations

from contextlib import closing
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from minddata.core import check
from minddata.core.dtype import STRING, DataType
from minddata.core.errors import ReadError
from minddata.core.nesting import parse_json
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.sources.records.columns import BYTES_FIELD, check_shape
from minddata.sources.records.files import check_record, naming
from minddata.storage.locations import Location

LENGTH_BYTES = 8
_VERSION = "3.0"
_MOST_PAGE_BYTES = 1 << 31
_NUMBER_TYPES = ("int32", "int64", "float32", "float64")
_PLACES = """
    SELECT ROW_ID, PAGE_ID_RAW, PAGE_OFFSET_RAW, PAGE_OFFSET_RAW_END,
        PAGE_ID_BLOB, PAGE_OFFSET_BLOB, PAGE_OFFSET_BLOB_END
    FROM INDEXES LIMIT ?"""


class MindFile:
    def __init__(self, location: Location) -> None:
        self.location = location
        with naming(location):
            size = int.from_bytes(location.read(0, LENGTH_BYTES), "little")
            if size > location.size - LENGTH_BYTES or location.read(LENGTH_BYTES, 1) != b"{":
                raise ReadError("offset 0: this is no MindRecord file, or it is cut or encrypted")
            check_record(size, 0)
            try:
                self._take(parse_json(location.read(LENGTH_BYTES, size)))
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise ReadError(f"offset {LENGTH_BYTES}: bad header: {error!r}") from error

    def _take(self, header: Any) -> None:
        if header["version"] != _VERSION:
            raise ValueError(f"its version is {header['version']}, and only {_VERSION} is read")
        (schema,) = header["schema"]
        self.fields = {
            name: _field(name, entry) for name, entry in sorted(schema["schema"].items())
        }
        self.blob_names: list[str] = list(schema["blob_fields"])
        in_blob = [name for name, entry in schema["schema"].items() if _is_in_blob(entry)]
        if not self.fields or sorted(self.blob_names) != sorted(in_blob):
            raise ValueError("blob_fields does not match the schema")
        # The writer's folders mean nothing here, and must not lead out of this one.
        self.shard_names = [PureWindowsPath(name).name for name in header["shard_addresses"]]
        self.shard_number = check.integer(
            "shard_id", header["shard_id"], 0, len(self.shard_names) - 1
        )
        self._first_page = check.integer("header_size", header["header_size"], 1, _MOST_PAGE_BYTES)
        self._page_bytes = check.integer("page_size", header["page_size"], 1, _MOST_PAGE_BYTES)
        pages = header["page"] or []
        self._page_count = len(pages)
        ends = [page["end_row_id"] for page in pages if page["page_type"] == "BLOB_DATA"]
        self._row_count = check.integer("end_row_id", max(ends, default=0), 0, self.location.size)

    def bounds(self) -> tuple[Array, Array]:
        """Where each row's raw piece and its blob start and stop, as two (N, 2) arrays."""
        with naming(self.location):
            places = self._places()
            raw, blobs = self._absolute(*places.T[1:4]), self._absolute(*places.T[4:7])
            if len(blobs):
                largest = np.argmax(sizes := np.ptp(raw, axis=1) + np.ptp(blobs, axis=1))
                check_record(sizes[largest], blobs[largest, 0])
            return raw, blobs

    def _places(self) -> Array:
        import sqlite3

        path = Path(f"{self.location.path}.db")
        if not path.is_file():
            raise ReadError(f"its index {path.name} is missing; keep the two side by side")
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as index:
                # A view would be a program, which could run for ever.
                if index.execute("SELECT 1 FROM sqlite_master WHERE type = 'view'").fetchone():
                    raise ValueError("it holds a view")
                rows = index.execute(_PLACES, [self._row_count + 1])
                places = np.fromiter(chain.from_iterable(rows), np.int64).reshape(-1, 7)
        except (sqlite3.Error, ValueError, TypeError, OverflowError) as error:
            raise ReadError(f"its index {path.name} is damaged: {error}") from error
        places = places[np.argsort(places[:, 0], kind="stable")]
        if len(places) != self._row_count or (places[:, 0] != np.arange(len(places))).any():
            raise ReadError(f"its index {path.name} does not list its {self._row_count} rows")
        return places

    def _absolute(self, pages: Array, starts: Array, stops: Array) -> Array:
        is_inside = (pages >= 0) & (pages < self._page_count) & (stops <= self._page_bytes)
        is_inside &= (starts >= 0) & (starts <= stops) & (stops - starts >= LENGTH_BYTES)
        # Rows follow each other without a gap, from the start of each page.
        expected = np.where(np.diff(pages, prepend=-1) == 0, np.roll(stops, 1), 0)
        if len(wrong := np.flatnonzero(~is_inside | (starts != expected))):
            raise ReadError(f"its index is damaged at row {wrong[0]}")
        offsets = self._first_page + pages * self._page_bytes
        bounds = np.stack([offsets + starts, offsets + stops], axis=1)
        if len(cut := np.flatnonzero(bounds[:, 1] > self.location.size)):
            raise ReadError(f"offset {bounds[cut[0], 0]}: the file ends before row {cut[0]} does")
        return bounds


def _is_in_blob(entry: Any) -> bool:
    return entry["type"] == "bytes" or "shape" in entry


def _field(name: str, entry: Any) -> Field:
    name.encode()  # JSON can spell half a surrogate pair, which no column name may hold
    if "shape" not in entry and entry["type"] in ("bytes", "string"):
        return BYTES_FIELD if entry["type"] == "bytes" else Field(STRING, ())
    sizes = [check.integer("shape", size, -1, _MOST_PAGE_BYTES) for size in entry.get("shape", [])]
    dtype = DataType(check.one_of("type", entry["type"], _NUMBER_TYPES))
    field = Field(dtype, tuple(None if size < 0 else size for size in sizes))
    check_shape(name, field)
    return field
