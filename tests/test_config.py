"""The settings."""

import os

import pytest

from minddata import config

DEFAULTS = {
    "seed": 5489,
    "shard_seed": 0,
    "prefetch_size": 16,
    "shuffle_bytes": 2**30,
    "jpeg_index_bytes": 2**30,
    "max_image_pixels": 2**30,
    "max_record_bytes": 2**30,
    "max_nesting": 64,
    "error_samples_mode": config.ErrorSamplesMode.RETURN,
}
NAMES = [name.removeprefix("get_") for name in vars(config) if name.startswith("get_")]


def everything():
    return {name: getattr(config, f"get_{name}")() for name in NAMES}


def test_defaults():
    found = everything()
    assert 1 <= found.pop("num_parallel_workers") <= os.cpu_count()
    assert found == DEFAULTS


@pytest.mark.parametrize("name", NAMES)
def test_a_setter_changes_its_own_setting_or_refuses(name):
    value = config.ErrorSamplesMode.SKIP if name == "error_samples_mode" else 333
    expected, setter = everything() | {name: value}, getattr(config, f"set_{name}")
    setter(value)
    for wrong in -1, 1.5, "1", None:
        with pytest.raises((TypeError, ValueError)):
            setter(wrong)
    assert everything() == expected


@pytest.mark.parametrize("setter", [config.set_enable_shared_mem, config.set_numa_enable])
def test_knobs_with_nothing_to_tune_check_their_argument(setter):
    setter(False)
    with pytest.raises(TypeError):
        setter("no")
