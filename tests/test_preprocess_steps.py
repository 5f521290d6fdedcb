"""Single steps against numpy, OpenCV, Pillow and arithmetic."""

import cv2
import numpy as np
import pytest
from PIL import Image

from minddata.kernels import separable
from minddata.preprocess import ColorFormat, Model, PaddingMode, Port, PrePostProcessor
from minddata.preprocess import ResizeAlgorithm as Alg
from tests.support import MEAN, STD, assert_same, picture


def run(array, add_steps, layout=None, color=ColorFormat.UNDEFINED):
    """The steps on `array`, with every size left open until the call."""
    port = Port("x", array.dtype, [None] * array.ndim, layout)
    ppp = PrePostProcessor(Model([port], [port]))
    if color:
        ppp.input().tensor().set_layout(layout).set_color_format(color)
    add_steps(ppp.input().preprocess())
    return ppp.build()(array)


@pytest.mark.parametrize("size", [(7, 9), (50, 61), (7, 61), (1, 1), (20, 30)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_linear_and_cubic_agree_with_opencv(size, dtype):
    image = picture(20, 30).astype(dtype)
    for ours, theirs in (Alg.RESIZE_LINEAR, cv2.INTER_LINEAR), (Alg.RESIZE_CUBIC, cv2.INTER_CUBIC):
        actual = run(image, lambda steps, alg=ours: steps.resize(alg, *size), "HWC")
        expected = cv2.resize(image, size[::-1], interpolation=theirs)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual, expected, 0, 2e-3)


@pytest.mark.parametrize("size", [(7, 9), (50, 61), (3, 61), (1, 1)])
@pytest.mark.parametrize("name", ["BILINEAR", "BICUBIC"])
@pytest.mark.parametrize(("dtype", "tolerance"), [("uint8", 1), ("float32", 1e-3)])
def test_the_pillow_filters_agree_with_pillow(size, name, dtype, tolerance):
    image = picture(20, 30)[..., 0].astype(dtype)
    # Across and then down, since the order shows where uint8 overshoots.
    across = Image.fromarray(image).resize((size[1], 20), Image.Resampling[name])
    expected = np.asarray(across.resize(size[::-1], Image.Resampling[name]))
    for layout, order in ("HW", (0, 1)), ("WH", (1, 0)):
        alg = Alg[f"RESIZE_{name}_PILLOW"]
        actual = run(image.transpose(order), lambda s, alg=alg: s.resize(alg, *size), layout)
        np.testing.assert_allclose(actual.transpose(order).astype(float), expected, 0, tolerance)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64"])
def test_integers_round_half_to_even_and_saturate(dtype):
    pairs = np.array([[0, 1, 1, 2, 2, 3, 3, 4]], dtype)
    halved = run(pairs, lambda steps: steps.resize(Alg.RESIZE_LINEAR, 1, 4), "HW")
    assert_same(halved, np.array([[0, 2, 2, 4]], dtype))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edge = np.array([[low, low, high, high]], dtype)
    overshot = run(edge, lambda steps: steps.resize(Alg.RESIZE_CUBIC, 1, 8), "HW")
    assert overshot[0, [2, 5]].tolist() == [low, high]


def test_nearest_keeps_every_int64():
    ids = np.arange(8)[None] + 2**62
    assert_same(run(ids, lambda steps: steps.resize(Alg.RESIZE_NEAREST, 1, 4), "HW"), ids[:, ::2])


def test_further_axes_ride_along():
    clips = np.stack([picture(6, 8, seed=seed) for seed in range(6)]).reshape(2, 3, 6, 8, 3)

    def resize(steps):
        steps.resize(Alg.RESIZE_LINEAR, 3, 5)

    expected = [[run(frame, resize, "HWC") for frame in clip] for clip in clips]
    assert_same(run(clips, resize, "NDHWC"), expected)
    assert_same(run(clips[:0], resize, "N...HWC"), np.zeros((0, 3, 3, 5, 3), np.uint8))


@pytest.mark.parametrize(
    ("values", "source", "target", "expected"),
    [
        ([-1.9, 2.9, 300.2, np.nan, np.inf], "float32", "uint8", [0, 2, 255, 0, 255]),
        ([-np.inf, -1.9, 1e30], "float64", "int64", [-(2**63), -1, 2**63 - 1]),
        ([2.0**31, 5], "float32", "int32", [2**31 - 1, 5]),
        ([np.inf, 65504], "float16", "int32", [2**31 - 1, 65504]),
        ([-5, 300, 7], "int32", "uint8", [0, 255, 7]),
        ([200, 7], "uint8", "int8", [127, 7]),
        ([-3, 7], "int8", "uint64", [0, 7]),
        ([0, 0.1, -2], "float32", "bool", [False, True, True]),
    ],
)
def test_conversion_saturates(values, source, target, expected):
    port = Port("x", target, [None])
    ppp = PrePostProcessor(Model([port], [port]))
    ppp.input().tensor().set_element_type(source)
    assert_same(ppp.build()(np.array(values, source)), np.array(expected, target))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("shape", "layout"), [((3,), "C"), ((4, 3), "NC"), ((2, 4, 5, 3), "...C")])
