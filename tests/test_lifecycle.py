"""Exit, Ctrl-C, kills, forks and threads. Time limits here only tell a hang from an end."""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.engine import processes
from tests.support import fix_morsel_rows, values

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork and signals")
HANG_SECONDS = 60

PRELUDE = """
import os, signal, subprocess, sys, time
import numpy as np
import minddata as ds
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
def stuck(x):
    if x >= 50:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(1000)
    return x
def blur_for_ever():
    import cv2
    os.write(1, b"%d\\n" % os.getpid())
    while True:
        cv2.blur(np.zeros((99, 99), np.uint8), (5, 5))
numbers = ds.NumpySlicesDataset(np.arange(100), shuffle=False)
in_processes = dict(python_multiprocessing=True, num_parallel_workers=2)
"""
STUCK = {
    "threads": "list(numbers.map(stuck))",
    "processes": "list(numbers.map(stuck, **in_processes))",
    "generator": "list(ds.GeneratorDataset(lambda: map(stuck, range(99)), 'x'))",
    "inside C++": "list(numbers.map(lambda x: x < 50 or blur_for_ever()))",
    "record batches": "numbers.map(stuck).to_record_batches().read_all()",
    "spilling cache": "list(numbers.map(stuck, cache=ds.DatasetCache(1, spilling=True)))",
}


