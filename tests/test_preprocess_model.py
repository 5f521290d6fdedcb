"""The builder, and built models called directly and in `map`."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.preprocess import ColorFormat, Model, PaddingMode, Port, PrePostProcessor
from minddata.preprocess import ResizeAlgorithm as Alg
from tests.support import assert_same, fix_morsel_rows, picture, rows

IMAGE = Port("image", "float32", (None, 3, 4, 4), "NCHW")
SCORES = Port("scores", "float32", (None, 3))
PHOTOS = np.stack([picture(6, 8, seed=seed) for seed in range(5)])


def channel_means(batch):
    return batch.mean(axis=(2, 3))


def builder(forward=None, color=ColorFormat.RGB, port=IMAGE):
    ppp = PrePostProcessor(Model([port], [SCORES if forward else port], forward))
    tensor = ppp.input().tensor().set_element_type("uint8").set_spatial_dynamic_shape()
    tensor.set_color_format(color)
    ppp.input().preprocess().convert_color(ColorFormat.RGB).resize(Alg.RESIZE_LINEAR)
    return ppp


def photos():
    return ds.NumpySlicesDataset({"image": PHOTOS}, shuffle=False)


@pytest.mark.parametrize("forward", [None, channel_means])
def test_rows_go_without_the_batch_axis_and_batches_with_it(forward):
    model = builder(forward).build()
    expected = model(PHOTOS)
    assert_same(model(PHOTOS[2]), expected[2])
    for dataset in photos().map(model).batch(5), photos().batch(5).map(model):
        assert dataset.schema["image"].dtype == "float32"
        assert_same(rows(dataset)[0]["image"], expected)


def test_the_schema_is_known_before_data_flows(folder):
    dataset = ds.ImageFolderDataset(folder, shuffle=False)
    model = builder().build()
    mapped = dataset.map([vision.Decode(), model])
    assert str(mapped.schema["image"]) == "float32[3, 4, 4] CHW"
    assert str(photos().batch(5).map(model).schema["image"]) == "float32[5, 3, 4, 4] NCHW"
    expected = [model(row["image"]) for row in rows(dataset.map(vision.Decode()))]
    assert_same([row["image"] for row in rows(mapped)], expected)
    for forward in None, channel_means:
        with pytest.raises(TypeError, match=r"'image' uint8.*cannot take float32"):
            photos().map([vision.Rescale(1, 0), builder(forward).build()])


@pytest.mark.parametrize("is_custom", [False, True])
def test_users_python_runs_once_per_row_even_when_a_row_fails(is_custom, monkeypatch):
    fix_morsel_rows(monkeypatch, 5)
    seen = []

    def record(batch):
        seen.append(batch.shape)
        if len(seen) == 4:
            raise KeyError("the fourth")
        return batch if is_custom else channel_means(batch)

    ppp = builder(None if is_custom else record)
    if is_custom:
        ppp.input().preprocess().custom(record)
    with pytest.raises(ds.PipelineError, match="the fourth"):
        rows(photos().map(ppp.build()))
    assert seen == [(1, 4, 4, 3) if is_custom else (1, 3, 4, 4)] * 4


def test_forward_gets_an_rng_if_it_asks():
    model = Model([SCORES], [SCORES], lambda x, rng: x + np.float32(rng.random()))
    assert 0 < model(np.zeros(3, np.float32))[0] < 1


@pytest.mark.parametrize("pack", [tuple, list, lambda pair: {"low": pair[1], "sum": pair[0]}])
def test_several_inputs_and_outputs_by_name_and_index(pack):
    inputs = [Port("offset", "float32", (1, 1, 1, 1)), Port("image", "float32", (1, 2, 2, 1))]
    outputs = [Port("sum", "float32", (1, 2, 2, 1), "NHWC"), Port("low", "float32", ())]
    ppp = PrePostProcessor(Model(inputs, outputs, lambda a, b: pack((a + b, b.min()))))
    ppp.input(0).preprocess().scale(2)
    tensor = ppp.input("image").tensor().set_element_type("uint8").set_memory_type("GPU_SURFACE")
    tensor.set_color_format(ColorFormat.NV12_TWO_PLANES, ["y", "uv"])
    ppp.input(1).preprocess().convert_color(ColorFormat.GRAY)
    ppp.output("sum").postprocess().convert_layout([0, 3, 2, 1]).custom(np.negative)
    ppp.output(1).tensor().set_element_type("int32")
    model = ppp.build()
    assert [(port.name, port.memory_type) for port in model.inputs] == [
        ("offset", None),
        ("image/y", "GPU_SURFACE"),
        ("image/uv", "GPU_SURFACE"),
    ]
    assert str(model.outputs[0]) == "'sum' float32[1, 1, 2, 2] NCWH"
    planes = {
        "offset": np.float32([[[[20]]]]),
        "y": np.uint8([1, 2, 3, 4]).reshape(1, 2, 2, 1),
        "uv": np.zeros((1, 1, 1, 2), np.uint8),
    }
    total, low = model(*planes.values())
    assert_same(total, np.float32([[[[-11, -13], [-12, -14]]]]))
    assert_same(low, np.int32(1))
    (row,) = rows(ds.NumpySlicesDataset(planes).map(model, list(planes), ["sum", "low"]))
    assert_same(row["sum"], total[0])
    assert_same(row["low"], low)


def test_a_custom_step_declares_what_it_changes():
    port = Port("x", "float32", (None,))
    ppp = PrePostProcessor(Model([port], [port]))
    ppp.input().preprocess().custom(np.flatnonzero, "int64", [None]).convert_element_type().mean(1)
    assert_same(ppp.build()(np.float32([0, 5, 0, 5])), np.float32([0, 2]))
    ppp.input().preprocess().custom(np.int8)
    with pytest.raises(ValueError, match=r"custom\(int8\) gave int8\[2\].*dtype="):
        ppp.build()(np.float32([0, 5, 0, 5]))


def test_results_belong_to_the_caller_and_inputs_stay_as_they_were():
    port, values = Port("x", "float32", (3,)), np.float32([1, 2, 3])
    ppp = PrePostProcessor(Model([port], [port]))
    plain = ppp.build()
    ppp.input().preprocess().custom(lambda x: np.negative(x, out=x))
    for model, sign in (Model([port], [port]), 1), (plain, 1), (ppp.build(), -1):
        result = model(values)
        assert_same(result, sign * np.float32([1, 2, 3]))
        result[:] = 0
        assert values.tolist() == [1, 2, 3]


def test_a_built_model_pickles_and_can_be_built_upon():
    model = builder(channel_means).build()
    expected = model(PHOTOS)
    assert_same(pickle.loads(pickle.dumps(model))(PHOTOS), expected)
    again = PrePostProcessor(model)
    again.input().tensor().set_layout("NCHW")
    assert_same(again.build()(np.moveaxis(PHOTOS, -1, 1)), expected)


def test_repr_lists_the_steps_or_what_is_missing():
    ppp = builder(color=ColorFormat.BGR)
    assert repr(ppp).splitlines() == [
        "input 'image' uint8[?, ?, ?, 3] NHWC BGR",
        "  convert_color(RGB) -> uint8[?, ?, ?, 3] NHWC RGB",
        "  resize(RESIZE_LINEAR, 4, 4) -> uint8[?, 4, 4, 3] NHWC RGB",
        "  implicit convert_element_type(float32) -> float32[?, 4, 4, 3] NHWC RGB",
        "  implicit convert_layout([N,C,H,W]) -> float32[?, 3, 4, 4] NCHW RGB",
        "output 'image' float32[?, 3, 4, 4] NCHW",
    ]
    ppp.input().preprocess().mean(1)
    assert "cannot be built: mean([1.0]): takes floats" in repr(ppp)


def floats(ppp):
    return ppp.input().preprocess().convert_element_type()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: p.input("x"), "no input 'x'"),
        (lambda p: p.output(1), "output index"),
        (lambda p: PrePostProcessor(Model([IMAGE, SCORES], [IMAGE, SCORES])).input(), "a name"),
        (lambda p: p.input().tensor().set_shape([1, 4, 4, 3]), "spatial"),
        (lambda p: p.input().tensor().set_element_type("double"), "type must be"),
        (lambda p: p.input().tensor().set_color_format(ColorFormat.RGB, ["a"]), "sub_names"),
        (lambda p: p.input().tensor().set_color_format("RGB"), "format must be"),
        (lambda p: p.input().tensor().set_layout("NHW"), "does not fit"),
        (lambda p: p.input().tensor().set_color_format(ColorFormat.UNDEFINED), "set_color_format"),
        (lambda p: p.input().preprocess().crop([0], [1, 2]), "end must hold 1"),
        (lambda p: p.input().preprocess().crop([0] * 5, [1] * 5), "begin and end"),
        (lambda p: p.input().preprocess().resize(Alg.RESIZE_CUBIC, 4), "dst_width"),
        (lambda p: p.input().preprocess().convert_layout([0, 0, 1, 2]), "dst_layout"),
        (lambda p: p.input().preprocess().convert_layout([1, 0]), "permutation"),
        (lambda p: p.input().preprocess().convert_layout("NHWD"), "names differ"),
        (lambda p: floats(p).mean([]), "mean must not be empty"),
        (lambda p: floats(p).pad([0], [0], 0, PaddingMode.EDGE), "each axis"),
        (lambda p: floats(p).pad([0, -5, 0, 0], [0, 5, 0, 0], 0, PaddingMode.EDGE), r"begin\[1\]"),
        (lambda p: floats(p).pad([0, -3, 0, 0], [0, -3, 0, 0], 0, PaddingMode.EDGE), "remove more"),
        (lambda p: floats(p).convert_element_type("int16").resize(Alg.RESIZE_LINEAR), "int16"),
        (lambda p: Model([IMAGE], [SCORES]), "without forward"),
        (lambda p: Model([IMAGE, IMAGE], [IMAGE], len), "each name once"),
        (lambda p: Port("x", "float32", (3, 4), "NCHW"), "does not fit"),
        (lambda p: Port("x", "float32", (-2,)), "shape"),
    ],
)
def test_mistakes_are_named_by_the_time_of_build(mistake, message):
    ppp = builder()
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(ppp)
        ppp.build()


@pytest.mark.parametrize(
    ("color", "shapes", "message"),
    [
        ("NV12_SINGLE_PLANE", [(1, 6, 5, 1)], "even height and width"),
        ("I420_SINGLE_PLANE", [(1, 7, 4, 1)], "3/2 of an even height"),
        ("NV12_TWO_PLANES", [(1, 4, 4, 1), (1, 2, 1, 2)], "do not belong to one image"),
        ("NV12_TWO_PLANES", [(2, 4, 4, 1), (1, 2, 2, 2)], "do not belong to one image"),
        ("I420_THREE_PLANES", [(1, 4, 4, 1), (1, 2, 2, 1)], "one array for each"),
        ("RGB", [(1, 0, 4, 3)], "empty"),
        ("RGB", [(1, 4, 4, 4)], "shapes differ"),
    ],
)
def test_bad_planes_are_refused(color, shapes, message):
    model = builder(color=ColorFormat[color]).build()
    with pytest.raises(ValueError, match=message):
        model(*[np.zeros(shape, np.uint8) for shape in shapes])


def test_an_odd_yuv_size_is_refused_at_build():
    ppp = builder(color=ColorFormat.NV12_SINGLE_PLANE)
    ppp.input().tensor().set_spatial_static_shape(5, 4)
    with pytest.raises(ValueError, match=r"input 'image'.*even height and width, not 5 and 4"):
        ppp.build()


def test_forward_is_held_to_its_ports():
    with pytest.raises(TypeError, match=r"its result: 'scores' float32.*float64"):
        builder(lambda batch: np.zeros((1, 3))).build()(PHOTOS[0])
    with pytest.raises(ValueError, match="one row gave 2 along the batch axis"):
        builder(lambda batch: np.zeros((2, 3), np.float32)).build()(PHOTOS[0])
    with pytest.raises(ValueError, match="declare a batch size of None"):
        photos().map(builder(port=Port("x", "float32", (5, 3, 4, 4), "NCHW")).build())


def test_building_does_not_load_numba():
    script = (
        "import sys, tests.test_preprocess_model as t; t.builder().build(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "minddata.preprocess" in modules
    assert "numba" not in modules
