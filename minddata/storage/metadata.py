"""What a file says about its columns, beyond their Arrow types."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from minddata.core import check, roles
from minddata.core.arrow import arrow_type, foreign_field
from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.errors import ReadError
from minddata.core.layout import Layout
from minddata.core.nesting import parse_json
from minddata.core.schema import Field, RowSchema
from minddata.storage import hugging_face

FORMAT_VERSION = 1
_KEY, _LABEL = b"minddata", b"minddata.cache"
_THEIRS = "its Hugging Face metadata"


@contextmanager
def untrusted(what: str) -> Iterator[None]:
    """Whatever a malformed document makes the code inside raise becomes a ReadError."""
    try:
        yield
    except ReadError as error:
        raise ReadError(f"{what}: {error}") from error
    except KeyError as error:
        raise ReadError(f"{what} is damaged: {error} is missing or unknown") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ReadError(f"{what} is damaged: {error}") from error


def parse_document(data: bytes) -> dict[str, Any]:
    """The entries beside the version. Call it under `untrusted`."""
    document = parse_json(data)
    if not isinstance(document, dict):
        raise ValueError("it is no JSON object")
    if (version := check.integer("version", document.pop("version"), 1)) > FORMAT_VERSION:
        raise ReadError(
            f"it has format version {version}, and this minddata reads version "
            f"{FORMAT_VERSION}; upgrade minddata"
        )
    return document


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
    return None if label is None else label.decode(errors="replace")


def declared_fields(stored: pa.Schema) -> dict[str, Field]:
    """The fields in our metadata; none for another writer's file."""
    if _KEY not in (stored.metadata or {}):
        return {}
    with untrusted("its minddata metadata"):
        columns = parse_document(stored.metadata[_KEY])["columns"]
        return {name: _from_json(entry) for name, entry in columns.items()}


def row_schema(stored: pa.Schema) -> RowSchema:
    """Other tools keep metadata when they change a column, so it counts only if the type fits."""
    declared = declared_fields(stored)
    with untrusted(_THEIRS):
        features = hugging_face.features_of(stored)

    def field_of(column: pa.Field) -> Field:
        ours = declared.get(column.name)
        if ours is not None and ours.shape is not None and arrow_type(ours) == column.type:
            return ours
        theirs = foreign_field(column.type)
        if ours is not None and replace(theirs, role=None) == replace(ours, role=None):
            return replace(theirs, role=ours.role)
        with untrusted(_THEIRS):
            return hugging_face.with_role(theirs, features.get(column.name))

    return RowSchema((column.name, field_of(column)) for column in stored)


def _to_json(field: Field) -> dict[str, Any]:
    entry: dict[str, Any] = {"dtype": field.dtype.name, "shape": field.shape}
    if not field.layout.empty:
        entry["layout"] = str(field.layout)
    if field.role is not None:
        entry["role"] = roles.to_json(_checked(field.role))
    return entry


def _from_json(entry: Mapping[str, Any]) -> Field:
    if not isinstance(entry["dtype"], str):
        raise TypeError(f"dtype must be a name, not {entry['dtype']!r}")
    field = Field(
        DataType(entry["dtype"]),
        None if entry["shape"] is None else check.partial_shape("shape", entry["shape"]),
        Layout(entry.get("layout", "")),
        _checked(roles.from_json(entry["role"])) if "role" in entry else None,
    )
    if math.prod(size or 0 for size in field.shape or ()) >= 2**31:
        raise ValueError(f"no Arrow tensor has the shape {field.shape}")
    if field.shape is not None and field.dtype != UNKNOWN:
        arrow_type(field)  # Arrow refuses some shapes
    return field


def _checked(role: roles.Role) -> roles.Role:
    """On both ways, so that nothing is written that would not be read."""
    if isinstance(role, roles.ClassLabel):
        names = check.items("class names", role.names)
        for index in check.items("class indices", role.indices, [len(names)]):
            check.integer("a class index", index)
        if not all(isinstance(name, str) for name in names):
            raise TypeError("class names must be text")
    if isinstance(role, roles.EncodedImage) and not isinstance(role.decoded, roles.Mask | None):
        raise TypeError(f"an encoded image cannot decode to {role.decoded}")
    return role
