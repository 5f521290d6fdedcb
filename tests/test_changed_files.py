"""A file that changes under a running pipeline gives an error, and never other bytes."""

import gzip
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.engine import pacing
from tests import record_files
from tests.support import fix_morsel_rows, rows

ROWS, GROUP_ROWS = 600, 20


def table(letter):
    return pa.table({"bin": [letter * 9000] * ROWS})


def parquet(path, letter):
    pq.write_table(table(letter), path, GROUP_ROWS, compression="none", use_dictionary=False)
    return ds.ParquetDataset


def ipc(new_writer, **options):
    def write(path, letter, content=table):
        data = content(letter)
        with new_writer(path, data.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(data, GROUP_ROWS)
        return ds.ArrowDataset

    return write


def tar(compress):
    def write(path, letter):
        members = [(f"{n}.bin", letter * 9000) for n in range(ROWS)]
        path.write_bytes(compress(record_files.tar_bytes(members)))
        return ds.WebDataset

    return write


def tfrecord(path, letter):
    record = record_files.example(bin=record_files.strings(letter * 9000))
    path.write_bytes(record_files.frame(record) * ROWS)
    return ds.TFRecordDataset


WRITERS = {
    "parquet": parquet,
    "ipc": ipc(pa.ipc.new_file),
    "ipc stream": ipc(pa.ipc.new_stream),
    "ipc zstd": ipc(pa.ipc.new_file, compression="zstd"),
    "tar": tar(bytes),
    "tar.gz": tar(lambda data: gzip.compress(data, 0)),
    "tfrecord": tfrecord,
}
MAPPED = ["ipc", "ipc stream"]


@pytest.mark.parametrize("change", ["rewritten", "cut"])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_a_change_in_mid_epoch_is_an_error(tmp_path, monkeypatch, kind, shuffle, change):
    fix_morsel_rows(monkeypatch, 8)
    monkeypatch.setattr(pacing, "PREFETCH_BYTES", 0)
    ds.config.set_shuffle_bytes(1 << 20)
    ds.config.set_num_parallel_workers(1)  # so the change falls between two reads
    reader = WRITERS[kind](path := tmp_path / "data", b"a")
    os.utime(path, (0, 0))  # file times are coarser than this test is quick
    seen = []

    def note(value):
        seen.append(bytes(value if value.ndim else value.item()))
        if len(seen) == 100:
            os.truncate(path, 0) if change == "cut" else WRITERS[kind](path, b"b")
        return 0

    with pytest.raises(ds.ReadError, match=r"data.*has changed"):
        rows(reader(path, columns_list="bin", shuffle=shuffle).map(note))
    assert set(seen) == {b"a" * 9000}


def shared_values(letter):
    words = pa.array([f"{letter * 20} {n % 7}" for n in range(ROWS)])
    kinds, views = words.dictionary_encode(), words.cast(pa.string_view())
    return pa.table(
        {
            "number": np.full(ROWS, ord(letter)),
            "word": words,
            "kind": kinds,
            "view": views,
            "both": pa.StructArray.from_arrays([kinds, views], ["kind", "view"]),
        }
    )


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", MAPPED)
def test_delivered_batches_do_not_lie_in_the_file(tmp_path, kind, shuffle):
    WRITERS[kind](path := tmp_path / "data", "a", shared_values)
    delivered = pa.table(ds.ArrowDataset(path, shuffle=shuffle))
    expected = delivered.to_pylist()
    WRITERS[kind](path, "b", shared_values)
    assert delivered.to_pylist() == expected
    assert {row["word"][0] for row in expected} == {"a"}


def test_a_cache_in_memory_outlives_its_file(tmp_path):
    WRITERS["ipc"](path := tmp_path / "data", b"a")
    data = ds.ArrowDataset(path, shuffle=False).cache()
    rows(data)
    WRITERS["ipc"](path, b"b")
    assert {row["bin"].item() for row in rows(data)} == {b"a" * 9000}
