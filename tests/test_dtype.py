import cv2
import numpy as np
import pyarrow as pa
import pytest

from minddata import DataType

# name, bytes, buffer format, OpenCV depth, Arrow type, loosely readable as
TABLE = [
    ("unknown", 0, "", 255, pa.null(), ""),
    ("bool", 1, "?", cv2.CV_8U, pa.bool_(), "bool"),
    ("int8", 1, "b", cv2.CV_8S, pa.int8(), "int8 int16 int32 int64"),
    ("uint8", 1, "B", cv2.CV_8U, pa.uint8(), "uint8 uint16 uint32 uint64"),
    ("int16", 2, "h", cv2.CV_16S, pa.int16(), "int16 int32 int64"),
    ("uint16", 2, "H", cv2.CV_16U, pa.uint16(), "uint16 uint32 uint64"),
    ("int32", 4, "i", cv2.CV_32S, pa.int32(), "int32 int64"),
    ("uint32", 4, "I", 255, pa.uint32(), "uint32 uint64"),
    ("int64", 8, "q", 255, pa.int64(), "int64"),
    ("uint64", 8, "Q", 255, pa.uint64(), "uint64"),
    ("float16", 2, "e", cv2.CV_16F, pa.float16(), "float16"),
    ("float32", 4, "f", cv2.CV_32F, pa.float32(), "float32 float64"),
    ("float64", 8, "d", cv2.CV_64F, pa.float64(), "float64"),
    ("string", 0, "S", 255, pa.string(), ""),
    ("bytes", 0, "S", 255, pa.binary(), ""),
]
NAMES = [row[0] for row in TABLE]


@pytest.mark.parametrize("code", range(len(TABLE)))
def test_table(code):
    name, size, buffer_format, depth, arrow, readable = TABLE[code]
    dtype = DataType(name)
    assert (dtype.code, str(dtype), DataType(code)) == (code, name, dtype)
    assert (dtype.size_in_bytes, dtype.as_buffer_format()) == (size, buffer_format)
    assert (dtype.as_cv(), dtype.as_arrow(), DataType.from_arrow(arrow)) == (depth, arrow, dtype)
    assert DataType.from_numpy(dtype.as_numpy()) == dtype
    assert [other for other in NAMES if dtype.is_loosely_compatible(other)] == readable.split()
    assert [other for other in NAMES if dtype.is_compatible(other)] == [name]
    assert dtype.is_signed_int() == (code in (2, 4, 6, 8))
    assert dtype.is_unsigned_int() == (code in (3, 5, 7, 9))
    assert dtype.is_int() == (2 <= code <= 9)
    assert dtype.is_float() == (10 <= code <= 12)
    assert dtype.is_bool() == (code == 1)
    assert dtype.is_numeric() == (code < 13)


@pytest.mark.parametrize("name", NAMES[1:13])
def test_numbers_match_numpy_and_its_buffers(name):
    array = np.zeros(1, name)
    assert DataType(name).as_numpy() == array.dtype
    assert DataType.from_numpy(array).name == DataType(array.dtype.type).name == name
    assert DataType.from_buffer_format(memoryview(array).format).name == name


def test_what_is_not_in_the_table_is_unknown():
    others = ["double", "FLOAT32", np.dtype(">i4"), np.complex64, np.dtype(object)]
    assert {DataType(value).name for value in others} == {DataType().name} == {"unknown"}
    assert DataType.from_arrow(pa.timestamp("s")).name == "unknown"
    assert DataType.from_cv(255).name == "unknown"
    with pytest.raises(ValueError, match="'double'"):
        DataType.require("dtype", "double")


def test_opencv_types_lose_their_channels():
    types = [cv2.CV_8UC3, cv2.CV_8SC1, cv2.CV_16UC2, cv2.CV_32SC4, cv2.CV_32FC3, cv2.CV_64FC2]
    names = ["uint8", "int8", "uint16", "int32", "float32", "float64"]
    assert [DataType.from_cv(each).name for each in types] == names


@pytest.mark.skipif(not hasattr(cv2, "CV_64S"), reason="needs OpenCV 5")
def test_opencv_5_depths():
    depths = [cv2.CV_16BF, cv2.CV_Bool, cv2.CV_64U, cv2.CV_64S, cv2.CV_32U]
    names = ["unknown", "bool", "uint64", "int64", "uint32"]
    assert [DataType.from_cv(depth + 64).name for depth in depths] == names


def test_comparison_and_truth():
    assert DataType("uint8") == np.uint8
    assert DataType("uint8") != np.int8
    assert DataType() != "anything else"
    assert DataType.from_numpy(np.array(["abc"])).name == "string"
    with pytest.raises(TypeError):
        bool(DataType("bool"))