def eventually(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


def threads():
    return sum(thread.name == "minddata" for thread in threading.enumerate())


def numbers(count=500, **options):
    return ds.NumpySlicesDataset(np.arange(count), **{"shuffle": False} | options)


@contextmanager
def script(text, folder):
    """It runs in `folder`, which is its place for temporary files too."""
    command = [sys.executable, "-c", PRELUDE + text]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as process:
        watchdog = threading.Timer(HANG_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


@pytest.mark.parametrize("case", STUCK)
def test_ctrl_c_ends_the_script_and_its_workers(case, tmp_path):
    with script(STUCK[case], tmp_path) as process:
        busy = int(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
        eventually(lambda: not is_running(busy))
    assert not list(tmp_path.iterdir())


def test_ctrl_c_is_noticed_when_it_reaches_another_thread(tmp_path):
    text = "list(numbers.map(lambda x: (time.sleep(0.1), signal.raise_signal(2), stuck(50))))"
    with script(text, tmp_path) as process:
        assert process.wait() == -signal.SIGINT


@pytest.mark.parametrize(("ending", "status"), [("", 0), ("1 / 0", 1)])
def test_exit_with_live_iterators_that_are_stuck(ending, status, tmp_path):
    text = f"""
ds.engine.pacing.FIRST_MORSEL_ROWS = 1
live = [iter(numbers.skip(49).map(stuck, **each)) for each in ({{}}, in_processes)]
for each in live:
    next(each)
time.sleep(0.1)
{ending}
"""
    with script(text, tmp_path) as process:
        _, errors = process.communicate(timeout=HANG_SECONDS)  # workers hold the pipes too
    assert process.returncode == status
    assert errors.splitlines()[-1:] == ["ZeroDivisionError: division by zero"] * status


def test_import_is_light_and_exit_is_clean_with_a_live_iterator(folder, tmp_path):
    text = f"""
assert not {{"numba", "PIL", "pandas", "tqdm", "torch"}} & set(sys.modules)
iterator = iter(ds.ImageFolderDataset({str(folder)!r}, decode=True).repeat())
next(iterator)
"""
    with script(text, tmp_path) as process:
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_killed_parent_leaves_no_process_and_no_file(tmp_path):
    text = """
def starts_a_program(x):
    os.write(1, b"%d %d\\n" % (os.getpid(), subprocess.Popen(["sleep", "1000"]).pid))
    time.sleep(1000)
spilled = numbers.map(abs, cache=ds.DatasetCache(1, spilling=True))
list(spilled.map(starts_a_program, **in_processes))
"""
    with script(text, tmp_path) as process:
        pids = process.stdout.readline().split()
        assert len(pids) == 2 and all(map(is_running, pids))
        assert "/dev/shm" not in Path(f"/proc/{pids[0]}/maps").read_text()
    eventually(lambda: not any(map(is_running, pids)))
    assert not list(tmp_path.iterdir())


def in_processes(function, count=40):
    return numbers(count).map(function, num_parallel_workers=2, python_multiprocessing=True)


def test_a_killed_worker_is_an_error_though_its_child_holds_the_line():
    def dies(x):
        if os.fork() == 0:
            time.sleep(2 * HANG_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    with ThreadPoolExecutor() as other, pytest.raises(ds.PipelineError, match="status -9"):
        other.submit(values, in_processes(dies, 1)).result(HANG_SECONDS)


@pytest.mark.parametrize("method", ["pair", "send"])
def test_no_descriptors_or_memory_for_a_worker_is_an_error_and_no_bad_row(method, monkeypatch):
    def exhausted(*_):
        raise OSError("too many open files")

    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    monkeypatch.setattr(processes._workers, "idle", [])
    monkeypatch.setattr(processes.Channel, method, exhausted)
    with pytest.raises(ds.PipelineError, match=r"^a worker process cannot be used.*too many"):
        values(in_processes(abs, 1))


def test_close_ends_a_worker_that_is_stuck(monkeypatch):
    fix_morsel_rows(monkeypatch, 1)
    monkeypatch.setattr(processes, "_ABANDONED_SECONDS", 0)
    iterator = iter(in_processes(lambda x: time.sleep(1000 * int(x)) or x, 2))
    next(iterator)
    iterator.close()
    eventually(lambda: not threads())
    assert processes._workers.all <= set(processes._workers.idle)


@pytest.mark.parametrize("kind", ["function", "source", "cache"])
def test_close_stops_users_code_at_the_next_row(kind, monkeypatch):
    fix_morsel_rows(monkeypatch, 100)
    ds.config.set_num_parallel_workers(1)
    calls, closed = [], threading.Event()

    def waits(x):
        calls.append(x)
        closed.wait(HANG_SECONDS)
        return x

    data = {
        "function": numbers().map(waits),
        "source": ds.GeneratorDataset(lambda: map(waits, range(500)), "x"),
        "cache": numbers().map(waits).cache(),
    }[kind]
    iterator = iter(data)
    with ThreadPoolExecutor() as other:
        waiting = other.submit(next, iterator)
        eventually(lambda: calls)
        iterator.close()
        with pytest.raises(RuntimeError, match="closed"):
            waiting.result(HANG_SECONDS)
    closed.set()
    eventually(lambda: not threads())
    assert len(calls) == 1


def test_an_interrupted_iterator_goes_on_without_losing_a_row(monkeypatch):
    iterator, as_rows = iter(numbers()), ds.dataset.iterators.TupleIterator._as_rows
    interrupts = itertools.cycle([False, True])

    def interrupted(self, columns):
        if next(interrupts):
            raise KeyboardInterrupt
        return as_rows(self, columns)

    fix_morsel_rows(monkeypatch, 100)
    monkeypatch.setattr(ds.dataset.iterators.TupleIterator, "_as_rows", interrupted)
    seen = []
    for _ in range(9):
        with suppress(KeyboardInterrupt):
            seen.extend(int(x) for (x,) in iterator)
    assert seen == list(range(500))


@pytest.mark.parametrize(("kind", "breaks"), [("plain", 1000), ("stream", 100), ("processes", 50)])
def test_early_breaks_leave_everything_flat(kind, breaks):
    ds.config.set_num_parallel_workers(2)
    data = {
        "plain": numbers(1000),
        "stream": ds.GeneratorDataset(itertools.count, "x").filter(bool),
        "processes": in_processes(abs),
    }[kind].batch(2)

    def held_after(count):
        for turn in range(count):
            for _ in data if turn % 10 else data.to_record_batches():
                break
        eventually(lambda: not threads())
        return len(os.listdir("/proc/self/fd")), sys.getallocatedblocks()

    gc.disable()  # nothing may wait for the collector
    try:
        (descriptors, objects), workers = held_after(20), len(processes._workers.all)
        after = held_after(breaks)
    finally:
        gc.enable()
    new_workers = len(processes._workers.all) - workers
    assert new_workers <= 4
    assert after[0] <= descriptors + 3 * new_workers + workers  # a region is mapped on first use
    assert after[1] < objects + 2000 + breaks


def test_passes_from_several_threads_are_the_epochs_that_one_thread_gets(folder):
    def pictures():
        ds.config.set_seed(1)
        data = ds.ImageFolderDataset(folder, decode=True).cache()
        return data.map(vision.RandomCrop(4)).batch(3)

    data = pictures()
    expected = [values(data) for _ in range(8)]
    with ThreadPoolExecutor(8) as others:
        assert sorted(others.map(values, [pictures()] * 8)) == sorted(expected)
    data = pictures()
    in_turns = [[row[0].tolist() for row in rows] for rows in zip(data, data, data, strict=True)]
    assert list(map(list, zip(*in_turns, strict=True))) == expected[:3]


def test_threads_may_share_one_iterator(monkeypatch):
    fix_morsel_rows(monkeypatch, 3)
    iterator = iter(numbers(3000))
    with ThreadPoolExecutor(4) as others:
        shares = others.map(lambda _: [int(x) for (x,) in iterator], range(4), timeout=HANG_SECONDS)
        assert sorted(x for share in shares for x in share) == list(range(3000))


def test_a_serial_source_stays_serial_under_several_iterators():
    class Seeking:
        def __len__(self):
            return 40

        def __getitem__(self, index):
            self.offset = index
            time.sleep(0.0005)
            return self.offset

    with ThreadPoolExecutor(3) as others:
        passes = others.map(values, [ds.GeneratorDataset(Seeking(), "x", shuffle=False)] * 3)
        assert list(passes) == [list(range(40))] * 3


def holds_in_a_fork(condition):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(HANG_SECONDS)
            os._exit(0 if condition() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("make", [numbers, lambda: in_processes(abs, 500)])
def test_a_live_iterator_goes_on_in_a_forked_child(make):
    iterator = iter(make())
    next(iterator)
    assert holds_in_a_fork(lambda: [int(x) for (x,) in iterator] == list(range(1, 500)))
    assert len(list(iterator)) == 499


def test_a_parents_arrow_reader_is_refused_in_a_forked_child():
    reader = numbers().repeat().to_record_batches()
    reader.read_next_batch()

    def is_refused():
        with pytest.raises(RuntimeError, match="after the fork"):
            for _ in reader:
                pass
        return True

    assert holds_in_a_fork(is_refused)


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_fork_finds_no_lock_held(is_cached):
    """As that of numba's compiler would be, or that of a cache that is being filled."""
    lock = threading.Lock()

    def locking(x):
        with lock:
            time.sleep(0.1)
        return x

    data = numbers(2).map(locking, num_parallel_workers=1)
    data = data.cache() if is_cached else data
    with ThreadPoolExecutor() as other:
        in_parent = other.submit(values, data)
        eventually(lambda: lock.locked() or in_parent.done())
        assert holds_in_a_fork(lambda: values(data) == [0, 1])
        assert in_parent.result(HANG_SECONDS) == [0, 1]


def test_a_pipeline_works_in_torchs_loader_workers(tmp_path):
    pytest.importorskip("torch")
    text = """
import torch
class Shard(torch.utils.data.IterableDataset):
    def __iter__(self):
        info = torch.utils.data.get_worker_info()
        data = ds.NumpySlicesDataset(np.arange(20), num_shards=2, shard_id=info.id)
        return iter(data.map(lambda x: 2 * x, **in_processes).to_torch())
live = iter(numbers.map(abs, **in_processes).repeat())
next(live)
loader = torch.utils.data.DataLoader(Shard(), None, num_workers=2, multiprocessing_context="fork")
assert sorted(int(x) for (x,) in loader) == list(range(0, 40, 2))
assert int(next(live)[0]) == 1
"""
    with script(text, tmp_path) as process:
        _, errors = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 0, errors
