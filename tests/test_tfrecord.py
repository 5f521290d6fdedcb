import gzip
import struct
import warnings

import numpy as np
import pytest

import minddata as ds
from minddata.core.errors import ReadError
from minddata.kernels import crc32c
from minddata.sources.records import TFRecordDataset
from tests.fixtures.records.make import ROWS, row
from tests.record_files import (
    FIXTURES,
    checked,
    example,
    frame,
    integers,
    plain_crc32c,
    sized,
    strings,
    varint,
    written,
)
from tests.support import assert_same, assert_same_rows, rows, values

PLAIN = FIXTURES / "rows.tfrecord"


@pytest.fixture
def read(tmp_path):
    def read(*payloads, **options):
        path = written(tmp_path / "a.tfrecord", b"".join(map(frame, payloads)))
        return TFRecordDataset(path, shuffle=False, **options)

    return read


def schema_of(**columns):
    schema = ds.Schema()
    for name, (dtype, shape) in columns.items():
        schema.add_column(name, dtype, shape)
    return schema


def test_crc32c():
    assert crc32c.crc32c(np.frombuffer(b"123456789", np.uint8)) == 0xE3069283  # its check value
    data = np.frombuffer(np.random.default_rng(0).bytes(80), np.uint8)
    for start in range(9):
        for stop in range(start, 80, 3):
            assert crc32c.crc32c(data[start:stop]) == plain_crc32c(data[start:stop].tobytes())
    assert crc32c._words_by_table(data.view(np.uint64)) ^ 0xFFFFFFFF == plain_crc32c(data.tobytes())


@pytest.mark.parametrize("suffix", ["", ".gz", ".zlib"])
def test_the_values_that_tensorflow_wrote(suffix):
    data = TFRecordDataset(f"{PLAIN}{suffix}", shuffle=False)
    assert list(data.schema) == sorted([*row(0), "tags"])
    assert len(data) == ROWS
    for number, found in enumerate(rows(data)):
        expected = row(number)
        for name in ("label", "ids", "grid"):
            assert_same(found[name], np.ravel(expected[name]).astype(np.int64))
        for name in ("weight", "boxes"):
            assert_same(found[name], np.ravel(expected[name]).astype(np.float32))
        assert_same(found["name"], np.frombuffer(expected["name"].encode(), np.uint8))
    tags = data.to_record_batches().read_all()["tags"].to_pylist()
    assert tags == [[], [b"a\0"], [b"a\0", b"bcd"]] * 4


def test_a_schema_gives_types_shapes_and_order():
    schema = schema_of(
        name=("string", []),
        label=("int8", []),
        grid=("int32", [2, 2]),
        boxes=("float32", [-1, 4]),
        ids=("int64", None),
    )
    for number, found in enumerate(rows(TFRecordDataset(PLAIN, schema, shuffle=False))):
        expected = {**row(number), "label": np.int8(number - 2)}
        assert_same_rows([found], [{name: expected[name] for name in schema.fields()}])


def test_a_schema_file_gives_ranks_and_a_row_count(tmp_path):
    text = """{"numRows": 3, "columns": {
        "label": {"type": "int32", "rank": 0}, "image": {"type": "uint8", "rank": 1}}}"""
    path = written(tmp_path / "schema.json", text.encode())
    data = TFRecordDataset(PLAIN, path, shuffle=False)
    assert repr(data.schema) == "image: uint8[?] EncodedImage, label: int32[]"
    assert values(data, "label") == [-2, -1, 0]
    assert len(TFRecordDataset(PLAIN, path, num_samples=5)) == 5
    ds.config.set_max_nesting(2)
    with pytest.raises(ValueError, match=r"schema\.json: the JSON nests 3 deep"):
        TFRecordDataset(PLAIN, path)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ids": ("int8", None)}, "row 1.*'ids': -300 does not fit int8"),
        ({"label": ("uint64", [])}, "-2 does not fit uint64"),
        ({"grid": ("int32", [3])}, "4 values do not fit"),
        ({"weight": ("int32", [1])}, "holds floats, not int32"),
        ({"image": ("string", [])}, "not UTF-8"),
        ({"tags": ("uint8", None)}, "row 2.*holds 2 strings"),
        ({"other": ("int32", [])}, "lacks this feature"),
    ],
)
def test_a_schema_that_does_not_fit_is_an_error(columns, message):
    with pytest.raises(ReadError, match=message):
        rows(TFRecordDataset(PLAIN, schema_of(**columns), shuffle=False))


