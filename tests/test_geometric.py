"""The geometric ops on images: against MindSpore's recorded outputs, Pillow and arithmetic."""

import numpy as np
import pytest
from PIL import Image

import minddata as ds
from minddata import vision
from minddata.vision import Inter
from tests.support import assert_same, picture
from tests.vectors.geometric import record

CASES = record.cases(vision)


@pytest.fixture(scope="module")
def recorded():
    with np.load(record.FILE) as arrays:
        return dict(arrays)


@pytest.mark.parametrize(("name", "kind"), [(n, k) for n, case in CASES.items() for k in case[1]])
def test_outputs_match_mindspore(recorded, name, kind):
    op, _, is_exact = CASES[name]
    ours = record.outputs(op, kind)
    assert len(ours) == sum(key.startswith(f"{name}.{kind}.") for key in recorded)
    for number, actual in enumerate(ours):
        expected = recorded[f"{name}.{kind}.{number}"]
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        is_boxes = kind == "boxes" and number == 1
        limit = 0 if is_exact else 1e-5 if is_boxes else 1
        assert np.abs(actual.astype(float) - expected).mean() <= limit


def test_draws_follow_mindspores_distributions(recorded):
    ds.config.set_seed(0)
    for name, ours in record.draws(vision, 1000).items():
        theirs = recorded[f"draws.{name}"]
        shares = [np.searchsorted(each, theirs, "right") / len(each) for each in (ours, theirs)]
        # Kolmogorov and Smirnov's bound for these sizes, at one chance in 10,000.
        assert np.abs(shares[0] - shares[1]).max() < 0.087, name


@pytest.mark.parametrize("method", [Inter.BILINEAR, Inter.BICUBIC])
@pytest.mark.parametrize("seed", range(25))
def test_antialias_is_within_one_level_of_pillow(seed, method):
    if method is Inter.BICUBIC:
        pytest.importorskip("PIL", "13")  # before, it ordered its passes otherwise
    rng = np.random.default_rng(seed)
    height, width, *size = rng.integers(1, 120, 4).tolist()
    image = rng.integers(0, 256, (height, width, rng.choice([1, 3, 4, 6])), np.uint8)
    planes = [Image.fromarray(plane) for plane in image.transpose(2, 0, 1)]
    expected = np.dstack([p.resize(size[::-1], Image.Resampling[method.name]) for p in planes])
    actual = vision.Resize(size, method, antialias=True)(image)
    assert (actual.shape, actual.dtype) == (expected.shape, np.uint8)
    assert np.abs(actual.astype(int) - expected).max() <= 1


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_antialias_keeps_the_range_of_wider_types(dtype):
    image = picture(40, 50)[..., 0].astype(np.float32) * 200
    expected = Image.fromarray(image).resize((11, 9), Image.Resampling.BILINEAR)
    actual = vision.Resize((9, 11), antialias=True)(image.astype(dtype))
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, expected, atol=0.6)


def test_every_resizing_op_antialiases():
    image = picture(40, 40)
    expected = vision.Resize(9, antialias=True)(image)
    assert (expected != vision.Resize(9)(image)).any()
    assert_same(vision.LetterBox(9, antialias=True)(image), expected)
    assert_same(vision.ResizedCrop(0, 0, 40, 40, 9, antialias=True)(image), expected)
    assert_same(vision.RandomResizedCrop(9, (1, 1), (1, 1), antialias=True)(image), expected)
    ds.config.set_seed(0)
    op = vision.RandomResize(9, antialias=True)
    assert any((op(image) == expected).all() for _ in range(40))


def test_letterbox_keeps_the_shape_and_centres_it():
    image = picture(10, 20)
    expected = np.full((9, 8, 3), 114, np.uint8)
    expected[2:6] = vision.Resize((4, 8))(image)
    assert_same(vision.LetterBox((9, 8))(image), expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "int64", "float16"])
@pytest.mark.parametrize("channels", [1, 3, 7])
def test_a_nearest_warp_keeps_any_dtype(dtype, channels):
    image = (picture(5, 8, channels).astype(np.int64) + (2**40 if dtype == "int64" else 0)) // 2
    image = image.astype(dtype)
    assert_same(vision.Rotate(90, expand=True)(image), np.rot90(image))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
@pytest.mark.parametrize("name", ["affine", "rotate", "perspective", "crop", "ten_crop"])
def test_pil_in_gives_pil_out(name, mode):
    result = CASES[name][0](Image.fromarray(picture(14, 21)).convert(mode))
    assert {each.mode for each in (result if isinstance(result, tuple) else [result])} == {mode}


def test_overlapping_crops_share_no_memory():
    image = picture(6, 4)
    crops = vision.FiveCrop(4)(image)
    assert not any(np.shares_memory(crops[0], other) for other in (image, *crops[1:]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: vision.Crop((4, 4), 4)(x),
            r"Crop: a crop of 4x4 at \(4, 4\) does not fit.* 6x7",
        ),
        (lambda x: vision.ResizedCrop(0, 0, 9, 1, 4)(x), "ResizedCrop: a crop of 9x1"),
        (lambda x: vision.PadToSize(5)(x), "PadToSize: an image of 6x7"),
        (lambda x: vision.TenCrop(7)(x), "TenCrop: a crop of 7x7"),
        (lambda x: vision.SlicePatches(7)(x), "SlicePatches: a grid of 7x1"),
        (lambda x: vision.Rotate(5, Inter.LINEAR)(x.astype(int)), "Rotate: .* not int64"),
        (lambda x: vision.Rotate(5)(x.transpose(2, 0, 1)), "Rotate: .* channels first"),
        (lambda x: vision.Rotate(5, Inter.ANTIALIAS), "resample must be one of"),
        (lambda x: vision.Affine(0, (3, 0), 1, 0), "translate must be from -1 to 1"),
        (lambda x: vision.RandomAffine((5, 1)), r"degrees must be \(min, max\)"),
        (lambda x: vision.Resize(4, Inter.NEAREST, antialias=True), "antialias takes"),
        (lambda x: vision.Perspective([(0, 0)] * 4, record.CORNERS), "on one line"),
        (lambda x: vision.ResizeWithBBox(4)(x), "ResizeWithBBox: takes 2 columns"),
        (lambda x: vision.ResizeWithBBox(4)(x, np.ones(4)), r"ResizeWithBBox: .* \(N, 4\)"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(picture(6, 7))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "rgb" in case[1]])
def test_a_repeated_call_gives_the_same_and_shares_no_memory(name):
    op, (image,) = record.cases(vision)[name][0], record.inputs()["rgb"]
    first, second = (each if isinstance(each, tuple) else [each] for each in (op(image), op(image)))
    for expected, actual in zip(first, second, strict=True):
        assert_same(actual, expected)
        assert actual.flags.writeable and not np.shares_memory(actual, image)
