"""What resume reads and refuses, and the error modes. test_guarantees.py has its exactness."""

import itertools
import json
import random
import shutil

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.config import ErrorSamplesMode
from tests.support import fix_morsel_rows, rows, values


def after(dataset, steps):
    iterator = iter(dataset)
    list(itertools.islice(iterator, steps))
    return json.loads(json.dumps(iterator.state_dict()))


def resumed(dataset, state):
    iterator = dataset.create_tuple_iterator(output_numpy=True)
    iterator.load_state_dict(state)
    return [row[0].tolist() for row in iterator]


class Recording:
    def __init__(self):
        self.read = []

    def __len__(self):
        return 50

    def __getitem__(self, index):
        self.read.append(index)
        return index


def test_an_indexed_plan_reads_none_of_the_rows_that_it_skips():
    def build(source):
        return ds.GeneratorDataset(source, "x").shuffle(9).batch(4).repeat(2)

    source = Recording()
    rest = resumed(build(source), after(build(Recording()), 20))
    assert sorted(source.read) == sorted(x for batch in rest for x in batch)
    assert len(rest) == 6


def test_a_replayed_generator_does_not_run_the_maps_again():
    mapped = []
    data = ds.GeneratorDataset(lambda: iter(range(50)), "x").map(lambda x: mapped.append(x) or x)
    state = after(data, 45)
    mapped.clear()
    assert resumed(data, state) == sorted(mapped) == [45, 46, 47, 48, 49]


def test_a_generator_with_a_state_is_restored_and_not_replayed():
    class Stream:
        def __init__(self):
            self.next, self.made = 0, 0

        def __iter__(self):
            while self.next < 100_000:
                self.next, self.made = self.next + 1, self.made + 1
                yield self.next - 1

        def state_dict(self):
            return {"next": self.next}

        def load_state_dict(self, state):
            self.next = state["next"]

    source, state = Stream(), after(ds.GeneratorDataset(Stream(), "x").batch(1000), 99)
    assert resumed(ds.GeneratorDataset(source, "x").batch(1000), state) == [
        list(range(99_000, 100_000))
    ]
    assert source.made < 70_000


def test_a_sources_own_state_carries_over_between_epochs():
    class Rotating:
        passes = 0

        def __iter__(self):
            self.passes += 1
            return iter(np.roll(range(3), self.passes))

        def state_dict(self):
            return self.passes

        def load_state_dict(self, state):
            self.passes = state

    state = after(ds.GeneratorDataset(Rotating(), "x"), 4)
    assert resumed(ds.GeneratorDataset(Rotating(), "x"), state) == [1, 2, 0]


@pytest.mark.parametrize("steps", [1, 30])
@pytest.mark.parametrize("kind", ["generator", "sampler"])
def test_a_replay_that_differs_is_refused(kind, steps):
    class Unseeded:
        def __iter__(self):
            return iter(random.Random().sample(range(50), 50))

    data = (
        ds.GeneratorDataset(Unseeded(), "x")
        if kind == "generator"
        else ds.GeneratorDataset(range(50), "x", sampler=Unseeded())
    )
    with pytest.raises(ds.ResumeError, match="Unseeded gave other rows"):
        resumed(data, after(data, steps))


def test_other_pipelines_and_versions_are_refused():
    def numbers(count=20, **options):
        return ds.NumpySlicesDataset(np.arange(count), **options)

    state = after(numbers().batch(2), 1)
    for other in numbers(21).batch(2), numbers().batch(3), numbers(shuffle=False).batch(2):
        with pytest.raises(ds.ResumeError, match="another pipeline"):
            resumed(other, state)
    with pytest.raises(ds.ResumeError, match="version 2"):
        resumed(numbers().batch(2), state | {"version": 2})
    with pytest.raises(ds.ResumeError, match="no iterator state"):
        resumed(numbers(), {})
    with pytest.raises(ds.ResumeError, match="from 2 ranks, and there are 4"):
        resumed(
            numbers(num_shards=4, shard_id=0).shuffle(3),
            after(numbers(num_shards=2, shard_id=0).shuffle(3), 1),
        )


