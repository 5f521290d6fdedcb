"""Ops that take a whole block at once give what they give row by row, and what OpenCV gives."""

import pickle

import cv2
import numpy as np
import pytest

from minddata import vision as v
from minddata.core import column
from minddata.core.keys import Draws
from minddata.ops.fusion import fuse
from minddata.ops.steps import numbered

SIZES = [(1, 1), (2, 7), (33, 29), (97, 101)]
COLOUR = [
    v.AdjustBrightness(1.7),
    v.AdjustContrast(0.4),
    v.AdjustSaturation(1.9),
    v.AdjustSaturation(40),
    v.AdjustHue(0),
    v.AdjustHue(-0.3),
    v.AdjustSharpness(1.8),
    v.Solarize((60, 200.5)),
    v.Solarize((60.2, 60.7)),
    v.Posterize(0),
    v.AutoContrast(),
    v.AutoContrast(5),
    v.RandomInvert(),
    v.RandomEqualize(),
    v.RandomAdjustSharpness(2),
    v.RandomColor(),
    v.RandomColor((20, 50)),
    v.RandomSharpness(),
    v.RandomColorAdjust(),
    v.RandomColorAdjust(0.4, 0.4, 0.4, 0.1),
    v.RandomColorAdjust(saturation=50, hue=(0, 1e-3)),
    v.RandAugment(0),
    v.RandAugment(3, 20, fill_value=(1, 2, 3)),
    v.RandAugment(2, 9, interpolation=v.Inter.BILINEAR, fill_value=9),
    v.TrivialAugmentWide(),
    *map(v.AutoAugment, v.AutoAugmentPolicy),
]
ERASING = [
    v.CutOut(5, 3),
    v.RandomErasing(0.7, value=2.6),
    v.RandomErasing(1.0, (0.5, 1), max_attempts=2),
    v.RandomErasing(value="random"),
]


def images_of(count, size):
    """Of few levels and of many, with a flat channel here and there."""
    rng = np.random.default_rng(size)
    levels = rng.choice([1, 3, 90, 256], (count, 1, 1, 3))
    return (rng.integers(0, 256, (count, *size, 3)) % levels + (256 - levels) // 2).astype("u1")


def check_against_rows(ops, images):
    keys = np.random.default_rng(1).integers(0, 2**64, len(images), np.uint64)
    images.setflags(write=False)
    for given in images, list(images):
        columns = [given]
        for step in fuse(numbered(ops)):
            columns = step.run(columns, keys)
        for row, result in enumerate(column.rows(columns[0])):
            expected = [[images[row]]]
            for op, number in numbered(ops):
                expected = op.apply(expected, Draws(keys[row : row + 1], number))
            np.testing.assert_array_equal(result, column.rows(expected[0])[0], strict=True)


@pytest.mark.parametrize("op", COLOUR + ERASING, ids=lambda op: op.name)
def test_a_block_gives_what_its_rows_give(op):
    for size in SIZES:
        check_against_rows([op], images_of(64 if op.is_random else 4, size))
    assert pickle.loads(pickle.dumps(op)) == op


@pytest.mark.parametrize("op", ERASING[1:], ids=lambda op: op.name)
@pytest.mark.parametrize("shape", [(9, 11), (3, 9, 11), (2, 9, 11, 3), (2, 3, 9, 11)])
@pytest.mark.parametrize("dtype", ["?", "f2", "i8"])
def test_erasing_a_block_of_any_layout(op, shape, dtype):
    check_against_rows([op], np.arange(16 * np.prod(shape)).reshape(16, *shape).astype(dtype))


def test_erasing_after_a_fused_step():
    ops = [v.RandomCrop(8, 2), v.Normalize([9] * 3, [2] * 3), v.HWC2CHW()]
    ops += [v.CutOut(3, is_hwc=False), v.RandomErasing(value=(1, 2, 3))]
    check_against_rows(ops, images_of(16, (9, 11)))


@pytest.mark.parametrize("size", [*SIZES, (300, 301)])
def test_byte_loops_agree_with_opencv(size):
    for image, factor in zip(images_of(8, size), np.geomspace(0.1, 31, 8), strict=True):
        planes = [cv2.equalizeHist(plane) for plane in cv2.split(image)]
        np.testing.assert_array_equal(v.Equalize()(image), np.dstack(planes))

        to_grey = np.array([[0.299, 0.587, 0.114]] * 3)
        saturated = cv2.transform(image, to_grey + factor * (np.eye(3) - to_grey))
        np.testing.assert_allclose(v.AdjustSaturation(factor)(image), saturated, atol=1)

        mean = round(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).mean())
        stretched = np.clip(mean + factor * (image - float(mean)), 0, 255)
        np.testing.assert_allclose(v.AdjustContrast(factor)(image), stretched, atol=0.501)
