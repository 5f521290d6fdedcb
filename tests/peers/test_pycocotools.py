import numpy as np
import pytest

import minddata as ds
from tests.support import assert_same, rows

pytestmark = [pytest.mark.peer, pytest.mark.shared]


def test_boxes_and_compressed_run_lengths(shared):
    top = shared / "files/coco/dali_pixelwise"
    index = pytest.importorskip("pycocotools.coco").COCO(top / "instances.json")
    detection, stuff = (
        rows(ds.CocoDataset(top / "images", top / "instances.json", task, shuffle=False))
        for task in ("Detection", "Stuff")
    )
    for image, boxes, outlines in zip(index.imgs, detection, stuff, strict=True):
        notes = index.loadAnns(index.getAnnIds(image))
        assert_same(boxes["bbox"], np.float32([note["bbox"] for note in notes]))
        assert boxes["category_id"].tolist() == [[note["category_id"]] for note in notes]
        unpadded = (row[row != -1] for row in outlines["segmentation"])
        for note in notes:
            if isinstance(note["segmentation"], list):
                for polygon in note["segmentation"]:
                    assert_same(next(unpadded), np.float32(polygon))
                continue
            runs = next(unpadded).astype(int)
            pixels = np.repeat(np.arange(len(runs)) % 2, runs)
            assert np.array_equal(pixels, index.annToMask(note).ravel("F"))
