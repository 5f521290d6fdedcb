"""The same files in both libraries. MindSpore leaves out pictures without objects."""

import numpy as np
import pytest

import minddata
from tests.dataset_files import SOURCES, write, write_cifar
from tests.support import assert_same_rows, rows

pytestmark = pytest.mark.peer


@pytest.fixture
def peer():
    return pytest.importorskip("mindspore.dataset")


def comparable(dataset):
    found = [row for row in rows(dataset) if all(value.size for value in row.values())]
    for row in found:
        if "keypoints" in row:
            row["keypoints"] = np.reshape(row["keypoints"], (len(row["keypoints"]), -1))
    return found


@pytest.mark.parametrize("name", [name for name in SOURCES if not name.startswith("cifar")])
def test_written_files(peer, name, tmp_path):
    options = {"shuffle": False}
    if name == "voc Detection":  # MindSpore raises on a picture without objects
        write(tmp_path / "ImageSets/Main/some.txt", "1\n2\n4\n5\n")
        options["usage"] = "some"
    ours, theirs = (SOURCES[name](ds, tmp_path, **options) for ds in (minddata, peer))
    assert_same_rows(comparable(ours), comparable(theirs))


@pytest.mark.parametrize(
    ("name", "counts", "classes"),
    [
        (
            "Cifar10Dataset",
            dict.fromkeys(["test_batch", *(f"data_batch_{n}" for n in range(1, 6))], 10_000),
            (10,),
        ),
        ("Cifar100Dataset", {"test": 10_000, "train": 50_000}, (20, 100)),
    ],
)
def test_cifar_in_the_only_sizes_that_mindspore_reads(peer, name, counts, classes, tmp_path):
    for stem, count in counts.items():
        write_cifar(tmp_path / f"{stem}.bin", count, classes)
    ours, theirs = (getattr(ds, name)(str(tmp_path), shuffle=False) for ds in (minddata, peer))
    assert_same_rows(rows(ours.batch(5000)), rows(theirs.batch(5000)))


@pytest.mark.shared
def test_public_samples(peer, shared):
    def both(name, *arguments, **options):
        made = (getattr(ds, name)(*arguments, shuffle=False, **options) for ds in (minddata, peer))
        assert_same_rows(*map(comparable, made))

    files = shared / "files"
    tasks = {"train": "Detection", "key_point": "Keypoint", "panoptic": "Panoptic"}
    for name, task in [*tasks.items(), ("train", "Stuff")]:
        top = files / "coco/mindspore"
        both("CocoDataset", f"{top}/train", f"{top}/annotations/{name}.json", task)
    tasks = {"instances": "Detection", "person_keypoints": "Keypoint", "panoptic": "Panoptic"}
    for name, task in (tasks | {"captions": "Captioning", "stuff": "Stuff"}).items():
        for split in ("train", "val"):
            top = files / "coco/datumaro"
            both(
                "CocoDataset",
                f"{top}/images/{split}",
                f"{top}/annotations/{name}_{split}.json",
                task,
            )
    for tree in ("voc/datumaro", "made/voc_palette"):
        for task in ("Detection", "Segmentation"):
            both("VOCDataset", str(files / tree), task)
    for path in sorted(files.glob("csv/*")):
        names = list("vwxyz" if path.stem == "chinese" else "wxyz")
        both("CSVDataset", str(path), "|" if path.stem == "separated" else ",", column_names=names)
