"""What holds for every op of `vision` and `transforms`.

An op joins by being exported. Its instance and input are those of its docstring example; if that
instance takes photos, it is checked on photos too.
"""

import doctest
import inspect
import pickle
import sys
from dataclasses import dataclass
from functools import cache
from unittest import mock

import numpy as np
import pytest

import minddata as ds
from minddata import transforms, vision
from minddata.core import column
from minddata.core.dtype import UNKNOWN
from minddata.core.values import as_array
from minddata.ops.base import Transform
from tests import reference
from tests.support import assert_same, assert_same_rows, fix_morsel_rows, picture, rows

PUBLIC = {
    name: value
    for module in (vision, transforms)
    for name, value in vars(module).items()
    if not name.startswith("_")
}
OPS = {n: v for n, v in PUBLIC.items() if inspect.isclass(v) and issubclass(v, Transform)}
PHOTOS = [picture(37, 53, seed=seed) for seed in range(7)]
every_op = pytest.mark.parametrize("name", OPS)


@dataclass
class Call:
    op: Transform
    inputs: list[list[np.ndarray]]
    """Rows of columns."""

    def results(self, op=None):
        ds.config.set_seed(1)
        return [as_tuple((op or self.op)(*row)) for row in self.inputs]

    def dataset(self, before=(), after=()):
        names = [f"in{number}" for number in range(len(self.inputs[0]))]
        outputs = [f"out{number}" for number in range(len(self.results()[0]))]
        columns = [np.stack(each) for each in zip(*self.inputs, strict=True)]
        source = ds.NumpySlicesDataset(dict(zip(names, columns, strict=True)), shuffle=False)
        renamed = outputs if len(outputs) != len(names) else None
        return source.map([*before, self.op, *after], names, renamed)


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def example_of(name):
    kind = OPS[name]
    scope = vars(sys.modules[kind.__module__]) | {"np": np}
    return doctest.DocTestParser().get_doctest(kind.__doc__ or "", scope, name, None, 0)


@cache
def calls_of(name):
    kind, seen = OPS[name], []
    original = kind.__call__

    def watched(op, *values):
        if type(op) is kind:
            seen.append(Call(op, [[as_array(value).copy() for value in values]] * len(PHOTOS)))
        return original(op, *values)

    with mock.patch.object(kind, "__call__", watched):
        assert doctest.DocTestRunner().run(example_of(name)).failed == 0
    assert seen, f"the docstring of {name} needs an example that calls it"
    on_photos = Call(seen[0].op, [[photo] for photo in PHOTOS])
    try:
        on_photos.results()
    except (TypeError, ValueError):
        return seen[:1]
    return [seen[0], on_photos]


def assert_same_results(actual, expected):
    assert_same_rows(*([dict(enumerate(row)) for row in each] for each in (actual, expected)))


def test_the_ops_are_found():
    assert {"Decode", "Resize", "Invert", "RandAugment", "OneHot", "Compose"} <= set(OPS)


@every_op
def test_the_docstring_explains_it_and_has_an_example(name):
    assert OPS[name].__doc__.split(">>>")[0].strip()
    assert any(example.want for example in example_of(name).examples)
    assert calls_of(name)


@every_op
def test_the_inferred_schema_holds(name):
    for call in calls_of(name):
        data = call.dataset()
        for row in rows(data):
            for key, field in data.schema.items():
                found = column.describe([as_array(row[key])])
                assert field.dtype in (UNKNOWN, found.dtype)
                if field.shape is not None:
                    sizes = zip(field.shape, found.shape, strict=True)
                    assert all(promised in (None, size) for promised, size in sizes)


@every_op
def test_a_seed_repeats_it_also_after_pickling(name):
    for call in calls_of(name):
        expected = call.results()
        assert_same_results(call.results(), expected)
        assert_same_results(call.results(pickle.loads(pickle.dumps(call.op))), expected)


@every_op
def test_the_input_is_untouched_and_the_result_is_the_users(name):
    for call in calls_of(name):
        own = Call(call.op, [[value.copy() for value in row] for row in call.inputs])
        for row, results in zip(own.inputs, own.results(), strict=True):
            for result in (each for each in results if isinstance(each, np.ndarray)):
                assert result.flags.writeable
                assert not any(np.shares_memory(result, value) for value in row)
        assert_same_results(own.inputs, call.inputs)
        assert all(value.flags.writeable for row in own.inputs for value in row)


@every_op
def test_a_direct_call_equals_a_map(name):
    for call in calls_of(name):
        if not any(op.is_random for op in call.op.parts()):
            for results, row in zip(call.results(), rows(call.dataset()), strict=True):
                for result, value in zip(results, row.values(), strict=True):
                    assert_same(result, value)


@every_op
@pytest.mark.parametrize("morsel_rows", [1, 4])
def test_fused_equals_plain(name, morsel_rows, monkeypatch):
    fix_morsel_rows(monkeypatch, morsel_rows)
    example, *on_photos = calls_of(name)
    datasets = [example.dataset()]
    for call in on_photos:
        results = call.results()[0]
        is_image = len(results) == 1 and np.shape(results[0])[2:] == (3,)
        after = [vision.Rescale(0.5, 1), vision.HWC2CHW()] if is_image else []
        datasets += [call.dataset(), call.dataset([vision.RandomHorizontalFlip()], after)]
    for data in datasets:
        ds.config.set_seed(2)
        assert_same_rows(rows(data), reference.run(data, seed=2))
