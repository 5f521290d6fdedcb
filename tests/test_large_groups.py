"""Huge row groups, compressed streams, and columns past 2 GB."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.engine import pacing
from minddata.storage import parquet
from tests.support import fix_morsel_rows, values

ROWS, ROW_BYTES = 3000, 4000


def write_row_groups(table, path):
    pq.write_table(table, path, 1000, use_dictionary=False, write_batch_size=16, data_page_size=1)
    return ds.ParquetDataset


def write_compressed_stream(table, path):
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(path, table.schema, options=options) as writer:
        writer.write_table(table, 23)
    return ds.ArrowDataset


@pytest.fixture(params=[write_row_groups, write_compressed_stream])
def open_large(request, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "HUGE_GROUP_BYTES", 1 << 20)
    monkeypatch.setattr(parquet, "PIECE_BYTES", 100_000)
    ds.config.set_shuffle_bytes(1 << 20)
    ds.config.set_seed(1)
    blobs = [number.to_bytes(4) * (ROW_BYTES // 4) for number in range(ROWS)]
    reader = request.param(pa.table({"id": range(ROWS), "blob": blobs}), tmp_path / "large")
    return lambda **options: reader(tmp_path / "large", **options)


@pytest.mark.parametrize("shuffle", [False, True])
def test_memory_is_bounded(open_large, monkeypatch, shuffle):
    fix_morsel_rows(monkeypatch, 16)
    monkeypatch.setattr(pacing, "PREFETCH_BYTES", 0)
    monkeypatch.setattr(pacing, "PREFETCH_BYTES_PER_WORKER", 0)
    before, most, seen = pa.total_allocated_bytes(), 0, []
    for batch in open_large(shuffle=shuffle).to_record_batches():
        most = max(most, pa.total_allocated_bytes() - before)
        seen += batch["id"].to_pylist()
        assert [int.from_bytes(b[:4]) for b in batch["blob"].to_pylist()] == seen[-len(batch) :]
    assert sorted(seen) == list(range(ROWS))
    assert (np.diff(seen) == 1).mean() < 0.05 if shuffle else seen == sorted(seen)
    assert most < 750 * ROW_BYTES  # a group has 1,000 rows


@pytest.mark.parametrize("shuffle", [False, True])
def test_shards_and_splits_partition_the_rows(open_large, shuffle):
    shards = [open_large(shuffle=shuffle, num_shards=7, shard_id=rank) for rank in range(7)]
    ids = [values(shard.project("id")) for shard in shards]
    assert {len(each) for each in ids} == {429}
    assert set().union(*ids) == set(range(ROWS))
    parts = open_large(shuffle=False).split([0.5, 0.5], randomize=shuffle)
    for part in parts:
        part.use_sampler(ds.RandomSampler())
    assert sorted(id for part in parts for id in values(part.project("id"))) == list(range(ROWS))


def test_resume_in_the_middle_of_a_run(open_large):
    def start():
        return open_large(columns_list="id").batch(100).create_tuple_iterator(num_epochs=1)

    first = start()
    for _ in range(17):
        next(first)
    state = json.loads(json.dumps(first.state_dict()))
    second = start()
    second.load_state_dict(state)
    rest = [[next(each)[0].asnumpy().tolist() for _ in range(13)] for each in (first, second)]
    assert rest[0] == rest[1]


def test_a_cut_stream_names_its_file(tmp_path):
    write_compressed_stream(pa.table({"id": range(ROWS)}), path := tmp_path / "cut.arrows")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ds.ReadError, match=r"cut\.arrows cannot be read"):
        ds.ArrowDataset(path)


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_column_past_2_gb_reads_and_exports(tmp_path, in_one_batch):
    """One row group, in which a dictionary keeps 2,100 pictures of 1 MiB small."""
    data = pa.DictionaryArray.from_arrays(np.zeros(2100, np.int32), [bytes(1 << 20)])
    table = pa.table({"clip": pa.StructArray.from_arrays([data], ["data"])})
    pq.write_table(table, tmp_path / "in.parquet", store_schema=False, write_statistics=False)
    source = ds.ParquetDataset(tmp_path / "in.parquet", shuffle=False)
    if in_one_batch:
        source.batch(2100).to_ipc(path := tmp_path / "out.arrow")
    else:
        source.to_parquet(path := tmp_path / "out.parquet")
    back, sizes = (ds.ArrowDataset if in_one_batch else ds.ParquetDataset)(path, shuffle=False), []
    for batch in back.to_record_batches():
        sizes += pc.binary_length(batch["clip"].field("data")).to_pylist()
    path.unlink()
    assert sizes == [1 << 20] * 2100
