"""The two pieces of MindRecord rows, as columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ArrowColumn
from minddata.core.dtype import STRING, UINT8
from minddata.core.errors import ReadError
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.kernels import mindrecord as wire
from minddata.sources.records import columns
from minddata.sources.records.bytes_column import BytesColumn
from minddata.sources.records.files import naming
from minddata.sources.records.mindrecord_index import LENGTH_BYTES
from minddata.sources.records.spans import Spans

_DAMAGED = "the row is damaged"


def _first_value(pieces: Spans, length_type: str) -> Spans:
    """What the length at the start of each piece covers."""
    data, starts, stops = pieces
    if (stops - starts < LENGTH_BYTES).any():
        raise ReadError(f"{_DAMAGED}: it ends early")
    sizes = data[starts[:, None] + np.arange(LENGTH_BYTES)].view(length_type)[:, 0]
    starts = starts + LENGTH_BYTES
    if ((sizes < 0) | (sizes > stops - starts)).any():
        raise ReadError(f"{_DAMAGED}: a length leads out of it")
    return Spans(data, starts, starts + sizes)


def _contents(pieces: Spans) -> Spans:
    contents = _first_value(pieces, "<i8")
    if (contents.stops != pieces.stops).any():
        raise ReadError(f"{_DAMAGED}, or the .db index is another file's")
    return contents


def blob_values(blobs: Spans, names: Sequence[str]) -> dict[str, Spans]:
    """A lone value fills its blob. Of several, each starts with a big-endian length."""
    rest = _contents(blobs)
    if len(names) == 1:
        return {names[0]: rest}
    values = {}
    for name in names:
        values[name] = _first_value(rest, ">i8")
        rest = rest._replace(starts=values[name].stops)
    if (rest.starts != rest.stops).any():
        raise ReadError(f"{_DAMAGED}: its values do not fill it")
    return values


def blob_column(values: Spans, field: Field) -> ArrowColumn:
    if field.dtype == UINT8:
        return BytesColumn(field, values)
    is_float = field.dtype.is_float()
    return ArrowColumn(
        columns.from_bytes(values.binary(), field) if is_float else _integers(values, field)
    )


def _integers(values: Spans, field: Field) -> pa.Array:
    counts = np.empty(len(values.starts), np.int64)
    if wire.packed_counts(*values, counts):
        numbers = np.empty(counts.sum(), np.int64)
        if wire.unpack_integers(*values, counts, numbers):
            return columns.shaped(columns.narrowed(numbers, field.dtype), counts, field)
    raise ReadError(f"{_DAMAGED}: its packed integers do not add up")


def scalar_columns(raw: Spans, fields: Mapping[str, Field]) -> dict[str, ArrowColumn]:
    maps = _contents(raw)
    names = buffers.binary_parts(buffers.joined_binary([name.encode() for name in fields]))
    found = np.full((len(fields), 3, len(maps.starts)), wire.MISSING, np.int64)
    if not wire.scalars(*maps, *names, found):
        raise ReadError(f"{_DAMAGED}: its scalars are no flat MessagePack map")
    arrays = {}
    for (name, field), tokens in zip(fields.items(), found, strict=True):
        with naming(f"column {name!r}"):
            arrays[name] = ArrowColumn(_scalars(maps.data, tokens, field))
    return arrays


def _scalars(data: Array, tokens: Array, field: Field) -> pa.Array:
    kinds, values, ends = tokens
    if field.dtype == STRING and (kinds == wire.STRING).all():
        return columns.text(Spans(data, ends - values, ends).binary())
    if field.dtype.is_int() and (kinds == wire.INTEGER).all():
        return columns.narrowed(values, field.dtype)
    if field.dtype.is_float() and ((kinds != wire.STRING) & (kinds != wire.MISSING)).all():
        numbers = np.where(kinds == wire.FLOAT64, values.view(np.float64), values)
        is_short = kinds == wire.FLOAT32
        numbers[is_short] = values[is_short].astype(np.uint32).view(np.float32)
        return columns.narrowed(numbers, field.dtype)
    raise ReadError(f"the row holds no {field.dtype} for it")
