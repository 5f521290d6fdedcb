"""Colour ops, erasing, mixing and policies: the inputs that they take, and those they refuse."""

import colorsys
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance

import minddata as ds
from minddata import vision as v
from minddata.core.keys import Draws, keys_at
from tests.support import assert_same, picture, rows

IMAGE = cv2.resize(picture(5, 7) // 2 + picture(5, 7, seed=1) // 3, (53, 37))
FLOATS = IMAGE.astype(np.float32) / 255
BATCH, ONE_HOT = np.stack([IMAGE] * 4), np.eye(4, dtype=np.float32)
KEEP_ALPHA = [
    v.AdjustBrightness(0.8),
    v.AdjustContrast(0.7),
    v.AdjustGamma(1.4),
    v.AdjustHue(0.25),
    v.AdjustSaturation(0.5),
    v.AutoContrast(),
    v.AutoContrast(3, 40),
    v.Equalize(),
    v.Invert(),
    v.Posterize(7),
    v.Solarize(100),
    v.RandomColorAdjust(contrast=(0.5, 0.5)),
    v.RandomGrayscale(1.0),
    v.RandomInvert(1.0),
]
ADJUSTMENTS = [*KEEP_ALPHA, v.AdjustSharpness(0.5), v.GaussianBlur(5), v.Erase(1, 2, 3, 4)]


def mapped(ops, images):
    ds.config.set_seed(0)
    return [row["x"] for row in rows(ds.NumpySlicesDataset({"x": images}, shuffle=False).map(ops))]


@pytest.mark.parametrize("op", ADJUSTMENTS, ids=repr)
@pytest.mark.parametrize(("dtype", "white"), [("uint16", 65535), ("float32", 1), ("float64", 1)])
def test_other_dtypes_give_the_same_picture(op, dtype, white):
    result = op((IMAGE * (white / 255)).astype(dtype))
    assert result.dtype == dtype
    assert np.abs(result * (255 / white) - op(IMAGE)).mean() < 1


@pytest.mark.parametrize("op", ADJUSTMENTS, ids=repr)
def test_grey_frames_views_and_tensors(op):
    grey = IMAGE[..., 0]
    expected = op(np.dstack([grey] * 3))[..., 0]
    assert_same(op(grey), expected)
    assert_same(op(grey[..., None]), expected[..., None])
    assert_same(op(np.stack([IMAGE, IMAGE // 2]))[1], op(IMAGE // 2))
    assert_same(op(IMAGE[::-1, 3::2]), op(IMAGE[::-1, 3::2].copy()))
    assert_same(op(ds.Tensor(IMAGE)), op(IMAGE))
    four_wide = np.stack([grey[:, :4]] * 3)  # rows that, stacked, look like one RGBA image
    assert_same(mapped(op, four_wide)[2], op(grey[:, :4]))


@pytest.mark.parametrize("op", ADJUSTMENTS[:-1], ids=repr)
@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 9, 3), (9, 1, 3), (2, 2, 4), (4, 1)])
def test_tiny_images(op, shape):
    image = np.full(shape, 90, np.uint8)
    assert_same(op(image).reshape(-1)[0], op(np.full((5, 5, 3), 90, np.uint8))[0, 0, 0])
    assert op(image).shape == op(image / np.float32(255)).shape == shape


@pytest.mark.parametrize("op", KEEP_ALPHA, ids=repr)
def test_alpha_stays(op):
    alpha = picture(37, 53, 1)
    assert_same(op(np.dstack([IMAGE, alpha])), np.dstack([op(IMAGE), alpha]))


@pytest.mark.parametrize(
    "op", [*ADJUSTMENTS, v.CutOut(5), v.RandomErasing(1.0), v.RandAugment(9)], ids=repr
)
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_pil_in_gives_pil_out(op, mode):
    source = Image.fromarray(IMAGE).convert(mode)
    result = op(source)
    assert (result.mode, result.size) == (mode, source.size)
    assert result is not source


@pytest.mark.parametrize("op", [v.AdjustContrast(0.5), v.RandomInvert(), v.Invert()], ids=repr)
def test_pil_images_stay_so_in_a_map(op):
    kinds = mapped([v.ToPIL(), op, lambda image: isinstance(image, Image.Image)], BATCH)
    assert all(kinds)


@pytest.mark.parametrize("factor", [0, 0.5, 3])
def test_sharpness_is_pillows(factor):
    image = picture(37, 53)
    expected = ImageEnhance.Sharpness(Image.fromarray(image)).enhance(factor)
    assert np.abs(v.AdjustSharpness(factor)(image).astype(int) - expected).max() <= 1


@pytest.mark.parametrize("turn", [-0.5, -0.1, 0.02, 0.3])
def test_hue_on_bytes_is_opencvs(turn):
    image = np.random.default_rng(0).integers(0, 256, (60, 61, 3), np.uint8)
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += np.uint8(int(turn * 255) % 256)
    expected = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
    assert np.abs(v.AdjustHue(turn)(image).astype(int) - expected).mean() < 0.6


def test_hsv_is_the_standard_librarys():
    colours = np.random.default_rng(0).integers(0, 4, (1, 5000, 3)) / 3
    hsv = v.RgbToHsv(is_hwc=True)(colours)
    np.testing.assert_allclose(hsv[0], [colorsys.rgb_to_hsv(*c) for c in colours[0]], atol=1e-12)
    planes = v.HsvToRgb()(hsv.transpose(2, 0, 1))
    np.testing.assert_allclose(planes.transpose(1, 2, 0), colours, atol=1e-12)


@pytest.mark.parametrize(
    "op",
    [
        v.Rescale(1 / 255, 0),
        v.Rescale(0.37, -1.1),
        v.Normalize([9, 80, 7], [3, 50, 1.7]),
        v.ToTensor(),
        v.ToType("float32"),
    ],
    ids=repr,
)
def test_the_loops_for_bytes_give_numpys_bits(op):
    image = picture(37, 53)
    assert_same(op(image), op(image.astype(np.uint16)))


def test_normalize_pad_adds_a_channel_to_each_pixel():
    for image in IMAGE, FLOATS, IMAGE[..., :1]:
        statistics = [9, 80, 7][: image.shape[2]], [3, 50, 2][: image.shape[2]]
        expected = np.pad(v.Normalize(*statistics)(image), [(0, 0), (0, 0), (0, 1)])
        assert_same(v.NormalizePad(*statistics)(image), expected)


def test_random_erasing_finds_the_channels_and_fills_as_told():
    square = {"prob": 1.0, "scale": (0.25, 0.25), "ratio": (1, 1)}
    for shape, axes in ((3, 20, 20), (1, 2)), ((20, 20, 3), (0, 1)):
        result = v.RandomErasing(**square, value=(1, 2, 3))(np.zeros(shape, np.uint8))
        assert result.sum(axes).tolist() == [100, 200, 300]
    ds.config.set_seed(0)
    noise = v.RandomErasing(**square, value="random")(np.full((3, 80, 80), np.nan, np.float32))
    assert np.count_nonzero(noise == noise) == 3 * 40 * 40
    np.testing.assert_allclose([np.nanmean(noise), np.nanstd(noise)], [0, 1], atol=0.06)


@pytest.mark.parametrize(
    "op",
    [
        v.MixUp(4, 1.0),
        v.MixUp(4, 1.0, is_single=False),
        v.MixUpBatch(),
        v.CutMixBatch(v.ImageBatchFormat.NCHW),
    ],
    ids=repr,
)
def test_mixed_labels_say_what_the_images_hold(op):
    ds.config.set_seed(0)
    images = np.arange(12, dtype=np.float32).repeat(3 * 9 * 7).reshape(12, 3, 9, 7)
    data = ds.NumpySlicesDataset({"x": images, "y": np.eye(12)}, shuffle=False).batch(4)
    batches = rows(data.map(op, ["x", "y"], num_parallel_workers=1))
    for batch in batches:
        held = batch["x"].mean(axis=(1, 2, 3))
        np.testing.assert_allclose(held, batch["y"] @ np.arange(12), atol=1e-4)
    assert batches[1]["y"].max(axis=1).min() < 1
    assert batches[1]["y"][:, :4].any() == (not getattr(op, "is_single", True))


def steps_drawn(op, count=5600):
    """How often each kind of op is drawn for a row, as a share of the rows."""
    routes = op.routes(Draws(keys_at(1, np.arange(count)), 0))
    drawn = Counter(op.branches[branch][0] for route in routes for branch in route)
    return {step: times / count for step, times in drawn.items()}


def test_rand_augment_draws_14_steps_equally_in_both_directions():
    shares = steps_drawn(v.RandAugment(3, 15), 28000)
    assert len(shares) == 9 * 2 + 4
    assert shares[v.Solarize(127.5)] == pytest.approx(3 / 14, rel=0.06)
    assert shares[v.Rotate(15.0)] == pytest.approx(3 / 28, rel=0.06)
    assert shares[v.Rotate(-15.0)] == pytest.approx(3 / 28, rel=0.06)


def test_auto_augment_follows_its_table():
    shares = steps_drawn(v.AutoAugment(), 50000)
    assert shares[v.Invert()] == pytest.approx(3 * 0.6 / 25, rel=0.06)
    assert shares[v.Rotate(-30.0)] == pytest.approx((0.6 + 0.4) / 50, rel=0.1)
    assert shares[v.Posterize(6)] == pytest.approx(0.8 / 25, rel=0.1)


@pytest.mark.parametrize(
    ("op", "down", "across"),
    [(v.RandAugment(1, 30, fill_value=7), 18, 27), (v.TrivialAugmentWide(2, fill_value=7), 32, 32)],
)
def test_translations_have_the_published_lengths(op, down, across):
    image = picture(40, 60)
    results = {each.tobytes() for each in mapped(op, np.stack([image] * 500))}
    padded = np.pad(image, [(40, 40), (60, 60), (0, 0)], constant_values=7)
    for y, x in (down, 0), (-down, 0), (0, across), (0, -across):
        assert padded[40 + y :, 60 + x :][:40, :60].tobytes() in results


def test_sizes_of_arrays_tensors_and_pil_images():
    for image in IMAGE, BATCH, ds.Tensor(IMAGE), Image.fromarray(IMAGE):
        assert (v.get_image_size(image), v.get_image_num_channels(image)) == ([37, 53], 3)


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: v.AdjustBrightness(-1), ValueError, "brightness_factor must be at least 0"),
        (lambda: v.AdjustHue(0.6), ValueError, "-0.5 to 0.5"),
        (lambda: v.Posterize(9), ValueError, "bits must be from 0 to 8"),
        (lambda: v.RandomPosterize((5, 2)), ValueError, "min, max"),
        (lambda: v.Solarize(256), ValueError, "threshold must be from 0 to 255"),
        (lambda: v.RandomAutoContrast(50), ValueError, "cutoff must be below 50"),
        (lambda: v.RandomInvert(2), ValueError, "prob"),
        (lambda: v.RandomColorAdjust(hue=(0, 0.7)), ValueError, "hue must be from -0.5 to 0.5"),
        (lambda: v.GaussianBlur(4), ValueError, "odd"),
        (lambda: v.Grayscale(2), ValueError, "1 or 3"),
        (lambda: v.RandomErasing(value="noise"), ValueError, "'random'"),
        (lambda: v.MixUpBatch(0), ValueError, "alpha must be above 0"),
        (lambda: v.RandAugment(2, 31), ValueError, "magnitude must be from 0 to 30"),
        (lambda: v.AutoAugment("imagenet"), TypeError, "AutoAugmentPolicy.IMAGENET"),
        (lambda: v.UniformAugment([v.Invert()], 2), ValueError, "num_ops"),
        (lambda: v.RandomSelectSubpolicy([[(v.Invert(), 2)]]), ValueError, "probability"),
        (lambda: v.Invert()(IMAGE.astype(int)), TypeError, "Invert: takes .*uint8.*not int64"),
        (lambda: v.Invert()(FLOATS * 255), ValueError, r"Invert: takes floats in 0\.\.1"),
        (lambda: v.Equalize()(IMAGE[..., :2]), ValueError, "Equalize: .*1 or 3 or 4 channels"),
        (lambda: v.Equalize()(IMAGE[:0]), ValueError, "empty"),
        (lambda: v.RandomColor()(IMAGE.transpose(2, 0, 1)), ValueError, "RandomColor: .*first"),
        (lambda: v.RandAugment(0)(IMAGE.transpose(2, 0, 1)), ValueError, "RandAugment: .*first"),
        (lambda: v.RandomLighting()(IMAGE[..., 0]), ValueError, "RandomLighting: .*3 or 4"),
        (lambda: v.Equalize()(Image.new("P", (2, 2))), ValueError, "Equalize: .*not P"),
        (lambda: v.RgbToHsv()(FLOATS), ValueError, r"RgbToHsv: takes \(C, H, W\)"),
        (lambda: v.ConvertColor(v.ConvertMode(8))(IMAGE), ValueError, "of 1 channels"),
        (lambda: v.Erase(37, 0, 1, 1)(IMAGE), ValueError, "Erase: .*outside"),
        (lambda: v.Erase(0, 0, 1, 1, 300)(IMAGE), ValueError, r"0\.\.255"),
        (lambda: v.CutOut(4)(IMAGE.transpose(2, 0, 1)), ValueError, "is_hwc=False"),
        (lambda: v.ToPIL()(FLOATS), TypeError, "ToPIL: takes pixels of uint8"),
        (lambda: v.NormalizePad([0.5] * 3, [0.2] * 3)(IMAGE), ValueError, "NormalizePad: .*255"),
        (lambda: v.LinearTransformation(np.eye(2), np.ones(2))(IMAGE), ValueError, "2 values"),
        (lambda: v.MixUpBatch()(IMAGE, ONE_HOT), ValueError, "MixUpBatch: .*Batch first"),
        (lambda: v.MixUpBatch()(BATCH, np.arange(4)), ValueError, "OneHot first"),
        (lambda: v.MixUp(8, 1.0)(BATCH, ONE_HOT), ValueError, "drop_remainder"),
        (lambda: v.CutMixBatch(v.ImageBatchFormat(1))(BATCH, ONE_HOT), ValueError, "NCHW batches"),
        (lambda: v.get_image_size(np.zeros(5)), ValueError, "get_image_size takes an image"),
    ],
)
def test_mistakes_are_named(make, error, text):
    with pytest.raises(error, match=text):
        make()
