"""Errors while data flows."""

import gc
import shutil
import threading

import numpy as np
import pytest

import minddata as ds
from minddata import vision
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
