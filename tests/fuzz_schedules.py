"""Generated pipelines under erratic scheduling: `python -m tests.fuzz_schedules --seconds 600`.

A hang ends the run with the stacks of all threads.
"""

import argparse
import faulthandler
import itertools
import random
import sys
import tempfile
import time
from pathlib import Path

import pytest

import minddata as ds
from minddata.engine.pacing import Pacing
from tests import generated_flows
from tests.support import assert_same_rows, fix_morsel_rows


def epochs(seed, stored, workers):
    ds.config.set_seed(seed)
    ds.config.set_num_parallel_workers(workers)
    iterator = generated_flows.pipeline(seed, stored).create_dict_iterator(output_numpy=True)
    return [row for _ in range(3) for row in itertools.islice(iterator, 300)]


def try_schedule(seed, stored):
    rng, interval = random.Random(seed), sys.getswitchinterval()
    expected, pressure = epochs(seed, stored, 1), rng.choice([0.3, 1])
    with pytest.MonkeyPatch.context() as patch:
        fix_morsel_rows(patch, rng.choice([1, 2, 5, 64]))
        patch.setattr(
            Pacing, "is_over_budget", lambda p: len(p.finished) > 1 and rng.random() < pressure
        )
        ds.config.set_prefetch_size(rng.choice([1, 2, 16]))
        sys.setswitchinterval(rng.choice([1e-6, 1e-4, interval]))
        try:
            assert_same_rows(epochs(seed, stored, rng.randint(1, 8)), expected)
        finally:
            sys.setswitchinterval(interval)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    end, seed = time.monotonic() + args.seconds, args.first_seed
    with tempfile.TemporaryDirectory() as folder:
        generated_flows.write_stored_source(Path(folder))
        while time.monotonic() < end:
            print(seed, end="\r", flush=True)
            faulthandler.dump_traceback_later(120, exit=True)
            try_schedule(seed, Path(folder))
            seed += 1
    print(f"{seed - args.first_seed} pipelines gave the rows of one worker")
