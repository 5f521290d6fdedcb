"""Tar files in which neighbours with the same stem make a row."""

from __future__ import annotations

import os
import re
from array import array
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from minddata.core import buffers, check
from minddata.core.arrow import ENCODED_FIELD, ArrowColumn
from minddata.core.dtype import STRING, DataType
from minddata.core.errors import ReadError
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.local_files import is_visible
from minddata.sources.picture_files import PICTURE_SUFFIXES
from minddata.sources.records import tar
from minddata.sources.records.braces import expand_braces
from minddata.sources.records.bytes_column import BytesColumn
from minddata.sources.records.columns import BYTES_FIELD, from_bytes, text, with_nulls
from minddata.sources.records.cursors import Cursor
from minddata.sources.records.files import check_record, naming, scan_files
from minddata.sources.records.source import Records
from minddata.sources.records.spans import Fetch, Spans
from minddata.storage.limits import MOST_COLUMNS
from minddata.storage.locations import Location, Paths, expand

_KEY = "__key__"
_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_INTEGERS = ("cls", "cls2", "class", "count", "index", "inx", "id")
_TEXTS = ("txt", "text", "transcript", "json", "jsn")
_TEXT_FIELD, _INTEGER_FIELD = Field(STRING, ()), Field(DataType("int64"), ())
_METADATA = re.compile(rb"__[^/]*__($|/)")


class WebDataset(SourceDataset):
    """Samples of plain or gzipped tars: a file, folder, glob, brace pattern or URI, or a list.

    `dog/1.jpg` and `dog/1.cls` give a row with the columns `__key__`, `cls` and `jpg`. Pictures
    stay encoded, `cls` is an integer, `txt` and `json` are text, and the rest are 1-D uint8.
    Shuffled by default.
    """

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
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        names = [name for path in given for name in _names(os.fspath(path))]
        samples = _Samples(expand(names, _SUFFIXES, "tar"), columns)
        super().__init__(samples.as_source(), chain, num_parallel_workers)


def _names(path: str) -> list[str]:
    return [path] if os.path.exists(path) else expand_braces(path)


def _field(name: str) -> Field:
    last = name.rpartition(".")[2]
    if f".{last}".encode() in PICTURE_SUFFIXES:
        return ENCODED_FIELD
    return _INTEGER_FIELD if last in _INTEGERS else _TEXT_FIELD if last in _TEXTS else BYTES_FIELD


