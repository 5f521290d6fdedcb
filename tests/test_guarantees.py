"""The guarantees in docs/architecture.md, over generated pipelines."""

import pickle
import random

import numpy as np
import pytest

import minddata as ds
from minddata.export import groups
from minddata.plan import nodes
from tests import generated, reference
from tests.support import assert_same_rows, fix_morsel_rows, rows


@pytest.fixture(scope="module")
def make(folder, tmp_path_factory):
    stored = tmp_path_factory.mktemp("stored")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "GROUP_BYTES", 3000)
        generated.write_stored_sources(stored, folder)

    def build(seed):
        ds.config.set_seed(seed)
        return generated.pipeline(seed, folder, stored)

    return build


@pytest.mark.parametrize("seed", range(400))
def test_optimising_changes_no_bit(make, seed):
    data = make(seed)
    for epoch in range(2):
        delivered = rows(data)
        assert_same_rows(delivered, reference.run(data, seed, epoch))
        assert len(delivered) == len(data)


@pytest.mark.parametrize("seed", range(400, 500))
def test_rows_fit_the_inferred_schema(make, seed):
    data = make(seed)
    delivered = rows(data)
    assert len(delivered) == len(data)
    for row in delivered:
        for name, field in data.schema.items():
            assert field.dtype in ("unknown", ds.DataType(row[name].dtype))
            if field.shape is not None:
                pairs = zip(field.shape, row[name].shape, strict=True)
                assert all(planned in (None, size) for planned, size in pairs)


@pytest.mark.parametrize("seed", range(500, 620))
def test_workers_and_morsels_change_nothing(make, seed, monkeypatch):
    def three_epochs(workers, morsel_rows):
        ds.config.set_num_parallel_workers(workers)
        fix_morsel_rows(monkeypatch, morsel_rows)
        iterator = make(seed).create_dict_iterator(output_numpy=True)
        return [row for _ in range(3) for row in iterator]

    expected = three_epochs(1, 1)
    for workers, morsel_rows in [(2, 3), (5, 2), (3, 64)]:
        assert_same_rows(three_epochs(workers, morsel_rows), expected)


@pytest.mark.parametrize("seed", range(620, 720))
def test_a_delivered_batch_belongs_to_the_user(make, seed):
    data = make(seed)
    expected = [reference.run(data, seed, epoch) for epoch in range(2)]
    expected = pickle.loads(pickle.dumps(expected))  # apart from the source's own arrays
    iterator = data.create_dict_iterator(output_numpy=True)
    for wanted in expected:
        kept = list(iterator)
        for row, wanted_row in zip(kept, wanted, strict=True):
            for name, array in row.items():
                assert_same_rows([{name: array}], [{name: wanted_row[name]}])
                array[...] = np.ones((), array.dtype)


@pytest.mark.parametrize("seed", range(720, 880))
def test_export_loses_nothing(make, seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(groups, "GROUP_BYTES", rng.choice([1, 5000, 1 << 20]))
    data = make(seed)
    expected, fields = reference.run(data, seed), dict(data.schema)
    for _ in data._plan.find(nodes.Batch):
        batches = [zip(*batch.values(), strict=True) for batch in expected]
        expected = [dict(zip(fields, row, strict=True)) for batch in batches for row in batch]
        fields = {name: field.unbatched() for name, field in fields.items()}

    file_type, reader = rng.choice([("parquet", ds.ParquetDataset), ("ipc", ds.ArrowDataset)])
    data.save(tmp_path / "out", rng.choice([1, 1, 3]), file_type)
    back = reader(tmp_path / "out", shuffle=False)

    assert_same_rows(rows(back), expected)
    assert list(back.schema) == list(fields)
    for name, field in fields.items():
        assert field.shape is None or back.schema[name] == field


@pytest.mark.parametrize("seed", range(880, 920))
def test_plans_pickle(make, seed):
    data = make(seed)
    if data._plan.runs_user_code:  # lambdas do not
        data = ds.Dataset(data._plan.find(nodes.Read)[0])
    rows(data)
    assert_same_rows(rows(pickle.loads(pickle.dumps(data))), rows(data))
