"""Random pipelines of every node, source protocol and sampler, over small rows of numbers."""

import random

import numpy as np
import pytest

import minddata as ds
from minddata import transforms
from minddata.export import groups

COLUMNS = ["id", "vector"]


def row(number):
    return number, np.arange(number % 4 + 1)


class Indexable:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return row(index)


class Stateful:
    """It cannot be replayed: where it starts is known only to its state."""

    def __init__(self, count):
        self.count = count

    def __iter__(self):
        return _Counter(self.count)


class _Counter:
    def __init__(self, count):
        self.count, self.given = count, 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.given == self.count:
            raise StopIteration
        self.given += 1
        return row(self.given - 1)

    def state_dict(self):
        return {"given": self.given}

    def load_state_dict(self, state):
        self.given = state["given"]


class Backwards(ds.Sampler):
    def __iter__(self):
        return iter(range(self.dataset_size - 1, -1, -1))


def write_stored_source(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "GROUP_BYTES", 60)
        ds.GeneratorDataset(Indexable(17), COLUMNS, shuffle=False).save(root / "numbers", 2)


def pipeline(seed, stored, in_processes=False, most=14):
    return _flow(random.Random(seed), stored, in_processes, 0).take(most)


def _flow(rng, stored, in_processes, depth):
    data = _source(rng, stored, in_processes)
    for _ in range(rng.randint(0, 2 if depth else 5)):
        make = rng.choice(_ROW_NODES + ([] if depth else _COMBINING))
        other = lambda: _flow(rng, stored, in_processes, depth + 1)  # noqa: E731
        data = make(rng, data, other, {"python_multiprocessing": in_processes})
    if not depth and rng.random() < 0.7:
        data = rng.choice(_BATCHING)(rng, data)
        for _ in range(rng.randint(0, 2)):
            data = rng.choice(_ORDERING)(rng, data, None, {})
    return data


def _sampler(rng, count):
    some = [rng.randrange(count) for _ in range(rng.randint(1, 9))]
    sampler = rng.choice(
        [
            ds.SequentialSampler(rng.randrange(count), rng.choice([None, 4])),
            ds.RandomSampler(rng.random() < 0.5, rng.choice([None, 7])),
            ds.SubsetSampler(some),
            ds.SubsetRandomSampler(some),
            ds.WeightedRandomSampler(
                [rng.random() for _ in range(count)], None, rng.random() < 0.5
            ),
            ds.PKSampler(2, 3, rng.random() < 0.5, "id"),
            Backwards(rng.choice([None, 5])),
        ]
    )
    if rng.random() < 0.6:
        return sampler
    outer = rng.choice([ds.DistributedSampler(2, 1, rng.random() < 0.5), ds.RandomSampler()])
    outer.add_child(sampler)
    return outer


def _source(rng, stored, in_processes):
    count = rng.randint(1, 18)
    options = {"shuffle": rng.choice([True, False]), "num_samples": rng.choice([None, None, 9])}
    if rng.random() < 0.3:
        tail = rng.choice(["pad", "drop", "exact"])
        options |= {"num_shards": 3, "shard_id": rng.randrange(3), "shard_tail": tail}
    workers = {"num_parallel_workers": 2, "python_multiprocessing": in_processes}
    ds.config.set_shuffle_bytes(rng.choice([1, 1 << 30]))
    rows = [row(number) for number in range(count)]
    columns = tuple(map(list, zip(*rows, strict=True)))
    return rng.choice(
        [
            lambda: ds.NumpySlicesDataset(columns, COLUMNS, **options),
            lambda: ds.NumpySlicesDataset(columns, COLUMNS, sampler=_sampler(rng, count)),
            lambda: ds.GeneratorDataset(Indexable(count), COLUMNS, **options, **workers),
            lambda: ds.GeneratorDataset(rows, COLUMNS, sampler=_sampler(rng, count), **workers),
            lambda: ds.GeneratorDataset(lambda: map(row, range(count)), COLUMNS, **options),
            lambda: ds.GeneratorDataset(iter(rows), COLUMNS, **options),
            lambda: ds.GeneratorDataset(Stateful(count), COLUMNS, **options),
            lambda: ds.ParquetDataset(stored / "numbers", **options),
            lambda: ds.PaddedDataset([dict(zip(COLUMNS, each, strict=True)) for each in rows]),
        ]
    )()


