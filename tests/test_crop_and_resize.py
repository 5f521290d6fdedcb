import pickle

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.core.schema import Field
from minddata.vision import CropAndResize, InferStatus, TensorInfo
from tests.support import assert_same, rows

IMAGES = np.zeros((2, 5, 7, 3), np.uint8)
WHOLE = [[0, 0, 1, 1]]


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 8, 13])
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u8", "f2", "f4", "f8"])
def test_doubling_keeps_pixels_and_puts_means_between(dtype, channels):
    rng = np.random.default_rng(0)
    images = rng.integers(-50 * (dtype[0] in "if"), 50, (2, 3, 5, channels)).astype(dtype)
    pixels = images[1].astype(np.float32)
    (crop,) = CropAndResize((5, 9))(images, WHOLE, [1])
    assert_same(crop[::2, ::2], pixels)
    assert_same(crop[::2, 1::2], (pixels[:, 1:] + pixels[:, :-1]) / 2)
    assert_same(crop[1::2], (crop[2::2] + crop[:-1:2]) / 2)
    (nearest,) = CropAndResize((5, 9), "nearest")(images, WHOLE, [1])
    assert_same(nearest, pixels.repeat(2, 0).repeat(2, 1)[1:, 1:])


def test_rounding_can_push_the_last_row_outside():
    crop = CropAndResize((14, 1), extrapolation_value=-1)(np.ones((1, 8, 1, 1)), WHOLE, [0])
    assert crop.ravel().tolist() == [1] * 13 + [-1]


def test_positions_that_overflow_are_outside():
    boxes = [[-3e38, -3e38, 3e38, 3e38], [3e38, 0, 3e38, 1]]
    assert (CropAndResize(3, extrapolation_value=7)(IMAGES, boxes, [0, 1]) == 7).all()


def test_nearest_copies_infinities():
    images = np.float32([np.inf, 1]).reshape(1, 1, 2, 1)
    assert_same(CropAndResize((1, 2), "nearest")(images, WHOLE, [0]), images)


def test_threads_and_strides_change_nothing():
    ds.config.set_num_parallel_workers(3)
    rng = np.random.default_rng(0)
    images = rng.random((3, 3, 40, 50), np.float32).transpose(0, 2, 3, 1)
    boxes, box_index = rng.uniform(-0.2, 1.2, (40, 4)), rng.integers(0, 3, 40)
    op = pickle.loads(pickle.dumps(CropAndResize(32)))
    alone = [op(images[[i]].copy(), [box], [0])[0] for box, i in zip(boxes, box_index, strict=True)]
    assert_same(op(images, boxes, box_index), alone)


def test_no_boxes_need_no_images():
    assert CropAndResize(2)(IMAGES[:0], np.zeros((0, 4)), []).shape == (0, 2, 2, 3)


def test_rows_may_differ_in_their_number_of_boxes():
    def propose(count):
        return IMAGES + 9, np.tile(WHOLE, (count, 1)), np.zeros(count, int)

    counts = ds.NumpySlicesDataset({"count": [2, 0, 1]}, shuffle=False)
    crops = [
        row["crops"] for row in rows(counts.map([propose, CropAndResize(2)], "count", "crops"))
    ]
    for crop, count in zip(crops, [2, 0, 1], strict=True):
        assert_same(crop, np.full((count, 2, 2, 3), 9, np.float32))


def test_infers_what_is_known():
    op, images = CropAndResize((6, 7)), Field(shape=(None, None, None, 3))
    assert str(*op.infer([Field()] * 3)) == "float32[?, 6, 7, ?] NHWC"
    assert op.infer([images, Field(), Field(shape=(5,))])[0].shape == (5, 6, 7, 3)
    with pytest.raises(ValueError, match="images must have their channels last"):
        op.infer([Field(shape=(2, 3, 8, 8), layout=ds.Layout("NCHW")), Field(), Field()])


@pytest.mark.parametrize(
    ("first", "status"),
    [
        (None, InferStatus.NULL_PTR),
        (TensorInfo(None), InferStatus.INFER_INVALID),
        (TensorInfo((None, 8, 3)), InferStatus.INFER_INVALID),  # before the rank is looked at
    ],
)
def test_shape_function_takes_missing_and_unknown_inputs(first, status):
    others = [TensorInfo((1, 4), values=WHOLE), TensorInfo((1,)), TensorInfo((2,), values=[2, 2])]
    assert vision.infer_crop_and_resize_shape([first, *others]).status is status


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ((IMAGES, WHOLE, [2]), ValueError, r"box_index\[0\] is 2"),
        ((IMAGES, WHOLE, [-1]), ValueError, r"box_index\[0\] is -1"),
        ((IMAGES[:0], WHOLE, [0]), ValueError, "box_index"),
        ((IMAGES, WHOLE, [0, 1]), ValueError, "box_index must have 1"),
        ((IMAGES, WHOLE, 0), ValueError, "box_index must be"),
        ((IMAGES, WHOLE, [0.5]), TypeError, "box_index must hold integers"),
        ((IMAGES, [[0, 0, np.nan, 1]], [0]), ValueError, "boxes must be finite"),
        ((IMAGES, [[0, 0, 1e39, 1]], [0]), ValueError, "boxes must be finite"),
        ((IMAGES, [[0, 0, 1]], [0]), ValueError, "boxes must be"),
        ((IMAGES, WHOLE[0], [0]), ValueError, "boxes must be"),
        ((IMAGES, [["a"] * 4], [0]), TypeError, "boxes must hold numbers"),
        ((IMAGES[0], WHOLE, [0]), ValueError, "images must be"),
        ((1.0, WHOLE, [0]), ValueError, "images must be"),
        ((IMAGES[:, :0], WHOLE, [0]), ValueError, "images must have pixels"),
        ((IMAGES, WHOLE), ValueError, "three columns"),
    ],
)
def test_bad_input_is_named(inputs, error, message):
    with pytest.raises(error, match=message):
        CropAndResize(2)(*inputs)


@pytest.mark.parametrize(
    "bad",
    [
        {"crop_size": (0, 2)},
        {"crop_size": (2, 2, 2)},
        {"method": "cubic"},
        {"extrapolation_value": 1e39},
    ],
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        CropAndResize(**{"crop_size": 2, **bad})


@pytest.mark.parametrize("method", ["nearest", "bilinear"])
@pytest.mark.parametrize("channels", [1, 3, 8])
def test_every_float16_is_read_as_numpy_reads_it(method, channels):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).repeat(channels)
    images = halves.reshape(1, 256, 256, channels)
    crop = CropAndResize(256, method)
    with np.errstate(invalid="ignore"):
        expected = crop(images.astype(np.float32), [[0, 0, 1, 1]], [0])
    np.testing.assert_array_equal(crop(images, [[0, 0, 1, 1]], [0]), expected)
