"""The fluent methods and the iterators."""

import itertools
import threading
import time

import numpy as np
import pytest

import minddata as ds
from minddata import transforms, vision
from tests.support import MEAN, STD, rows, values


def numbers(count=10, **options):
    columns = {
        "a": np.arange(count),
        "b": np.arange(count) * 2.0,
        "c": list(map(str, range(count))),
    }
    return ds.NumpySlicesDataset(columns, **{"shuffle": False} | options)


def test_order_nodes():
    assert values(numbers().skip(2).take(5).batch(2)) == [[2, 3], [4, 5], [6]]
    assert values(numbers(3).repeat(2).batch(4)) == [[0, 1, 2, 0], [1, 2]]
    assert values(numbers(3).batch(2, drop_remainder=True).repeat(2)) == [[0, 1], [0, 1]]
    assert values(numbers(2).repeat().skip(3).take(4)) == [1, 0, 1, 0]
    assert values(numbers(5).batch(2, True).batch(2)) == [[[0, 1], [2, 3]]]
    assert values(numbers().skip(20).repeat(2)) == []


@pytest.mark.parametrize(
    "emptied",
    [
        lambda data: data.skip(20),
        lambda data: data.filter(lambda x: x < 3, "a").batch(4, True),
        lambda data: data.filter(lambda x: x < 3, "a").cache().batch(4, True),
    ],
)
def test_an_endless_repeat_never_ends_short_in_silence(emptied):
    with pytest.raises(ds.PipelineError, match="a pass without rows"):
        values(emptied(numbers()).repeat().take(9))


@pytest.mark.parametrize("in_processes", [False, True])
@pytest.mark.parametrize("workers", [1, 3])
def test_counts_are_over_the_whole_pipeline_and_not_per_worker(workers, in_processes):
    ds.config.set_num_parallel_workers(workers)
    options = {"num_parallel_workers": workers, "python_multiprocessing": in_processes}
    data = ds.GeneratorDataset(range(50), "x", shuffle=False, **options).map(abs, **options)
    data = data.take(23).batch(5, drop_remainder=True)
    assert (len(data), values(data)) == (4, np.arange(20).reshape(4, 5).tolist())


def test_hundreds_of_datasets_add_up():
    data = sum((numbers(1).project("a") for _ in range(400)), numbers(1).project("a"))
    assert values(data) == [0] * 401


def test_shuffle_mixes_within_its_buffer():
    ds.config.set_seed(0)
    order = np.array(values(numbers(1000).shuffle(50)))
    assert sorted(order) == list(range(1000))
    assert 25 < np.abs(order - np.arange(1000)).max() <= 50


@pytest.mark.parametrize("make", [lambda: numbers(4, shuffle=None), lambda: numbers(4).shuffle(4)])
def test_a_full_shuffle_is_uniform(make):
    ds.config.set_seed(0)
    orders = np.reshape(values(make().project("a").repeat(1200)), (-1, 4))
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert ((counts - 50) ** 2 / 50).sum() < 49.7  # chi-square, 23 degrees, p = 0.001


def test_shards_are_strided():
    def shards(**options):
        return [values(numbers(num_shards=4, shard_id=i, **options)) for i in range(4)]

    assert shards() == [[0, 4, 8], [1, 5, 9], [2, 6, 0], [3, 7, 1]]
    assert shards(shard_tail="drop") == shards(num_samples=2) == [[0, 4], [1, 5], [2, 6], [3, 7]]
    assert shards(shard_tail="exact", num_samples=0) == [[0, 4, 8], [1, 5, 9], [2, 6], [3, 7]]


def test_per_rank_seeds_do_not_make_shards_overlap():
    seen = []
    for rank in range(4):
        ds.config.set_seed(rank)
        seen += values(numbers(200, shuffle=True, num_shards=4, shard_id=rank))
    assert sorted(seen) == list(range(200)) != seen


def test_augmentation_does_not_depend_on_the_world_size():
    def draws(world):
        ds.config.set_seed(1)
        shards = [numbers(12, shuffle=True, num_shards=world, shard_id=i) for i in range(world)]
        noisy = [shard.map(lambda b, rng: rng.random(), "b") for shard in shards]
        return {row["a"].item(): row["b"].item() for shard in noisy for row in rows(shard)}

    assert draws(1) == draws(3) == draws(4)


def test_each_pass_is_the_next_epoch_and_getters_are_no_pass():
    ds.config.set_seed(5)
    data = numbers(50, shuffle=True).map(np.abs)
    first, second = values(data), values(data)
    again = numbers(50, shuffle=True).map(np.abs)
    again.output_shapes(), again.output_types(), len(again)
    iterator = again.create_tuple_iterator(["a"])
    assert [[int(a) for (a,) in iterator] for _ in range(2)] == [first, second]
    assert first != second


def test_a_dataset_derived_inside_the_epoch_loop_moves_on():
    ds.config.set_seed(5)
    data = numbers(50, shuffle=True)
    first = values(data.take(9))
    assert values(data.take(9)) != first
    ds.config.set_seed(5)
    assert values(data.take(9)) == first


def test_unseeded_runs_differ():
    assert values(numbers(50, shuffle=True)) != values(numbers(50, shuffle=True))


def test_break_starts_the_next_epoch_and_num_epochs_is_a_limit():
    iterator = numbers(3).create_tuple_iterator("a", num_epochs=2)
    assert [int(a) for (a,) in itertools.islice(iterator, 2)] == [0, 1]
    assert [int(a) for (a,) in iterator] == [0, 1, 2]
    with pytest.raises(RuntimeError, match="num_epochs=2"):
        list(iterator)


