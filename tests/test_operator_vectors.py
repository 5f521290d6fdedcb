"""CropAndResize, the space ops and HOG against results recorded from other libraries."""

import json
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from tests.support import assert_same, rows

VECTORS = Path(__file__).parent / "vectors" / "operators"
CASES = json.loads((VECTORS / "index.json").read_text("utf-8"))
SPACE_OPS = {"batch_to_space_nd": vision.BatchToSpaceND, "space_to_batch_nd": vision.SpaceToBatchND}


def cases(*ops, refused=False):
    chosen = [case for case in CASES if case["op"] in ops and ("error" in case) == refused]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def load(case):
    with np.load(VECTORS / case["file"]) as arrays:
        return dict(arrays)


def assert_gives(op, inputs, expected, atol=0, rtol=0):
    """Called directly, inside `map`, and in the schema that `map` infers."""
    direct = op(*inputs)
    results = direct if isinstance(direct, tuple) else (direct,)
    columns = {f"in{i}": np.stack([value] * 2) for i, value in enumerate(inputs)}
    names = [f"out{i}" for i in range(len(expected))]
    mapped = ds.NumpySlicesDataset(columns, shuffle=False).map(op, list(columns), names)
    for name, result, wanted in zip(names, results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(result, wanted, rtol, atol)
        field = mapped.schema[name]
        assert (field.dtype, field.shape) == (wanted.dtype, wanted.shape)
        assert_same([row[name] for row in rows(mapped)], [result] * 2)


@cases("crop_and_resize")
def test_crop_and_resize(case):
    arrays = load(case)
    inputs = [arrays[name] for name in ("image", "boxes", "box_index")]
    op = vision.CropAndResize(**case["params"])
    assert_gives(op, inputs, [arrays["expected"]], case["atol"], case["rtol"])


@cases("crop_and_resize_shape")
def test_crop_and_resize_shape(case):
    given, wanted = case["params"], case["result"]
    boxes = np.zeros(given["boxes_shape"]) if given["boxes_known"] else None
    size = given["crop_size"]
    inputs = [
        vision.TensorInfo(given["image_shape"], "float16", given["format"]),
        vision.TensorInfo(given["boxes_shape"], values=boxes),
        vision.TensorInfo(given["box_index_shape"]),
        vision.TensorInfo((len(size),), values=size if given["crop_size_known"] else None),
        vision.TensorInfo((1,)),
    ]
    result = vision.infer_crop_and_resize_shape(inputs[: given["num_inputs"]], given["num_outputs"])
    assert result.status.name == wanted["status"]
    assert result.shape == (wanted["shape"] and tuple(wanted["shape"]))
    passed_on = ("float16", ds.Layout(given["format"]))
    assert result[2:] == (passed_on if wanted["dtype_and_format_set"] else (None, None))


@cases(*SPACE_OPS)
def test_space(case):
    arrays = load(case)
    assert_gives(SPACE_OPS[case["op"]](**case["params"]), [arrays["x"]], [arrays["expected"]])


@cases(*SPACE_OPS, refused=True)
def test_space_refuses(case):
    params = dict(case["params"])
    values = np.zeros(params.pop("input_shape"))
    with pytest.raises(ValueError, match=r"block_shape|crops"):
        SPACE_OPS[case["op"]](**params)(values)


@cases("hog")
def test_hog_and_each_stage(case):
    given, arrays = case["params"], load(case)
    cell, block, stride = (
        (given[name]["width"], given[name]["height"])
        for name in ("cell_size", "block_size", "block_stride")
    )
    norm = vision.HOGNormType[given["normalization_type"]], given["l2_hyst_threshold"]
    phase_type = vision.PhaseType[given["phase_type"]]
    info = vision.HOGInfo(cell, block, block, stride, given["num_bins"], *norm, phase_type)
    border = given["border_mode"].lower(), given["constant_border_value"]
    image, cells, expected = [arrays["image"]], [arrays["cells"]], [arrays["expected"]]
    gradient = [arrays["magnitude"], arrays["phase"]]
    atol, rtol = case["atol"], case["rtol"]
    assert_gives(vision.HOGGradient(info, *border), image, gradient)
    assert_gives(vision.HOGOrientationBinning(info), gradient, cells, case["cells_atol"], rtol)
    assert_gives(vision.HOGBlockNormalization(info), cells, expected, atol, rtol)
    assert_gives(vision.HOG(info, *border), image, expected, atol, rtol)
