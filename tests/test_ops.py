"""Ops against OpenCV, Pillow and arithmetic."""

import pickle

import cv2
import numpy as np
import pytest
from PIL import Image

import minddata as ds
from minddata import transforms, vision
from minddata.vision import Border, Inter
from tests.support import MEAN, STD, assert_same, encode, picture, rows

IMAGE = picture(37, 53)


def mapped(op, image, count):
    ds.config.set_seed(0)
    data = ds.NumpySlicesDataset({"x": np.broadcast_to(image, (count, *image.shape))})
    return np.array([row["x"] for row in rows(data.map(op))])


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("name", ["NEAREST", "LINEAR", "CUBIC", "AREA"])
def test_resize_is_opencvs(name, dtype):
    image = IMAGE.astype(dtype)
    expected = cv2.resize(image, (28, 20), interpolation=getattr(cv2, f"INTER_{name}"))
    assert_same(vision.Resize(20, Inter[name])(image), expected)


def test_resize_with_pillows_filters():
    source = Image.fromarray(IMAGE)
    assert_same(
        vision.Resize((9, 11), Inter.PILCUBIC)(IMAGE), source.resize((11, 9), Image.BICUBIC)
    )
    assert_same(
        vision.Resize((9, 11), Inter.ANTIALIAS)(IMAGE), source.resize((11, 9), Image.LANCZOS)
    )
    assert vision.Resize((9, 11))(source) == source.resize((11, 9), Image.BILINEAR)


@pytest.mark.parametrize("shape", [(8, 6), (8, 6, 1), (8, 6, 7), (2, 8, 6, 3)])
@pytest.mark.parametrize("dtype", ["int64", "bool", "float16", "uint8"])
def test_moves_keep_form_and_dtype(shape, dtype):
    image = (np.arange(np.prod(shape)).reshape(shape) % 7).astype(dtype)
    y = int(len(shape) == 4)
    widths = [(0, 0)] * len(shape)
    widths[y : y + 2] = (2, 4), (1, 3)
    assert_same(vision.Resize(12, Inter.NEAREST)(image), image.repeat(2, y).repeat(2, y + 1))
    assert_same(vision.HorizontalFlip()(image), np.flip(image, y + 1))
    assert_same(vision.VerticalFlip()(image), np.flip(image, y))
    assert_same(vision.Pad((1, 2, 3, 4), 1)(image), np.pad(image, widths, constant_values=1))


@pytest.mark.parametrize("dtype", ["uint8", "int64"])
@pytest.mark.parametrize("mode", list(Border))
def test_pad_is_numpys(mode, dtype):
    image = picture(3, 4).astype(dtype)
    expected = np.pad(image, [(2, 2), (9, 9), (0, 0)], mode.value)
    assert_same(vision.Pad((9, 2), padding_mode=mode)(image), expected)


def test_pad_with_a_colour():
    expected = cv2.copyMakeBorder(IMAGE, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(7, 8, 9))
    pad = vision.Pad(1, (7, 8, 9))
    assert_same(pad(IMAGE), expected)
    assert_same(mapped([pad, vision.HWC2CHW()], IMAGE, 3)[2], expected.transpose(2, 0, 1))


def test_center_crop_floors_pads_and_rounds_for_pil():
    assert_same(vision.CenterCrop((10, 14))(IMAGE), IMAGE[13:23, 19:33])
    assert_same(vision.CenterCrop((10, 14))(Image.fromarray(IMAGE)), IMAGE[14:24, 20:34])
    assert vision.CenterCrop((1, 6))(np.uint8([[1, 2, 3], [4, 5, 6]])).tolist() == [
        [0, 0, 1, 2, 3, 0]
    ]


def test_a_palette_image_keeps_its_palette():
    source = Image.fromarray(IMAGE).quantize(8)
    flipped = vision.HorizontalFlip()(source)
    assert_same(flipped.convert("RGB"), np.asarray(source.convert("RGB"))[:, ::-1])


@pytest.mark.parametrize("dtype", ["uint8", "float32", "int32"])
def test_arithmetic(dtype):
    image, floats = IMAGE.astype(dtype), IMAGE.astype(np.float32)
    normalized = (floats - np.float32(MEAN)) / np.float32(STD)
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    assert_same(vision.Normalize(MEAN, STD)(image), normalized)
    assert_same(vision.Normalize(MEAN, STD, False)(planes), normalized.transpose(2, 0, 1))
    assert_same(vision.HWC2CHW()(image), planes)
    assert_same(vision.Rescale(0.5, -3)(image), floats / 2 - 3)
    np.testing.assert_allclose(vision.ToTensor()(image), planes / 255, rtol=2e-7)


def test_type_cast_wraps_like_c():
    assert transforms.TypeCast(np.uint8)([300.5, -1.5, 2.7, np.nan]).tolist() == [44, 255, 2, 0]
    assert transforms.TypeCast("uint64")([2.0**63, np.nan]).tolist() == [2**63, 0]


def test_random_crop_reaches_every_place_equally():
    corners = mapped(vision.RandomCrop(1, padding=(1, 0)), np.uint8([[1, 2], [3, 4]]), 8000)
    np.testing.assert_allclose(np.bincount(corners.ravel()), [4000] + [1000] * 4, rtol=0.1)


