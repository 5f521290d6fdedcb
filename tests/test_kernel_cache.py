"""Kernels give right results whatever state their cache on disk is in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import minddata

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the processes start by fork")

# Forks share the seconds that numba takes to start, and each still compiles or loads for itself.
PRELUDE = """
import os, signal, sys, threading, traceback
from pathlib import Path
import numba, numpy as np
from minddata.kernels import jit
numba.njit(lambda values: values[0])(np.ones(1))

def together(*calls):
    gate, opener = os.pipe()
    children = []
    for call in calls:
        if not (child := os.fork()):
            signal.alarm(60)
            os.close(opener)
            os.read(gate, 1)
            try:
                call()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        children.append(child)
    os.close(opener)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * len(calls)

def check(dtype="u1", loaded=None, step=1):
    from minddata.kernels.probe import last
    assert last(np.arange(9, dtype=dtype)) == 8 + step
    assert loaded in (None, bool(last.stats.cache_hits))

def cache_files():
    return list(Path().rglob("probe*.nb?"))

DTYPES = "u1", "i2", "u4", "i8", "f4", "f8", "u1", "f8"
"""
KERNEL = """
from minddata.kernels.jit import kernel
from minddata.kernels.probe_helper import more

@kernel
def last(values):
    return more(values[-1])
"""
HELPER = """
from minddata.kernels.jit import inlined

@inlined
def more(value):
    return value + 1
"""


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with one more kernel that compiles quickly."""
    source = Path(minddata.__file__).parent
    shutil.copytree(source, tmp_path / "minddata", ignore=shutil.ignore_patterns("*.nb?"))
    (tmp_path / "minddata/kernels/probe.py").write_text(KERNEL)
    (tmp_path / "minddata/kernels/probe_helper.py").write_text(HELPER)
    return tmp_path


def run(install, script):
    home = str(install / "home")
    names = {"PYTHONPATH": str(install), "HOME": home, "XDG_CACHE_HOME": home}
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", PRELUDE + script]
    subprocess.run(command, cwd=install, env=inherited | names, check=True, timeout=120)


def test_eight_processes_on_a_cold_cache(install):
    script = """
# Each is held at its first write until all have got there, which is the worst order.
from multiprocessing import Barrier
barrier, replace = Barrier(8), os.replace
def held(*paths):
    os.replace = replace
    barrier.wait(50)
    replace(*paths)
os.replace = held
together(*[lambda dtype=dtype: check(dtype, loaded=False) for dtype in DTYPES])
os.replace = replace
together(*[lambda dtype=dtype: check(dtype, loaded=True) for dtype in DTYPES])
"""
    run(install, script)


@pytest.mark.parametrize("has_home", [True, False])
def test_eight_processes_on_a_read_only_install(install, has_home):
    # A file in the place of a folder stops even root from writing there.
    shutil.rmtree(install / "minddata/kernels/__pycache__", ignore_errors=True)
    (install / "minddata/kernels/__pycache__").touch()
    if not has_home:
        (install / "home").touch()
    script = f"""
together(*[lambda dtype=dtype: check(dtype) for dtype in DTYPES])
together(lambda: check(loaded={has_home}))
"""
    run(install, script)


def test_a_damaged_cache_file_is_replaced(install):
    script = """
together(check)
for damage in (
    lambda data: b"",
    lambda data: data[: len(data) // 2],
    lambda data: data[:500] + bytes(len(data[500:-500])) + data[-500:],
):
    assert cache_files()
    for path in cache_files():
        path.write_bytes(damage(path.read_bytes()))
    together(lambda: check(loaded=False))
    together(lambda: check(loaded=True))
"""
    run(install, script)


def test_a_full_disk_costs_only_time(install):
    script = """
import resource
def without_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
    sys.dont_write_bytecode = True
    check()
together(without_room)
assert not list(Path().rglob("probe*.nb?*"))
together(lambda: check(loaded=False))
"""
    run(install, script)


def test_an_upgrade_of_an_inlined_helper_is_noticed(install):
    run(install, "check()")
    (install / "minddata/kernels/probe_helper.py").write_text(HELPER.replace("+ 1", "+ 20"))
    run(install, "check(step=20)\nassert len(cache_files()) == 1")


def test_a_fork_while_another_thread_compiles(install):
    script = """
import time
from numba.core.compiler_lock import global_compiler_lock
is_compiling = threading.Event()
def compile_slowly():
    with global_compiler_lock:
        is_compiling.set()
        time.sleep(0.3)
threading.Thread(target=compile_slowly).start()
is_compiling.wait()
def on_two_threads():
    signal.alarm(20)
    check()
    from concurrent.futures import ThreadPoolExecutor
    ThreadPoolExecutor().submit(check, "f4").result()
together(on_two_threads)
"""
    run(install, script)
