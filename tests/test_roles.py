"""Masks, boxes and keypoints follow their image."""

import numpy as np
import pytest

import minddata as ds
from minddata import roles, transforms, vision
from minddata.ops.joint import Views
from minddata.ops.kinds import Geometric
from minddata.vision import Inter
from tests.support import MEAN, STD, assert_same, assert_same_rows, encode, picture, rows

COLUMNS = ["image", "mask", "bbox", "label", "kp"]
LEFT, TOP, RIGHT, BOTTOM = 18, 14, 40, 30
FRAME = [(0, 0), (63, 0), (63, 47), (0, 47)]
OPS = [
    vision.Affine(25, (0.1, -0.1), 1.2, (10, 5), Inter.BILINEAR),
    vision.Affine(40, (0.45, 0), 1, 0),
    vision.CenterCrop((60, 20)),
    vision.Crop((20, 5), (25, 30)),
    vision.FiveCrop((30, 36)),
    vision.HorizontalFlip(),
    vision.LetterBox(80),
    vision.LimitSize(40),
    vision.Pad((1, 2, 3, 4)),
    vision.PadToSize(71),
    vision.Perspective(FRAME, [(6, 3), (55, 8), (60, 44), (2, 38)]),
    vision.RandomAffine(40, (-0.1, 0.1, -0.1, 0.1), (0.8, 1.2), 10),
    vision.RandomCrop(32, 6),
    vision.RandomHorizontalFlip(),
    vision.RandomPerspective(prob=0.8),
    vision.RandomResize(33),
    vision.RandomResizedCrop(40, (0.3, 1)),
    vision.RandomRotation(180, expand=True),
    vision.RandomVerticalFlip(),
    vision.Resize((100, 150)),
    vision.Resize(29, Inter.NEAREST),
    vision.Resize(20, antialias=True),
    vision.ResizedCrop(10, 25, 30, 30, 50),
    vision.Rotate(30, center=(25, 20)),
    vision.SlicePatches(2, 3),
    vision.TenCrop((30, 36)),
    vision.VerticalFlip(),
    vision.RandomCropWithBBox(32),
    vision.RandomHorizontalFlipWithBBox(),
    vision.RandomResizedCropWithBBox(40, (0.3, 1)),
    vision.RandomResizeWithBBox(33),
    vision.RandomVerticalFlipWithBBox(),
    vision.ResizeWithBBox(33),
    transforms.Compose([vision.Resize(60), vision.RandomCrop(40), vision.RandomHorizontalFlip()]),
    transforms.RandomApply([vision.RandomCrop(32), vision.Rescale(1, 0), vision.ToType("uint8")]),
    transforms.RandomChoice([vision.Rotate(20), vision.Resize(30)]),
    transforms.RandomOrder([vision.CenterCrop(30), vision.Pad(3), vision.HorizontalFlip()]),
]


def painted(count=6, format="xyxy", boxes=1, **changes):
    mask = np.zeros((48, 64), np.uint8)
    mask[TOP:BOTTOM, LEFT:RIGHT] = 7
    width, height = RIGHT - LEFT, BOTTOM - TOP
    box = {
        "xyxy": [LEFT, TOP, RIGHT, BOTTOM],
        "xywh": [LEFT, TOP, width, height],
        "cxcywh": [LEFT + width / 2, TOP + height / 2, width, height],
    }[format]
    corners = [[x, y, 2] for x in (LEFT, RIGHT - 1) for y in (TOP, BOTTOM - 1)]
    row = {
        "image": np.dstack([(mask > 0) * np.uint8(255)] * 3),
        "mask": mask,
        "bbox": np.float32([box])[:boxes],
        "label": np.int32([5])[:boxes],
        "kp": np.float32([corners])[:boxes],
    } | changes
    data = ds.NumpySlicesDataset(
        {name: [each] * count for name, each in row.items()}, shuffle=False
    )
    return data.with_roles(
        mask=roles.Mask(),
        bbox=roles.Boxes(format, attached=["label", "kp"]),
        kp=roles.Keypoints(flip_pairs=[(0, 2), (1, 3)]),
    )


