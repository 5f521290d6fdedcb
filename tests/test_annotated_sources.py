"""What every source of dataset_files.py gets from the engine."""

import itertools
import json
import pickle
from functools import partial

import pytest

import minddata as ds
from minddata import vision
from tests.dataset_files import SOURCES
from tests.support import assert_same_rows, rows


@pytest.fixture(params=SOURCES)
def make(request, tmp_path):
    return partial(SOURCES[request.param], ds, tmp_path / "data")


def places(found, plain):
    def key(row):
        return repr([value.tolist() for value in row.values()])

    return [list(map(key, plain)).index(key(row)) for row in found]


def test_shuffles_by_default_and_anew_each_epoch(make):
    ds.config.set_seed(1)
    plain, shuffled = rows(make(shuffle=False)), make()
    first, second = places(rows(shuffled), plain), places(rows(shuffled), plain)
    assert sorted(first) == sorted(second) == list(range(7))
    assert first != second


def test_shards_and_samplers(make):
    plain = rows(make(shuffle=False))
    assert places(rows(make(shuffle=False, num_shards=3, shard_id=1)), plain) == [1, 4, 0]
    assert places(rows(make(shuffle=False, num_samples=2)), plain) == [0, 1]
    shards = [rows(make(num_shards=3, shard_id=i, shard_tail="exact")) for i in range(3)]
    assert sorted(places(itertools.chain(*shards), plain)) == list(range(7))
    sampled = make()
    sampled.use_sampler(ds.SubsetSampler([5, 0, 5]))
    assert places(rows(sampled), plain) == [5, 0, 5]


def test_resumes(make):
    ds.config.set_seed(2)
    iterator = make().create_dict_iterator(output_numpy=True)
    list(itertools.islice(iterator, 3))
    resumed = make().create_dict_iterator(output_numpy=True)
    resumed.load_state_dict(json.loads(json.dumps(iterator.state_dict())))
    rest = list(resumed)
    assert len(rest) == 4
    assert_same_rows(rest, rows(make())[3:])


@pytest.mark.parametrize("spilling", [False, True])
def test_cache(make, spilling):
    cached = make(shuffle=False, cache=ds.DatasetCache(1, spilling=spilling))
    assert_same_rows(rows(cached), rows(make(shuffle=False)))


@pytest.mark.parametrize("name", ["rows.parquet", "rows.arrow"])
def test_export_loses_nothing(make, tmp_path, name):
    data = make(shuffle=False)
    is_parquet = name.endswith("parquet")
    (data.to_parquet if is_parquet else data.to_ipc)(tmp_path / name)
    stored = (ds.ParquetDataset if is_parquet else ds.ArrowDataset)(tmp_path / name, shuffle=False)
    assert stored.schema == data.schema
    assert_same_rows(rows(stored), rows(data))


def test_rows_belong_to_the_user_and_the_dataset_pickles(make):
    data = make(shuffle=False)
    for row in rows(data):
        for value in row.values():
            value[...] = 1
    assert_same_rows(rows(pickle.loads(pickle.dumps(data))), rows(make(shuffle=False)))


@pytest.mark.parametrize("name", [n for n in SOURCES if n.startswith(("coco", "voc", "manifest"))])
def test_decode_equals_a_later_map_even_after_export(name, tmp_path):
    SOURCES[name](ds, tmp_path, shuffle=False).to_parquet(tmp_path / "rows.parquet")
    later = ds.ParquetDataset(tmp_path / "rows.parquet", shuffle=False)
    for column in {"image", "target"} & set(later.schema):
        later = later.map(vision.Decode(), column)
    decoded = rows(SOURCES[name](ds, tmp_path, shuffle=False, decode=True))
    assert decoded[0]["image"].shape == (12, 20, 3)
    assert_same_rows(decoded, rows(later))
