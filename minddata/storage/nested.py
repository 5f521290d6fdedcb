"""Changes to arrays that may lie deep inside lists and structs."""

from collections.abc import Callable

import pyarrow as pa

from minddata.core import buffers

Test = Callable[[pa.DataType], bool]
Place = tuple[int, ...]


def holds(kind: pa.DataType, is_wanted: Test) -> bool:
    members = (kind.field(i).type for i in range(kind.num_fields))
    return is_wanted(kind) or any(holds(member, is_wanted) for member in members)


def shares_values(kind: pa.DataType) -> bool:
    """Whether a slice, and even a join of slices, keeps all of its parent's values."""
    return pa.types.is_dictionary(kind) or kind in buffers.VIEWS


def compacted(views: pa.Array) -> pa.Array:
    """String or binary views, over nothing but their own bytes."""
    return views.cast(pa.large_binary()).cast(views.type)


def changed(
    array: pa.Array,
    is_wanted: Test,
    change: Callable[[pa.Array, Place], pa.Array],
    place: Place = (),
) -> pa.Array:
    """`change` keeps the type and length of each wanted array, and is told where it lies."""
    kind = array.type
    if is_wanted(kind):
        return change(array, place)
    if not holds(kind, is_wanted):
        return array
    mask = array.is_null() if array.null_count else None
    if isinstance(array, pa.StructArray):
        members = [
            changed(array.field(i), is_wanted, change, (*place, i)) for i in range(kind.num_fields)
        ]
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=mask)
    if not isinstance(array, buffers.LISTS):
        return array
    items = changed(buffers.list_items(array), is_wanted, change, (*place, 0))
    validity = None if mask is None else array.is_valid().buffers()[1]
    layout = [validity]
    if not isinstance(array, pa.FixedSizeListArray):
        width = "int64" if isinstance(array, pa.LargeListArray) else "int32"
        layout.append(pa.py_buffer(buffers.list_bounds(array).astype(width)))
    return pa.Array.from_buffers(kind, len(array), layout, children=[items])
