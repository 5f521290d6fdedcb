"""The features that Hugging Face `datasets` keeps in a schema's metadata."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa

from minddata.core.nesting import parse_json
from minddata.core.roles import ClassLabel, EncodedImage
from minddata.core.schema import Field, RowSchema

KEY = b"huggingface"
_LISTS = ("Sequence", "List", "LargeList")
_OTHER_FILES = ("Audio", "Video", "Pdf")  # stored in the same struct as images


def features_of(stored: pa.Schema) -> dict[str, Any]:
    info = parse_json((stored.metadata or {}).get(KEY, b"{}")).get("info") or {}
    return dict(info.get("features") or {})


def with_role(field: Field, feature: Any) -> Field:
    """`field`, with the class names of `feature`, also through lists."""
    if isinstance(feature, list) and len(feature) == 1:  # a list, before `datasets` 4
        return with_role(field, feature[0])
    kind = feature.get("_type") if isinstance(feature, dict) else None
    if kind in _LISTS:
        return with_role(field, feature.get("feature"))
    if kind == "ClassLabel" and field.dtype.is_int() and (names := feature.get("names")):
        return replace(field, role=ClassLabel(tuple(map(str, names)), tuple(range(len(names)))))
    return replace(field, role=None) if kind in _OTHER_FILES else field


def describe(schema: RowSchema) -> str | None:
    features = {name: found for name, field in schema.items() if (found := _feature(field))}
    return json.dumps({"info": {"features": features}}) if features else None


def _feature(field: Field) -> dict[str, Any] | None:
    role = field.role
    if isinstance(role, EncodedImage):
        return {"_type": "Image"}
    # Its labels are always int64, and numbered by their place.
    is_plain = field.dtype == "int64" and field.shape == ()
    if isinstance(role, ClassLabel) and is_plain and role.indices == tuple(range(len(role.names))):
        return {"_type": "ClassLabel", "names": role.names}
    return None