def test_flips_follow_their_probability_independently():
    ops = [vision.RandomHorizontalFlip(0.25), vision.RandomVerticalFlip()]
    corners = mapped(ops, np.uint8([[0, 1], [2, 3]]), 8000)[:, 0, 0]
    np.testing.assert_allclose(np.bincount(corners), [3000, 1000, 3000, 1000], rtol=0.1)


def test_random_resized_crop_follows_scale_and_ratio():
    coordinates = np.stack(np.mgrid[:100, :100], axis=-1).astype(np.uint8)
    op = vision.RandomResizedCrop(100, (0.1, 0.4), (0.5, 2), Inter.NEAREST)
    crops = mapped(op, coordinates, 1500).astype(int)
    heights, widths = (crops[:, -1, -1] - crops[:, 0, 0] + 1).T
    quartiles = [0, 25, 50, 75, 100]
    areas, ratios = heights * widths / 1e4, np.log2(widths / heights)
    np.testing.assert_allclose(
        np.percentile(areas, quartiles), np.linspace(0.1, 0.4, 5), atol=0.015
    )
    np.testing.assert_allclose(np.percentile(ratios, quartiles), np.linspace(-1, 1, 5), atol=0.08)
    assert (crops.min(), crops.max()) == (0, 99)


def test_random_resized_crop_falls_back_to_the_centre():
    op = vision.RandomResizedCrop((1, 4), (1, 1), (4, 4), Inter.NEAREST)
    assert op(np.arange(64, dtype=np.uint8).reshape(8, 8)).tolist() == [[24, 26, 28, 30]]


def test_random_crop_decode_resize_is_its_two_parts():
    data = np.frombuffer(encode(IMAGE), np.uint8)
    two = mapped([vision.Decode(), vision.RandomResizedCrop(9)], data, 5)
    assert_same(mapped(vision.RandomCropDecodeResize(9), data, 5), two)


def test_columns_share_a_draw():
    ops = transforms.Compose([vision.RandomCrop(9), vision.RandomHorizontalFlip()])
    for _ in range(10):
        image, mask = ops(IMAGE, IMAGE[..., 0].astype(np.int64))
        assert np.array_equal(image[..., 0], mask)


def test_direct_calls_draw_anew_and_follow_the_seed():
    def five():
        ds.config.set_seed(3)
        return [vision.RandomCrop(5)(IMAGE).tobytes() for _ in range(5)]

    assert five() == five()
    assert len(set(five())) == 5


@pytest.mark.parametrize(
    "op",
    [vision.CenterCrop((37, 53)), vision.RandomHorizontalFlip(0), transforms.TypeCast("uint8")],
)
def test_a_direct_call_gives_a_new_array_and_the_op_still_pickles(op):
    result = op(ds.Tensor(IMAGE))
    assert result.flags.writeable
    assert not np.shares_memory(result, IMAGE)
    assert pickle.loads(pickle.dumps(op)) == op


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda: vision.Resize(0), ValueError, "size must be at least 1"),
        (lambda: vision.Resize(2.5), TypeError, "size must be an integer"),
        (lambda: vision.Resize(8, 2), TypeError, "Inter.NEAREST"),
        (lambda: vision.Pad((1, 2, 3)), ValueError, "2 or 4 values"),
        (lambda: vision.RandomCrop(4, fill_value=256), ValueError, "fill_value"),
        (lambda: vision.RandomHorizontalFlip(1.5), ValueError, "prob"),
        (lambda: vision.RandomResizedCrop(4, scale=(1, 0.5)), ValueError, "min, max"),
        (lambda: vision.Normalize([1], [0]), ValueError, "std must be positive"),
        (lambda: transforms.TypeCast("double"), ValueError, "'double'"),
        (lambda: transforms.Compose([vision.Decode]), TypeError, r"write Decode\(\)"),
        (lambda: vision.RandomCrop(99)(IMAGE), ValueError, "RandomCrop: .*pad_if_needed"),
        (lambda: vision.Resize(8)(IMAGE.astype(int)), TypeError, "not int64"),
        (lambda: vision.Resize(8)(IMAGE.transpose(2, 0, 1)), ValueError, "channels first"),
        (lambda: vision.Resize(8)(IMAGE[:0]), ValueError, "empty"),
        (lambda: vision.Resize(8)(IMAGE, IMAGE[..., 0]), ValueError, "looks like a mask"),
        (lambda: vision.RandomCrop(8)(IMAGE, IMAGE[1:]), ValueError, "different sizes"),
        (
            lambda: mapped([vision.HWC2CHW(), vision.Resize(8)], IMAGE, 2),
            ValueError,
            "before HWC2CHW",
        ),
        (lambda: mapped(vision.Normalize([0.5], [0.2]), IMAGE, 2), ValueError, "both by 255"),
        (lambda: vision.Normalize([0.5], [0.2])(IMAGE), ValueError, "multiply both by 255"),
        (lambda: vision.Normalize(MEAN, STD)(IMAGE[..., :2]), ValueError, "3 channels"),
    ],
)
def test_mistakes_are_named(make, error, text):
    with pytest.raises(error, match=text):
        make()
