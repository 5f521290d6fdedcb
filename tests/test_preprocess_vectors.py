"""The cases that OpenVINO computed, and the reader of their format, which random cases share."""

import json
from pathlib import Path

import numpy as np
import pytest

from minddata import Layout, preprocess

FOLDER = Path(__file__).parent / "vectors" / "preprocess"
CASES = json.loads((FOLDER / "index.json").read_text())["cases"]
REASONS = {
    "ppp_err_mean_on_u8": "mean.*takes floats",
    "ppp_err_pad_on_u8": "pad.*takes floats",
    "ppp_err_channel_count": "2 values do not match",
    "ppp_err_resize_no_layout": "no H and W",
    "ppp_err_shape_mismatch": "resizing is never implicit",
    "ppp_err_planes_unconverted": "add convert_color",
    "ppp_err_gray_to_rgb": "GRAY converts to nothing",
    "ppp_err_reflect_too_wide": r"pads_begin\[0\] must be from -3 to 2",
}


def describe(ppp, params, api=preprocess, layout=Layout, dtype=str):
    """Make the calls that `params` lists, on our builder or on OpenVINO's."""

    def add(steps, calls):
        for method, *arguments in calls:
            if method == "convert_element_type":
                arguments = map(dtype, arguments)
            elif method == "convert_layout" and isinstance(arguments[0], str):
                arguments = map(layout, arguments)
            elif method == "convert_color":
                arguments = [getattr(api.ColorFormat, arguments[0])]
            elif method == "resize":
                arguments[0] = getattr(api.ResizeAlgorithm, arguments[0])
            elif method == "pad":  # by number, since OpenVINO's enum has no name for EDGE
                arguments[3] = api.PaddingMode(preprocess.PaddingMode[arguments[3]].value)
            getattr(steps, method)(*arguments)

    tensor, given = ppp.input().tensor(), params["tensor"]
    setters = {
        "dtype": lambda name: tensor.set_element_type(dtype(name)),
        "layout": lambda text: tensor.set_layout(layout(text)),
        "shape": tensor.set_shape,
        "from": lambda like: tensor.set_from(np.zeros(like["shape"], like["dtype"])),
        "memory_type": tensor.set_memory_type,
        "spatial_static_shape": lambda size: tensor.set_spatial_static_shape(*size),
        "spatial_dynamic_shape": lambda _: tensor.set_spatial_dynamic_shape(),
        "color_format": lambda name: tensor.set_color_format(
            getattr(api.ColorFormat, name), given.get("sub_names", [])
        ),
    }
    for key, value in given.items():
        if key != "sub_names":
            setters[key](value)
    add(ppp.input().preprocess(), params["steps"])
    if "layout" in params["model"]:
        ppp.input().model().set_layout(layout(params["model"]["layout"]))
    output = params.get("output", {})
    if "model_layout" in output:
        ppp.output().model().set_layout(layout(output["model_layout"]))
    add(ppp.output().postprocess(), output.get("postprocess", []))
    if "layout" in output:
        ppp.output().tensor().set_layout(layout(output["layout"]))
    if "dtype" in output:
        ppp.output().tensor().set_element_type(dtype(output["dtype"]))
    return ppp


def build(params):
    port = preprocess.Port("x", params["model"]["dtype"], params["model"]["shape"])
    return describe(preprocess.PrePostProcessor(preprocess.Model([port], [port])), params).build()


def sizes(port):
    return [-1 if size is None else size for size in port.shape]


@pytest.mark.parametrize("case", [c for c in CASES if "error" not in c], ids=lambda c: c["name"])
def test_gives_what_openvino_gave(case):
    model = build(case["params"])
    assert [{"name": p.name, "shape": sizes(p)} for p in model.inputs] == case["built_inputs"]
    with np.load(FOLDER / "arrays.npz") as arrays:
        planes = [arrays[f"{case['name']}/in{i}"] for i in range(len(model.inputs))]
        expected = arrays[f"{case['name']}/expected"]
    actual = model(*planes)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert (model.outputs[0].dtype, model.outputs[0].shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual.astype(float), expected, case["rtol"], case["atol"])


@pytest.mark.parametrize("case", [c for c in CASES if "error" in c], ids=lambda c: c["name"])
def test_refuses_what_openvino_refused(case):
    with pytest.raises((TypeError, ValueError), match=REASONS[case["name"]]):
        build(case["params"])
