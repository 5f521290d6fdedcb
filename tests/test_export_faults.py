import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.export import groups
from minddata.export.job import Target
from minddata.storage import atomic
from minddata.storage.locations import Location
from minddata.storage.lock import sole_writer
from tests.s3 import bucket, s3_server  # noqa: F401
from tests.support import assert_same_rows, rows, values
from tests.test_export import numbers, snapshot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals, limits and fork")
TARGETS = pytest.mark.parametrize("name", ["out.parquet", "out.arrow", "parquet", "arrow"])

# It stops for good in row 30, once it has begun to write, and says so.
STUCK = """
import glob, os, sys, time
import polars  # its signal handler restarts waits
import minddata as ds

target, forks = sys.argv[1], sys.argv[2:]
def stop(x):
    if x == 30:
        while not glob.glob(os.path.dirname(target) + "/**/.[op]*.tmp", recursive=True):
            time.sleep(0.01)
        if forks and not os.fork():
            print(flush=True)
            sys.stdin.read()
            os._exit(0)
        if not forks:
            print(flush=True)
        time.sleep(600)
    return x
data = ds.NumpySlicesDataset({"x": list(range(40))}, shuffle=False).batch(1).map(stop)
(data.to_ipc if target.endswith("arrow") else data.to_parquet)(target, overwrite=True)
"""
# The same, in the last row of a cache; the test adds the line that fills it.
CACHING = """
import sys, tempfile, time
import minddata as ds

target = sys.argv[1]
def stop(x):
    if x == 39_999:
        print(flush=True)
        time.sleep(600)
    return x
data = ds.NumpySlicesDataset({"x": range(40_000)}, shuffle=False).map(stop)
"""


def export(data, target, **options):
    (data.to_ipc if str(target).endswith("arrow") else data.to_parquet)(target, **options)


def read(target):
    reader = ds.ArrowDataset if str(target).endswith("arrow") else ds.ParquetDataset
    return reader(target, shuffle=False)


def hidden(root):
    return [path.name for path in root.rglob(".*")]


@contextmanager
def running(script, *arguments):
    """Once it has printed a line."""
    command = [sys.executable, "-c", script, *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes) as child:
        try:
            assert child.stdout.readline(), child.stderr.read()
            yield child
        finally:
            child.kill()


@pytest.mark.parametrize("when", ["20", "some-steps"])
def test_kills(when):
    command = [sys.executable, "-m", "tests.kill_exports", when]
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout.split()[0]) >= 20


@pytest.mark.parametrize("name", ["out.arrow", "parquet"])
def test_ctrl_c_leaves_the_old_data_and_no_temporary_file(tmp_path, name):
    export(numbers(3), tmp_path / name)
    with running(STUCK, tmp_path / name) as child:
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == -signal.SIGINT
    assert hidden(tmp_path) == []
    assert values(read(tmp_path / name)) == [0, 1, 2]


@pytest.mark.parametrize("name", ["out.parquet", "arrow"])
def test_a_second_writer_is_refused_until_the_first_is_killed(tmp_path, name):
    with running(STUCK, tmp_path / name, "and a forked child lives on") as child:
        before = hidden(tmp_path)
        with pytest.raises(BlockingIOError, match=f"another export is writing to .*{name}"):
            export(numbers(2), tmp_path / name, overwrite=True)
        assert hidden(tmp_path) == before
        child.kill()
        child.wait()
        export(numbers(2), tmp_path / name, overwrite=True)
    assert values(read(tmp_path / name)) == [0, 1]
    assert hidden(tmp_path) == []


def test_a_cache_waits_for_its_writer_and_clears_up_after_a_killed_one(tmp_path):
    cached = numbers(3).cache(tmp_path / "x.arrow")
    script = CACHING + "list(data.cache(target))"
    with running(script, tmp_path / "x.arrow") as child, ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(values, cached)
        assert not wait([waiting], 0.3).done
        child.kill()
        assert waiting.result() == [0, 1, 2]
    assert os.listdir(tmp_path) == ["x.arrow"]
    with pytest.raises(ValueError, match="give each cache a file of its own"):
        cached.map(abs).cache(tmp_path / "x.arrow")


def test_a_spilling_cache_has_no_file_to_leave(tmp_path):
    spill = "tempfile.tempdir = target; list(data.map(abs, cache=ds.DatasetCache(1, 1)))"
    with running(CACHING + spill, tmp_path):
        assert os.listdir(tmp_path) == []


def test_a_large_file_is_synced_as_it_grows(tmp_path, monkeypatch):
    sizes = [0]
    monkeypatch.setattr(atomic, "_SYNC_BYTES", 1 << 20)
    monkeypatch.setattr(os, "fsync", lambda file: sizes.append(os.fstat(file).st_size))
    numbers(3_000_000).to_ipc(tmp_path / "x.arrow")
    assert max(sizes) > 24e6
    assert np.diff(sizes).max() < 4.1 * groups.GROUP_BYTES


