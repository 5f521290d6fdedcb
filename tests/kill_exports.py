"""Kills exports with SIGKILL, and checks what a reader sees and what a rerun leaves.

python -m tests.kill_exports 100         at 100 random moments
python -m tests.kill_exports steps       just before each change to the disk, in turn
python -m tests.kill_exports some-steps  the same, for three kinds of target
"""

import itertools
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import minddata as ds
from minddata import vision
from minddata.core.settings import settings
from tests.support import picture, rows

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "fcntl.flock")
PICTURES = np.stack([picture(24, 24, seed=seed) for seed in range(48)])


class Case(NamedTuple):
    name: str
    before: str
    """What is there: "nothing", a "finished" export, or one that was "abandoned" in publishing."""
    is_stream: bool = False
    part_bytes: int = 5000

    @property
    def is_file(self):
        return "." in self.name

    def build(self):
        data = ds.NumpySlicesDataset({"image": PICTURES, "row": np.arange(48)}, shuffle=True)
        data = data.filter(lambda row: row != 5, "row") if self.is_stream else data
        return data.map([vision.RandomResizedCrop(16), vision.RandomHorizontalFlip()], "image")

    def export(self, data, root, overwrite=False):
        write = data.to_ipc if "arrow" in self.name else data.to_parquet
        size = None if self.is_file else self.part_bytes
        write(root / self.name, overwrite=overwrite, part_bytes=size)

    def read(self, root):
        reader = ds.ArrowDataset if "arrow" in self.name else ds.ParquetDataset
        return content(reader(root / self.name, shuffle=False))

    def clean(self, unseeded):
        """The rows that the seed drawn by `unseeded` gives, with no export involved."""
        settings.seed = unseeded._epochs.seed
        try:
            return content(self.build())
        finally:
            settings.seed = None


def content(data):
    return [(int(row["row"]), row["image"].tobytes()) for row in rows(data)]


def run_and_kill(work, seconds=None, step=None):
    """Whether the kill came before the end."""

    def count_down(event, _, steps=itertools.count()):  # noqa: B008
        if event in CHANGES and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(count_down)
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def prepare(case, root):
    """The rows that are there to read, or None."""
    if case.before == "nothing":
        return None
    older = case.build().repeat(2)
    case.export(older, root)
    if case.before == "finished":
        return case.read(root)
    (root / case.name / "_manifest.json").unlink()
    (pending := root / case.name / "_pending").mkdir()
    (last := max(root.glob("*/part-*"))).rename(pending / last.name)
    return None


def trial(case, **moment):
    """What a reader saw after the kill; None if the export had ended by then."""
    with tempfile.TemporaryDirectory() as folder:
        root, overwrite = Path(folder), case.before != "nothing"
        old, first, second = prepare(case, root), case.build(), case.build()
        if not run_and_kill(lambda: case.export(first, root, overwrite), **moment):
            return None
        try:
            found = case.read(root)
            assert found in (old, case.clean(first)), "a reader saw rows of no export"
            seen = "old" if found == old else "new"
        except (ds.ReadError, ValueError) as error:
            assert old is None, "the old export was lost"
            assert "unfinished" in str(error) or "there is no" in str(error)
            seen = "refusal"

        is_recorded = any(root.glob("*/_pending/_job.json")) and not case.is_stream
        keeps_seed = not overwrite if seen == "new" else is_recorded
        with suppress(*[FileExistsError] if seen == "new" and not overwrite else []):
            case.export(second, root, overwrite)
        assert case.read(root) == case.clean(first if keeps_seed else second)
        left = [path.name for path in root.rglob("*") if path.name != case.name]
        parts = [name for name in left if name.startswith("part-")]
        assert set(left) - set(parts) == (set() if case.is_file else {"_manifest.json"}), left
        assert len({name.split("-")[2] for name in parts}) <= 1, left
        return seen


FILES = [Case(name, b) for name in ("x.parquet", "x.arrow") for b in ("nothing", "finished")]
FOLDERS = [
    Case(name, before, is_stream)
    for name in ("parquet", "arrow")
    for before in ("nothing", "finished", "abandoned")
    for is_stream in (False, True)
]


def at_every_step(cases):
    for case in cases:
        for step in itertools.count():
            if (seen := trial(case._replace(part_bytes=20_000), step=step)) is None:
                break
            yield seen


def at_random_moments(count, seed=0):
    """Only kills that come before the export's end are counted."""
    rng, seconds = random.Random(seed), {}
    while count:
        case = rng.choice(FILES * 2 + FOLDERS)
        if case not in seconds:
            with tempfile.TemporaryDirectory() as folder:
                prepare(case, root := Path(folder))
                data, start = case.build(), time.perf_counter()
                run_and_kill(lambda: case.export(data, root, True))  # noqa: B023
                seconds[case] = time.perf_counter() - start
        if seen := trial(case, seconds=rng.uniform(0, seconds[case])):
            count -= 1
            yield seen


if __name__ == "__main__":
    for each in FILES:  # so that the children have nothing left to import or compile
        with tempfile.TemporaryDirectory() as warm_up:
            prepare(each, Path(warm_up))
    some = [Case("x.arrow", "finished"), Case("arrow", "finished"), Case("arrow", "abandoned")]
    cases = {"steps": FILES + FOLDERS, "some-steps": some}.get(sys.argv[1])
    kills = at_every_step(cases) if cases else at_random_moments(int(sys.argv[1]))
    outcomes = Counter(kills)
    print(f"{outcomes.total()} kills survived. A reader saw: {dict(sorted(outcomes.items()))}")
