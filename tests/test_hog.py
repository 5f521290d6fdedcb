import pickle
import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.core.schema import Field
from minddata.vision import (
    HOG,
    HOGBlockNormalization,
    HOGGradient,
    HOGInfo,
    HOGNormType,
    HOGOrientationBinning,
    PhaseType,
)
from tests.support import assert_same, picture, rows

GREY = picture(35, 29, 1)[..., 0]


def by_the_formulas(image, info, border):
    """In float64, and with no tables."""
    outside = {"mode": "edge"} if border is None else {"constant_values": border}
    padded = np.pad(image.astype(float), 1, **outside)
    gx, gy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    magnitude, angle = np.floor(np.hypot(gx, gy) + 0.5), np.arctan2(gy, gx) / np.pi
    if info.phase_type is PhaseType.SIGNED:
        turn = np.floor(128 * (angle % 2) + 0.5) % 256 / 255
    else:
        turn = np.floor(np.round(180 * (angle + (angle < 0)), 9)) / 180
    (width, height), bins = info.cell_size, info.num_bins
    cells = np.zeros((image.shape[0] // height, image.shape[1] // width, bins))
    for y, x in np.ndindex(len(cells) * height, cells.shape[1] * width):
        first, share = divmod(turn[y, x] * bins + 0.5, 1)
        cells[y // height, x // width, int(first) % bins] += magnitude[y, x] * (1 - share)
        cells[y // height, x // width, int(first + 1) % bins] += magnitude[y, x] * share
    across, down = np.floor_divide(info.block_stride, info.cell_size)
    block = np.floor_divide(info.block_size, info.cell_size)[::-1]
    windows = np.lib.stride_tricks.sliding_window_view(cells, (*block, bins))[::down, ::across]
    v = windows.reshape(*windows.shape[:2], -1)
    power = 1 if info.normalization_type is HOGNormType.L1_NORM else 2
    v = v / (np.sqrt((v**power).sum(-1, keepdims=True)) + 0.1 * v.shape[-1])
    if info.normalization_type is HOGNormType.L2HYS_NORM:
        v = np.minimum(v, info.l2_hyst_threshold)
        v /= np.linalg.norm(v, axis=-1, keepdims=True) + 0.001
    return v


@pytest.mark.parametrize("seed", range(30))
def test_random_settings_follow_the_formulas(seed):
    rng = np.random.default_rng(seed)
    cell = rng.integers(1, 7, 2)
    block, stride = cell * rng.integers(1, 4, (2, 2))
    norm, phase = HOGNormType(seed % 3 + 1), PhaseType(seed % 2)
    info = HOGInfo(cell, block, block, stride, rng.integers(1, 20), norm, rng.random(), phase)
    image = rng.integers(0, 256, block[::-1] + rng.integers(0, 20, 2), np.uint8)
    border = seed if seed % 5 < 2 else None
    op = HOG(info) if border is None else HOG(info, "constant", border)
    np.testing.assert_allclose(op(image), by_the_formulas(image, info, border), 1e-4, 1e-6)


def test_whole_degrees_and_the_steepest_gradient_are_exact():
    slopes = [(255, 0), (255, 255), (0, 255), (-7, 7), (-1, 0), (-9, -9), (0, -1), (3, -3), (0, 0)]
    images = np.zeros((len(slopes), 3, 3, 1), np.uint8)
    for image, (gx, gy) in zip(images, slopes, strict=True):
        image[1, 1 + np.sign(gx)], image[1 + np.sign(gy), 1] = abs(gx), abs(gy)
    magnitude, phase = (values[:, 1, 1, 0].tolist() for values in HOGGradient()(images))
    assert magnitude == [255, 361, 255, 10, 1, 13, 1, 4, 0]
    assert phase == [0, 45, 90, 135, 180, 45, 90, 135, 0]


def test_batches_stages_and_threads_change_no_bit():
    ds.config.set_num_parallel_workers(3)
    images = picture(203, 181, 8).transpose(2, 0, 1)
    op = pickle.loads(pickle.dumps(HOG()))
    alone = np.stack([op(image) for image in images])
    stages = [HOGGradient(), HOGOrientationBinning(), HOGBlockNormalization()]
    for whole in op, HOG(border_mode="undefined"), ds.transforms.Compose(stages):
        assert_same(whole(images), alone)
        assert_same(whole(images[..., None]), alone)
        assert_same(whole(images[0, ..., None]), alone[0])
        assert_same(whole(images[:0]), alone[:0])
    batches = ds.NumpySlicesDataset({"x": images}, shuffle=False).batch(3).map(stages)
    assert str(batches.schema["x"]) == "float32[?, 24, 21, 36]"
    assert_same(np.concatenate([row["x"] for row in rows(batches)]), alone)


def test_rows_may_differ_in_size():
    sizes = ds.NumpySlicesDataset({"x": [16, 35, 24]}, shuffle=False)
    results = rows(sizes.map([lambda height: GREY[:height], HOG()]))
    for row, height in zip(results, [16, 35, 24], strict=True):
        assert_same(row["x"], HOG()(GREY[:height]))


@pytest.mark.parametrize(
    ("shape", "layout", "expected"),
    [
        ((None, 64), "", (None, 7, 36)),
        ((128, None, None), "HWC", (15, None, 36)),
        ((5, None, None), "N??", (5, None, None, 36)),
        ((5, 128, None), "", None),
        (None, "", None),
    ],
)
def test_infers_what_is_known(shape, layout, expected):
    (output,) = HOG().infer([Field(shape=shape, layout=ds.Layout(layout))])
    assert (output.dtype, output.shape) == ("float32", expected)


@pytest.mark.parametrize(
    ("op", "inputs", "error", "message"),
    [
        (HOG(), [picture(32, 32)], ValueError, "image must .* grey"),
        (HOG(), [GREY[0]], ValueError, "image must be"),
        (HOG(), [GREY[:15]], ValueError, "image must cover .* block_size"),
        (HOG(), [GREY[:0]], ValueError, "image .* smaller than cell_size"),
        (HOG(), [GREY / 2], TypeError, "image must be uint8"),
        (HOG(), [GREY, GREY], ValueError, "takes image, not 2"),
        (HOGOrientationBinning(), [GREY, GREY], TypeError, "magnitude must be int16"),
        (HOGOrientationBinning(), [np.int16(GREY), GREY[1:]], ValueError, "differ in shape"),
        (HOGBlockNormalization(), [np.ones((2, 2, 8), "f4")], ValueError, "cells must be"),
        (HOGBlockNormalization(), [np.ones((0, 2, 9), "f4")], ValueError, "cells must cover"),
    ],
)
def test_bad_input_is_named(op, inputs, error, message):
    with pytest.raises(error, match=message):
        op(*inputs)


@pytest.mark.parametrize(
    ("make", "bad", "error"),
    [
        (HOGInfo, {"cell_size": (0, 8)}, ValueError),
        (HOGInfo, {"block_size": (16, 12)}, ValueError),
        (HOGInfo, {"block_stride": (4, 8)}, ValueError),
        (HOGInfo, {"detection_window_size": (60, 128)}, ValueError),
        (HOGInfo, {"detection_window_size": (8, 8)}, ValueError),
        (HOGInfo, {"num_bins": 0}, ValueError),
        (HOGInfo, {"l2_hyst_threshold": -1}, ValueError),
        (HOGInfo, {"normalization_type": "L2"}, TypeError),
        (HOGInfo, {"phase_type": 1}, TypeError),
        (HOG, {"info": None}, TypeError),
        (HOG, {"border_mode": "reflect"}, ValueError),
        (HOG, {"constant_border_value": 9}, ValueError),
        (HOG, {"constant_border_value": 256, "border_mode": "constant"}, ValueError),
    ],
)
def test_bad_arguments_are_named(make, bad, error):
    with pytest.raises(error, match=f"^{next(iter(bad))}"):
        make(**bad)


def test_the_recipe_exports_a_descriptor_for_each_picture(folder, tmp_path, monkeypatch):
    recipe, target = Path(__file__).parents[1] / "pipelines/hog_features.py", tmp_path / "a.parquet"
    monkeypatch.setattr(sys, "argv", [recipe.name, str(folder), str(target)])
    runpy.run_path(str(recipe), run_name="__main__")
    resize, expected = vision.Resize((128, 64), vision.Inter.AREA), []
    for row in rows(ds.ImageFolderDataset(folder, shuffle=False, decode=True)):
        grey = cv2.cvtColor(resize(row["image"]), cv2.COLOR_RGB2GRAY)
        expected.append(HOG()(grey).reshape(HOGInfo().descriptor_size - 1))
    stored = ds.ParquetDataset(target, shuffle=False)
    assert_same([row["hog"] for row in rows(stored)], expected)
    assert stored.get_class_indexing() == {"a": 0, "b": 1, "c": 2}
