"""What WebDataset, TFRecord and MindRecord share: order, shards, resume, export and memory."""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
import zlib
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.fs
import pytest

import minddata as ds
from minddata import vision
from minddata.core.errors import ReadError
from minddata.sources.records import TFRecordDataset, WebDataset, cursors
from tests import record_files as files
from tests.fixtures.records.make import ROWS, pixels
from tests.record_files import FIXTURES, SOURCES, written
from tests.support import assert_same, assert_same_rows, rows, values

LABELS = list(range(-2, ROWS - 2))
every_source = pytest.mark.parametrize("kind", SOURCES)


def source(kind, folder=FIXTURES, **options):
    ds.config.set_shuffle_bytes(1 << 16)  # so that even these compressed files have several groups
    dataset_class, name, *_ = SOURCES[kind]
    return dataset_class(f"{folder}/{name}", **options)


def labels(kind, dataset):
    return np.ravel(values(dataset, SOURCES[kind][2])).tolist()


@every_source
def test_pictures_decode_in_order(kind):
    name = SOURCES[kind][3]
    data = source(kind, shuffle=False, columns_list=[name]).map(vision.Decode(), name).batch(ROWS)
    assert_same(rows(data)[0][name], [pixels(number) for number in range(ROWS)])


@every_source
@pytest.mark.parametrize("cached", [False, True])
def test_delivered_bytes_belong_to_the_user(kind, cached):
    name = SOURCES[kind][3]
    data = source(kind, shuffle=False, columns_list=[name])
    expected = values(data) * 2
    data = (data.cache() if cached else data).map(ds.transforms.Duplicate(), name, [name, "copy"])
    for found, wanted in zip(rows(data.repeat(2)), expected, strict=True):
        for each in found.values():
            assert each.tolist() == wanted
            each[:] = 0


@every_source
def test_a_shuffle_is_the_default_and_follows_the_seed(kind):
    orders = []
    for seed, workers in [(1, 1), (1, 3), (2, 1)]:
        ds.config.set_seed(seed)
        ds.config.set_num_parallel_workers(workers)
        orders.append(labels(kind, source(kind)))
    assert orders[0] == orders[1] != orders[2]
    assert sorted(orders[0]) == sorted(orders[2]) == LABELS


@every_source
@pytest.mark.parametrize(
    ("tail", "sizes"), [("pad", [3] * 5), ("drop", [2] * 5), ("exact", [3, 3, 2, 2, 2])]
)
def test_more_ranks_than_files_share_the_rows(kind, tail, sizes):
    shards = [source(kind, num_shards=5, shard_id=rank, shard_tail=tail) for rank in range(5)]
    seen = [labels(kind, shard) for shard in shards]
    assert [len(shard) for shard in shards] == [len(each) for each in seen] == sizes
    assert len({label for each in seen for label in each}) == min(sum(sizes), ROWS)


@every_source
def test_resume_is_exact_at_every_step(kind):
    iterator = source(kind).create_dict_iterator(num_epochs=1, output_numpy=True)
    states, expected = [], []
    for _ in range(ROWS):
        states.append(json.dumps(iterator.state_dict()))
        expected.append(next(iterator))
    for step, state in enumerate(states):
        other = source(kind).create_dict_iterator(num_epochs=1, output_numpy=True)
        other.load_state_dict(json.loads(state))
        assert_same_rows(list(other), expected[step:])


@every_source
@pytest.mark.parametrize(
    ("method", "reader"), [("to_parquet", ds.ParquetDataset), ("to_ipc", ds.ArrowDataset)]
)
def test_export_loses_nothing(kind, method, reader, tmp_path):
    data = source(kind, shuffle=False)
    getattr(data, method)(tmp_path / "out")
    back = reader(tmp_path / "out", shuffle=False)
    assert back.schema == data.schema
    assert_same_rows(rows(back), rows(data))


@every_source
def test_a_pickled_copy_gives_the_same_rows(kind):
    data = source(kind, shuffle=False)
    copy = pickle.loads(pickle.dumps(data))
    assert_same_rows(rows(copy.skip(7)), rows(data)[7:])
    assert_same_rows(rows(copy), rows(data))


@every_source
def test_a_replaced_file_is_noticed(kind, tmp_path):
    folder = shutil.copytree(FIXTURES, tmp_path / "copy")
    data = source(kind, folder)
    for path in folder.glob("rows*"):
        path.write_bytes(path.read_bytes() + bytes(512))
    with pytest.raises(ReadError, match="has changed"):
        rows(data)