def _finite(data):
    return data.take(20) if data._plan.is_endless else data


def _noisy(vector, rng):
    vector += rng.integers(1000)
    return vector


def _branching(rng):
    ops = [
        transforms.Fill(3),
        transforms.Slice(slice(None, None, -1)),
        rng.choice([_noisy, transforms.Fill(5)]),
    ]
    return rng.choice([transforms.RandomApply, transforms.RandomChoice, transforms.RandomOrder])(
        ops
    )


def _split(rng, data, *_):
    data = _finite(data)
    is_steady = not data._plan.is_sharded and len(data) > 3
    if not is_steady or "filter" in data.explain() or "flat map" in data.explain():
        return data
    part = rng.choice(data.split([0.5, 0.5], rng.random() < 0.7))
    if rng.random() < 0.3:
        part.use_sampler(ds.DistributedSampler(2, 0))
    return part


def _cache(rng, data, *_):
    try:
        return data.cache()
    except ValueError:  # it is endless, or has random ops
        return data


def _flat_map(rng, data, *_):
    def expand(number, vector):
        inner = ds.GeneratorDataset(Indexable(int(number) % 3), COLUMNS)
        return inner.map(_noisy, "vector")

    data = _finite(data)
    return data.flat_map(expand) if len(data.take(1).filter(lambda *_: True)) else data


def _zip(rng, data, other, _):
    paired = data.zip(other().rename(COLUMNS, ["other id", "other vector"]))
    if rng.random() < 0.5:
        return paired.project(COLUMNS)
    return paired.map(lambda a, b: a + b, ["id", "other id"], "id").project(COLUMNS)


def _repeat(rng, data, *_):
    """For ever only if each pass has rows."""
    count = rng.choice([2, 3, None])
    may_be_empty = "filter" in data.explain() or "flat map" in data.explain() or not len(data)
    return data.repeat(count or (4 if may_be_empty else None))


_ORDERING = [
    lambda r, data, *_: data.shuffle(r.choice([2, 5, 30])),
    _repeat,
    lambda r, data, *_: data.take(r.randint(3, 15)),
    lambda r, data, *_: data.skip(r.randint(0, 4)),
]
_ROW_NODES = [
    *_ORDERING,
    lambda r, data, _, how: data.map(_noisy, "vector", None, r.choice([1, 2]), **how),
    lambda r, data, _, how: data.map(_branching(r), "vector", None, 2, **how),
    lambda r, data, *_: data.map([transforms.Duplicate(), transforms.Concatenate()], "vector"),
    lambda r, data, *_: _finite(data).filter(lambda number: number % 3, "id"),
    lambda r, data, *_: data.filter(lambda *_, rng: rng.random() < 0.7),
    _split,
    _cache,
    _flat_map,
]
_COMBINING = [lambda r, data, other, _: _finite(data) + other(), _zip] * 2


def _by_batch(ids, vectors, info):
    return ids[::-1], [each.sum() + info.get_batch_num() + info.get_epoch_num() for each in vectors]


_BATCHING = [
    lambda r, data: data.padded_batch(r.randint(1, 5), r.random() < 0.3, pad_info={}),
    lambda r, data: data.project("id").batch(r.randint(1, 5), r.random() < 0.3),
    lambda r, data: data.batch(r.randint(1, 5), per_batch_map=_by_batch),
    lambda r, data: data.padded_batch(
        lambda info: info.get_batch_num() % 3 + 1,
        r.random() < 0.3,
        pad_info={"vector": ([200], -1)},
    ),
    lambda r, data: _finite(data).bucket_batch_by_length(
        ["vector"], [2, 4], [2, 3, 4], drop_remainder=r.random() < 0.3
    ),
    lambda r, data: ds.GeneratorDataset(
        [row(4 * i) for i in range(9)], COLUMNS, batch_sampler=[[0, 5], [8], [2, 2, 7], [1, 3]]
    ).map(_noisy, "vector"),
]
