"""Other tools' samples. tests/peers compares their values with those tools' readers."""

import csv
import gzip

import numpy as np
import pytest
from PIL import Image

import minddata as ds
from tests.support import assert_same_rows, rows, values

pytestmark = pytest.mark.shared
COCO_TASKS = {
    **dict.fromkeys(["instances", "image_info", "train"], "Detection"),
    **dict.fromkeys(["person_keypoints", "key_point"], "Keypoint"),
    "panoptic": "Panoptic",
    "captions": "Captioning",
    "stuff": "Stuff",
}


@pytest.fixture
def exported(tmp_path):
    def rows_after_export(dataset):
        dataset.to_parquet(tmp_path / "rows.parquet", overwrite=True)
        found = rows(ds.ParquetDataset(tmp_path / "rows.parquet", shuffle=False))
        assert found
        assert_same_rows(found, rows(dataset))
        return found

    return rows_after_export


def test_mnist_and_cifar(shared, exported):
    for folder in shared.glob("files/mnist/*"):
        found = exported(ds.MnistDataset(folder, "test", shuffle=False))
        for name, header in [("image", 16), ("label", 8)]:
            stored = gzip.decompress(next(folder.glob(f"t10k-{name}s*")).read_bytes())[header:]
            assert b"".join(row[name].astype(np.uint8).tobytes() for row in found) == stored
    for name, kind in [("cifar10", ds.Cifar10Dataset), ("cifar100", ds.Cifar100Dataset)]:
        found = exported(kind(shared / "files/made" / name, shuffle=False))
        records = (
            bytes(list(map(int, labels))) + image.transpose(2, 0, 1).tobytes()
            for image, *labels in map(dict.values, found)
        )
        assert b"".join(records) == next(shared.glob(f"files/made/{name}/*")).read_bytes()


def test_coco(shared, exported):
    top = shared / "files/coco"
    for path in top.glob("mindspore/annotations/*"):
        exported(
            ds.CocoDataset(top / "mindspore/train", path, COCO_TASKS[path.stem], shuffle=False)
        )
    for path in top.glob("datumaro/annotations/[!l]*.json"):
        name, _, split = path.stem.rpartition("_")
        masks = path.with_suffix("") if name == "panoptic" else None
        images, task = top / "datumaro/images" / split, COCO_TASKS[name]
        (row,) = exported(ds.CocoDataset(images, path, task, decode=True, mask_dir=masks))
        if masks:
            assert set(row["mask"].flat) - {0} == set(row["segment_id"].flat)
    top /= "dali_pixelwise"
    data = ds.CocoDataset(
        *(top / "images", top / "instances.json", "Stuff"),
        shuffle=False,
        mask_dir=top / "pixelwise_masks",
    )
    assert len(exported(data)) == 6


@pytest.mark.parametrize("tree", ["voc/datumaro", "made/voc_palette"])
def test_voc(shared, exported, tree):
    root = shared / "files" / tree
    exported(ds.VOCDataset(root, "Detection"))
    (row,) = exported(ds.VOCDataset(root, decode=True))
    with Image.open(next(root.glob("SegmentationClass/*"))) as mask:
        expected = np.asarray(mask) if mask.mode == "P" else np.full((10, 20), 2)  # green is 2
    assert np.array_equal(row["target"], expected)


def test_csv(shared, exported):
    for path in shared.glob("files/csv/*"):
        delimiter = "|" if path.stem == "separated" else ","
        with path.open(newline="", encoding="utf-8") as file:
            expected = list(filter(None, csv.reader(file, delimiter=delimiter)))
        names = [f"c{n}" for n in range(len(expected[0]))]
        data = ds.CSVDataset(path, delimiter, column_names=names, shuffle=False)
        assert list(map(list, zip(*(values(data, n) for n in names), strict=True))) == expected
        exported(data)
