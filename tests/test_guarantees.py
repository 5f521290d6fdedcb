"""The guarantees in docs/architecture.md, over generated pipelines."""

import json
import pickle
import random
from itertools import islice, zip_longest

import numpy as np
import pytest

import minddata as ds
from minddata.engine import pacing
from minddata.export import groups
from minddata.plan import nodes
from tests import fuzz_schedules, generated, generated_flows, reference
from tests.support import assert_same_rows, fix_morsel_rows, rows


@pytest.fixture(scope="module")
def make(folder, tmp_path_factory):
    stored = tmp_path_factory.mktemp("stored")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "GROUP_BYTES", 3000)
        generated.write_stored_sources(stored, folder)
    generated_flows.write_stored_source(stored)

    def build(seed, **options):
        """Odd seeds vary the nodes, and even ones the ops."""
        ds.config.set_seed(seed)
        if seed % 2:
            return generated_flows.pipeline(seed, stored, **options)
        return generated.pipeline(seed, folder, stored)

    return build


@pytest.mark.parametrize("seed", range(1000, 1350))
def test_optimising_changes_no_bit(make, seed):
    data = make(seed)
    for epoch in range(2):
        delivered = rows(data)
        assert_same_rows(delivered, reference.run(data, seed, epoch))
        assert data._plan.length in (None, len(delivered))


@pytest.mark.parametrize("seed", range(400, 500))
def test_rows_fit_the_inferred_schema(make, seed):
    data = make(seed)
    size, delivered = len(data), rows(data)
    assert len(delivered) == size
    for row in delivered:
        for name, field in data.schema.items():
            assert field.dtype in ("unknown", ds.DataType(row[name].dtype))
            if field.shape is not None:
                pairs = zip(field.shape, row[name].shape, strict=True)
                assert all(planned in (None, size) for planned, size in pairs)


@pytest.mark.parametrize("seed", range(2000, 2120))
def test_workers_and_morsels_change_nothing(make, seed, monkeypatch):
    def three_epochs(workers, morsel_rows):
        ds.config.set_num_parallel_workers(workers)
        fix_morsel_rows(monkeypatch, morsel_rows)
        if workers == 5:  # any two finished jobs are over the budget
            monkeypatch.setattr(pacing.Pacing, "is_over_budget", lambda p: len(p.finished) > 1)
        iterator = make(seed).create_dict_iterator(output_numpy=True)
        return [row for _ in range(3) for row in iterator]

    expected = three_epochs(1, 1)
    for workers, morsel_rows in [(2, 3), (3, 64), (5, 2)]:
        assert_same_rows(three_epochs(workers, morsel_rows), expected)


def test_erratic_scheduling_changes_nothing(tmp_path):
    generated_flows.write_stored_source(tmp_path)
    for seed in range(40):
        fuzz_schedules.try_schedule(seed, tmp_path)


@pytest.mark.parametrize("seed", range(3001, 3081, 2))
def test_processes_change_nothing(make, seed):
    assert_same_rows(rows(make(seed, in_processes=True)), rows(make(seed)))


@pytest.mark.parametrize("seed", [*range(4001, 4220, 2), *range(4000, 4060, 2)])
def test_resume_is_exact_at_any_step(make, seed, monkeypatch):
    rng = random.Random(seed)
    fix_morsel_rows(monkeypatch, rng.choice([1, 3, 64]))
    iterator = make(seed).create_dict_iterator(output_numpy=True)
    delivered, states = [], [(0, iterator.state_dict())]
    for _ in range(2):
        for row in iterator:
            delivered.append(row)
            states.append((len(delivered), iterator.state_dict()))
        states.append((len(delivered), iterator.state_dict()))

    for done, state in states[: -1 : len(states) // 60 + 1]:  # or long ones take minutes
        fix_morsel_rows(monkeypatch, rng.choice([1, 2, 64]))
        resumed = make(seed).create_dict_iterator(output_numpy=True)
        ds.config.set_seed(seed + 1)
        resumed.load_state_dict(json.loads(json.dumps(state)))
        rest = list(islice(resumed, 1))
        if rest:  # and once more, from the resumed run's own state
            resumed.load_state_dict(json.loads(json.dumps(resumed.state_dict())))
            rest += resumed
        rest += resumed if state["epoch"] == 0 else []
        assert_same_rows(rest, delivered[done:])


@pytest.mark.parametrize("seed", range(60))
def test_ranks_partition_one_global_order_and_resume_on_any_number(seed):
    rng = random.Random(seed)
    count, tail = rng.randint(8, 60), rng.choice(["exact", "pad", "drop"])

    def ranks(world, state=None):
        batch = rng.randint(1, 4)
        for rank in range(world):
            ds.config.set_seed(seed)
            sampler = ds.DistributedSampler(world, rank, seed % 3 > 0, shard_tail=tail)
            if seed % 2:
                sampler.add_child(ds.RandomSampler(replacement=True))
            data = ds.NumpySlicesDataset({"x": np.arange(count)}, sampler=sampler)
            data = data.map(lambda x, rng: [x, rng.integers(1 << 40)]).batch(batch)
            iterator = data.create_tuple_iterator(output_numpy=True)
            if state:
                iterator.load_state_dict(state)
            yield iterator

    def in_turns(iterators, steps=None):
        shares = [[row for (x,) in islice(each, steps) for row in x.tolist()] for each in iterators]
        assert tail == "exact" or len(set(map(len, shares))) == 1
        return [row for turn in zip_longest(*shares) for row in turn if row is not None]

    whole, seen, state = in_turns(ranks(1)), [], None
    for steps in 1, 1, None:
        iterators = list(ranks(rng.randint(1, 4), state))
        seen += in_turns(iterators, steps)
        state = iterators[0].state_dict()
        if state["epoch"]:
            break
    assert seen[:count] == whole[: len(seen)]
    assert {"exact": len(seen) == count, "pad": len(seen) >= count, "drop": len(seen) > count - 4}[
        tail
    ]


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


@pytest.mark.parametrize("seed", range(720, 800))
def test_export_loses_nothing(make, seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(groups, "GROUP_BYTES", rng.choice([1, 5000, 1 << 20]))
    data = make(seed)
    expected, fields = reference.run(data, seed), dict(data.schema)
    for _ in range(data._plan.batch_depth):
        batches = [zip(*batch.values(), strict=True) for batch in expected]
        expected = [dict(zip(fields, row, strict=True)) for batch in batches for row in batch]
        fields = {name: field.unbatched() for name, field in fields.items()}

    file_type, reader = rng.choice([("parquet", ds.ParquetDataset), ("ipc", ds.ArrowDataset)])
    data.save(tmp_path / "out", rng.choice([1, 1, 3]), file_type)
    back = reader(tmp_path / "out", shuffle=False)

    assert_same_rows(rows(back), expected)
    assert list(back.schema) == list(fields)
    for name, field in fields.items():
        assert field.shape is None or field.dtype == "unknown" or back.schema[name] == field


@pytest.mark.parametrize("seed", range(880, 940, 2))
def test_plans_pickle(make, seed):
    data = make(seed)
    if data._plan.runs_user_code:  # lambdas do not
        data = ds.Dataset(data._plan.find(nodes.Read)[0])
    rows(data)
    assert_same_rows(rows(pickle.loads(pickle.dumps(data))), rows(data))