@every_source
def test_the_limit_on_records_is_adjustable(kind):
    ds.config.set_max_record_bytes(100)
    with pytest.raises(ReadError, match=r"rows.*, offset \d+: .*set_max_record_bytes"):
        source(kind)
    ds.config.set_max_record_bytes(10_000)
    assert len(source(kind)) == ROWS


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "tfrecord", "tfrecord.zlib"])
def test_files_in_a_store_read_like_local_ones(kind, monkeypatch):
    """The store is the fixtures' folder, under a scheme for which pyarrow can make no request."""
    connection = pa.fs.LocalFileSystem(), FIXTURES.as_posix()
    monkeypatch.setattr("minddata.storage.remote._connect", lambda store, pid: connection)
    remote = source(kind, "folder://records", shuffle=False)
    assert "folder://records/" in remote.explain()
    assert_same_rows(rows(remote), rows(source(kind, shuffle=False)))


def write_classes(folder, kind, compress, shards, each, size):
    """One class to a shard, with `size` random bytes in each row."""
    rng = np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    for label in range(shards):
        blobs = [rng.bytes(size) for _ in range(each)]
        if kind == "tar":
            pairs = [[(f"{i}.cls", b"%d" % label), (f"{i}.bin", b)] for i, b in enumerate(blobs)]
            data = files.tar_bytes(member for pair in pairs for member in pair)
        else:
            payloads = (
                files.example(cls=files.integers(label), bin=files.strings(b)) for b in blobs
            )
            data = b"".join(map(files.frame, payloads))
        written(folder / f"{label:03}.{kind}", compress(data))
    return partial(WebDataset if kind == "tar" else TFRecordDataset, folder)


@pytest.mark.parametrize("kind", ["tar", "tfrecord"])
@pytest.mark.parametrize("compress", [bytes, partial(gzip.compress, compresslevel=1)])
def test_class_sorted_shards_larger_than_the_budget_shuffle_well(kind, compress, tmp_path):
    ds.config.set_seed(0)
    ds.config.set_shuffle_bytes(1 << 19)
    data = write_classes(tmp_path, kind, compress, shards=40, each=128, size=400)(
        columns_list="cls"
    )
    distinct = np.mean([len(np.unique(batch)) for batch in values(data.batch(32))])
    assert distinct > 0.8 * 40 * (1 - (39 / 40) ** 32)


def test_a_compressed_file_streams_in_bounded_memory(tmp_path):
    blob = np.random.default_rng(0).bytes(1 << 18)
    peaks = []
    for count in (48, 480):
        whole = files.tar_bytes((f"{number}.bin", blob) for number in range(count))
        path = written(tmp_path / f"{count}.tgz", gzip.compress(whole, 0))
        ds.config.set_num_parallel_workers(1)
        ds.config.set_prefetch_size(1)
        tracemalloc.start()
        assert len(values(WebDataset(path, "__key__", shuffle=False))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + (8 << 20)  # the second file holds 108 MiB more


def test_an_epoch_inflates_each_byte_about_once(tmp_path, monkeypatch):
    ds.config.set_shuffle_bytes(1 << 28)
    data = write_classes(tmp_path, "tar", partial(gzip.compress, compresslevel=0), 1, 400, 20_000)()
    pieces, step = [], cursors.InflatingCursor._step
    monkeypatch.setattr(
        cursors.InflatingCursor, "_step", lambda self: pieces.append(p := step(self)) or p
    )
    assert len(rows(data)) == 400
    assert sum(map(len, pieces)) < 1.25 * (tmp_path / "000.tar").stat().st_size


@pytest.mark.parametrize("split", [0, 1, 700, 1500])
def test_gzip_members_join_and_padding_is_harmless(split, tmp_path):
    plain = (FIXTURES / "rows.tfrecord").read_bytes()
    joined = gzip.compress(plain[:split]) + gzip.compress(plain[split:]) + bytes(1000)
    ds.config.set_shuffle_bytes(1)
    data = TFRecordDataset(written(tmp_path / "unnamed", joined), shuffle=False)
    assert labels("tfrecord", data) == LABELS


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress])
def test_damaged_compression_gives_file_and_offset(compress, tmp_path):
    whole = compress((FIXTURES / "rows.tfrecord").read_bytes())
    with pytest.raises(ReadError, match=r"cut, offset \d+: the compressed data ends early"):
        TFRecordDataset(written(tmp_path / "cut", whole[:-2]))
    with pytest.raises(ReadError, match=r"bad, offset \d+: the compressed data is damaged"):
        TFRecordDataset(written(tmp_path / "bad", whole[:-1] + bytes([whole[-1] ^ 1])))


def test_another_compression_is_named(tmp_path):
    with pytest.raises(ReadError, match="this is a zstd file"):
        WebDataset(written(tmp_path / "a.tar", pa.compress(bytes(999), "zstd", asbytes=True)))


def test_importing_loads_no_numba():
    code = "import sys, minddata.sources.records; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
