"""What a file says about its columns, beyond their Arrow types."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from minddata.core import roles
from minddata.core.arrow import arrow_type, foreign_field
from minddata.core.dtype import DataType
from minddata.core.errors import ReadError
from minddata.core.layout import Layout
from minddata.core.schema import Field, RowSchema
from minddata.storage import hugging_face

FORMAT_VERSION = 1
_KEY, _LABEL = b"minddata", b"minddata.cache"


def check_version(document: Mapping[str, Any]) -> None:
    if document["version"] != FORMAT_VERSION:
        raise ReadError(
            f"it has format version {document['version']}, and this minddata reads version "
            f"{FORMAT_VERSION}; upgrade minddata"
        )


def arrow_schema(schema: RowSchema, label: str | None = None) -> pa.Schema:
    columns = {name: _to_json(field) for name, field in schema.items()}
    metadata = {_KEY: json.dumps({"version": FORMAT_VERSION, "columns": columns})}
    if label is not None:
        metadata[_LABEL] = label
    if features := hugging_face.describe(schema):
        metadata[hugging_face.KEY] = features
    return pa.schema([(name, arrow_type(field)) for name, field in schema.items()], metadata)


def label_of(stored: pa.Schema) -> str | None:
    label: bytes | None = (stored.metadata or {}).get(_LABEL)
    return None if label is None else label.decode()


def declared_fields(stored: pa.Schema) -> dict[str, Field]:
    """The fields in our metadata; none for another writer's file."""
    if _KEY not in (stored.metadata or {}):
        return {}
    document = json.loads(stored.metadata[_KEY])
    check_version(document)
    return {name: _from_json(entry) for name, entry in document["columns"].items()}


def row_schema(stored: pa.Schema) -> RowSchema:
    """Other tools keep metadata when they change a column, so it counts only if the type fits."""
    declared, features = declared_fields(stored), hugging_face.features_of(stored)

    def field_of(column: pa.Field) -> Field:
        ours = declared.get(column.name)
        if ours is not None and ours.shape is not None and arrow_type(ours) == column.type:
            return ours
        theirs = foreign_field(column.type)
        if ours is not None and replace(theirs, role=None) == replace(ours, role=None):
            return replace(theirs, role=ours.role)
        return hugging_face.with_role(theirs, features.get(column.name))

    return RowSchema((column.name, field_of(column)) for column in stored)


def _to_json(field: Field) -> dict[str, Any]:
    entry: dict[str, Any] = {"dtype": field.dtype.name, "shape": field.shape}
    if not field.layout.empty:
        entry["layout"] = str(field.layout)
    if field.role is not None:
        entry["role"] = roles.to_json(field.role)
    return entry


def _from_json(entry: Mapping[str, Any]) -> Field:
    return Field(
        DataType(entry["dtype"]),
        None if entry["shape"] is None else tuple(entry["shape"]),
        Layout(entry.get("layout", "")),
        roles.from_json(entry["role"]) if "role" in entry else None,
    )