def test_targets_with_one_long_prefix_are_apart(tmp_path):
    def meanwhile(x):
        if x == 39:
            numbers(2).to_ipc(tmp_path / f"{'x' * 200}2.arrow")
        return x

    numbers().map(meanwhile).to_ipc(tmp_path / f"{'x' * 200}1.arrow")
    assert len(read(tmp_path / f"{'x' * 200}1.arrow")) == 40


def test_the_lock_has_one_holder_though_its_file_comes_and_goes(tmp_path):
    place, inside = Location.of(tmp_path / "x"), tmp_path / "inside"

    def enter_often(_):
        turns = 0
        while turns < 200:
            try:
                with sole_writer(place, place):
                    inside.touch(exist_ok=False)
                    inside.unlink()
                    turns += 1
            except BlockingIOError:
                pass

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(enter_often, range(4)))
    assert os.listdir(tmp_path) == []


def test_a_disk_without_locks_takes_an_export(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", refuse)
    numbers(2).to_parquet(tmp_path / "out")
    assert values(read(tmp_path / "out")) == [0, 1]


def before_publishing(monkeypatch, action):
    publish = Target.publish

    def late(*arguments):
        monkeypatch.setattr(Target, "publish", publish)
        action()
        publish(*arguments)

    monkeypatch.setattr(Target, "publish", late)


def test_on_object_storage_the_later_writer_takes_a_folder_over(bucket, monkeypatch):  # noqa: F811
    before_publishing(monkeypatch, lambda: export(numbers(2), bucket.uri("out"), overwrite=True))
    with pytest.raises(FileExistsError, match="another export has taken over"):
        export(numbers(), bucket.uri("out"), part_bytes=160)
    assert values(read(bucket.uri("out"))) == [0, 1]


@pytest.mark.parametrize("name", ["x.parquet", "x.arrow"])
def test_an_upload_waits_in_a_file_that_a_kill_cannot_leave(bucket, tmp_path, monkeypatch, name):  # noqa: F811
    seen = []
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    bucket.fail(lambda method, _: seen.append(os.listdir(tmp_path)) if method == "PUT" else None)
    numbers().save(bucket.uri(name), file_type="ipc" if "arrow" in name else "parquet")
    assert seen
    assert not any(seen)


@contextmanager
def room_for(size):
    """Writes past this size fail, as they do on a full disk."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@TARGETS
@pytest.mark.parametrize("room", [0, 100, 5000, 40_000])
def test_a_full_disk(tmp_path, name, room):
    data = ds.NumpySlicesDataset(np.random.default_rng(0).random((50, 100)))
    data.set_epoch(0)
    export(numbers(3), tmp_path / name)
    before = snapshot(tmp_path)
    with pytest.raises(OSError, match=f"File too large: .*{name}"), room_for(room):
        export(data, tmp_path / name, overwrite=True)
    assert hidden(tmp_path) == []
    assert before.items() <= snapshot(tmp_path).items()
    assert values(read(tmp_path / name)) == [0, 1, 2]
    export(data, tmp_path / name, overwrite=True)
    assert_same_rows(rows(read(tmp_path / name)), rows(data))


def test_an_unseeded_export_goes_on_after_a_bad_file_is_mended(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "photos")

    def build():
        ops = [vision.Decode(), vision.RandomResizedCrop(16), vision.RandomHorizontalFlip()]
        return ds.ImageFolderDataset(tmp_path / "photos").map(ops, "image").batch(1)

    first = build()
    first.set_epoch(0)
    expected = [{name: batch[name][0] for name in batch} for batch in rows(first)]
    order = ds.ImageFolderDataset(tmp_path / "photos")
    order._epochs._unseeded = first._epochs.seed
    last = rows(order)[-1]["image"].tobytes()
    (file,) = (path for path in tmp_path.glob("photos/*/*") if path.read_bytes() == last)
    file.write_bytes(last[:50])
    with pytest.raises(ds.DecodeError, match=file.name):
        first.to_ipc(tmp_path / "arrow", part_bytes=2000)
    assert hidden(tmp_path) == []
    file.write_bytes(last)
    build().to_ipc(tmp_path / "arrow", part_bytes=2000)
    assert_same_rows(rows(read(tmp_path / "arrow")), expected)


def test_a_pattern_does_not_mix_two_exports(tmp_path, monkeypatch):
    export(numbers(2), tmp_path / "out")
    before_publishing(
        monkeypatch,
        lambda: monkeypatch.setattr(
            "minddata.export.job.layout.write_document", lambda *_, **__: 1 / 0
        ),
    )
    with pytest.raises(ZeroDivisionError):
        export(numbers(3), tmp_path / "out", overwrite=True)
    assert values(read(tmp_path / "out")) == [0, 1]
    with pytest.raises(ds.ReadError, match="unfinished"):
        read(tmp_path / "out/*.parquet")


def test_a_part_that_vanishes_is_never_listed(tmp_path, monkeypatch):
    before_publishing(monkeypatch, lambda: min(tmp_path.glob("out/_pending/part-*")).unlink())
    with pytest.raises(FileNotFoundError, match=r"part-00000.* is gone"):
        export(numbers(), tmp_path / "out", part_bytes=160)
    with pytest.raises(ds.ReadError, match="unfinished"):
        read(tmp_path / "out")
