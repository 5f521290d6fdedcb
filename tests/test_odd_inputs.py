"""Every op on odd images: it refuses clearly, or gives what it gives for a plain copy."""

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from minddata.ops.joint import Views
from tests.support import MEAN, STD, assert_same, assert_same_rows, fix_morsel_rows, picture, rows
from tests.test_conformance import OPS, as_tuple, calls_of
from tests.test_roles import COLUMNS, painted
from tests.test_roles import OPS as GEOMETRY

PHOTO = picture(12, 18)
SIZES = {
    "no lines": (0, 9),
    "no columns": (9, 0),
    "one pixel": (1, 1),
    "two pixels": (2, 1),
    "very wide": (2, 33_000),
    "very high": (33_000, 2),
}
FORMS = {
    "strided": np.repeat(PHOTO, 2, axis=1)[:, ::2],
    "reversed": PHOTO[::-1, ::-1, ::-1],
    "by columns": np.asfortranarray(PHOTO),
    "read-only": np.frombuffer(PHOTO.tobytes(), np.uint8).reshape(PHOTO.shape),
    "broadcast": np.broadcast_to(PHOTO[:1, :, :1], PHOTO.shape),
    "strided grey": PHOTO[..., 1],
    "one channel": PHOTO[..., 1:2],
    "no channels": PHOTO[..., :0],
    "five channels": picture(12, 18, 5),
    "no frames": PHOTO[None][:0],
    "big-endian": PHOTO.astype(">u2"),
    "unaligned": np.frombuffer(b"\0" + np.float32(PHOTO / 255).tobytes(), "f4", offset=1).reshape(
        PHOTO.shape
    ),
}
IMAGES = FORMS | {
    name: np.resize(PHOTO, (*size, 3)) if all(size) else np.empty((*size, 3), np.uint8)
    for name, size in SIZES.items()
}
MORE_OPS = {
    "antialiased": vision.Resize((5, 4), antialias=True),
    "antialiased cubic": vision.Resize((5, 40), vision.Inter.BICUBIC, antialias=True),
    "Lanczos": vision.Resize((5, 4), vision.Inter.ANTIALIAS),
    "nearest": vision.Resize((5, 4), vision.Inter.NEAREST),
    "bilinear warp": vision.Rotate(10, vision.Inter.BILINEAR),
    "reflected": vision.Pad(3, padding_mode=vision.Border.REFLECT),
    "three means": vision.Normalize(MEAN, STD),
    "every colour": vision.RandomColorAdjust(0.4, 0.4, 0.4, 0.1),
}


def op_named(name):
    """With what it takes beside the image, for one row."""
    if name in MORE_OPS:
        return MORE_OPS[name], []
    example = calls_of(name)[0]
    return example.op, example.inputs[0][1:]


def outcome(call):
    """Its results, or None if it refuses."""
    ds.config.set_seed(1)
    try:
        return call()
    except Exception as error:
        cause = error.__cause__ if isinstance(error, ds.PipelineError) else error
        # OpenCV 4 warps no side of 32,767 pixels or more.
        if not isinstance(cause, TypeError | ValueError) and "SHRT_MAX" not in str(cause):
            raise
        return None


def called(op, *row):
    return outcome(lambda: [np.array(each) for each in as_tuple(op(*row))])


def mapped(op, row, outputs):
    columns = {f"in{i}": np.broadcast_to(each, (3, *each.shape)) for i, each in enumerate(row)}
    names = [f"out{i}" for i in range(outputs)]
    source = ds.NumpySlicesDataset(columns, shuffle=False)
    return outcome(lambda: rows(source.map(op, list(columns), names)))


@pytest.mark.parametrize("name", [*OPS, *MORE_OPS])
def test_odd_images(name):
    op, others = op_named(name)
    for what, image in IMAGES.items():
        print(what)
        plain = image.astype(image.dtype.newbyteorder("="), order="C")
        results, expected = called(op, image, *others), called(op, plain, *others)
        assert (results is None) == (expected is None)
        for pair in zip(results or (), expected or (), strict=True):
            assert_same(*pair)
        found = mapped(op, [image, *others], len(results or [image, *others]))
        if not any(part.is_random for part in op.parts()):
            assert (found is None) == (results is None)
            for row in found or ():
                for pair in zip(row.values(), results, strict=True):
                    assert_same(*pair)


def ragged(*images):
    """One morsel of these rows, of which the plan knows nothing."""
    source = ds.NumpySlicesDataset({"image": np.arange(len(images))}, shuffle=False)
    return source.map(lambda row: images[row])