class _Shard:
    """What one tar holds, in flat arrays: an object for each member would take far more memory."""

    def __init__(self, cursor: Cursor) -> None:
        self.kinds: dict[str, int] = {}
        """A number for each extension."""
        keys, key_ends, firsts, members = bytearray(), array("q"), array("q"), array("q")
        last_key, last_folder, is_folder_wanted = None, b"", True
        seen: set[int] = set()
        sample_start = 0
        for name, start, stop, is_plain in tar.members(cursor):
            folder, _, base = name.rpartition(b"/")
            if folder != last_folder:
                last_folder, is_folder_wanted = folder, _is_wanted(folder)
            stem, _, extension = base.partition(b".")
            if not (stem and extension and is_folder_wanted and is_visible(base)):
                continue
            if not folder and _METADATA.match(name):
                continue
            if not is_plain:
                raise ReadError(
                    f"offset {start}: {os.fsdecode(name)} is a link, or a sparse or special file. "
                    "Pack with tar --dereference --hard-dereference"
                )
            kind = self.kinds.setdefault(
                extension.decode(errors="replace").lower(), len(self.kinds)
            )
            if kind == MOST_COLUMNS:
                raise ReadError(f"offset {start}: {_too_many_columns(os.fsdecode(name))}")
            if (key := name[: -len(extension) - 1]) != last_key:
                last_key, sample_start, seen = key, start, set()
                keys += key if key.isascii() else key.decode(errors="replace").encode()
                key_ends.append(len(keys))
                firsts.append(len(members) // 3)
            if kind in seen:
                raise ReadError(f"offset {start}: {os.fsdecode(name)} comes twice in one sample")
            seen.add(kind)
            check_record(stop - sample_start, sample_start)
            members.extend((kind, start, stop))
        self.keys = buffers.binary_array(pa.py_buffer(keys), np.array(key_ends, np.int64))
        self.members = np.array(members, np.int64).reshape(-1, 3)
        """The kind, start and stop of each."""
        self.counts: Array = np.diff(np.array(firsts, np.int64), append=len(self.members))
        self._check_neighbours()

    def bounds(self) -> Array:
        ends: Array = np.cumsum(self.counts)
        return np.stack([self.members[ends - self.counts, 1], self.members[ends - 1, 2]], axis=1)

    def _check_neighbours(self) -> None:
        """Samples may share a key, but those with no kind in common are pieces of one."""
        if (self.counts == len(self.kinds)).all():
            return
        encoded = self.keys.dictionary_encode()
        keys = buffers.to_numpy(encoded.indices).astype(np.int64)
        is_scattered = np.bincount(keys) > 1
        pairs = np.sort(np.repeat(keys, self.counts) * MOST_COLUMNS + self.members[:, 0])
        is_scattered[pairs[1:][pairs[1:] == pairs[:-1]] // MOST_COLUMNS] = False
        if is_scattered.any():
            row = int(is_scattered[keys].argmax())
            offset, key = self.bounds()[row, 0], self.keys[row].as_py().decode()
            raise ReadError(
                f"offset {offset}: the members of {key!r} are not next to each other. "
                "Pack with tar --sort=name"
            )


def _too_many_columns(name: str) -> str:
    return (
        f"members like {name} make over {MOST_COLUMNS} columns, since a column's name starts at "
        "the first dot. Take the other dots out of their names"
    )


def _is_wanted(folder: bytes) -> bool:
    parts = [part for part in folder.split(b"/") if part not in (b".", b"..")]
    return all(map(is_visible, parts)) and not _METADATA.match(folder)


class _Samples(Records):
    format_name = "WebDataset"

    def __init__(self, locations: Sequence[Location], columns: Sequence[str] | None) -> None:
        files, shards = scan_files(locations, tar.is_tar, _Shard)
        super().__init__(files, [shard.bounds() for shard in shards])
        names = sorted({name for shard in shards for name in shard.kinds})
        if len(names) > MOST_COLUMNS:
            raise ReadError(f"{self}: {_too_many_columns(f'*.{names[-1]}')}")
        self._kinds = {name: kind for kind, name in enumerate(names)}
        for file, shard in zip(files, shards, strict=True):
            shared = np.array([self._kinds[name] for name in shard.kinds], np.int64)
            shard.members[:, 0] = shared[shard.members[:, 0]]
            if _KEY in shard.kinds:
                raise ReadError(f"{file}: a member ends in .{_KEY}, which names the key's column")
        self._members = np.concatenate([shard.members for shard in shards])
        self._firsts = np.cumsum(np.concatenate([[0], *(shard.counts for shard in shards)]))
        self._keys = pa.concat_arrays([shard.keys.cast(pa.large_string()) for shard in shards])
        schema = RowSchema([(_KEY, _TEXT_FIELD), *((name, _field(name)) for name in names)])
        self.schema = schema if columns is None else schema.select(columns)

    def origin(self, row: int) -> str:
        return f"{super().origin(row)}, sample {self._keys[row].as_py()!r}"

    def arrays(self, rows: Array, columns: Sequence[str], fetch: Fetch) -> list[ArrowColumn]:
        counts = self._firsts[rows + 1] - self._firsts[rows]
        owners = np.repeat(np.arange(len(rows)), counts)
        shifts = self._firsts[rows] - (np.cumsum(counts) - counts)
        kinds, starts, stops = self._members[np.arange(len(owners)) + shifts[owners]].T
        numbers = self.file_numbers(rows)[owners]

        def column(name: str) -> ArrowColumn:
            if name == _KEY:
                return ArrowColumn(self._keys.take(buffers.from_numpy(rows)).cast(pa.string()))
            chosen = kinds == self._kinds[name]
            is_present = np.zeros(len(rows), bool)
            is_present[owners[chosen]] = True
            spans = fetch(numbers[chosen], starts[chosen], stops[chosen])
            field = self.schema[name]
            if field.shape and is_present.all():
                return BytesColumn(field, spans)
            with naming(f"column {name!r}"):
                return ArrowColumn(with_nulls(_values(spans, field), is_present))

        return [column(name) for name in columns]


def _values(spans: Spans, field: Field) -> pa.Array:
    if field.shape:
        return from_bytes(spans.binary(), field)
    values = text(spans.binary())
    if field == _TEXT_FIELD:
        return values
    try:
        return buffers.from_numpy(np.array([int(each) for each in values.to_pylist()], np.int64))
    except (ValueError, OverflowError) as error:
        raise ReadError(f"{values[0].as_py()[:40]!r} is not an integer of 64 bits") from error
