"""How work is cut into morsels, and how much of it waits."""

import threading
import time

import numpy as np
import pytest

import minddata as ds
from minddata.core.pool import Pool
from minddata.engine.pacing import Pacing

BATCH_BYTES = 64 * 3 * 224 * 224 * 4


def jobs_in_flight(pacing):
    jobs = 0
    while pacing.has_room(jobs, jobs * pacing.items_per_job):
        jobs += 1
    return jobs


@pytest.mark.parametrize("workers", [1, 2, 16, 64])
def test_large_cheap_batches_keep_all_workers_busy(workers):
    pacing = Pacing(workers, 64, 65_536, 16)
    for _ in range(3):
        pacing.record(1, 0.02, BATCH_BYTES)
    assert (jobs_in_flight(pacing) - 1) * pacing.morsels_for(64) >= workers


def test_slow_rows_of_a_large_batch_go_one_by_one():
    pacing = Pacing(2, 256, 65_536, 16)
    pacing.record(1, 256 * 0.1, BATCH_BYTES)
    assert pacing.morsels_for(256) == 256


def test_the_queue_fills_only_once_morsels_have_their_size():
    pacing, queues = Pacing(2, 1, 65_536, 16), []
    for _ in range(6):
        queues.append(jobs_in_flight(pacing))
        pacing.record(pacing.items_per_job, 1e-4, pacing.items_per_job * 8)
    assert queues[:3] == [2, 2, 2] and queues[-1] == 16


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("size", [None, 1, 3])
def test_large_rows_in_memory_belong_to_the_user(shuffle, size):
    images = np.arange(6, dtype=np.uint8)[:, None] + np.zeros(300_000, np.uint8)
    data = ds.NumpySlicesDataset((images, np.arange(6)), shuffle=shuffle)
    for _ in range(2):
        for image, label in (data.batch(size) if size else data).create_tuple_iterator(
            None, 1, True
        ):
            assert (image == label[..., None]).all()
            image += 100


def test_the_last_batch_of_a_pass_is_shared_by_all_workers():
    pacing = Pacing(4, 64, 65_536, 16)
    pacing.record(1, 0.05, 1000)
    assert (pacing.morsels_for(64), pacing.morsels_for(64, is_last=True)) == (1, 4)
    assert pacing.morsels_for(2, is_last=True) == 1


def test_work_goes_on_when_the_stream_that_held_it_back_is_dropped():
    pool, stream = Pool(1), Pacing(1, 1, 1, 1)
    pool.brake(stream, lambda: True)
    task = pool.submit("test", lambda: 7)
    time.sleep(0.1)  # the worker sees the brake, and goes to sleep
    del stream
    giving_up = threading.Timer(20, pool.stop)
    giving_up.start()
    try:
        assert pool.wait(task) == 7
    finally:
        giving_up.cancel()
        pool.close()
