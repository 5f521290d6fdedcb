"""Samplers, splits and ranks."""

import itertools
from collections import Counter

import numpy as np
import pytest

import minddata as ds
from tests.support import values


def numbers(count=10, **options):
    return ds.NumpySlicesDataset({"x": np.arange(count), "label": np.arange(count) % 3}, **options)


class EveryThird(ds.Sampler):
    def __iter__(self):
        return iter(range(0, self.dataset_size, 3))


def chained(outer, child):
    outer.add_child(child)
    return outer


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (ds.SequentialSampler(7, 20), [7, 8, 9]),
        (ds.SubsetSampler([3, 1, 5], 2), [3, 1]),
        ([3, 3, 0], [3, 3, 0]),
        (iter([4, 2]), [4, 2]),
        (EveryThird(), [0, 3, 6, 9]),
        (EveryThird(2), [0, 3]),
        (ds.PKSampler(4), [0, 3, 6, 9, 1, 4, 7, 1, 2, 5, 8, 2]),
        (ds.PKSampler(1, num_class=2), [0, 1]),
        (ds.DistributedSampler(4, 3, False), [3, 7, 1]),
        (ds.DistributedSampler(4, 0, False, offset=1), [3, 7]),
        (chained(ds.DistributedSampler(2, 1, False), ds.SubsetSampler([9, 8, 7, 6, 5])), [8, 6, 9]),
        (chained(ds.SequentialSampler(1), EveryThird()), [3, 6, 9]),
        (chained(EveryThird(), ds.SequentialSampler(4)), [4, 7]),
    ],
)
def test_samplers_in_order(sampler, expected):
    data = numbers(sampler=sampler)
    assert values(data) == values(data) == expected
    assert len(data) == len(expected)


def test_random_samplers_have_their_distributions():
    ds.config.set_seed(0)

    def counts(sampler, passes=1):
        found = Counter(values(numbers(4, sampler=sampler).repeat(passes)))
        return [found[row] for row in range(4)]

    expected = [
        (counts(ds.RandomSampler(True, 4000)), [1000] * 4),
        (counts(ds.WeightedRandomSampler([1, 0, 3], 4000)), [1000, 0, 3000, 0]),
        (counts(ds.WeightedRandomSampler([1, 0, 3], 1, False), 1200), [300, 0, 900, 0]),
        (counts(ds.SubsetRandomSampler([1, 2], 1), 1200), [0, 600, 600, 0]),
    ]
    for found, wanted in expected:
        np.testing.assert_allclose(found, wanted, rtol=0.12)


def test_a_shuffled_pk_sampler_keeps_classes_together():
    data = numbers(30, sampler=ds.PKSampler(2, shuffle=True)).batch(2).repeat(20)
    batches = values(data)
    assert all(a != b and a % 3 == b % 3 for a, b in batches)
    assert len(set(map(tuple, batches))) > 10


def test_an_endless_sampler():
    class Forever(ds.Sampler):
        def __iter__(self):
            return itertools.cycle([1, 2])

    assert values(numbers(sampler=Forever()).take(5)) == [1, 2, 1, 2, 1]


def test_get_num_samples():
    assert ds.DistributedSampler(2, 0).get_num_samples() is None
    assert chained(ds.DistributedSampler(2, 0), ds.SubsetSampler(range(5))).get_num_samples() == 3


def test_add_and_use_sampler(folder):
    data = ds.ImageFolderDataset(folder, decode=True, sampler=[13, 0, 6]).project("label")
    data.add_sampler(ds.SequentialSampler(1))
    assert values(data) == [0, 1]
    data.use_sampler(ds.SequentialSampler(12))
    assert values(data) == [2, 2]


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_padded_concatenation_shards_evenly(shuffle):
    seen = []
    for rank in range(3):
        ds.config.set_seed(rank)
        data = numbers() + ds.PaddedDataset([{"x": -1, "label": -1}] * 2)
        data.use_sampler(ds.DistributedSampler(3, rank, shuffle))
        seen += values(data)
    assert sorted(seen) == [-1, -1, *range(10)]


@pytest.mark.parametrize(
    ("count", "sizes", "expected"),
    [(10, [3, 7], [3, 7]), (10, [0.25, 0.25, 0.5], [3, 2, 5]), (7, [0.5, 0.5], [3, 4])],
)
def test_split_sizes(count, sizes, expected):
    parts = numbers(count, shuffle=False).split(sizes, randomize=False)
    assert [len(part) for part in parts] == expected
    assert [x for part in parts for x in values(part)] == list(range(count))


@pytest.mark.parametrize("kind", ["source", "stream", "concat", "parquet"])
def test_split_membership_is_fixed_and_each_part_reshuffles(kind, tmp_path):
    numbers(60).to_parquet(tmp_path / "x.parquet")

    def parts(run_seed, **options):
        ds.config.set_seed(run_seed)
        whole = {
            "source": lambda: numbers(60),
            "stream": lambda: numbers(90).filter(lambda x: x < 60, "x"),
            "concat": lambda: numbers(30) + numbers(30).map(lambda x: x + 30),
            "parquet": lambda: ds.ParquetDataset(tmp_path / "x.parquet"),
        }[kind]()
        return whole.split([0.75, 0.25], **options)

    train, validation = parts(1)
    first, second = values(train), values(train)
    assert first != second
    assert (
        sorted(first)
        == sorted(second)
        == sorted(values(parts(2)[0]))
        != sorted(values(parts(1, seed=5)[0]))
    )
    assert sorted(first + values(validation)) == list(range(60))
    shards = []
    for rank in range(3):
        part = parts(rank)[0]
        part.use_sampler(ds.DistributedSampler(3, rank))
        shards += values(part)
    assert sorted(shards) == sorted(first)


@pytest.mark.parametrize("method", ["take", "skip"])
def test_take_or_skip_after_a_shuffle_points_to_split(method):
    with pytest.warns(UserWarning, match=r"split\(\)"):
        getattr(numbers(), method)(3)


def test_ranks_learn_before_their_first_batch_that_steps_may_differ(recwarn):
    shard = numbers(num_shards=2, shard_id=0)
    shard.filter(bool, "x").repeat().take(9).create_tuple_iterator()
    assert not recwarn
    with pytest.warns(UserWarning, match="'filter' comes after sharding"):
        shard.filter(bool, "x").batch(2).create_tuple_iterator()
    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    with pytest.warns(UserWarning, match="'skip bad rows' comes after sharding"):
        shard.create_tuple_iterator()


def test_more_ranks_than_rows_still_make_equal_steps():
    assert [values(numbers(2, shuffle=False, num_shards=5, shard_id=i)) for i in range(5)] == [
        [0],
        [1],
        [0],
        [1],
        [0],
    ]


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: numbers(sampler=[10]), "index 10 is out of range"),
        (lambda: numbers(sampler=[-1]), "row numbers"),
        (lambda: numbers(sampler=3), "must be a Sampler"),
        (lambda: numbers(sampler=ds.SequentialSampler(10)), "start_index"),
        (lambda: numbers(sampler=ds.WeightedRandomSampler([1, 0], 2, False)), "positive weight"),
        (lambda: ds.WeightedRandomSampler([0, 0]), "not all zero"),
        (lambda: values(numbers(sampler=iter([1, 99]))), "gave 99, not a row number below 10"),
        (lambda: numbers().split([3, 3]), "add up to 6"),
        (lambda: numbers(num_shards=2, shard_id=0).split([2, 3]), "before sharding"),
    ],
)
def test_mistakes(make, text):
    with pytest.raises((TypeError, ValueError, ds.PipelineError), match=text):
        make()
