"""Users' values to the arrays that the engine holds, and back.

Inside the engine, text is an array of Python objects: numpy's own text types pad every value to
the longest and drop trailing zero bytes. A dict is one such object.
An array that the engine does not own is read-only.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from minddata.core import memory
from minddata.core.dtype import NUMBER_TYPES
from minddata.core.typing import Array

_SCALAR_TYPES = {int: np.dtype(np.int64), float: np.dtype(np.float64), bool: np.dtype(bool)}
_SCALAR_TYPES |= {dtype.type: dtype for dtype in NUMBER_TYPES}
IMMUTABLE = frozenset([*_SCALAR_TYPES, str, bytes])
_DENSE_ROW_BYTES = 1 << 14  # larger rows are copied once, into their batch


def as_array(value: Any) -> Array:
    """`value` in the engine's form, without a copy where possible."""
    if type(value) is np.ndarray and value.dtype in NUMBER_TYPES:
        return value
    if isinstance(value, str | bytes):
        return np.array(value, dtype=object)
    if isinstance(value, dict):
        return boxed(_each_entry(value, _copied_entry))
    array = np.asarray(value)
    if array.dtype.kind in "biuf":
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        if array.dtype.itemsize <= 8:
            return array
    elif array.dtype.kind in "USTO":
        # From `value` again, since numpy turns [1, "a"] into text.
        text = np.array(value, dtype=object)
        if any(all(isinstance(item, kind) for item in text.flat) for kind in (str, bytes)):
            return text
        if all(isinstance(item, dict) for item in text.flat):
            return np.reshape([as_array(item).item() for item in text.flat], text.shape)
    what = f"{array.dtype} values" if isinstance(value, np.ndarray) else type(value).__name__
    raise TypeError(f"a tensor holds numbers, booleans, strings or bytes, all alike; not {what}")


def as_column(values: list[Any]) -> Array | list[Array]:
    """Users' values for a run of rows: as one array if they are scalars of one type."""
    kinds = set(map(type, values))
    kind = kinds.pop() if len(kinds) == 1 else None
    if kind in _SCALAR_TYPES:
        return np.array(values, _SCALAR_TYPES[kind])
    if kind in (str, bytes):
        return np.array(values, object)
    return [as_array(value) for value in values]


class Snapshots:
    """One column's values, each as it was when given, since users' code may reuse its arrays.

    While they are small arrays of one form, only their bytes are kept: a quarter of a copy's cost.
    """

    __slots__ = ("_dtype", "_shape", "_values")

    def __init__(self) -> None:
        self._values: list[Any] = []
        self._dtype: np.dtype[Any] | None = None
        self._shape: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self._values)

    def add(self, value: Any) -> None:
        kind = type(value)
        if kind is np.ndarray and value.dtype is self._dtype and value.shape == self._shape:
            self._values.append(value.tobytes())
        elif kind in IMMUTABLE and self._dtype is None:
            self._values.append(value)
        else:
            self._add_array(as_array(value))

    def _add_array(self, array: Array) -> None:
        if not self._values and array.dtype in NUMBER_TYPES and array.nbytes <= _DENSE_ROW_BYTES:
            self._dtype, self._shape = array.dtype, array.shape
        elif self._dtype is not None and (array.dtype, array.shape) != (self._dtype, self._shape):
            dense = np.asarray(self.column(slice(None)))
            self._values, self._dtype = [dense[row, ...] for row in range(len(dense))], None
        self._values.append(array.copy() if self._dtype is None else array.tobytes())

    def column(self, index: slice) -> Array | list[Array]:
        values = self._values[index]
        if self._dtype is None:
            return as_column(values)
        return np.ndarray((len(values), *self._shape), self._dtype, bytearray().join(values))


def boxed(value: object) -> Array:
    """Any object as a row's value."""
    box = np.empty((), object)
    box[()] = value
    return box


def _each_entry(entries: dict[Any, Any], function: Callable[[Any], Any]) -> dict[Any, Any]:
    return {
        key: _each_entry(value, function) if isinstance(value, dict) else function(value)
        for key, value in entries.items()
    }


def _copied_entry(value: Any) -> Any:
    try:
        return as_array(value).copy()
    except (TypeError, ValueError):  # a dict may also carry what no tensor holds
        return copy.deepcopy(value)


def borrowed(array: Array) -> Array:
    """A read-only view: whoever wants to write, or to hand it to a user, must copy it."""
    view = array.view()
    view.setflags(write=False)
    return view


def for_user(array: Array) -> Any:
    """A writable, contiguous array that shares nothing with a source, or a dict of those."""
    if array.dtype.kind != "O":
        flags = array.flags
        return array if flags.writeable and flags.c_contiguous else memory.copy(array)
    first = array.flat[0] if array.size else ""
    if isinstance(first, str | bytes):
        return _as_numpy_text(array)
    return _by_key(array.tolist()) if isinstance(first, dict) else array.tolist()


def _by_key(value: Any) -> Any:
    """A dict, or nested lists of dicts, as one dict whose entries are stacked."""
    if isinstance(value, dict):
        return _each_entry(value, _entry_for_user)
    items = [_by_key(item) for item in value]
    return _stacked("a dict", items)


def _entry_for_user(value: Any) -> Any:
    return for_user(borrowed(value)) if isinstance(value, np.ndarray) else copy.deepcopy(value)


def _stacked(name: str, items: list[Any]) -> Any:
    first = items[0]
    if isinstance(first, dict):
        if any(not isinstance(item, dict) or item.keys() != first.keys() for item in items):
            raise ValueError(f"cannot batch {name} whose keys differ from row to row")
        return {key: _stacked(f"entry {key!r}", [item[key] for item in items]) for key in first}
    if not all(isinstance(item, np.ndarray) for item in items):
        return items
    if any(item.shape != first.shape for item in items):
        raise ValueError(f"cannot batch {name}, whose shape differs from row to row")
    return np.stack(items)


def size_of(value: Any) -> int:
    """About how many bytes an element of an object array holds."""
    if isinstance(value, dict):
        return sum(map(size_of, value.values()))
    return len(value) if isinstance(value, str | bytes) else getattr(value, "nbytes", 0)


def _as_numpy_text(array: Array) -> Array:
    items = array.ravel().tolist()
    is_bytes = items and isinstance(items[0], bytes)
    zero: Any = b"\0" if is_bytes else "\0"
    if zero in zero[:0].join(items) and any(item.endswith(zero) for item in items):
        return array.copy()
    return array.astype(bytes if is_bytes else str)