def bounds(is_set):
    ys, xs = np.nonzero(is_set)
    return [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]


def test_the_list_has_every_geometric_op():
    classes = [each for each in vars(vision).values() if isinstance(each, type)]
    geometric = {each for each in classes if issubclass(each, Geometric | Views)}
    assert geometric - set(map(type, OPS)) == {vision.RandomCropDecodeResize}


@pytest.mark.parametrize("op", OPS, ids=lambda op: type(op).__name__)
def test_a_painted_rectangles_mask_box_and_corners_agree(op):
    ds.config.set_seed(1)
    views = range(len(op.views) if isinstance(op, Views) else 1)
    outputs = [f"{name}{view}" for view in views for name in COLUMNS]
    seen = 0
    for row in rows(painted().map(op, COLUMNS, outputs)):
        for view in views:
            image, mask, boxes, label, points = (row[f"{name}{view}"] for name in COLUMNS)
            assert set(np.unique(mask)) <= {0, 7, 255}
            assert len(boxes) == len(label) == len(points) == (mask == 7).any()
            for box, corners in zip(boxes, points, strict=True):
                # Rounded, since a mask has only whole pixels.
                np.testing.assert_allclose(bounds(mask == 7), box.round(), atol=1)
                np.testing.assert_allclose(bounds(image[..., 0] > 127), box.round(), atol=1)
                inside = np.argwhere(mask == 7)[:, ::-1]
                for point in corners[corners[:, 2] > 0, :2]:
                    assert np.abs(inside - point.round()).max(axis=1).min() <= 1
                if corners[:, 2].all():
                    spanned = [*corners[:, :2].min(0), *corners[:, :2].max(0) + 1]
                    np.testing.assert_allclose(spanned, box, atol=1)
                seen += 1
    assert seen


@pytest.mark.parametrize("op", [op for op in OPS if not isinstance(op, Views)], ids=repr)
def test_an_image_without_objects_keeps_its_empty_boxes(op):
    data = painted(boxes=0).map([op, vision.Resize((8, 8))], COLUMNS).batch(3)
    assert [(row["bbox"].shape, row["kp"].shape) for row in rows(data)] == [
        ((3, 0, 4), (3, 0, 4, 3))
    ] * 2


@pytest.mark.parametrize(
    ("format", "expected"),
    [("xyxy", [0, 4, 20, 10]), ("xywh", [0, 4, 20, 6]), ("cxcywh", [10, 7, 20, 6])],
)
def test_boxes_are_clipped_in_their_format(format, expected):
    (row,) = rows(painted(1, format).map(vision.Crop((10, 20), (10, 30)), COLUMNS))
    assert_same(row["bbox"], np.float32([expected]))
    assert row["kp"].tolist() == [[[0, 0, 0], [0, 0, 0], [19, 4, 2], [0, 0, 0]]]


def test_a_turned_box_that_misses_the_image_is_dropped():
    data = painted(1, bbox=np.float32([[-30, -16, 94, -14]]))
    assert rows(data.map(vision.Rotate(45), COLUMNS))[0]["bbox"].shape == (1, 4)
    data = painted(1, bbox=np.float32([[-30, -22, 94, -20]]))
    assert rows(data.map(vision.Rotate(45), COLUMNS))[0]["bbox"].shape == (0, 4)


def test_a_flip_swaps_left_and_right_keypoints():
    (row,) = rows(painted(1).map(vision.HorizontalFlip(), COLUMNS))
    assert row["kp"][0, :, :2].tolist() == [[24, 14], [24, 29], [45, 14], [45, 29]]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_masks_are_filled_with_the_ignore_value(dtype):
    data = painted(1, mask=np.ones((48, 64), dtype)).with_roles(mask=roles.Mask(99))
    for op in vision.Pad(2, 5), vision.Rotate(30, Inter.BICUBIC), vision.LetterBox(30):
        (row,) = rows(data.map(op, COLUMNS))
        assert (row["mask"].dtype, np.unique(row["mask"]).tolist()) == (dtype, [1, 99])


