"""Splits, shards and shuffles in any sequence, checked by counting rows alone."""

import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.storage import parquet
from tests.support import values


def source(rng, count, path, monkeypatch):
    """Each way to reach rows: by row, by group, by run of groups, and from users' code."""
    table, shuffle = pa.table({"id": range(count)}), rng.random() < 0.5
    kind = rng.choice(["memory", "code", "ipc", "stream", "groups", "groups", "huge groups"])
    if kind == "memory":
        return ds.NumpySlicesDataset({"id": range(count)}, shuffle=shuffle)
    if kind == "code":
        return ds.GeneratorDataset(range(count), "id", shuffle=shuffle)
    if kind in ("ipc", "stream"):
        options = pa.ipc.IpcWriteOptions(compression="zstd" if kind == "stream" else None)
        with pa.ipc.new_stream(path, table.schema, options=options) as writer:
            writer.write_table(table, rng.randint(1, 20))
        return ds.ArrowDataset(path, shuffle=shuffle)
    if kind == "huge groups":
        monkeypatch.setattr(parquet, "HUGE_GROUP_BYTES", 100)
        monkeypatch.setattr(parquet, "PIECE_BYTES", 60)
    pq.write_table(table, path, rng.randint(1, 40), use_dictionary=False)
    return ds.ParquetDataset(path, shuffle=shuffle)


def ids(data):
    found = values(data)
    assert len(found) == len(data)
    return Counter(found)


def narrowed(rng, data, members):
    """One part of a split, and its rows."""
    first = rng.randint(1, len(members) - 1)
    parts = data.split([first, len(members) - first], rng.random() < 0.5)
    found = [ids(part) for part in parts]
    assert (found[0] + found[1], len(found[0])) == (members, first)
    return rng.choice(list(zip(parts, found, strict=True)))


@pytest.mark.parametrize("seed", range(200))
def test_no_row_is_lost_or_doubled(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    ds.config.set_seed(seed)
    ds.config.set_shuffle_bytes(rng.choice([1, 500, 1 << 30]))
    count = rng.randint(2, 120)
    data, members = source(rng, count, tmp_path / "rows", monkeypatch), Counter(range(count))
    for step in rng.choices(["split", "split", "sampler", "map", "cache"], k=rng.randint(0, 5)):
        if step == "split" and len(members) > 1:
            data, members = narrowed(rng, data, members)
        elif step == "sampler":
            data.use_sampler(rng.choice([ds.RandomSampler, ds.SequentialSampler])())
        else:
            data = data.cache() if step == "cache" else data.map(lambda x: x)
        assert ids(data) == members

    world, shuffle = rng.randint(1, 5), rng.random() < 0.7
    tail, shares = rng.choice(["exact", "pad", "drop"]), []
    data.set_epoch(rng.randrange(3))
    for rank in range(world):
        data.use_sampler(ds.DistributedSampler(world, rank, shuffle, shard_tail=tail))
        shares.append(ids(data))
    together, size = sum(shares, Counter()), len(members)
    total = {"exact": size, "pad": size + -size % world, "drop": size - size % world}[tail]
    assert together.keys() <= members.keys()
    assert (together.total(), len(together)) == (total, min(total, size))
