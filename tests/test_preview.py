"""Sheets are compared with the pixels that went in, at a size where nothing is resampled."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import minddata as ds
from minddata import roles, transforms, vision
from minddata.preview.rows import sample_rows
from minddata.preview.scenes import Scenes
from minddata.preview.sheet import GAP
from tests.support import MEAN, STD, assert_same, assert_same_rows, encode, picture, rows

SIDE = 32
IMAGES = np.stack([picture(SIDE, SIDE, seed=seed) for seed in range(4)])
BLACK = np.zeros((1, 64, 64, 3), np.uint8)
UNIT = [value / 255 for value in MEAN], [value / 255 for value in STD]
PETS = roles.ClassLabel(("cat", "dog", "eel"), (0, 1, 2))


def slices(**columns):
    return ds.NumpySlicesDataset(columns, shuffle=False)


def tiles(dataset, count=4, side=SIDE):
    sheet = np.asarray(dataset.preview(count, per_line=count, size=side))
    lefts = range(GAP, sheet.shape[1], side + GAP)
    return np.stack([sheet[GAP : GAP + side, left : left + side] for left in lefts])


def read(dataset, count=16):
    scenes = Scenes(dataset._plan)
    found = sample_rows(dataset._plan, dataset._epochs.upcoming_pass(), count)
    return [(scenes.of(row), scenes.caption(row)) for row in found]


def captions(dataset, count=16):
    return [caption for _, caption in read(dataset, count)]


@pytest.mark.parametrize(
    "operations",
    [
        [vision.HWC2CHW()],
        [vision.Normalize(MEAN, STD)],
        [vision.Normalize(MEAN, STD), vision.HWC2CHW(), vision.ToType("float16")],
        [vision.ToTensor(), vision.Normalize(*UNIT, is_hwc=False)],
        [vision.Rescale(2 / 255, -1), vision.Normalize([0.1], [3])],
        [vision.NormalizePad(MEAN, STD, "float16"), vision.HWC2CHW()],
        [transforms.TypeCast("float32")],
        [lambda image: image / 255],
        [lambda image: image / 255, vision.Normalize(*UNIT)],
        [vision.Normalize(MEAN, STD), lambda image: image.transpose(2, 0, 1)],
        [vision.ToPIL()],
        [vision.Encode("png")],
    ],
)
def test_the_pixels_come_back_exactly(operations):
    assert_same(tiles(slices(image=IMAGES).map(operations)), IMAGES)


@pytest.mark.parametrize(
    "then",
    [
        lambda data: data.batch(3),
        lambda data: data.batch(2).batch(2),
        lambda data: data.rename("image", "x").repeat(),
        lambda data: data.cache(),
        lambda data: data.take(1) + data.skip(1),
        lambda data: slices(n=np.arange(4)).zip(data),
        lambda data: data.filter(lambda image: True).batch(lambda info: 1),
    ],
)
def test_normalisation_is_found_through_other_nodes(then):
    data = slices(image=IMAGES).map([vision.Normalize(MEAN, STD), vision.HWC2CHW()])
    assert_same(tiles(then(data)), IMAGES)


def test_erasing_after_normalisation_shows_the_mean():
    data = slices(image=IMAGES).map([vision.Normalize(MEAN, STD), vision.Erase(0, 0, 8, 8, 0)])
    expected = IMAGES.copy()
    expected[:, :8, :8] = np.round(MEAN)
    assert_same(tiles(data), expected)


@pytest.mark.parametrize("grey", [IMAGES[..., 0], IMAGES[..., :1]])
def test_grey(grey):
    data = slices(image=grey).map([vision.ToTensor(), vision.Normalize([0.1], [0.3], False)])
    assert_same(tiles(data.batch(2)), IMAGES[..., :1].repeat(3, 3))


def test_an_unknown_range_is_stretched():
    image = np.full((1, SIDE, SIDE, 3), -2.0)
    image[0, 0, :2] = [[2], [-1]]
    assert tiles(slices(image=image), 1)[0, 0, :3, 0].tolist() == [255, 64, 0]


def test_each_image_column_has_its_own_history():
    data = slices(a=IMAGES, b=IMAGES[::-1]).map(vision.ToTensor(), "a")
    shown = tiles(data.map(vision.Normalize(MEAN, STD), "b"))
    assert_same(shown[::2], IMAGES)
    assert_same(shown[1::2], IMAGES[::-1])


def test_views_of_one_column_share_its_history():
    operations = [vision.Normalize(MEAN, STD), lambda image: (image, image[::-1])]
    shown = tiles(slices(image=IMAGES).map(operations, "image", ["up", "down"]))
    assert_same(shown[1::2], IMAGES[:, ::-1])


def test_it_shows_the_next_epoch_and_leaves_it_to_come():
    def pipeline():
        ds.config.set_seed(5)
        return ds.NumpySlicesDataset({"image": IMAGES}).map(vision.RandomCrop(24, padding=4))

    data, untouched = pipeline(), pipeline()
    for _ in range(2):
        shown, epoch = tiles(data, side=24), rows(data)
        assert_same(shown, [row["image"] for row in epoch])
        assert_same_rows(epoch, rows(untouched))


def test_a_folder_in_order_shows_all_its_classes(folder):
    assert captions(ds.ImageFolderDataset(folder, shuffle=False), 4) == list("aabc")


def test_labels():
    data = slices(image=IMAGES, label=np.int32([2, 0, 1, 1])).with_roles(label=PETS)
    names = ["eel", "cat", "dog", "dog"]
    assert captions(data.map(transforms.TypeCast("float32"), "label").batch(3)) == names
    assert captions(data.map(transforms.OneHot(3, 0.2), "label").batch(3)) == names
    assert captions(data.map(lambda label: 2 - label, "label")) == ["0", "2", "1", "1"]
    assert captions(slices(image=IMAGES[:1], label=[[0.25, 0, 0.75]])) == ["75% 2 + 25% 0"]
    several = slices(image=IMAGES[:1], label=[[0, 1]]).with_roles(label=PETS)
    assert captions(several) == ["cat, dog"]


def test_names_that_the_font_lacks():
    classes = roles.ClassLabel(("café", "猫"), (0, 1))
    assert captions(slices(image=IMAGES[:2], y=[0, 1]).with_roles(y=classes)) == ["cafe", "1: ?"]


@pytest.mark.parametrize(
    ("form", "box"),
    [("xyxy", [8, 20, 40, 30]), ("xywh", [8, 20, 32, 10]), ("cxcywh", [24, 25, 32, 10])],
)
@pytest.mark.parametrize("scale", [1, 2])
def test_a_box_is_drawn_on_its_edges(form, box, scale):
    data = slices(image=BLACK, box=np.float32([[box, [0, 0, 0, 0]]]))
    ys, xs = tiles(data.with_roles(box=roles.Boxes(form)), 1, 64 * scale)[0].any(2).nonzero()
    assert [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] == [n * scale for n in (8, 20, 40, 30)]


def test_boxes_have_their_classes_and_padding_is_left_out():
    objects = [([[1, 1, 9, 9]], [2]), ([[1, 1, 5, 5], [2, 2, 8, 8]], [0, 1])]
    source = [(BLACK[0], np.float32(boxes), np.int32(labels)) for boxes, labels in objects]
    data = ds.GeneratorDataset(source, ["image", "box", "kind"], shuffle=False)
    data = data.with_roles(box=roles.Boxes(attached=["kind"]), kind=PETS)
    found = read(data.padded_batch(2, pad_info={}))
    assert [[box.text for box in scene.boxes] for (scene,), _ in found] == [["eel"], ["cat", "dog"]]


@pytest.mark.parametrize("is_encoded", [False, True])
def test_a_mask_tints_its_own_pixels(is_encoded):
    mask = np.zeros((64, 64), np.uint8)
    mask[5:20, 10:50], mask[30:60, :9] = 1, 2
    stored = np.frombuffer(encode(mask, "PNG"), np.uint8) if is_encoded else mask
    (shown,) = tiles(slices(image=BLACK, mask=stored[None]).with_roles(mask=roles.Mask()), 1, 64)
    assert_same(shown.any(2), mask > 0)
    assert shown[10, 20].tolist() != shown[40, 4].tolist()


def test_a_mask_of_another_size_stands_alone():
    data = slices(image=BLACK, mask=np.ones((1, 16, 16), np.uint8)).with_roles(mask=roles.Mask())
    image, mask = tiles(data, 1, 64)
    assert (image.any(), mask.all()) == (False, True)


def test_visible_keypoints_are_drawn():
    points = np.float32([[[10, 40, 2], [50, 20, 0], [np.nan, 1, 2], [1e30, 1, 2]]])
    data = slices(image=BLACK, points=points).with_roles(points=roles.Keypoints())
    ys, xs = (tiles(data, 1, 64)[0].max(2) > 128).nonzero()
    assert np.allclose([xs.mean(), ys.mean()], [10, 40], atol=0.3)


def test_a_notebook_can_show_it():
    assert slices(image=IMAGES).preview()._repr_png_().startswith(b"\x89PNG")


def test_refusals(tmp_path):
    with pytest.raises(ValueError, match="none of the columns holds pictures: x"):
        slices(x=np.arange(3)).preview()
    with pytest.raises(ValueError, match="no rows"):
        slices(image=IMAGES).skip(4).preview()
    with pytest.raises(ValueError, match="count"):
        slices(image=IMAGES).preview(0)
    with pytest.raises(ValueError, match="too much for one sheet"):
        slices(image=IMAGES).preview(size=100_000)
    (tmp_path / "a").mkdir()
    (tmp_path / "a/cut.jpg").write_bytes(encode(IMAGES[0])[:-200])
    with pytest.raises(ds.DecodeError, match=r"cut\.jpg, row 0, column 'image'"):
        ds.ImageFolderDataset(tmp_path).preview()


def test_the_picture_in_the_docs_can_be_drawn():
    script = runpy.run_path(Path(__file__).resolve().parents[1] / "docs/draw_preview.py")
    with Image.open(script["PICTURE"]) as stored:
        assert script["sheet"]().size == stored.size
