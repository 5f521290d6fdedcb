"""Batching, combining, filtering and caching."""

import numpy as np
import pytest

import minddata as ds
from minddata import transforms, vision
from tests.support import assert_same_rows, rows, values


def numbers(count=10, name="a", **options):
    return ds.NumpySlicesDataset({name: np.arange(count)}, **{"shuffle": False} | options)


def vectors():
    return ds.NumpySlicesDataset({"a": [np.arange(n) + 1 for n in (1, 5, 2, 7, 3)]}, shuffle=False)


def test_combining():
    assert values(numbers(2) + [numbers(1), numbers(2)]) == [0, 1, 0, 0, 1]  # noqa: RUF005
    assert [list(row) for row in rows(ds.zip((numbers(3), numbers(1, "b"))))] == [["a", "b"]]
    assert values(numbers().filter(lambda a: a % 4 == 0).apply(lambda d: d.batch(2))) == [
        [0, 4],
        [8],
    ]
    assert values(numbers(4).skip(1).flat_map(lambda a: numbers(int(a), "b"))) == [0, 0, 1, 0, 1, 2]


def test_zipped_views_of_one_shuffled_source_stay_paired_and_differ():
    ds.config.set_seed(0)
    view = numbers(30, shuffle=True).map(lambda a, rng: [a, rng.random()])
    pairs = rows(view.zip(view.rename("a", "b")))
    assert all(row["a"][0] == row["b"][0] and row["a"][1] != row["b"][1] for row in pairs)


def test_an_error_in_a_concatenation_names_its_own_source(folder):
    files = ds.ImageFolderDataset(folder, shuffle=False).project("label")
    both = ds.NumpySlicesDataset({"label": np.int32([1])}) + files
    with pytest.raises(ds.PipelineError, match=r"a/00\.jpeg, row 0"):
        rows(both.map(lambda label: 1 // int(label)))


def test_callable_batch_size_and_batch_info():
    assert values(numbers().batch(lambda info: info.get_batch_num() + 1))[2:] == [
        [3, 4, 5],
        [6, 7, 8, 9],
    ]
    data = numbers(4).batch(
        2, per_batch_map=lambda a, info: ([info.get_batch_num(), info.get_epoch_num()],)
    )
    assert values(data) + values(data) == [[0, 0], [1, 0], [0, 1], [1, 1]]


def test_per_batch_map_takes_ragged_rows_and_may_change_the_row_count():
    def summarise(vectors, info):
        assert isinstance(vectors, list)
        return np.concatenate(vectors), [len(each) for each in vectors]

    data = vectors().batch(2, per_batch_map=summarise, output_columns=["flat", "lengths"])
    assert values(data, "flat")[0] == [1, 1, 2, 3, 4, 5]
    assert values(data, "lengths") == [[1, 5], [2, 7], [3]]


def test_padded_batch():
    assert values(vectors().padded_batch(2, pad_info={}))[0] == [[1, 0, 0, 0, 0], [1, 2, 3, 4, 5]]
    assert values(vectors().take(1).padded_batch(2, pad_info={"a": ([3], -1)})) == [[[1, -1, -1]]]
    words = ds.NumpySlicesDataset({"a": [["x"], ["y", "z"]]}, shuffle=False)
    assert values(words.padded_batch(2, pad_info={"a": (None, "-")})) == [[["x", "-"], ["y", "z"]]]
    with pytest.raises(ds.PipelineError, match=r"up to \[5\] do not fit the padded shape \[3\]"):
        rows(vectors().padded_batch(2, pad_info={"a": ([3], 0)}))


def test_buckets():
    def shapes(**options):
        return [
            row["a"].shape
            for row in rows(vectors().bucket_batch_by_length("a", [3, 9], [2, 2, 2], **options))
        ]

    assert shapes() == [(2, 2), (2, 7), (1, 3)]
    assert shapes(pad_to_bucket_boundary=True, drop_remainder=True) == [(2, 2), (2, 8)]
    assert shapes(element_length_function=lambda a: a.sum()) == [(2, 7), (2, 3), (1, 1)]


def test_indexing_follows_the_next_pass():
    data = numbers(20, shuffle=True).map(np.negative)
    assert len({int(data[i][0]) for i in range(20)}) == 20
    expected = [int(data[i][0]) for i in (0, 7, -1)]
    assert expected == np.take(values(data), [0, 7, -1]).tolist()
    for index in 20, -21:
        with pytest.raises(IndexError):
            data[index]


def test_set_epoch_pins_the_epoch_and_discards_prefetch():
    ds.config.set_seed(1)
    data = numbers(20, shuffle=True)
    epochs = [values(data) for _ in range(3)]
    iterator = data.create_tuple_iterator()
    for epoch in 2, 0, 0, 1:
        data.set_epoch(epoch)
        assert [int(a) for (a,) in iterator] == epochs[epoch]


@pytest.mark.parametrize("where", ["memory", "file", "argument", "spilling"])
def test_a_cache_computes_once_and_still_reshuffles(where, tmp_path):
    calls = Calls()
    source = numbers(30, shuffle=True)
    if where in ("memory", "file"):
        data = source.map(calls).cache(tmp_path / "x.arrow" if where == "file" else None)
    else:
        data = source.map(calls, cache=ds.DatasetCache(1, spilling=where == "spilling"))
    assert (len(data), calls.count) == (30, 0)
    first, second = values(data), values(data)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(1, 31))
    assert calls.count == 30


class Calls:
    def __init__(self):
        self.seen = []

    def __call__(self, a):
        self.seen.append(a)
        return a + 1

    @property
    def count(self):
        return len(self.seen)


def test_a_cache_file_serves_only_its_own_pipeline_and_files(folder, tmp_path):
    import shutil

    root, path = shutil.copytree(folder, tmp_path / "photos"), tmp_path / "x.arrow"

    def check(size):
        plain = ds.ImageFolderDataset(root, shuffle=False, decode=True).map(vision.Resize(size))
        assert_same_rows(rows(plain.cache(path)), rows(plain))
        return path.stat().st_mtime_ns

    assert check(8) == check(8) != check(9)
    shutil.copy(root / "a/01.jpeg", root / "a/00.jpeg")
    check(9)
    numbers().to_ipc(path, overwrite=True)
    with pytest.raises(FileExistsError, match="is no cache"):
        check(9)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: numbers() + numbers(name="b"), "cannot concat columns"),
        (lambda: numbers() + ds.NumpySlicesDataset({"a": [0.5]}), "int64.* and float64"),
        (lambda: numbers().repeat() + numbers(), "nothing can follow"),
        (lambda: numbers().zip(numbers()), "two columns would be named"),
        (lambda: numbers().flat_map(lambda a: a), "expected one or more datasets"),
        (lambda: numbers().batch(2, input_columns="a"), "need a per_batch_map"),
        (lambda: vectors().bucket_batch_by_length("a", [3, 2], [1, 1, 1]), "must rise"),
        (lambda: vectors().padded_batch(2, pad_info={"a": ([2, 2], 0)}), "cannot be padded"),
        (
            lambda: vectors().map(transforms.RandomApply([transforms.Fill(1)])).cache(),
            "would freeze",
        ),
        (
            lambda: rows(vectors().filter(lambda a: a > 1)),
            "row 1, column 'a', in <lambda>.*one bool",
        ),
        (lambda: rows(numbers().batch(lambda info: 0)), "in the function batch_size"),
    ],
)
def test_mistakes(make, text):
    with pytest.raises((TypeError, ValueError, ds.PipelineError), match=text):
        make()
