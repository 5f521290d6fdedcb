"""MindSpore's description of columns."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from minddata.core import check
from minddata.core.dtype import DataType
from minddata.core.nesting import parse_json
from minddata.core.schema import Field, RowSchema


class Schema:
    """Column names, types and shapes, built up or read from a JSON file. A size of -1 may vary.

    >>> schema = Schema()
    >>> schema.add_column("box", "float32", [-1, 4])
    >>> schema.fields()
    box: float32[?, 4]
    """

    def __init__(self, schema_file: str | os.PathLike[str] | None = None) -> None:
        self.columns: list[dict[str, Any]] = []
        self.num_rows: int | None = None
        """The file's `numRows`: how many rows a TFRecordDataset reads."""
        if schema_file is not None:
            try:
                self.from_json(parse_json(Path(schema_file).read_bytes()))
            except (ValueError, TypeError) as error:
                raise ValueError(f"{schema_file}: {error}") from error

    def add_column(self, name: str, de_type: object, shape: Sequence[int] | None = None) -> None:
        check.names("name", [*(column["name"] for column in self.columns), name])
        name.encode()  # JSON can spell half a surrogate pair, which no column name may hold
        column: dict[str, Any] = {"name": name, "type": DataType.require("de_type", de_type).name}
        if shape is not None:
            column["shape"] = [check.integer("shape", n, -1) for n in check.items("shape", shape)]
        self.columns.append(column)

    def parse_columns(self, columns: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Take the columns from a list of entries with `name`, or from a dict, sorted by name."""
        if isinstance(columns, Mapping):
            columns = [{**columns[name], "name": name} for name in sorted(columns)]
        self.columns = []
        for entry in columns:
            if not isinstance(entry, Mapping) or "name" not in entry or "type" not in entry:
                raise ValueError(f"a column needs a 'name' and a 'type', not {entry!r}")
            shape = entry.get("shape", [] if entry.get("rank") == 0 else None)
            self.add_column(entry["name"], entry["type"], shape)

    def from_json(self, json_obj: Mapping[str, Any]) -> None:
        if not isinstance(json_obj, Mapping) or "columns" not in json_obj:
            raise ValueError("a schema needs 'columns'")
        self.parse_columns(json_obj["columns"])
        self.fields()  # it refuses a schema without columns
        self.num_rows = check.integer("numRows", json_obj.get("numRows", 0), 0) or None

    def to_json(self) -> str:
        count = {"numRows": self.num_rows} if self.num_rows else {}
        return json.dumps({"columns": self.columns, **count}, indent=2)

    def fields(self) -> RowSchema:
        def field(column: Mapping[str, Any]) -> Field:
            sizes = column.get("shape")
            shape = None if sizes is None else tuple(None if n < 0 else n for n in sizes)
            return Field(DataType(column["type"]), shape)

        check.names("a schema's columns", [column["name"] for column in self.columns])
        return RowSchema((column["name"], field(column)) for column in self.columns)
