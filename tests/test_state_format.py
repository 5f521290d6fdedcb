"""States of version 1, and what a fingerprint does and does not notice."""

import dataclasses
import importlib
import json
import logging
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata import preprocess, vision
from minddata.plan.fingerprint import fingerprint
from minddata.plan.source import Detail
from tests import fuzz_states
from tests.fixtures.states import make

every_state = pytest.mark.parametrize("name", make.RESUMED)


def resumed(name, state):
    iterator = make.RESUMED[name]().create_tuple_iterator(output_numpy=True)
    iterator.load_state_dict(state)
    return make.epoch(iterator)


@every_state
def test_a_version_1_state_resumes(name):
    saved = make.read(name)
    assert saved["state"]["version"] == 1
    assert resumed(name, saved["state"]) == saved["rest"]
    assert make.epoch(make.iterator_of(make.RESUMED[name]))[make.STEPS :] == saved["rest"]


@every_state
def test_a_newer_version_is_refused(name):
    with pytest.raises(ds.ResumeError, match="version 2, and this minddata reads version 1; upgr"):
        resumed(name, {"version": 2, "anything": "else"})


@every_state
def test_a_state_may_be_stored_in_any_faithful_way(name):
    saved = make.read(name)
    state = json.loads(json.dumps(saved["state"], sort_keys=True), parse_int=np.int64)
    assert resumed(name, state | {"the script's own": 1}) == saved["rest"]


def test_damaged_states_are_refused():
    assert set(map(fuzz_states.try_state, range(1000))) == {"state refused", "state unharmed"}


def test_odd_layouts_parse_or_are_refused():
    assert set(map(fuzz_states.try_layout, range(3000))) == {"layout refused", "layout parsed"}


def prints(*operations, details=tuple(Detail)):
    data = ds.NumpySlicesDataset(np.zeros((2, 4, 4, 3), np.uint8)).map(list(operations))
    return [fingerprint(data._plan, detail) for detail in details]


def test_a_later_release_may_move_an_op_and_give_it_a_new_argument():
    @dataclasses.dataclass(frozen=True)
    class RandomCrop(vision.RandomCrop):
        __module__ = "minddata.elsewhere"
        stride: int | tuple[int, int] = 1

        def __post_init__(self):
            super().__post_init__()
            self._set(stride=tuple(np.broadcast_to(self.stride, 2).tolist()))

    assert prints(RandomCrop(2, 1)) == prints(vision.RandomCrop(2, 1))
    for other in RandomCrop(2, 1, stride=2), RandomCrop(2), RandomCrop(3, 1):
        assert not {*prints(other)} & {*prints(vision.RandomCrop(2, 1))}


def test_the_steps_of_a_model_with_a_function_count():
    def model(scale):
        port = preprocess.Port("x", "uint8", (4, 4, 3))
        builder = preprocess.PrePostProcessor(preprocess.Model([port], [port]))
        steps = builder.input().preprocess().convert_element_type("float32").scale(scale)
        steps.custom(abs).convert_element_type("uint8")
        return builder.build()

    assert prints(model(2.0)) == prints(model(2.0))
    assert not {*prints(model(2.0))} & {*prints(model(3.0))}


def test_a_partial_counts_by_its_functions_name():
    assert not {*prints(partial(np.add, 1))} & {*prints(partial(np.multiply, 1))}


MODULE = """
import logging, own_helpers
log = logging.getLogger("own")
class Base:
    offset = {}
    def __call__(self, x): return self.step(x) + {}
    def step(self, x): return log.debug("") or own_helpers.scale(x) + self.offset + {}
class Function(Base): pass
"""


def test_an_edit_anywhere_in_users_code_shows_in_exports_and_not_in_states(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def after_edit(*numbers):
        (tmp_path / "own_helpers.py").write_text(f"def scale(x): return x * {numbers[3]}")
        (tmp_path / "own_code.py").write_text(MODULE.format(*numbers))
        logging.getLogger(str(object()))
        for name in "own_helpers", "own_code":
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return prints(importlib.import_module("own_code").Function())

    assert after_edit(0, 0, 0, 0) == after_edit(0, 0, 0, 0)
    for_states, for_exports, _ = zip(*(after_edit(*edit) for edit in np.eye(5, 4)), strict=True)
    assert (len(set(for_states)), len(set(for_exports))) == (1, 5)


def test_fingerprints_are_the_same_in_another_process():
    text = """
from minddata.plan.fingerprint import Detail, fingerprint
from tests.fixtures.states import make
plans = [make.stream(), *map(make.augmented, make.OPS)]
plans.append(make.numbers().filter(lambda x: x in {"a", "b", "c"}))
found = [fingerprint(data._plan, Detail.CODE) for data in plans]
"""
    scope = {"__name__": "__main__"}
    exec(text, scope)
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    command = [sys.executable, "-c", text + "print(*found)"]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[1], env=environment)
    assert output.decode().split() == scope["found"]
