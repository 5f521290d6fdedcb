"""CSV files. Arrow parses them; Python's slower reader finds the line where one is wrong."""

from __future__ import annotations

import codecs
import csv
import glob
import io
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import buffers, check
from minddata.core.errors import ReadError
from minddata.dataset.cache import DatasetCache
from minddata.order.sampling import Shuffle
from minddata.sources import local_files
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.local_files import FilePath
from minddata.sources.table import Dense, Table, TableColumn, Texts

Record: TypeAlias = tuple[int, list[str]]
_DELIMITERS = ",;\t|"
_TEXT = pa.large_string()
_MIN_BLOCK_BYTES, _MAX_BLOCK_BYTES = 1 << 20, 2**31 - 1
_TOTAL = re.compile(rb"[\s\",;|]*((grand|sub) ?)?(totals?|sum):? *\"?[,;\t|]", re.IGNORECASE)
_INT32 = range(-(2**31), 2**31)


class CSVDataset(SourceDataset):
    """A scalar column for each field of a file, a glob, or a list of them, read in sorted order.

    The first row names the columns, unless `column_names` does. Columns are text, unless
    `column_defaults` has an example for each: 0 gives int32, 0.0 float32 and "" text. An empty
    number is an error. `skip_rows` lines at the top of each file are left out, and `skip_footer`
    at the end. Without `skip_footer`, a last row that is labelled as a total is an error.
    """

    def __init__(
        self,
        dataset_files: FilePath | Sequence[FilePath],
        field_delim: str = ",",
        column_defaults: Sequence[int | float | str] | None = None,
        column_names: Sequence[str] | None = None,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | Shuffle | None = Shuffle.GLOBAL,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
        skip_rows: int = 0,
        skip_footer: int | None = None,
        encoding: str = "utf-8",
    ) -> None:
        chain = sampling_chain(None, shuffle, num_samples, num_shards, shard_id, shard, shard_tail)
        is_character = isinstance(field_delim, str) and len(field_delim.encode()) == 1
        if not is_character or field_delim in '"\r\n':
            raise ValueError(
                f"field_delim must be an ASCII character but no quote or line end: {field_delim!r}"
            )
        examples = (
            () if column_defaults is None else check.items("column_defaults", column_defaults)
        )
        options = _Options(
            field_delim,
            () if column_names is None else check.names("column_names", column_names),
            tuple(map(_type_of, examples)),
            check.integer("skip_rows", skip_rows, 0),
            None if skip_footer is None else check.integer("skip_footer", skip_footer, 0),
            codecs.lookup(encoding).name,
        )
        super().__init__(
            _table(_expand(dataset_files), options), chain, num_parallel_workers, cache
        )


@dataclass(frozen=True)
class _Options:
    delimiter: str
    names: tuple[str, ...]
    types: tuple[pa.DataType, ...]
    skip_rows: int
    skip_footer: int | None
    encoding: str


def _type_of(example: object) -> pa.DataType:
    if isinstance(example, bool) or not isinstance(example, str | Real):
        raise TypeError(f"column_defaults must hold values like 0, 0.0 or '', not {example!r}")
    if isinstance(example, str):
        return _TEXT
    return pa.int32() if isinstance(example, Integral) else pa.float32()


def _expand(given: FilePath | Sequence[FilePath]) -> list[Path]:
    paths: list[Path] = []
    for each in [given] if isinstance(given, str | os.PathLike) else given:
        pattern = os.path.expanduser(each)
        matches = [] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)
        paths += (local_files.existing_file("dataset_files", path) for path in matches or [pattern])
    if not paths:
        raise ValueError("dataset_files must not be empty")
    return sorted(paths, key=str)