def test_unpacked_empty_and_missing_features(read):
    unpacked = sized(3, b"\x08" + varint(-1) + b"\x08\x05" + sized(1, b"\x06\x07"))
    lone_floats = sized(2, (b"\x0d" + struct.pack("<f", 1.5)) * 2)
    data = read(example(a=unpacked), example(a=b"", b=lone_floats), example(a=integers()))
    assert data.to_record_batches().read_all().to_pydict() == {
        "a": [[-1, 5, 6, 7], [], []],
        "b": [None, [1.5, 1.5], None],
    }


def test_a_feature_that_comes_late_is_not_lost_silently(read):
    payloads = [example(a=integers(1))] * 1024 + [example(a=integers(1), b=strings(b"x"))]
    with pytest.raises(ReadError, match=r"row 1024.*feature 'b'"):
        rows(read(*payloads))
    assert len(rows(read(*payloads, columns_list=["a"]))) == 1025
    with pytest.raises(ValueError, match=r"no column 'c'; the columns are \['a'\]"):
        read(*payloads, columns_list=["c"])


def test_a_sequence_example_is_refused(read):
    with pytest.raises(ReadError, match=r"offset 0.*not a tf\.train\.Example"):
        read(example(a=integers(1)) + sized(2, b""))


FRAMES = [frame(example(a=integers(number))) for number in range(3)]
SIZE = len(FRAMES[0])


def flipped(offset):
    data = bytearray(b"".join(FRAMES))
    data[offset] ^= 1
    return bytes(data)


@pytest.mark.parametrize("bad", [0, 1])
def test_a_wrong_checksum_gives_file_and_offset_and_can_be_skipped(bad, tmp_path):
    damaged = flipped(SIZE * (bad + 1) - 5)
    data = TFRecordDataset(written(tmp_path / "a", damaged), shuffle=False)
    zipped = TFRecordDataset(written(tmp_path / "z", gzip.compress(damaged)), shuffle=False)
    for each, name in [(data, "a"), (zipped, "z")]:
        with pytest.raises(ReadError, match=f"{name}, offset {SIZE * bad}, row {bad}: .*checksum"):
            rows(each)
    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    assert values(data) == [[1 - bad], [2]]


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (flipped(SIZE), "length is damaged"),
        (FRAMES[0] + FRAMES[1][:-1], "ends early"),
        (FRAMES[0] + FRAMES[1][:5], "ends early"),
        (FRAMES[0] + checked(struct.pack("<Q", 1 << 50)), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_framing_gives_file_and_offset(data, message, compress, tmp_path):
    with pytest.raises(ReadError, match=f"a, offset {SIZE}: .*{message}"):
        TFRecordDataset(written(tmp_path / "a", compress(data)))


def test_a_length_that_looks_like_gzip(read):
    payload = next(
        each for n in range(35_570, 35_615) if len(each := example(a=strings(bytes(n)))) == 0x8B1F
    )
    assert len(rows(read(payload))) == 1


def test_files_are_sorted_and_may_be_empty(tmp_path):
    paths = [written(tmp_path / n, d) for n, d in [("c", FRAMES[2]), ("a", b""), ("b", FRAMES[1])]]
    assert values(TFRecordDataset(paths, shuffle=False)) == [[1], [2]]


def test_a_compression_type_must_match():
    assert len(TFRecordDataset(f"{PLAIN}.gz", compression_type="GZIP")) == ROWS
    with pytest.raises(ValueError, match="is ZLIB, but compression_type is 'GZIP'"):
        TFRecordDataset(f"{PLAIN}.zlib", compression_type="GZIP")


def test_ranks_make_the_same_steps_unless_told_otherwise():
    def lengths(**options):
        return [len(TFRecordDataset(PLAIN, num_shards=5, shard_id=n, **options)) for n in range(5)]

    with warnings.catch_warnings(action="error"):
        assert lengths() == lengths(shard_equal_rows=True) == [3] * 5
        assert lengths(shard_tail="exact") == [3, 3, 2, 2, 2]
    with pytest.warns(UserWarning, match="different numbers of steps"):
        assert lengths(shard_equal_rows=False) == [3, 3, 2, 2, 2]
    with pytest.raises(ValueError, match="cannot go with"):
        lengths(shard_equal_rows=False, shard_tail="pad")


@pytest.mark.shared
def test_public_files_survive_export(shared, tmp_path):
    folder = shared / "files" / "tfrecord"
    paths = [*folder.rglob("*.tfrecord"), *folder.rglob("*.data"), *shared.glob("files/made/*.gz")]
    assert len(paths) == 6
    for path in paths:
        for schema in [None, *path.parent.glob("*.json")]:
            data = TFRecordDataset(path, schema, shuffle=False)
            data.to_parquet(tmp_path / "out.parquet", overwrite=True)
            back = ds.ParquetDataset(tmp_path / "out.parquet", shuffle=False)
            assert_same_rows(rows(back), rows(data))