def test_mean_subtracts_and_scale_divides(dtype, shape, layout):
    values = np.random.default_rng(0).uniform(0, 9, shape).astype(dtype)
    mean, scale = np.array([[1, 2, 3], [7, 5, 3]], dtype)
    assert_same(run(values, lambda s: s.mean(mean).scale(scale), layout), (values - mean) / scale)
    assert_same(run(values, lambda steps: steps.mean(2)), values - 2)


def test_scalars_and_a_zero_scale():
    assert_same(run(np.array(3, np.float32), lambda steps: steps.scale(0)), np.float32(np.inf))


@pytest.mark.parametrize("mode", PaddingMode)
def test_pad_adds_as_numpy_does_and_then_removes(mode):
    values = np.arange(20, dtype=np.float32).reshape(4, 5)
    options = {"constant_values": 9} if mode is PaddingMode.CONSTANT else {}
    padded = np.pad(values, 3, mode.name.lower(), **options)
    for begin in range(-4, 4):
        for end in range(max(-4, -4 - begin), 4):
            actual = run(values, lambda s, b=begin, e=end: s.pad([b, e], [e, b], 9, mode))
            assert_same(actual, padded[3 - begin : 7 + end, 3 - end : 8 + begin])


def test_crop_slices_as_python_does():
    values = picture(5, 6)
    for begin, end in (1, 0), (-9, 9), (-2, -1), (4, 2):
        actual = run(values, lambda steps, b=begin, e=end: steps.crop([0, b], [5, e]))
        assert_same(actual, values[:, begin:end])


@pytest.mark.parametrize("name", ["NV12", "I420"])
def test_yuv_agrees_with_opencv(name):
    frame = np.random.default_rng(0).integers(16, 236, (9, 8), np.uint8)
    color = ColorFormat[f"{name}_SINGLE_PLANE"]
    actual = run(frame[None, ..., None], lambda s: s.convert_color(ColorFormat.BGR), "NHWC", color)
    expected = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2BGR_{name}"))
    np.testing.assert_allclose(actual[0].astype(int), expected, 0, 1)


def test_grey_and_rgbx_work_in_any_layout():
    planar = np.moveaxis(picture(4, 5, 4), -1, 0)
    rgb = run(planar, lambda steps: steps.convert_color(ColorFormat.RGB), "CHW", ColorFormat.BGRX)
    assert_same(rgb, planar[2::-1])
    pixels = np.float32([[100, 0, 0], [0, 100, 0], [0, 0, 100]])
    grey = run(pixels, lambda steps: steps.convert_color(ColorFormat.GRAY), "?C", ColorFormat.RGB)
    np.testing.assert_allclose(grey, [[29.9], [58.7], [11.4]], 1e-6)


@pytest.mark.parametrize("color", ["NV12_SINGLE_PLANE", "I420_SINGLE_PLANE", "BGR", "BGRX"])
@pytest.mark.parametrize("widens_first", [False, True])
def test_the_usual_chain_is_one_pass_from_the_input_to_the_result(color, widens_first, monkeypatch):
    port = Port("x", "float32", (1, 3, 4, 4), "NCHW")
    ppp = PrePostProcessor(Model([port], [port]))
    tensor = ppp.input().tensor().set_element_type("uint8").set_spatial_static_shape(12, 16)
    tensor.set_color_format(ColorFormat[color])
    steps = ppp.input().preprocess()
    steps.convert_element_type("float32" if widens_first else "uint8")
    steps.convert_color(ColorFormat.RGB).resize(Alg.RESIZE_LINEAR, 6, 6)
    steps.crop([0, 1, 1], [1, 5, 5]).convert_element_type().mean(MEAN).scale(STD)
    model, calls = ppp.build(), []
    monkeypatch.setattr(separable, "resample", lambda *arguments: calls.append(arguments))
    frame = np.zeros(model.inputs[0].shape, np.uint8)
    result = model(frame)
    ((planes, *_, out),) = calls
    assert all(np.shares_memory(plane, frame) for plane in planes)
    assert np.shares_memory(out, result)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2), (3, 0, 1, 2), (0, 3, 2, 1)])
@pytest.mark.parametrize("size", [(1, 5), (2, 2), (90, 70)])
def test_normalising_alone_is_exact_in_any_layout(dtype, order, size):
    images = np.random.default_rng(0).integers(0, 256, (5, *size, 3)).astype(dtype)

    port = Port("x", "float32", [None] * 4)
    ppp = PrePostProcessor(Model([port], [port]))
    ppp.input().tensor().set_element_type(dtype).set_layout("NHWC")
    steps = ppp.input().preprocess().convert_element_type("float32").mean(MEAN).scale(STD)
    steps.reverse_channels().convert_layout(list(order))
    expected = ((images - np.float32(MEAN)) / np.float32(STD))[..., ::-1].transpose(order)
    np.testing.assert_array_equal(ppp.build()(images), expected, strict=True)