def test_an_unseeded_run_resumes_through_later_epochs():
    iterator = ds.NumpySlicesDataset(np.arange(30)).create_tuple_iterator()
    next(iterator)
    state = iterator.state_dict()
    expected = [int(next(iterator)[0]) for _ in range(29)]
    assert next(iterator, None) is None
    expected += [int(x) for (x,) in iterator]
    other = ds.NumpySlicesDataset(np.arange(30)).create_tuple_iterator()
    other.load_state_dict(state)
    assert [int(x) for _ in range(2) for (x,) in other] == expected


def test_a_loaded_state_outlasts_another_pass_over_the_dataset():
    data = ds.NumpySlicesDataset(np.arange(9), shuffle=False)
    iterator = data.create_tuple_iterator()
    iterator.load_state_dict(after(data, 6))
    values(data)
    assert [int(x) for (x,) in iterator] == [6, 7, 8]


def test_the_state_outlasts_close():
    data = ds.NumpySlicesDataset(np.arange(9), shuffle=False)
    with data.create_tuple_iterator() as iterator:
        next(iterator)
    assert resumed(data, iterator.state_dict()) == list(range(1, 9))


def failing_on(bad, count=12):
    data = ds.NumpySlicesDataset({"x": np.arange(count)}, shuffle=False)
    return data.map(lambda x: 1 / 0 if x in bad else x)


@pytest.mark.parametrize("morsel_rows", [1, 3, 64])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (ErrorSamplesMode.SKIP, [[1, 2, 3, 7], [8, 9]]),
        (ErrorSamplesMode.REPLACE, [[1, 1, 2, 3], [7, 7, 7, 7], [8, 9, 9, 9]]),
    ],
)
def test_error_modes(mode, expected, morsel_rows, monkeypatch):
    fix_morsel_rows(monkeypatch, morsel_rows)
    ds.config.set_error_samples_mode(mode)
    bad = [0, 4, 5, 6, 10, 11]
    iterator = failing_on(bad).batch(4).create_tuple_iterator()
    assert [x.tolist() for (x,) in iterator] == expected
    listed = iterator.stats()["skipped" if mode is ErrorSamplesMode.SKIP else "replaced"]
    assert [int(line.split()[1].rstrip(",")) for line in listed] == bad
    flat = [x for batch in expected for x in batch]
    for steps in range(len(flat) + 1):
        assert resumed(failing_on(bad), after(failing_on(bad), steps)) == flat[steps:]


def test_skip_counts_good_rows_and_keeps_zipped_rows_paired():
    ds.config.set_error_samples_mode(ErrorSamplesMode.SKIP)
    assert values(failing_on([1]).take(3)) == [0, 2, 3]
    paired = rows(failing_on([1], 4).zip(failing_on([2], 4).rename("x", "y")))
    assert [(row["x"], row["y"]) for row in paired] == [(0, 0), (3, 3)]


@pytest.mark.parametrize("mode", [ErrorSamplesMode.SKIP, ErrorSamplesMode.REPLACE])
def test_a_fault_in_every_row_or_in_a_generator_still_raises(mode):
    ds.config.set_error_samples_mode(mode)
    for data in failing_on(range(12)), failing_on(range(12)).repeat():
        with pytest.raises(ds.PipelineError, match=r"rows in a row are bad.*ZeroDivisionError"):
            rows(data)
    with pytest.raises(ds.PipelineError, match="row 2"):
        rows(ds.GeneratorDataset(lambda: (1 // (2 - n) for n in range(5)), "x").map(abs))


def test_bad_files_are_skipped_in_an_export_and_named(folder, tmp_path):
    root = shutil.copytree(folder, tmp_path / "photos")
    (root / "a/01.jpeg").write_bytes(b"")
    ds.config.set_error_samples_mode(ErrorSamplesMode.SKIP)
    with pytest.warns(UserWarning, match=r"(?s)1 bad rows.*a/01\.jpeg"):
        ds.ImageFolderDataset(root).map(vision.Decode()).to_parquet(tmp_path / "out")
    assert len(ds.ParquetDataset(tmp_path / "out")) == 13


def test_stats(folder):
    iterator = ds.ImageFolderDataset(folder, decode=True).create_tuple_iterator()
    next(iterator)
    assert iterator.stats()["items"] == 1
    assert iterator.stats()["stage_seconds"]["map image: Decode"] > 0
