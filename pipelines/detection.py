"""Train-time augmentation for object detection: boxes and their labels follow the photo.

    python pipelines/detection.py PHOTOS annotations.json

The annotations are in COCO's form. In a batch, boxes are padded with zeros and labels with -1.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

import minddata as ds
from minddata import roles, transforms, vision


class Annotated:
    """Each photo's bytes, xywh boxes and labels."""

    def __init__(self, photos: Path, annotations: Path) -> None:
        coco = json.loads(annotations.read_text("utf-8"))
        objects = defaultdict(list)
        for each in coco["annotations"]:
            objects[each["image_id"]].append(each)
        self._rows = [(photos / each["file_name"], objects[each["id"]]) for each in coco["images"]]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> tuple[np.ndarray, ...]:
        path, objects = self._rows[index]
        boxes = np.float32([each["bbox"] for each in objects]).reshape(-1, 4)
        return np.fromfile(path, np.uint8), boxes, np.int32([o["category_id"] for o in objects])


def training(photos: Path, annotations: Path, size: int, batch_size: int) -> ds.Dataset:
    operations = [
        vision.Decode(apply_exif=False),  # COCO's boxes are on the pixels as stored
        transforms.RandomApply([vision.RandomResizedCrop(size, scale=(0.3, 1.0))]),
        vision.LetterBox(size),
        vision.RandomHorizontalFlip(),
        vision.RandomColorAdjust(0.3, 0.3, 0.3, 0.02),
        vision.ToTensor(),
    ]
    return (
        ds.GeneratorDataset(Annotated(photos, annotations), ["image", "bbox", "label"])
        .with_roles(bbox=roles.Boxes("xywh", attached=["label"]))
        .map(operations, ["image", "bbox"])
        .padded_batch(batch_size, pad_info={"bbox": (None, 0), "label": (None, -1)})
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("annotations", type=Path)
    parser.add_argument("--size", type=int, default=640)
    parser.add_argument("--batch-size", type=int, default=8)
    data = training(**vars(parser.parse_args()))

    for images, boxes, labels in data.create_tuple_iterator(output_numpy=True):
        print(f"images {images.shape}, boxes {boxes.shape}, {(labels >= 0).sum()} objects")


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError, ds.PipelineError) as error:
        raise SystemExit(str(error)) from None
