import numpy as np
import pytest

import minddata as ds
from minddata.core.roles import Boxes
from tests.dataset_files import jpeg, voc_mask, voc_object, voc_xml, write, write_voc
from tests.support import assert_same, assert_same_rows, encode, rows, values


@pytest.fixture
def root(tmp_path):
    write_voc(tmp_path)
    return tmp_path


def detection(root, **options):
    return ds.VOCDataset(root, "Detection", shuffle=False, **options)


def test_detection(root):
    part = voc_object("head", (7, 7, 8, 8), "<difficult>1</difficult>").replace("object", "part")
    dog = voc_object("dog", (1, 2.5, 6, 9), part + "<truncated>1</truncated>")
    write(root / "Annotations/1.xml", voc_xml(dog, size=(0, 0)))
    data = detection(root, extra_metadata=True)
    empty, row, two = rows(data)[:3]
    assert_same(row["bbox"], np.float32([[1, 2.5, 5, 6.5]]))
    assert [row[name].tolist() for name in list(row)[2:]] == [[[1]], [[0]], [[1]], "1"]
    assert_same(two["difficult"], np.uint32([[0], [1]]))
    assert empty["bbox"].shape == (0, 4)
    assert data.schema["bbox"].role == Boxes("xywh", ["label", "difficult", "truncate"])


def test_labels_do_not_shift_between_splits(root):
    write(root / "ImageSets/Main/dogs.txt", "1\n4")
    write(root / "Annotations/._1.xml", voc_xml(voc_object("ant")))
    assert values(detection(root, usage="dogs"), "label") == [[[1]], [[1]]]
    assert values(detection(root, class_indexing={"cat": 9}), "label")[:3] == [[], [], [[9]]]
    with pytest.raises(ValueError, match="no class of class_indexing"):
        detection(root, class_indexing={"Cat": 9})


def test_masks_give_class_ids(root):
    colors = np.zeros((256, 3), np.uint8)
    colors[[1, 15, 255]] = [(128, 0, 0), (192, 128, 128), (224, 224, 192)]
    write(root / "SegmentationClass/3.png", encode(colors[voc_mask(3)], "PNG"))
    for n, row in enumerate(rows(ds.VOCDataset(root, shuffle=False, decode=True))):
        assert_same(row["target"], voc_mask(n))


def test_masks_and_boxes_follow_geometry_without_being_declared(root):
    ops = [ds.vision.Decode(), ds.vision.HorizontalFlip()]
    masks = ds.VOCDataset(root, shuffle=False).map(ops, ["image", "target"])
    assert_same(rows(masks)[1]["target"], voc_mask(1)[:, ::-1])
    flipped = rows(detection(root).map(ops, ["image", "bbox"]))
    for before, after in zip(rows(detection(root)), flipped, strict=True):
        x, _, width, _ = before["bbox"].T
        assert_same(after["bbox"][:, 0], after["image"].shape[1] - x - width)


def test_sizes_must_agree(root):
    write(root / "JPEGImages/2.jpg", jpeg(orientation=8))
    for data in (detection(root), ds.VOCDataset(root)):
        with pytest.raises(ds.ReadError, match=r"2\.jpg, row 2.*12x20 pixels.*EXIF"):
            rows(data)


def test_a_tree_as_people_save_it(root):
    clean = rows(detection(root))
    write(root / "ImageSets/Main/train.txt", "\ufeff0\r\n\r\n 1 \r\n2\r\n3\r\n4\r\n5\r\nü b\\6")
    (root / "JPEGImages/0.jpg").rename(root / "JPEGImages/0.JPG")
    (root / "JPEGImages/1.jpg").rename(root / "JPEGImages/1.png")
    for name in ("JPEGImages/{}6.jpg", "Annotations/{}6.xml"):
        (root / name.format("")).rename(write(root / name.format("ü b/"), b""))
    path = root / "Annotations/2.xml"
    text = path.read_text().replace("object>", "Object>").replace("xmin", "XMin")
    write(path, "\ufeff" + text.replace(">dog<", ">\n dog\n<").replace("\n", "\r\n"))
    path.rename(path.with_suffix(".XML"))
    assert_same_rows(rows(detection(root)), clean)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Annotations/1.xml", "<annotation>\n<object>", r"1\.xml: .*line 2, column 8"),
        ("Annotations/1.xml", "<html/>", "not <annotation>"),
        (
            "Annotations/1.xml",
            voc_xml(voc_object("a", (1, "2,5", 3, 4))),
            "object 1: <ymin>.*'2,5'",
        ),
        ("Annotations/1.xml", voc_xml("<object><name>a</name></object>"), "no <bndbox>"),
        ("Annotations/1.xml", voc_xml(voc_object("a", more="<difficult>x</difficult>")), "0 or 1"),
        ("ImageSets/Main/train.txt", "0\n../../x", r"train\.txt, line 2: .* not inside"),
        ("ImageSets/Main/train.txt", "My pictures\n0", "line 1: .* no title"),
        ("ImageSets/Main/train.txt", "0 -1\n1  1", "no other column"),
        ("ImageSets/Main/train.txt", "0\n77", r"77\.xml: .*No such file"),
        ("ImageSets/Main/train.txt", "0".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_wrong_files_name_their_place(root, name, content, message):
    write(root / name, content)
    with pytest.raises(ds.ReadError, match=message):
        detection(root)


def test_wrong_arguments(root):
    with pytest.raises(ValueError, match=r"train\.txt differs from 'Train\.txt' in letter case"):
        ds.VOCDataset(root, usage="Train")
    with pytest.raises(ValueError, match="is for task='Detection'"):
        ds.VOCDataset(root, class_indexing={"cat": 1})
