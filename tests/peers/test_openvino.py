from itertools import count, islice

import numpy as np
import pytest

from tests.test_preprocess_random import RandomCase
from tests.test_preprocess_vectors import build, describe, sizes

pytestmark = pytest.mark.peer
CASE_COUNT = 500


@pytest.fixture(scope="module")
def ov():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
        yield pytest.importorskip("openvino")


def build_with_openvino(ov, params):
    x = ov.opset13.parameter(params["model"]["shape"], np.dtype(params["model"]["dtype"]))
    x.output(0).set_names({"x"})
    ppp = ov.preprocess.PrePostProcessor(ov.Model([ov.opset13.result(x)], [x]))
    describe(ppp, params, ov.preprocess, ov.Layout, lambda name: ov.Type(np.dtype(name)))
    return ppp.build()


def assert_agree(ov, ours, theirs, planes, tolerance):
    expected = ov.compile_model(theirs, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(planes)[0]
    actual = ours(*planes)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.astype(float), expected, 0, tolerance)


@pytest.fixture(scope="module")
def cases():
    return list(islice((c for c in map(RandomCase, count()) if not c.openvino_faults), CASE_COUNT))


@pytest.mark.parametrize("number", range(CASE_COUNT))
def test_a_random_chain_agrees(ov, cases, number):
    case = cases[number]
    ours, theirs = build(case.params), build_with_openvino(ov, case.params)
    assert [sizes(port) for port in ours.inputs] == [
        [size.get_length() if size.is_static else -1 for size in port.partial_shape]
        for port in theirs.inputs
    ]
    assert_agree(ov, ours, theirs, case.planes(), case.tolerance)


@pytest.mark.parametrize("algorithm", ["RESIZE_LINEAR", "RESIZE_CUBIC", "RESIZE_NEAREST"])
@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [("int8", 1), ("int32", 1), ("int64", 1), ("float16", 0.125), ("float64", 1e-3)],
)
def test_resizing_other_dtypes_agrees(ov, algorithm, dtype, tolerance):
    params = {
        "model": {"shape": [2, 3, 13, 21], "dtype": dtype, "layout": "NCHW"},
        "tensor": {"spatial_static_shape": [22, 18]},
        "steps": [["resize", algorithm]],
    }
    planes = [np.random.default_rng(0).uniform(-128, 127, (2, 3, 22, 18)).astype(dtype)]
    assert_agree(ov, build(params), build_with_openvino(ov, params), planes, tolerance)