def test_an_iterator_of_a_dataset_keeps_its_place():
    iterator = iter(numbers(3))
    assert isinstance(next(iterator)[0], ds.Tensor)
    assert [int(row[0]) for row in iterator] == [1, 2]
    assert list(iterator) == []


def test_map_places_columns():
    assert numbers().map(lambda c, a: (c, a), ["c", "a"], ["x", "y"]).get_col_names() == [
        "y",
        "b",
        "x",
    ]
    assert numbers().map(lambda b: (b, b), "b", ["x", "y"]).get_col_names() == ["x", "y", "a", "c"]
    assert values(numbers(2).map(lambda a, b: a + b, ["a", "b"], "sum")) == [0, 3]
    assert values(numbers(2).map(lambda a: [a, a])) == [[0, 0], [1, 1]]
    assert numbers().rename(["a", "b"], ["b", "a"]).project(["c", "a"]).get_col_names() == [
        "c",
        "a",
    ]


def test_a_function_may_reuse_its_buffer_and_edit_its_input():
    buffer, source = np.zeros(1), np.ones((9, 2))

    def reuse(row):
        buffer[0] += row.sum()
        row[:] = 0
        return buffer

    data = ds.NumpySlicesDataset(source).map(reuse, num_parallel_workers=1)
    assert values(data) + values(data) == [[2.0 * n] for n in range(1, 19)]


@pytest.mark.parametrize("limit", [1, 3])
def test_num_parallel_workers_limits_functions(limit):
    ds.config.set_num_parallel_workers(6)
    calls, inside, most = [], set(), []

    def record(a):
        inside.add(threading.get_ident())
        most.append(len(inside))
        time.sleep(0.001)
        calls.append(int(a))
        inside.discard(threading.get_ident())
        return a

    rows(numbers(120).map(record, num_parallel_workers=limit).batch(50))
    assert max(most) <= limit
    assert (calls if limit == 1 else sorted(calls)) == list(range(120))


def test_functions_see_changes_between_epochs():
    offset = [0]
    iterator = numbers(3).map(lambda a: a + offset[0]).create_tuple_iterator("a")
    assert [int(a) for (a,) in iterator] == [0, 1, 2]
    offset[0] = 10
    assert [int(a) for (a,) in iterator] == [10, 11, 12]


def test_getters(folder):
    source = ds.ImageFolderDataset(folder, shuffle=False)
    data = (
        source.map([vision.Decode(), vision.Resize((8, 9)), vision.ToTensor()]).batch(4).repeat(2)
    )
    assert (len(data), data.get_batch_size(), data.get_repeat_count()) == (8, 4, 2)
    assert (data.num_classes(), data.get_class_indexing()) == (3, {"a": 0, "b": 1, "c": 2})
    assert data.output_shapes() == [[4, 3, 8, 9], [4]]
    assert data.output_shapes(estimate=True) == [[None, 3, 8, 9], [None]]
    assert data.output_types() == [np.float32, np.int32]
    assert source.map(lambda image: str(image.size)).output_types()[0].kind == "U"
    assert source.output_shapes() == [[(folder / "a/00.jpeg").stat().st_size], []]
    assert (len(source.repeat().batch(7)), source.repeat().get_repeat_count()) == (2, -1)


def test_explain_shows_fusion_and_pruning(folder):
    data = ds.ImageFolderDataset(folder, decode=True).map(transforms.TypeCast("int64"), "label")
    data = data.map(vision.RandomResizedCrop(8), "image").map(vision.Normalize(MEAN, STD), "image")
    assert "map image: Decode + RandomResizedCrop + Normalize" in data.explain()
    assert "image:" not in ds.ImageFolderDataset(folder).project("label").explain()


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (
            lambda d: d.map(abs, "imgae"),
            ValueError,
            r"no column 'imgae'; the columns are \['image'",
        ),
        (lambda d: d.map(abs, "image", "label"), ValueError, "two columns would be named"),
        (lambda d: d.map(vision.Resize(4)), ValueError, r"put Decode\(\) before"),
        (lambda d: d.map(vision.Decode(), "label"), TypeError, "Decode: takes an encoded"),
        (lambda d: d.map(vision.Decode(), "image", ["a", "b"]), ValueError, "give 1 columns"),
        (
            lambda d: d.map([vision.Decode(), vision.ToTensor(), vision.Resize(4)]),
            ValueError,
            "first",
        ),
        (lambda d: d.map("Decode"), TypeError, "transforms or functions"),
        (lambda d: d.batch(0), ValueError, "batch_size"),
        (lambda d: d.take(0), ValueError, "count"),
        (lambda d: d.shuffle(1), ValueError, "buffer_size"),
        (lambda d: d.project(["label", "label"]), ValueError, "each once"),
        (lambda d: d.rename("image", ["a", "b"]), ValueError, "cannot rename"),
        (lambda d: d.create_dict_iterator(0), ValueError, "num_epochs"),
        (lambda d: numbers(num_shards=2), ValueError, "go together"),
        (lambda d: numbers(num_shards=2, shard_id=2), ValueError, "shard_id"),
        (lambda d: ds.NumpySlicesDataset(([1, 2], [1])), ValueError, "differ in length"),
        (lambda d: ds.NumpySlicesDataset([[1], [2]], ["a", "b"]), ValueError, "tuple or dict"),
        (
            lambda d: ds.NumpySlicesDataset(np.zeros((4, 9, 9))).batch(2).map(vision.Resize(4)),
            ValueError,
            r"before batch\(\)",
        ),
    ],
)
def test_mistakes_raise_where_they_are_written(folder, make, error, text):
    with pytest.raises(error, match=text):
        make(ds.ImageFolderDataset(folder))
