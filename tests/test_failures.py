"""Errors while data flows, and the life of the workers."""

import gc
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.engine import pacing
from tests.support import fix_morsel_rows, rows


def workers_alive():
    return sum(thread.name == "minddata" for thread in threading.enumerate())


def until_error(dataset, error=ds.PipelineError):
    seen = []
    with pytest.raises(error) as caught:
        for row in dataset.create_tuple_iterator(output_numpy=True):
            seen.append(row[-1].tolist())
    return seen, caught.value


@pytest.fixture(params=[1, 3, 64], autouse=True)
def morsel_rows(request, monkeypatch):
    fix_morsel_rows(monkeypatch, request.param)
    ds.config.set_num_parallel_workers(3)
    gc.collect()


@pytest.mark.parametrize(("batch", "good"), [(None, 7), (2, 3), (5, 1), (14, 0)])
def test_a_bad_file_raises_in_row_order_with_its_path(folder, tmp_path, batch, good):
    root = shutil.copytree(folder, tmp_path / "copy")
    data = ds.ImageFolderDataset(root, shuffle=False)
    (root / "b/07.jpeg").write_bytes((root / "b/07.jpeg").read_bytes()[:-200])
    (root / "b/08.jpeg").unlink()
    data = data.map([vision.Decode(), vision.Resize((8, 8)), vision.ToTensor()])
    seen, error = until_error(data.batch(batch) if batch else data, ds.DecodeError)
    assert len(seen) == good
    assert str(error) == f"{root}/b/07.jpeg, row 7, column 'image': the JPEG ends early"
    assert workers_alive() == 0


def test_a_missing_file_is_named(folder, tmp_path):
    root = shutil.copytree(folder, tmp_path / "copy")
    data = ds.ImageFolderDataset(root, shuffle=False)
    (root / "a/02.jpeg").unlink()
    seen, error = until_error(data, ds.ReadError)
    assert seen == [0, 0]
    assert "a/02.jpeg, row 2: the file cannot be read" in str(error)


@pytest.mark.parametrize("kind", [KeyError, IndexError, StopIteration])
def test_a_users_exception_is_the_cause_and_never_the_end(kind):
    calls = []

    def fragile(x):
        calls.append(int(x))
        if x == 5:
            raise kind("mine")
        return x

    seen, error = until_error(ds.NumpySlicesDataset({"x": range(9)}, shuffle=False).map(fragile))
    assert seen == [0, 1, 2, 3, 4]
    assert str(error).startswith("row 5, column 'x', in fragile: ")
    assert isinstance(error.__cause__, kind)
    assert calls.count(5) == 1


def test_an_error_keeps_its_turn_through_repeat_and_shuffle():
    def build(function):
        ds.config.set_seed(2)
        return ds.NumpySlicesDataset({"x": range(9)}).map(function).repeat(4).shuffle(30)

    order = [row["x"].item() for row in rows(build(lambda x: x))]
    seen, _ = until_error(build(lambda x: x if x != order[6] else 1 / 0))
    assert seen == order[: order.index(order[6])]


def test_rows_of_different_shapes_cannot_be_batched():
    data = ds.NumpySlicesDataset({"x": [[1], [2], [3], [4, 5]]}, shuffle=False).batch(2)
    seen, error = until_error(data)
    assert seen == [[[1], [2]]]
    assert "starts at row 2, column 'x': ValueError: cannot batch int64[1] with int64[2]" in str(
        error
    )


def test_checks_that_the_plan_could_not_make_happen_on_the_rows():
    data = ds.NumpySlicesDataset(np.zeros((3, 4, 4, 3), np.uint8)).map(lambda x: x)
    assert "multiply both by 255" in str(until_error(data.map(vision.Normalize([0.5], [0.5])))[1])
    assert "gave 2 columns" in str(until_error(data.map(lambda x: (x, x)))[1])


def test_early_breaks_leave_no_threads():
    data = ds.NumpySlicesDataset(np.arange(1000)).batch(2)
    gc.disable()
    try:
        for _ in range(100):
            for _ in data:
                break
            data.to_record_batches().read_next_batch()
        assert workers_alive() == 0
    finally:
        gc.enable()


def test_prefetch_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(pacing, "PREFETCH_BYTES", 4_000_000)
    monkeypatch.setattr(pacing, "PREFETCH_BYTES_PER_WORKER", 1)
    monkeypatch.setattr(pacing, "FIRST_MORSEL_ROWS", 1)
    made = []
    data = ds.NumpySlicesDataset(np.arange(30))
    data = data.map(lambda x: made.append(x) or np.zeros(1_000_000, np.uint8))
    for taken, _ in enumerate(data, 1):
        time.sleep(0.002)
        assert len(made) <= taken + 4


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_live_iterator_goes_on_in_a_forked_child():
    iterator = iter(ds.NumpySlicesDataset(np.arange(500), shuffle=False))
    next(iterator)
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if [int(x) for (x,) in iterator] == list(range(1, 500)) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert len(list(iterator)) == 499


@pytest.mark.parametrize("morsel_rows", [1], indirect=True)
def test_import_is_light_and_exit_is_clean_with_a_live_iterator(folder):
    script = f"""
import sys, minddata as ds
assert not {{"numba", "PIL", "pandas", "tqdm", "torch"}} & set(sys.modules)
iterator = iter(ds.ImageFolderDataset({str(folder)!r}, decode=True).repeat())
next(iterator)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
