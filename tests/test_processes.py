"""Users' code in worker processes."""

import importlib
import os
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from tests.generated_flows import COLUMNS, Indexable
from tests.support import assert_same, picture, rows, values


def in_processes(function, count=40):
    data = ds.NumpySlicesDataset({"x": np.arange(count)}, shuffle=False)
    return data.map(function, num_parallel_workers=2, python_multiprocessing=True)


def test_workers_are_other_processes_and_are_kept():
    data = in_processes(lambda x: os.getpid())
    seen = {pid for _ in range(12) for pid in values(data)}
    assert os.getpid() not in seen
    assert len(seen) <= 4


def test_processes_see_changes_between_epochs():
    offset = [0]
    iterator = in_processes(lambda x: x + offset[0], 2).create_tuple_iterator()
    assert [int(x) for (x,) in iterator] == [0, 1]
    offset[0] = 10
    assert [int(x) for (x,) in iterator] == [10, 11]


def test_large_arrays_and_pictures_cross_whole():
    images = np.array([picture(200, 300, seed=i) for i in range(9)])
    ops = [np.flipud, vision.HorizontalFlip(), lambda image: image * 2.0]
    data = ds.NumpySlicesDataset(images, shuffle=False).map(
        ops, None, None, 2, python_multiprocessing=True
    )
    assert_same([row["column_0"] for row in rows(data)], images[:, ::-1, ::-1] * 2.0)


def test_processes_reseed_the_global_generators_for_each_row():
    def draws():
        ds.config.set_seed(1)
        return values(in_processes(lambda x: [random.random(), np.random.rand()]))

    assert draws() == draws()
    assert len(np.unique(draws())) == 80


def test_global_generators_on_threads_are_pointed_out_once():
    ds.config.set_seed(1)
    data = ds.NumpySlicesDataset([1, 2]).map(lambda x: np.random.rand())
    with pytest.warns(UserWarning, match="`rng` parameter") as caught:
        rows(data), rows(data)
    assert len(caught) == 1


def test_what_cannot_be_sent_is_named():
    source = Indexable(3)
    source.handles = {"db": threading.Lock()}
    with pytest.raises(
        TypeError, match=r"Indexable\.handles\['db'\], a lock, .*multiprocessing=False"
    ):
        rows(ds.GeneratorDataset(source, COLUMNS, num_parallel_workers=2))
    lock = threading.Lock()
    with pytest.raises(TypeError, match="<lambda>'s variable lock"):
        rows(in_processes(lambda x: lock.locked()))


@pytest.mark.parametrize("mode", list(ds.config.ErrorSamplesMode))
def test_a_killed_worker_is_an_error(mode):
    ds.config.set_error_samples_mode(mode)
    with pytest.raises(ds.PipelineError, match="ended with status -9"):
        rows(in_processes(lambda x: os.kill(os.getpid(), signal.SIGKILL) if x == 9 else x))
    assert len(rows(in_processes(lambda x: x))) == 40


def test_a_module_that_reads_the_command_line_sees_it_in_workers(tmp_path, monkeypatch):
    values(in_processes(lambda x: x))  # workers that are already running must see it too
    (tmp_path / "reads_argv.py").write_text("import sys\nN = int(sys.argv[1])\ndef f(x): return N")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", ["train.py", "7"])
    assert set(values(in_processes(__import__("reads_argv").f))) == {7}


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text("""
import minddata as ds
print("top level")
class Squares:
    def __len__(self): return 9
    def __getitem__(self, i): return i * i
data = ds.GeneratorDataset(Squares(), "x", num_parallel_workers=2)
print(sum(int(x) for (x,) in data))
live = iter(data.repeat())
next(live)
""")
    result = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, timeout=60
    )
    assert (result.stdout, result.stderr) == (b"top level\n204\n", b"")


SETTINGS = """
import types
SIZE = 1
options = types.SimpleNamespace(size=1)
class Defaults:
    size = 1
"""
USES_SETTINGS = """
import functools, threading
import own_settings
from own_settings import Defaults, options
OWN, MARKER, LOCK, hook = 1, object(), threading.Lock(), abs
def decorated(function):
    return functools.wraps(function)(lambda *values: function(*values))
@decorated
def sizes(marker=MARKER):
    with LOCK:
        return [OWN, own_settings.SIZE, options.size, Defaults.size, hook(-1), marker is MARKER]
class Base:
    def __getitem__(self, index): return (sizes(),)
class Source(Base):
    def __len__(self): return 9
"""


def test_workers_see_the_variables_that_the_script_has_set(tmp_path, monkeypatch):
    (tmp_path / "own_settings.py").write_text(SETTINGS)
    (tmp_path / "uses_settings.py").write_text(USES_SETTINGS)
    monkeypatch.syspath_prepend(tmp_path)
    own, uses = map(importlib.import_module, ["own_settings", "uses_settings"])
    source = ds.GeneratorDataset(uses.Source(), "x", num_parallel_workers=2)
    for size in 1, 2, 3, 2, 1:
        uses.OWN = own.SIZE = own.options.size = own.Defaults.size = size
        uses.hook = lambda _, size=size: size
        for data in source, in_processes(lambda x: uses.sizes(), 9):
            assert values(data) == [[size] * 5 + [1]] * 9


def test_a_scripts_classes_keep_their_own_variables(tmp_path):
    (tmp_path / "script.py").write_text("""
import minddata as ds
class Mine(Exception):
    def __str__(self): return str(SCALE)
class Scaled:
    def __len__(self): return 1
    def __getitem__(self, i):
        if not SCALE: raise Mine
        return SCALE
data = ds.GeneratorDataset(Scaled(), "x", num_parallel_workers=2)
for SCALE in 1, 2, 1, 2, 0:
    try: print(int(data[0][0]))
    except ds.PipelineError as error: cause = error.__cause__
SCALE = 7
print(type(cause) is Mine, cause)
""")
    result = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, timeout=60
    )
    assert (result.stdout.split(), result.stderr) == (b"1 2 1 2 True 7".split(), b"")


def test_workers_follow_the_environment_there_and_back(monkeypatch):
    data = in_processes(lambda x: os.environ["MINDDATA_TEST"], 1)
    for value in "abab":
        monkeypatch.setenv("MINDDATA_TEST", value)
        assert values(data) == [value]


def test_an_open_text_file_is_not_sent():
    with open(__file__) as file, pytest.raises(TypeError, match="variable file, a TextIOWrapper"):
        rows(in_processes(lambda x: file.readline()))
