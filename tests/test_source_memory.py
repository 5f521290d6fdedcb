"""What a source holds does not grow with the rows that have passed, or by an object for each."""

import gc
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.engine import pacing
from tests.support import fix_morsel_rows


def test_a_million_names_cost_tens_of_megabytes(tmp_path):
    (files := tmp_path / ".files").mkdir()
    for number in range(1000):
        (files / f"picture_{number:05}.JPEG").touch()
        (tmp_path / f"n{number:08}").symlink_to(files)
    objects, arrow_bytes = sys.getallocatedblocks(), pa.total_allocated_bytes()
    tracemalloc.start()
    data = ds.ImageFolderDataset(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(data) == 1_000_000
    assert peak + pa.total_allocated_bytes() - arrow_bytes < 90e6
    assert sys.getallocatedblocks() - objects < 50_000


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_parquet_scan_stays_flat_within_and_over_epochs(tmp_path, monkeypatch, shuffle):
    """The file has 64 MiB, in 256 groups."""
    group = pa.table({"x": [np.random.default_rng(0).bytes(1 << 14)] * 16})
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(tmp_path / "a.parquet", group.schema, **options) as writer:
        for _ in range(256):
            writer.write_table(group)
    fix_morsel_rows(monkeypatch, 16)
    monkeypatch.setattr(pacing, "PREFETCH_BYTES", 0)
    ds.config.set_num_parallel_workers(2)
    ds.config.set_shuffle_bytes(4 << 20)
    gc.collect()
    before = pa.total_allocated_bytes()
    data = ds.ParquetDataset(tmp_path, shuffle=shuffle).batch(16).repeat(3)
    held = [pa.total_allocated_bytes() - before for _ in data.to_record_batches()]
    assert len(held) == 3 * 256
    assert 0 < max(held) < 24 << 20
