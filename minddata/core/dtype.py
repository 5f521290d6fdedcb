"""Element types, and their names in numpy, OpenCV, the buffer protocol and Arrow."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple, NoReturn

import cv2
import numpy as np
import pyarrow as pa

from minddata.core.typing import Array

CV_INVALID_TYPE = 255


class _Row(NamedTuple):
    name: str
    numpy: np.dtype[Any]
    buffer_format: str
    cv_depth: int
    arrow: pa.DataType


# A row's position is the type's code.
_TABLE = (
    _Row("unknown", np.dtype(object), "", CV_INVALID_TYPE, pa.null()),
    _Row("bool", np.dtype(bool), "?", 0, pa.bool_()),
    _Row("int8", np.dtype("i1"), "b", 1, pa.int8()),
    _Row("uint8", np.dtype("u1"), "B", 0, pa.uint8()),
    _Row("int16", np.dtype("i2"), "h", 3, pa.int16()),
    _Row("uint16", np.dtype("u2"), "H", 2, pa.uint16()),
    _Row("int32", np.dtype("i4"), "i", 4, pa.int32()),
    _Row("uint32", np.dtype("u4"), "I", CV_INVALID_TYPE, pa.uint32()),
    _Row("int64", np.dtype("i8"), "q", CV_INVALID_TYPE, pa.int64()),
    _Row("uint64", np.dtype("u8"), "Q", CV_INVALID_TYPE, pa.uint64()),
    _Row("float16", np.dtype("f2"), "e", 7, pa.float16()),
    _Row("float32", np.dtype("f4"), "f", 5, pa.float32()),
    _Row("float64", np.dtype("f8"), "d", 6, pa.float64()),
    _Row("string", np.dtype("U"), "S", CV_INVALID_TYPE, pa.string()),
    _Row("bytes", np.dtype("S"), "S", CV_INVALID_TYPE, pa.binary()),
)
_BY_NAME = {row.name: code for code, row in enumerate(_TABLE)}
_BY_NUMPY = {row.numpy: code for code, row in enumerate(_TABLE)}
_BY_TEXT_KIND = {"U": _BY_NAME["string"], "T": _BY_NAME["string"], "S": _BY_NAME["bytes"]}
_NAME_BY_ARROW = {row.arrow: row.name for row in _TABLE} | {
    pa.large_string(): "string",
    pa.string_view(): "string",
    pa.large_binary(): "bytes",
    pa.binary_view(): "bytes",
}
# uint8 follows bool in the table, so depth 0 reads as uint8. Depths from 9 are OpenCV 5's.
_NAME_BY_CV_DEPTH = {row.cv_depth: row.name for row in _TABLE} | {
    9: "bool",
    10: "uint64",
    11: "int64",
    12: "uint32",
}
_NAME_BY_FORMAT = {row.buffer_format: row.name for row in _TABLE} | {
    "S": "string",
    "l": np.dtype("l").name,
    "L": np.dtype("L").name,
}


class DataType:
    """The type of a tensor's elements.

    Takes a name, a code, a numpy type or a MindSpore dtype. What it does not know is `unknown`.

    >>> DataType("uint8").size_in_bytes, DataType(np.float32), DataType("double")
    (1, DataType('float32'), DataType('unknown'))
    """

    __slots__ = ("_code",)
    NUM_OF_TYPES: ClassVar[int] = len(_TABLE)
    _code: int

    def __init__(self, value: object = "unknown") -> None:
        self._code = _code_of(value)

    @classmethod
    def require(cls, argument: str, value: object) -> DataType:
        """The type that an argument names; `unknown` is refused."""
        result = cls(value)
        if result == UNKNOWN:
            known = ", ".join(row.name for row in _TABLE[1:])
            raise ValueError(f"{argument} must be one of {known}; not {value!r}")
        return result

    @classmethod
    def from_numpy(cls, value: Any) -> DataType:
        """The type of a numpy array, dtype or scalar type."""
        return cls(value.dtype if isinstance(value, np.ndarray | np.generic) else np.dtype(value))

    @classmethod
    def from_cv(cls, cv_type: int) -> DataType:
        """The element type of an OpenCV type such as `cv2.CV_8UC3`."""
        depth_mask = cv2.CV_8UC2 - 1  # 3 bits in OpenCV 4, 5 bits in OpenCV 5
        if cv_type == CV_INVALID_TYPE:
            return UNKNOWN
        return cls(_NAME_BY_CV_DEPTH.get(cv_type & depth_mask, "unknown"))

    @classmethod
    def from_arrow(cls, arrow_type: pa.DataType) -> DataType:
        if pa.types.is_fixed_size_binary(arrow_type):
            return BYTES
        return cls(_NAME_BY_ARROW.get(arrow_type, "unknown"))

    @classmethod
    def from_buffer_format(cls, buffer_format: str) -> DataType:
        """The type of a buffer-protocol format such as `memoryview(array).format`."""
        return cls(_NAME_BY_FORMAT.get(buffer_format.removeprefix("@"), "unknown"))

    @property
    def code(self) -> int:
        return self._code

    @property
    def name(self) -> str:
        return _TABLE[self._code].name

    @property
    def size_in_bytes(self) -> int:
        """0 for unknown, string and bytes."""
        return 0 if self == UNKNOWN else self.as_numpy().itemsize

    def as_numpy(self) -> np.dtype[Any]:
        return _TABLE[self._code].numpy

    def as_cv(self) -> int:
        """The OpenCV depth, or 255 where OpenCV 4 has none."""
        return _TABLE[self._code].cv_depth

    def as_arrow(self) -> pa.DataType:
        return _TABLE[self._code].arrow

    def as_buffer_format(self) -> str:
        return _TABLE[self._code].buffer_format

    def is_signed_int(self) -> bool:
        return self.as_numpy().kind == "i"

    def is_unsigned_int(self) -> bool:
        return self.as_numpy().kind == "u"

    def is_int(self) -> bool:
        return self.as_numpy().kind in "iu"

    def is_float(self) -> bool:
        return self.as_numpy().kind == "f"

    def is_bool(self) -> bool:
        return self.as_numpy().kind == "b"

    def is_numeric(self) -> bool:
        """Everything but string and bytes, so `unknown` too."""
        return self.as_numpy().kind not in "US"

    def is_compatible(self, other: object) -> bool:
        return self == DataType(other)

    def is_loosely_compatible(self, other: object) -> bool:
        """Whether values can be read as `other`: the same kind, at least as wide."""
        stored, wanted = self.as_numpy(), DataType(other).as_numpy()
        if stored.kind != wanted.kind or stored.kind not in "biuf":
            return False
        return stored == wanted or (stored != np.float16 and stored.itemsize < wanted.itemsize)

    def __eq__(self, other: object) -> bool:
        return self._code == (other._code if isinstance(other, DataType) else _comparable(other))

    def __hash__(self) -> int:
        return hash(_TABLE[self._code].name)

    def __bool__(self) -> NoReturn:
        raise TypeError("a DataType is neither true nor false; compare it with another")

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"DataType({self.name!r})"


def _code_of(value: object) -> int:
    if isinstance(value, np.dtype):
        return _BY_TEXT_KIND.get(value.kind) or _BY_NUMPY.get(value, 0)
    if isinstance(value, str):
        return _BY_NAME.get(value, 0)
    if isinstance(value, DataType):
        return value.code
    if isinstance(value, int) and not isinstance(value, bool):
        if not 0 <= value < len(_TABLE):
            raise ValueError(f"DataType codes run from 0 to {len(_TABLE) - 1}, not {value}")
        return value
    if isinstance(value, type):
        return _code_of(np.dtype(value))
    if type(value).__module__.startswith("mindspore."):
        return _BY_NAME.get(str(value).lower(), 0)  # they print as UInt8, Float32, Bool
    raise TypeError(f"expected a type name, a numpy type or a MindSpore dtype, not {value!r}")


def _comparable(value: object) -> int | None:
    """Lets `tensor.dtype == np.uint8` mean what it says, without equating all unknown things."""
    if isinstance(value, str):
        return _BY_NAME.get(value)
    try:
        return None if isinstance(value, int) else _code_of(value) or None
    except TypeError:
        return None


UNKNOWN = DataType("unknown")
UINT8 = DataType("uint8")
FLOAT32 = DataType("float32")
STRING = DataType("string")
BYTES = DataType("bytes")
NUMBER_TYPES = {row.numpy: DataType(row.name) for row in _TABLE[1:] if row.numpy.itemsize}


def dtype_of(array: Array) -> DataType:
    """Like `DataType.from_numpy`, and sees text in arrays of Python objects."""
    if array.dtype.kind != "O":
        return NUMBER_TYPES[array.dtype] if array.dtype in NUMBER_TYPES else DataType(array.dtype)
    first = array.flat[0] if array.size else ""
    return STRING if isinstance(first, str) else BYTES if isinstance(first, bytes) else UNKNOWN
