"""Generated unshuffled pipelines, built by one script in both libraries."""

import random

import numpy as np
import pytest

import minddata
from tests.support import assert_same_rows

pytestmark = pytest.mark.peer
NAMES = ["id", "vector", "text"]


def row(number):
    return np.int32(number), np.arange(number % 4 + 1, dtype=np.float32), f"row {number}"


def source(ds, rng):
    count = rng.randint(8, 20)
    rows = [row(number) for number in range(count)]
    options = rng.choice(
        [
            {"shuffle": False},
            {"shuffle": False, "num_samples": 6},
            {"shuffle": False, "num_shards": 3, "shard_id": rng.randrange(3)},
            {"sampler": ds.SequentialSampler(2, 5)},
            {"sampler": ds.SubsetSampler([5, 1, 1, 7])},
            {"sampler": [6, 0, 3]},
        ]
    )
    columns = (
        np.arange(count, dtype=np.int32),
        np.ones((count, 3), np.float32),
        [r[2] for r in rows],
    )
    return rng.choice(
        [
            lambda: ds.GeneratorDataset(rows, NAMES, **options),
            lambda: ds.GeneratorDataset(lambda: iter(rows), NAMES),
            lambda: ds.NumpySlicesDataset(columns, NAMES, **options),
        ]
    )()


def grow(ds, rng, data):
    t, one = ds.transforms, {"num_parallel_workers": 1}
    return rng.choice(
        [
            lambda: data.map(lambda number: number + np.int32(1), **one),
            lambda: data.map(lambda v, n: (v * 2, n), ["vector", "id"], **one),
            lambda: data.map([t.PadEnd([5], 7), t.Slice(slice(1, 4))], "vector", **one),
            lambda: data.map(t.Compose([t.Duplicate(), t.Concatenate()]), "vector", **one),
            lambda: data.map(t.Mask(t.Relational.GE, 1), "vector", **one).map(
                t.TypeCast("float32"), "vector", **one
            ),
            lambda: data.repeat(2).filter(lambda number: number != 3, ["id"], **one),
            lambda: data.repeat(rng.randint(1, 3)),
            lambda: data.take(rng.randint(3, 9)),
            lambda: data.repeat(2).skip(rng.randint(0, 2)),
            lambda: data + source(ds, rng),
            lambda: data.zip(source(ds, rng).rename(NAMES, ["a", "b", "c"])).project(NAMES),
        ]
    )()


def finish(ds, rng, data):
    size, drops = rng.randint(1, 3), rng.random() < 0.3

    def per_batch(ids, info):
        return ([each + info.get_batch_num() for each in ids],)

    return rng.choice(
        [
            lambda: data,
            lambda: data.map(lambda n: (int(n), float(n)), "id", ["int", "float"], 1),
            lambda: data.map(ds.transforms.OneHot(40), "id", num_parallel_workers=1),
            lambda: data.project(["text", "id"]).batch(size, drops).repeat(2),
            lambda: data.project("id").batch(lambda info: info.get_batch_num() + 1),
            lambda: (
                data.project("id")
                .map(ds.transforms.TypeCast("int64"))
                .batch(size, per_batch_map=per_batch)
            ),
            lambda: data.project(["id", "vector"]).padded_batch(size, drops, pad_info={}),
            lambda: data.project("vector").padded_batch(size, pad_info={"vector": ([80], -1)}),
            # MindSpore measures the first column, whichever is named.
            lambda: data.project(["vector", "id"]).bucket_batch_by_length(["vector"], [3], [2, 3]),
        ]
    )()


def observe(ds, seed):
    rng = random.Random(seed)
    data = source(ds, rng)
    for _ in range(rng.randint(0, 4)):
        data = grow(ds, rng, data)
    data = finish(ds, rng, data)
    rows = list(data.create_tuple_iterator(num_epochs=1, output_numpy=True))
    names = data.get_col_names()
    # MindSpore's own answer is no guide after bucketing or a filter, so its first row stands in.
    shapes = data.output_shapes() if ds is minddata else [list(each.shape) for each in rows[0]]
    types = data.output_types()[: len(names)]
    facts = names, data.get_dataset_size(), shapes, types, data.get_batch_size()
    return facts, [dict(zip(names, each, strict=True)) for each in rows]


@pytest.mark.parametrize("seed", range(200))
def test_same_rows_columns_dtypes_and_sizes(seed):
    peer = pytest.importorskip("mindspore.dataset")
    peer.config.set_num_parallel_workers(1)
    (facts, rows), (expected_facts, expected) = observe(minddata, seed), observe(peer, seed)
    assert_same_rows(rows, expected)
    assert facts == expected_facts