@pytest.mark.parametrize(
    ("op", "good", "bad", "message"),
    [
        (vision.Normalize(MEAN, STD), picture(40, 40), picture(40, 40, 1), "3 channels"),
        (vision.Normalize(MEAN, STD), picture(40, 40), picture(40, 40, 4), "3 channels"),
        (vision.Resize((8, 8)), PHOTO, PHOTO.transpose(2, 0, 1), "channels first"),
        (vision.HorizontalFlip(), PHOTO, PHOTO[:0], "empty"),
        (vision.Pad(1), PHOTO, PHOTO[:, :0], "empty"),
        (vision.AdjustContrast(2), PHOTO, PHOTO[:0], "empty"),
        (vision.Invert(), PHOTO, PHOTO[..., :2], "channels"),
        (vision.RandomInvert(1), PHOTO, picture(12, 18, 5), "channels"),
        (vision.RandAugment(8), PHOTO, picture(12, 18, 5), "channels"),
        (vision.Erase(9, 0, 1, 1), PHOTO, PHOTO[:5], "outside"),
        (vision.Grayscale(), PHOTO, PHOTO[..., :2], "channels"),
        (vision.RgbToHsv(True), PHOTO, picture(12, 18, 6), "channels"),
    ],
)
def test_a_row_is_checked_whatever_shares_its_morsel(op, good, bad, message, monkeypatch):
    ds.config.set_seed(0)
    fix_morsel_rows(monkeypatch, 4)
    with pytest.raises(ds.PipelineError, match=message):
        rows(ragged(good, bad, good).map(op))


@pytest.mark.parametrize(
    "op", [vision.Resize((8, 8)), vision.ToTensor(), vision.HWC2CHW(), vision.Invert()], ids=repr
)
def test_rows_of_different_channels_get_their_own_results(op, monkeypatch):
    fix_morsel_rows(monkeypatch, 4)
    images = [picture(12, 18, channels) for channels in (3, 1, 4)]
    assert_same_rows(rows(ragged(*images).map(op)), [{"image": op(each)} for each in images])


def test_boxes_keep_their_dtype_whatever_shares_their_morsel(monkeypatch):
    fix_morsel_rows(monkeypatch, 4)
    boxes = [np.int32([[1, 1, 3, 3]]), np.empty((0, 4))]
    source = ds.NumpySlicesDataset({"image": [PHOTO] * 2, "bbox": [0, 1]}, shuffle=False)
    data = source.map(lambda row: boxes[row], "bbox")
    found = rows(data.map(vision.ResizeWithBBox(16), ["image", "bbox"]))
    assert_same(found[0]["bbox"], np.int32([[1, 1, 4, 4]]))


@pytest.mark.parametrize("op", [vision.Resize(256), vision.Rotate(45, expand=True)], ids=repr)
@pytest.mark.parametrize("count", [1, 3])
def test_a_thin_strip_cannot_grow_past_the_pixel_limit(op, count):
    ds.config.set_max_image_pixels(100_000)
    strip = np.zeros((1, 600, 3), np.uint8)
    with pytest.raises(ValueError, match="set_max_image_pixels"):
        op(strip)
    with pytest.raises((ValueError, ds.PipelineError), match="set_max_image_pixels"):
        rows(ragged(*[strip] * count).map([op, vision.CenterCrop(8), vision.ToTensor()]))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "op",
    [
        *(op for op in GEOMETRY if not isinstance(op, Views)),
        vision.BoundingBoxAugment(np.invert, 1),
    ],
    ids=lambda op: type(op).__name__,
)
def test_a_box_that_is_not_finite_is_refused(op, bad):
    ds.config.set_seed(1)
    data = painted(bbox=np.float32([[bad, 1, 5, 5]])).project(["image", "bbox"])
    with pytest.raises(ds.PipelineError, match="finite"):
        rows(data.map(op, ["image", "bbox"]))


@pytest.mark.parametrize("op", [vision.HorizontalFlip(), vision.Rotate(9), vision.Resize(9)])
def test_a_keypoint_of_nan_stays_unknown(op):
    for point, expected in ([np.nan] * 2, [np.nan] * 2), ([np.nan, np.nan, 2], [0, 0, 0]):
        (row,) = rows(painted(1, kp=np.float32([[point] * 4])).map(op, COLUMNS))
        np.testing.assert_equal(row["kp"][0], [expected] * 4)
