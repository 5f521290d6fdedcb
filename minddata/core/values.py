"""Users' values to the arrays that the engine holds, and back.

Inside the engine, text is an array of Python objects: numpy's own text types pad every value to
the longest and drop trailing zero bytes. An array that the engine does not own is read-only.
"""

from typing import Any

import numpy as np

from minddata.core.typing import Array


def as_array(value: Any) -> Array:
    """`value` in the engine's form, without a copy where possible."""
    if isinstance(value, str | bytes):
        return np.array(value, dtype=object)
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
    what = f"{array.dtype} values" if isinstance(value, np.ndarray) else type(value).__name__
    raise TypeError(f"a tensor holds numbers, booleans, strings or bytes, all alike; not {what}")


def borrowed(array: Array) -> Array:
    """A read-only view: whoever wants to write, or to hand it to a user, must copy it."""
    view = array.view()
    view.setflags(write=False)
    return view


def for_user(array: Array) -> Array:
    """A writable, contiguous array that shares nothing with a source."""
    if array.dtype.kind == "O":
        return _as_numpy_text(array)
    flags = array.flags
    return array if flags.writeable and flags.c_contiguous else array.copy()


def _as_numpy_text(array: Array) -> Array:
    items = array.ravel().tolist()
    kind, zero = (bytes, b"\0") if items and isinstance(items[0], bytes) else (str, "\0")
    if any(item.endswith(zero) for item in items):
        return array.copy()
    return array.astype(kind)
