import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import minddata as ds
from minddata import vision
from minddata.config import ErrorSamplesMode
from tests.ray_cluster import NODE, cluster  # noqa: F401
from tests.s3 import bucket, s3_server  # noqa: F401
from tests.support import assert_same_rows, rows, values
from tests.test_export import numbers

on_ray = pytest.mark.usefixtures("cluster")


def stored(path, reader=ds.ParquetDataset):
    return rows(reader(path, shuffle=False))


def assert_as_local(data, tmp_path, part_bytes=50):
    data.set_epoch(3)
    data.to_parquet(tmp_path / "ray", executor="ray", part_bytes=part_bytes)
    data.to_parquet(tmp_path / "local.parquet")
    assert_same_rows(stored(tmp_path / "ray"), stored(tmp_path / "local.parquet"))
    *parts, manifest = sorted(os.listdir(tmp_path / "ray"), reverse=True)
    assert manifest == "_manifest.json"
    assert len(parts) > 2
    assert all(name.startswith("part-") for name in parts)


def augmented(folder):
    ops = [vision.Decode(), vision.RandomResizedCrop(16), vision.RandomHorizontalFlip()]
    return ds.ImageFolderDataset(folder).repeat(3).shuffle(9).map(ops, "image")


@on_ray
def test_both_nodes_write_what_one_process_would(folder, tmp_path):
    def note_node(label):
        import ray

        if ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
            (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            deadline = time.monotonic() + 60
            while len(list(tmp_path.glob("node-*"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
        return label

    assert_as_local(augmented(folder).map(note_node, "label"), tmp_path, 4000)
    assert len(list(tmp_path.glob("node-*"))) == 2


@on_ray
def test_the_parts_are_the_same_files(folder, tmp_path):
    ds.config.set_seed(7)
    for executor in None, "ray":
        augmented(folder).batch(4).to_ipc(
            tmp_path / str(executor), part_bytes=7000, executor=executor
        )
    local, remote = (sorted(tmp_path.glob(f"{name}/part-*")) for name in (None, "ray"))
    assert len(local) > 2
    assert [part.read_bytes() for part in local] == [part.read_bytes() for part in remote]


@on_ray
def test_a_shuffled_shard_of_parquet(tmp_path):
    numbers(200).save(tmp_path / "in", 20)
    ds.config.set_shuffle_bytes(300)
    ds.config.set_shard_seed(5)
    data = ds.ParquetDataset(tmp_path / "in", num_shards=2, shard_id=1)
    assert_as_local(data.map(lambda x, rng: x + rng.random()), tmp_path, 200)


@on_ray
def test_a_worker_that_is_killed_in_mid_part_costs_nothing(folder, tmp_path):
    driver = os.getpid()

    def die_once(label):
        halves = list(tmp_path.glob("ray/_pending/.part-00000-*.tmp"))
        if os.getpid() != driver and halves and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.005)
        return label

    assert_as_local(augmented(folder).map(die_once, "label"), tmp_path, 8000)
    assert (tmp_path / "died").exists()


def test_a_node_that_dies_in_mid_part_costs_nothing(cluster, folder, tmp_path):  # noqa: F811
    (node,) = cluster.worker_nodes
    doomed, is_busy = node.node_id, tmp_path / "busy"

    def stall(label):
        import ray

        if ray.get_runtime_context().get_node_id() == doomed:
            is_busy.touch()
            time.sleep(60)
        elif ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
            wait_for(is_busy)
        return label

    def wait_for(file):
        deadline = time.monotonic() + 60
        while not file.exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(lambda: (wait_for(is_busy), cluster.remove_node(node, allow_graceful=False)))
        assert_as_local(augmented(folder).map(stall, "label"), tmp_path, 8000)
    assert not cluster.worker_nodes
    cluster.add_node(**NODE)


def fails_at_30(marker):
    def noisy(x, rng):
        if x == 30 and marker.exists():
            raise OSError("the disk is gone")
        return [x, rng.integers(1 << 40)]

    return numbers().map(noisy)


@on_ray
@pytest.mark.parametrize(("first", "then"), [("ray", "ray"), ("ray", None), (None, "ray")])
def test_a_rerun_does_only_the_missing_parts(tmp_path, first, then):
    target, marker = tmp_path / "out", tmp_path / "marker"
    marker.touch()
    ds.config.set_seed(4)
    with pytest.raises(ds.PipelineError, match=r"^.*row 30.*the disk is gone"):
        fails_at_30(marker).to_parquet(target, part_bytes=80, executor=first)
    with pytest.raises(ds.ReadError, match="unfinished"):
        ds.ParquetDataset(target)
    sorted(target.glob("_pending/part-*"))[1].unlink()
    kept = {part.name: part.stat().st_mtime_ns for part in target.glob("_pending/part-*")}
    marker.unlink()
    ds.config.set_seed(5)
    fails_at_30(marker).to_parquet(target, part_bytes=80, executor=then)
    assert kept == {name: (target / name).stat().st_mtime_ns for name in kept} != {}
    ds.config.set_seed(4)
    assert_same_rows(stored(target), rows(fails_at_30(marker)))


@on_ray
@pytest.mark.parametrize("mode", [ErrorSamplesMode.SKIP, ErrorSamplesMode.REPLACE])
def test_the_error_mode_holds_across_parts(tmp_path, mode):
    bad = (0, 7, 8, 9, 23, 38, 39)  # parts start at 0, 8, 16, 24 and 32
    ds.config.set_error_samples_mode(mode)
    data = numbers().map(lambda x: 1 // 0 if x in bad else x)
    with pytest.warns(UserWarning, match="7 bad rows"):
        data.to_parquet(tmp_path / "out", executor="ray", part_bytes=64)
    assert len(list(tmp_path.glob("out/part-*"))) == 5
    good = [x for x in range(40) if x not in bad]
    stand_ins = [next((x for x in good if x >= row), 37) for row in range(40)]
    expected = good if mode is ErrorSamplesMode.SKIP else stand_ins
    assert values(ds.ParquetDataset(tmp_path / "out", shuffle=False)) == expected


@on_ray
def test_limits_and_seeds_reach_the_workers(tmp_path):
    def seen(x):
        return [ds.config.get_seed(), ds.config.get_max_image_pixels(), ds.config.get_max_nesting()]

    ds.config.set_seed(11)
    ds.config.set_max_image_pixels(12)
    ds.config.set_max_nesting(13)
    numbers(4).map(seen).to_parquet(tmp_path / "out", executor="ray")
    assert values(ds.ParquetDataset(tmp_path / "out")) == [[11, 12, 13]] * 4


@on_ray
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_folder_that_the_nodes_do_not_share(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # so this path leads elsewhere in the workers
    with pytest.raises(FileNotFoundError, match=r"does not see this export.*must share"):
        numbers().to_parquet("/proc/self/cwd/out", executor="ray", part_bytes=80)
    with pytest.raises(ds.ReadError, match="unfinished"):
        ds.ParquetDataset(tmp_path / "out")


@on_ray
def test_object_storage(bucket):  # noqa: F811
    numbers().to_parquet(bucket.uri("out"), executor="ray", part_bytes=160)
    assert values(ds.ParquetDataset(bucket.uri("out"), shuffle=False)) == list(range(40))
    assert len(bucket.objects()) == 3


@on_ray
def test_an_empty_dataset_and_progress(tmp_path, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", screen)
    numbers().to_parquet(tmp_path / "out", executor="ray", part_bytes=80)
    assert "40/40" in screen.getvalue()
    numbers().skip(40).to_parquet(tmp_path / "none", executor="ray")
    assert stored(tmp_path / "none") == []


@on_ray
def test_a_part_that_kills_every_worker_is_a_clear_error(tmp_path):
    driver = os.getpid()
    data = numbers(1).map(lambda x: x if os.getpid() == driver else os._exit(1))
    with pytest.raises(ds.PipelineError, match="Ray gave up on part-00000"):
        data.to_parquet(tmp_path / "out", executor="ray")
    assert os.listdir(tmp_path / "out/_pending") == ["_job.json"]


@on_ray
def test_ctrl_c_stops_the_tasks(tmp_path):
    driver = os.getpid()

    def interrupt(x):
        if os.getpid() != driver:
            while not list(tmp_path.glob("out/_pending/.part-*")):
                time.sleep(0.01)
            if x == 0:
                os.kill(driver, signal.SIGINT)
            time.sleep(60)
        return x

    with pytest.raises(KeyboardInterrupt):
        numbers().map(interrupt).to_parquet(tmp_path / "out", executor="ray", part_bytes=80)
    assert os.listdir(tmp_path / "out/_pending") == ["_job.json"]
    assert_as_local(numbers(), tmp_path)  # so both CPUs are not asleep


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (lambda: numbers().filter(lambda x: x > 3), "is a stream: what 'filter' gives"),
        (lambda: ds.GeneratorDataset(lambda: iter([1]), "x"), "is a stream"),
        (lambda: numbers().cache(), "has a cache"),
        (numbers, r"call ray.init\(\) first"),
    ],
)
def test_what_cannot_run_on_ray(tmp_path, monkeypatch, build, text):
    monkeypatch.delitem(sys.modules, "ray", raising=False)
    with pytest.raises(ValueError, match=text):
        build().to_parquet(tmp_path / "out", executor="ray")
    assert not (tmp_path / "out").exists()


def test_other_refusals(tmp_path):
    with pytest.raises(ValueError, match="executor needs a folder"):
        numbers().to_ipc(tmp_path / "x.arrow", executor="ray")
    with pytest.raises(ValueError, match="executor must be one of 'ray'"):
        numbers().to_ipc(tmp_path / "out", executor="spark")
    ds.config.set_error_samples_mode(ErrorSamplesMode.SKIP)
    with pytest.raises(ValueError, match="bad rows before a step that counts them"):
        numbers().batch(2).to_ipc(tmp_path / "out", executor="ray")


def test_a_local_export_does_not_import_ray(tmp_path):
    code = "import sys, minddata as ds; ds.NumpySlicesDataset([1]).to_parquet(sys.argv[1]); "
    code += "sys.exit('ray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "out"]).returncode == 0