def _table(paths: list[Path], options: _Options) -> Table:
    tables: list[pa.Table] = []
    for path in paths:
        with local_files.reading(path, "pass its encoding, like encoding='cp1252' or 'utf-16'"):
            tables.append(_CsvFile(path, options).read())
        if tables[-1].column_names != tables[0].column_names:
            raise ReadError(
                f"{path} has the columns {tables[-1].column_names}, "
                f"and {paths[0]} has {tables[0].column_names}"
            )
    whole = pa.concat_tables(tables)
    if not len(whole):
        raise ValueError(f"{paths[0]} has a header and no rows")
    columns: dict[str, TableColumn] = {}
    for name, chunks in zip(whole.column_names, whole.columns, strict=True):
        values = chunks.chunk(0) if chunks.num_chunks == 1 else pa.concat_arrays(chunks.chunks)
        columns[name] = Texts(values) if values.type == _TEXT else Dense(buffers.to_numpy(values))
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return Table(f"CSV {paths[0]}{more}", columns)


class _CsvFile:
    def __init__(self, path: Path, options: _Options) -> None:
        self._path, self._options, self._data = path, options, path.read_bytes()
        if options.encoding != "utf-8":
            self._data = self._data.decode(options.encoding).encode()
        for _ in range(min(options.skip_footer or 0, len(self._data))):
            self._data = self._data[: _last_line(self._data)]
        self._head = list(islice(self._records(), 2))
        if not self._head:
            raise ReadError(f"{path} is empty")
        self._check_delimiter(*self._head[0])
        self._names = list(options.names) or self._header(*self._head[0])
        self._types = options.types or (_TEXT,) * len(self._names)
        if len(self._types) != len(self._names):
            raise ValueError(
                f"column_defaults has {len(self._types)} values, but the columns of {path} are "
                f"{self._names}{self._title_hint()}"
            )
        first = [field.strip().lower() for field in self._head[0][1]]
        if options.names and first == [name.lower() for name in options.names]:
            line = self._head[0][0]
            raise self._error(line, f": it repeats column_names; pass skip_rows={line}")
        if options.skip_footer is None and len(self._head) > 1:
            self._check_no_total()

    def _check_no_total(self) -> None:
        if _TOTAL.match(self._data, start := _last_line(self._data)):
            raise self._error(
                len(self._data[:start].splitlines()) + 1,
                ": it looks like a total. Pass skip_footer=1 to leave it out, or 0 to keep it",
            )

    def _error(self, line: int, problem: str) -> ReadError:
        return ReadError(f"{self._path}, line {line}{problem}")

    def _records(self) -> Iterator[Record]:
        """The rows that are not empty, each with the line on which it starts."""
        options = self._options
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8-sig", newline="")
        lines = islice(text, options.skip_rows, None)
        reader = csv.reader(lines, delimiter=options.delimiter, strict=True)
        while True:
            line = options.skip_rows + reader.line_num + 1
            limit = csv.field_size_limit(_MAX_BLOCK_BYTES)  # a setting of the whole process
            try:
                fields = next(reader, None)
            except csv.Error as error:
                raise self._error(
                    line, f": a quote is not closed, or is stray ({error})"
                ) from error
            finally:
                csv.field_size_limit(limit)
            if fields is None:
                return
            if fields:
                yield line, fields

    def _check_delimiter(self, line: int, fields: list[str]) -> None:
        if fields[0].lower().startswith("sep=") and not any(fields[1:]):
            raise self._error(
                line,
                f": it only names the delimiter; pass it as field_delim, with skip_rows={line}",
            )
        if len(fields) == 1 and len(self._options.names) != 1:
            for other in _DELIMITERS.replace(self._options.delimiter, ""):
                if all(other in "".join(fields) for _, fields in self._head):
                    raise self._error(
                        line,
                        f": the fields seem to be split by {other!r}; pass field_delim={other!r}",
                    )

    def _header(self, line: int, fields: list[str]) -> list[str]:
        names = [field.strip() for field in fields]
        if not names[0] and len(names) > 1:
            names[0] = "column_0"  # pandas writes its index without a name
        for place, name in enumerate(names):
            if not name or name in names[:place]:
                fault = f"repeats the name {name!r}" if name else "has no name"
                raise self._error(
                    line,
                    f", column {place + 1}: the header {fault}. If this line is a title, pass "
                    f"skip_rows={line}; else pass that and column_names",
                )
        return names

    def _title_hint(self) -> str:
        (line, first), (_, second) = self._head[0], self._head[-1]
        is_title = len(first) < len(second) and len(first) <= 2
        return f". If line {line} is a title, pass skip_rows={line}" if is_title else ""

    def read(self) -> pa.Table:
        schema = pa.schema(list(zip(self._names, self._types, strict=True)))
        body = self._head[0 if self._options.names else 1 :]
        if not body:
            return pa.Table.from_batches([], schema)
        try:
            table = self._parse(schema, body[0][0] - 1, _MIN_BLOCK_BYTES)
        except (pa.ArrowInvalid, UnicodeError):
            self._raise_first_fault()
            try:  # a row may be longer than a block
                return self._parse(
                    schema, body[0][0] - 1, min(4 * len(self._data), _MAX_BLOCK_BYTES)
                )
            except pa.ArrowInvalid as error:
                raise ReadError(f"{self._path}: {error}") from error
        # Arrow lets a quote that is never closed swallow the rows after it.
        if b'"' in self._data and (self._data.count(b'"') % 2 or _has_line_breaks(table)):
            self._raise_first_fault()
        return table

    def _parse(self, schema: pa.Schema, skipped_lines: int, block_bytes: int) -> pa.Table:
        from pyarrow import csv as arrow_csv

        options = self._options
        return arrow_csv.read_csv(
            pa.BufferReader(self._data),
            arrow_csv.ReadOptions(
                column_names=schema.names,
                skip_rows=skipped_lines,
                block_size=block_bytes,
            ),
            arrow_csv.ParseOptions(
                delimiter=options.delimiter, newlines_in_values=b'"' in self._data
            ),
            arrow_csv.ConvertOptions(column_types=schema, null_values=[]),
        )

    def _raise_first_fault(self) -> None:
        for line, fields in islice(self._records(), 0 if self._options.names else 1, None):
            if len(fields) != len(self._names):
                is_blank = not "".join(fields).strip()
                found = "only blanks" if is_blank else f"{len(fields)} fields, {fields!r:.80}"
                problem = f": it has {found}, but the columns are {self._names}"
                raise self._error(line, problem + self._title_hint())
            for name, kind, field in zip(self._names, self._types, fields, strict=True):
                if kind != _TEXT and not _is_number(field.strip(" \t"), kind):
                    example = "int32 like 20" if kind == pa.int32() else "float32 like 20.5"
                    found = repr(field) if field.strip() else "an empty field"
                    raise self._error(
                        line,
                        f", column {name!r}: {found} is no {example}; "
                        "in column_defaults, 0.0 reads fractions and '' any text",
                    )


def _last_line(data: bytes) -> int:
    """Where the last line that is not empty starts."""
    stop = len(data)
    while stop and data[stop - 1] in b"\r\n":
        stop -= 1
    start = data.rfind(b"\n", 0, stop) + 1
    return max(start, data.rfind(b"\r", start, stop) + 1)


def _is_number(text: str, kind: pa.DataType) -> bool:
    if kind == pa.int32():
        return bool(re.fullmatch(r"-?[0-9]{1,20}", text)) and int(text) in _INT32
    decimal = r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|nan|inf(inity)?)"
    return bool(re.fullmatch(decimal, text, re.IGNORECASE))


def _has_line_breaks(table: pa.Table) -> bool:
    chunks = (c for column in table.columns if column.type == _TEXT for c in column.chunks)
    texts = (buffers.binary_parts(chunk)[0] for chunk in chunks if len(chunk))
    return any(np.any((text == ord("\n")) | (text == ord("\r"))) for text in texts)
