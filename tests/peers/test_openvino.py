import numpy as np
import pytest

from tests.test_preprocess_random import RandomCase
from tests.test_preprocess_vectors import build, describe, sizes

pytestmark = pytest.mark.peer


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


@pytest.mark.parametrize("seed", range(500))
def test_a_random_chain_agrees(ov, seed):
    case = RandomCase(seed)
    ours, theirs = build(case.params), build_with_openvino(ov, case.params)
    assert [sizes(port) for port in ours.inputs] == [
        [size.get_length() if size.is_static else -1 for size in port.partial_shape]
        for port in theirs.inputs
    ]
    planes = case.planes()
    expected = ov.compile_model(theirs, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(planes)[0]
    actual = ours(*planes)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.astype(float), expected, 0, case.tolerance)
