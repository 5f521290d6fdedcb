import os

import numpy as np
import pytest

import minddata as ds
from minddata import vision
from tests.support import MEAN, STD, encode, picture, rows, values

PICTURE = encode(picture(8, 8))


def tree(root, *names, content=PICTURE):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def listing(root, **options):
    table = ds.ImageFolderDataset(root, shuffle=False, **options).to_record_batches().read_all()
    return [(row["image"]["path"], row["label"]) for row in table.to_pylist()]


@pytest.mark.parametrize("as_on_windows", [False, True])
def test_rows_are_the_files_bytes(folder, monkeypatch, as_on_windows):
    if as_on_windows:
        monkeypatch.delattr(os, "preadv", raising=False)
    data = rows(ds.ImageFolderDataset(folder, shuffle=False))
    assert [row["image"].tobytes() for row in data] == [
        p.read_bytes() for p in sorted(folder.glob("*/*"))
    ]
    assert [row["label"] for row in data] == [0] * 5 + [1] * 5 + [2] * 4
    assert (data[0]["image"].dtype, data[0]["label"].dtype) == (np.uint8, np.int32)


def test_a_folder_as_people_keep_it(tmp_path):
    root = tree(
        tmp_path / ".hidden root", "b/A.JPG", "b/deep/er/x.png", "b/no_suffix", "ü c/猫 1.jpeg"
    )
    tree(
        root,
        ".ipynb_checkpoints/x.jpg",
        "__MACOSX/b/x.jpg",
        "b/._A.JPG",
        "b/.cache/x.jpg",
        "top.jpg",
    )
    tree(root, "b/notes.txt", "b/Thumbs.db", "b/.DS_Store", content=b"no picture")
    (root / "a").mkdir()
    (root / "b/loop").symlink_to(root)
    (root / "linked").symlink_to(root / "ü c")
    assert listing(root) == [
        ("b/A.JPG", 1),
        ("b/deep/er/x.png", 1),
        ("b/no_suffix", 1),
        ("linked/猫 1.jpeg", 2),
        ("ü c/猫 1.jpeg", 3),
    ]
    assert listing(root, extensions=[".jpg", "PNG"]) == [("b/A.JPG", 1), ("b/deep/er/x.png", 1)]


def test_the_bytes_decide_the_format(tmp_path):
    pixels = picture(8, 8)
    root = tree(tmp_path, "a/1.JPG", "a/2.dat", content=encode(pixels, "PNG"))
    assert values(ds.ImageFolderDataset(root, decode=True)) == [pixels.tolist()] * 2


def test_a_name_that_is_not_utf8(tmp_path):
    assert listing(tree(tmp_path, os.fsdecode(b"a/caf\xe9.jpg"))) == [("a/caf\ufffd.jpg", 0)]


def test_class_indexing_selects_and_can_be_shared_between_splits(tmp_path):
    indexing = {"c": 0, "absent": 1, "a": 7}
    root = tree(tmp_path, "a/1.jpg", "b/1.jpg", "c/1.jpg")
    assert listing(root, class_indexing=indexing) == [("a/1.jpg", 7), ("c/1.jpg", 0)]
    assert ds.ImageFolderDataset(root, class_indexing=indexing).get_class_indexing() == indexing


def test_numeric_classes_sort_as_text_and_say_so(tmp_path):
    with pytest.warns(UserWarning, match="class_indexing"):
        assert listing(tree(tmp_path, "2/x.jpg", "10/x.jpg")) == [("10/x.jpg", 0), ("2/x.jpg", 1)]


def test_decrypt(tmp_path):
    def decrypt(path):
        with open(path, "rb") as file:
            return file.read()[::-1]

    data = ds.ImageFolderDataset(tree(tmp_path, "a/1.enc", content=PICTURE[::-1]), decrypt=decrypt)
    assert values(data) == [list(PICTURE)]


def test_wrong_folders(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        ds.ImageFolderDataset(tmp_path / "absent")
    with pytest.raises(ValueError, match="no pictures in class folders"):
        ds.ImageFolderDataset(tree(tmp_path, "flat.jpg"))


@pytest.mark.shared
def test_the_evaluation_pipeline_equals_opencv_on_real_photos(shared):
    import cv2

    ops = [vision.Decode(), vision.Resize(256), vision.CenterCrop(224), vision.Normalize(MEAN, STD)]
    data = ds.ImageFolderDataset(shared / "photos", shuffle=False).map([*ops, vision.HWC2CHW()])
    images = (image for batch in rows(data.batch(64)) for image in batch["image"])
    for path, image in zip(sorted(shared.glob("photos/*/*")), images, strict=True):
        pixels = cv2.imread(str(path))[..., ::-1]
        height, width = (size * 256 // min(pixels.shape[:2]) for size in pixels.shape[:2])
        crop = cv2.resize(pixels, (width, height))[(height - 224) // 2 :, (width - 224) // 2 :]
        expected = (crop[:224, :224] - np.float32(MEAN)) / np.float32(STD)
        assert np.array_equal(image, expected.transpose(2, 0, 1))
