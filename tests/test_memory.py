"""What a pipeline holds: under a slow consumer, over epochs, and for many files."""

import gc
import itertools
import sys
import time
import tracemalloc
import weakref

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.dataset import user_rows
from minddata.engine import pacing, view
from tests.support import fix_morsel_rows, values

WORKERS, ROW_BYTES = 2, 100_000


@pytest.fixture
def budget_of_rows(monkeypatch):
    def limit(count):
        ds.config.set_num_parallel_workers(WORKERS)
        monkeypatch.setattr(pacing, "PREFETCH_BYTES", count * ROW_BYTES)
        monkeypatch.setattr(pacing, "PREFETCH_BYTES_PER_WORKER", 1)

    return limit


def numbers(count):
    return ds.NumpySlicesDataset(np.arange(count), shuffle=False)


def test_prefetch_is_bounded_in_bytes(budget_of_rows, monkeypatch):
    budget_of_rows(4)
    fix_morsel_rows(monkeypatch, 1)
    made = []
    data = numbers(30).map(lambda x: made.append(x) or np.zeros(ROW_BYTES, np.uint8))
    for taken, _ in enumerate(data, 1):
        time.sleep(0.002)
        assert len(made) <= taken + 4


@pytest.mark.parametrize("kind", ["function", "generator"])
def test_rows_that_suddenly_grow_stop_the_prefetch(kind, budget_of_rows, monkeypatch):
    budget_of_rows(4)
    fix_morsel_rows(monkeypatch, 1)
    ds.config.set_prefetch_size(64)
    large = []

    def growing(x):
        time.sleep(0.002 if x < 70 else 0)  # so that the queue is full of jobs that have not run
        return large.append(x) or np.zeros(ROW_BYTES, np.uint8) if x >= 70 else np.uint8([0])

    data = {
        "function": numbers(140).map(growing),
        "generator": ds.GeneratorDataset(lambda: map(growing, range(140)), "x"),
    }[kind]
    iterator = iter(data)
    list(itertools.islice(iterator, 70))
    time.sleep(0.2)
    assert len(large) <= 4 + 2 * WORKERS + 1
    assert len(list(iterator)) == 70


def test_a_morsel_of_rows_of_unknown_size_stays_short():
    data = numbers(20_000).map(lambda x: x)
    assert max(map(len, data.to_record_batches())) <= pacing.UNSIZED_MORSEL_ROWS


def test_inputs_do_not_pile_up_before_a_serial_function(monkeypatch):
    ds.config.set_num_parallel_workers(WORKERS)
    fix_morsel_rows(monkeypatch, 1)
    made, leads = [], []

    def slow(x):
        time.sleep(0.001)
        leads.append(len(made) - x)
        return x

    data = numbers(32).map(lambda x: made.append(x) or x).map(slow, num_parallel_workers=1)
    assert len(values(data.batch(32))) == 1
    assert max(leads) <= 3 * WORKERS + 2


@pytest.mark.parametrize("kind", ["serial function", "flat_map", "stream", "parquet"])
def test_memory_is_flat_over_epochs(kind, tmp_path):
    pq.write_table(pa.table({"x": range(40)}), tmp_path / "x.parquet", 10)
    data = {
        "serial function": numbers(40).map(abs, num_parallel_workers=1).batch(4),
        "flat_map": numbers(2).flat_map(lambda x: ds.GeneratorDataset([x], "x")),
        "stream": ds.GeneratorDataset(lambda: range(40), "x").filter(bool).shuffle(9).batch(4),
        "parquet": ds.ParquetDataset(tmp_path / "x.parquet").batch(4),
    }[kind]
    iterator = data.create_tuple_iterator()

    def held_after(epochs):
        for _ in range(epochs):
            for _ in iterator:
                iterator.state_dict()
        gc.collect()
        return sys.getallocatedblocks(), pa.total_allocated_bytes()

    before, after = held_after(30), held_after(150)
    assert after[0] - before[0] < 600  # one leaked task an epoch is more
    assert after[1] - before[1] < 10_000


def test_a_million_file_names_cost_tens_of_megabytes(tmp_path):
    count = 5000
    (tmp_path / "class").mkdir()
    for number in range(count):
        (tmp_path / f"class/n01440764_{number:08}.jpg").touch()
    ds.ImageFolderDataset(tmp_path)
    tracemalloc.start()
    try:
        arrow = pa.total_allocated_bytes()
        data = ds.ImageFolderDataset(tmp_path)
        held = tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - arrow
    finally:
        tracemalloc.stop()
    assert len(data) == count
    assert held / count < 64  # less than a str of that name


def test_an_endless_generator_object_is_not_kept_for_ever(monkeypatch):
    monkeypatch.setattr(user_rows, "KEPT_BYTES", 10_000)
    alive = weakref.WeakSet()

    class Marked(list):
        __hash__ = object.__hash__

        def __deepcopy__(self, memo):
            alive.add(copy := Marked(self))
            return copy

    data = ds.GeneratorDataset((Marked([n]) for n in itertools.count()), "x").take(500)
    assert values(data) == list(range(500))
    assert not alive
    with pytest.raises(ds.PipelineError, match="Pass the function that makes it"):
        values(data)


def test_the_list_of_bad_rows_is_bounded(monkeypatch):
    monkeypatch.setattr(view, "MAX_LISTED_BAD_ROWS", 3)
    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    iterator = iter(numbers(20).map(lambda x: 1 // (int(x) % 2)))
    assert len(list(iterator)) == 10
    assert (len(iterator.stats()["skipped"]), iterator.stats()["unlisted"]) == (3, 7)
