"""`shard="auto"` under each launcher's variables."""

import inspect

import pytest

import minddata as ds
from minddata.order import launchers
from tests.support import values


@pytest.fixture
def launch(monkeypatch):
    for name in sum(launchers._VARIABLES, ()):
        monkeypatch.delenv(name, raising=False)

    def with_variables(text):
        for pair in text.split():
            monkeypatch.setenv(*pair.split("="))

    return with_variables


def numbers(**options):
    return ds.NumpySlicesDataset(list(range(6)), shuffle=False, **options)


@pytest.mark.parametrize(
    "variables",
    [
        "WORLD_SIZE=3 RANK=1",
        "RANK_SIZE=3 RANK_ID=1",
        "OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_RANK=1",
        "PMI_SIZE=3 PMI_RANK=1",
        "SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=1",
        "SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0 WORLD_SIZE=3 RANK=1",
    ],
)
def test_rank_one_of_three(launch, variables):
    launch(variables)
    assert values(numbers(shard="auto")) == [1, 4]
    sampled = numbers()
    sampled.use_sampler(ds.DistributedSampler(shard="auto", shuffle=False))
    assert values(sampled) == [1, 4]


@pytest.mark.parametrize("variables", ["", "WORLD_SIZE=1", "SLURM_NTASKS=4 SLURM_PROCID=0"])
def test_a_lone_process_gets_all_rows(launch, variables):
    launch(variables)
    assert values(numbers(shard="auto")) == list(range(6))


@pytest.mark.parametrize(
    "variables", ["WORLD_SIZE=2", "WORLD_SIZE=2 RANK=2", "WORLD_SIZE=x RANK=0"]
)
def test_variables_that_name_no_rank(launch, variables):
    launch(variables)
    with pytest.raises(ValueError, match="WORLD_SIZE"):
        numbers(shard="auto")


def test_wrong_arguments():
    for options in ({"shard": 0}, {"shard": "auto", "num_shards": 2, "shard_id": 0}):
        with pytest.raises(ValueError, match="shard"):
            numbers(**options)


def test_every_source_that_shards_takes_it():
    classes = [each for each in vars(ds).values() if inspect.isclass(each)]
    arguments = [inspect.signature(each.__init__).parameters for each in classes]
    takes_it = ["shard" in each for each in arguments if "num_shards" in each]
    assert len(takes_it) > 15
    assert all(takes_it)