def test_a_mask_alone_is_not_blended():
    (row,) = rows(painted(1).map(vision.Resize(31), "mask"))
    assert np.unique(row["mask"]).tolist() == [0, 7]


def test_attached_columns_follow_unlisted_and_unseen_by_functions():
    boxes = np.float32([[0, 0, 5, 5], [30, 30, 40, 40]])
    data = painted(2, bbox=boxes, label=np.array(["a", "b"]), kp=np.ones((2, 4, 3)))
    ops = [lambda image, bbox: (image, bbox + 1), vision.Crop((20, 20), 25), vision.ToTensor()]
    for row in rows(data.map(ops, ["image", "bbox"])):
        assert list(row) == COLUMNS
        assert (row["bbox"].tolist(), row["label"].tolist()) == ([[11, 11, 21, 21]], ["b"])
        assert row["image"].shape == (3, 25, 25)


def test_fixed_geometry_touches_only_the_listed_columns():
    (row,) = rows(painted(1).map(vision.Crop((10, 10), 30), ["image", "bbox"]))
    assert row["mask"].shape == (48, 64)
    assert row["bbox"].tolist() == [[LEFT - 10, TOP - 10, 30, BOTTOM - 10]]


@pytest.mark.parametrize("to_pil", [False, True])
def test_a_joint_map_decodes_by_role_and_gives_the_image_of_a_map_of_its_own(to_pil):
    columns = {
        "image": [encode(picture(30 + i, 40, seed=i)) for i in range(5)],
        "mask": [encode(picture(30 + i, 40, seed=i)[..., 0] % 3 * 9, "PNG") for i in range(5)],
    }
    data = ds.NumpySlicesDataset(columns, shuffle=False).with_roles(mask=roles.Mask())
    ops = [vision.Decode(to_pil), vision.RandomResizedCrop(16), vision.RandomHorizontalFlip()]
    ops += [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    ds.config.set_seed(3)
    joint = data.map(ops, ["image", "mask"])
    assert to_pil or "|" not in joint.explain().split("RandomResizedCrop")[1]
    assert joint.schema["mask"].role == roles.Mask()
    single = ds.NumpySlicesDataset({"image": columns["image"]}, shuffle=False).map(ops)
    for row, alone in zip(rows(joint), rows(single), strict=True):
        assert_same(row["image"], alone["image"])
        assert row["mask"].shape == (16, 16)
        assert set(np.unique(row["mask"])) <= {0, 9, 18}


@pytest.mark.parametrize("policy", ["AutoAugment", "RandAugment", "TrivialAugmentWide"])
def test_a_policy_moves_annotations_and_tints_only_the_image(policy):
    ds.config.set_seed(0)
    moved = 0
    for row in rows(painted(60).map(getattr(vision, policy)(), COLUMNS)):
        assert set(np.unique(row["mask"])) <= {0, 7, 255}
        for box in row["bbox"]:
            np.testing.assert_allclose(bounds(row["mask"] == 7), box.round(), atol=1)
            moved += box.tolist() != [LEFT, TOP, RIGHT, BOTTOM]
    assert moved


def test_roles_survive_rename_project_functions_batch_and_export(tmp_path):
    data = painted().rename(["label", "bbox"], ["class", "box"]).map(np.negative, "class", "id")
    data = data.project(["image", "mask", "box", "id"]).map(transforms.TypeCast("int32"), "mask")
    data = data.map(lambda box: box, "box").map(vision.HorizontalFlip(), ["image", "mask", "box"])
    data.to_parquet(tmp_path / "rows.parquet")
    stored = ds.ParquetDataset(tmp_path / "rows.parquet", shuffle=False)
    for each in data, data.batch(2), stored:
        found = [field.role for field in each.schema.values()]
        assert found[1:3] == [roles.Mask(), roles.Boxes(attached=["id"])]
    assert_same_rows(rows(stored), rows(data))


def test_random_geometry_may_not_leave_a_used_annotation_behind():
    flip = transforms.RandomApply([vision.RandomHorizontalFlip()])
    data = painted().project(["image", "bbox"])
    with pytest.raises(ValueError, match=r"\['image', 'bbox'\].*with_roles\(bbox=None\)"):
        rows(data.map(flip, "image").batch(2))
    assert len(rows(data.map(flip, "image").project("image"))) == 6
    assert len(rows(data.with_roles(bbox=None).map(flip, "image"))) == 6


def undeclared(is_known):
    pairs = [(picture(20, 24), picture(20, 24)[..., 0] % 3)] * 3
    if is_known:
        return ds.NumpySlicesDataset(tuple(map(np.stack, zip(*pairs, strict=True))), COLUMNS[:2])
    return ds.GeneratorDataset(pairs, COLUMNS[:2])


@pytest.mark.parametrize("is_known", [True, False])
def test_equal_random_geometry_in_separate_maps_is_refused_for_a_mask(is_known):
    data = undeclared(is_known).map(vision.RandomResizedCrop(8), "image")
    with pytest.raises(ValueError, match=r"with_roles.*\['image', 'mask'\]"):
        data.map(vision.RandomResizedCrop(8, interpolation=Inter.NEAREST), "mask")


def test_two_views_of_one_image_differ():
    ds.config.set_seed(0)
    data = undeclared(False).map(transforms.Duplicate(), "image", ["a", "b"])
    data = data.map(vision.RandomCrop(8), "a").map(vision.RandomCrop(8), "b")
    assert any((row["a"] != row["b"]).any() for row in rows(data))


@pytest.mark.parametrize("is_known", [True, False])
def test_an_undeclared_mask_is_not_interpolated(is_known):
    with pytest.raises((ValueError, ds.PipelineError), match="with_roles"):
        rows(undeclared(is_known).map(vision.Resize(8), ["image", "mask"]))
    declared = undeclared(is_known).with_roles(mask=roles.Mask())
    ops = [vision.Resize((8, 8)), vision.ToTensor()]
    row = rows(declared.map(ops, ["image", "mask"]))[0]
    assert (row["image"].shape, row["mask"].shape) == ((3, 8, 8), (8, 8))


def test_a_with_bbox_op_gives_its_roles_to_the_whole_map():
    data = painted(1, "xywh").project(["image", "bbox"]).with_roles(bbox=None)
    ops = [vision.ResizeWithBBox((24, 32)), vision.Pad(1), vision.HWC2CHW()]
    (row,) = rows(data.map(ops, ["image", "bbox"]))
    assert (row["image"].shape, row["bbox"].tolist()) == ((3, 26, 34), [[10, 8, 11, 8]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: painted().with_roles(box=roles.Boxes()), "no column 'box'"),
        (lambda: painted().with_roles(mask=roles.Mask), "a role is None or"),
        (lambda: painted().with_roles(label=roles.Boxes()), r"'label': takes boxes as \(N, 4\)"),
        (lambda: painted().with_roles(kp=roles.Keypoints([(0, 9)])), "names point 9"),
        (lambda: painted().map(vision.Pad(1), "bbox"), "need their image"),
        (lambda: painted().batch(2).map(vision.Pad(1), ["image", "bbox"]), "before batch"),
        (lambda: painted(label=np.ones(3)).map(vision.CenterCrop(9), COLUMNS), "for each box"),
        (lambda: painted(mask=np.ones((9, 9))).map(vision.Pad(1), COLUMNS), "mask of 9x9"),
        (
            lambda: painted().with_roles(mask=roles.Mask(-1)).map(vision.Pad(1), COLUMNS),
            "-1 does not fit a mask of uint8",
        ),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError, ds.PipelineError), match=message):
        rows(make())
