"""Encoded images as views of their file, so that a shuffle holds no copy of them.

Parquet stores plain, uncompressed values one after the other, each behind its length. A list view
can step over those lengths, and Arrow slices and joins it as any other column.
"""

import numpy as np
import pyarrow as pa

from minddata.core import buffers
from minddata.core.arrow import ENCODED_IMAGE
from minddata.core.typing import Array

_BYTES = pa.list_view(pa.uint8())
IMAGE_VIEWS = pa.struct([("bytes", _BYTES), ("path", pa.string())])
_LENGTH_BYTES = 4


def as_views(images: pa.Array, chunk: Array) -> pa.Array:
    """Views of the column `chunk` if it ends with these very images, and else of `images`."""
    values = images.field("bytes")
    data, bounds = buffers.binary_parts(values)
    starts, sizes = bounds[:-1], np.diff(bounds)
    views = _views(values, data, starts, sizes)
    places = starts + len(chunk) - len(data) - _LENGTH_BYTES * np.arange(len(values))[::-1]
    if len(places) and places[0] >= 0:
        in_file = _views(values, chunk, places, sizes)
        # As record batches, since those are compared without the GIL.
        if pa.record_batch([in_file], ["bytes"]).equals(pa.record_batch([views], ["bytes"])):
            views = in_file
    return _with_bytes(images, views, IMAGE_VIEWS)


def as_images(images: pa.Array) -> pa.Array:
    """The reverse of `as_views`."""
    views = images.field("bytes")
    sizes = buffers.to_numpy(views.sizes)
    ends = np.cumsum(sizes)
    # `flatten` would import pyarrow.compute, which holds up the first batch by 40 ms.
    shifts = (buffers.to_numpy(views.offsets) + sizes - ends)[sizes > 0]
    start, joined = shifts.item(0) if len(shifts) else 0, views
    if (shifts != start).any():
        start, joined = 0, pa.concat_arrays([views.slice(row, 1) for row in range(len(views))])
    data = pa.py_buffer(buffers.to_numpy(joined.values)[start:][: sizes.sum()])
    bounds = buffers.offsets(ends).buffers()[1]
    values = pa.Array.from_buffers(pa.binary(), len(views), [_validity(views), bounds, data])
    return _with_bytes(images, values, ENCODED_IMAGE)


def _views(values: pa.Array, data: Array, starts: Array, sizes: Array) -> pa.Array:
    layout = [_validity(values), *(pa.py_buffer(each.astype(np.int32)) for each in (starts, sizes))]
    return pa.Array.from_buffers(_BYTES, len(values), layout, children=[buffers.from_numpy(data)])


def _with_bytes(images: pa.Array, values: pa.Array, kind: pa.DataType) -> pa.Array:
    members = [values, images.field("path")]
    return pa.Array.from_buffers(kind, len(images), [_validity(images)], children=members)


def _validity(array: pa.Array) -> pa.Buffer | None:
    return array.is_valid().buffers()[1] if array.null_count else None
