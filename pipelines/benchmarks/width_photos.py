"""The cases of width.py that decode: classification, detection and segmentation."""

import json
import math
import random
from collections import defaultdict
from functools import partial

import cv2
import numpy as np
from annotated_sources import read
from PIL import Image
from width_case import Case, epoch, loops
from width_inputs import PICTURES

import minddata as ds
from minddata import vision

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
SIDE, ANNOTATED_ROWS = 224, 128
TABLES = np.float32((np.arange(256) - np.array(MEAN)[:, None]) / np.array(STD)[:, None])


def operations(job, side=SIDE):
    geometry = (
        [vision.RandomResizedCrop(side), vision.RandomHorizontalFlip()]
        if job == "train"
        else [vision.Resize(side * 8 // 7), vision.CenterCrop(side)]
    )
    return [vision.Decode(), *geometry, vision.Normalize(MEAN, STD), vision.HWC2CHW()]


def decoded(path):
    return cv2.imdecode(np.frombuffer(read(path), np.uint8), cv2.IMREAD_COLOR_RGB)


def random_crop(image):
    """The top, left, height and width."""
    height, width = image.shape[:2]
    area, ratio = random.uniform(0.08, 1) * height * width, (4 / 3) ** random.uniform(-1, 1)
    h, w = min(int(math.sqrt(area / ratio)), height), min(int(math.sqrt(area * ratio)), width)
    return random.randint(0, height - h), random.randint(0, width - w), h, w


def cropped(image, crop, is_flipped, side=SIDE, interpolation=cv2.INTER_LINEAR):
    top, left, h, w = crop
    part = image[top : top + h, left : left + w]
    part = cv2.resize(part, (side, side), interpolation=interpolation)
    return cv2.flip(part, 1) if is_flipped else part


def normalised(image):
    planes = np.empty((3, *image.shape[:2]), np.float32)
    for plane, table, out in zip(cv2.split(image), TABLES, planes, strict=True):
        cv2.LUT(plane, table, out)
    return planes


def bare(job, side, path):
    image = decoded(path)
    if job == "train":
        return normalised(cropped(image, random_crop(image), random.random() < 0.5, side))
    scale = side * 8 // 7 / min(image.shape[:2])
    image = cv2.resize(image, None, fx=scale, fy=scale)
    top, left = ((size - side) // 2 for size in image.shape[:2])
    return normalised(image[top : top + side, left : left + side])


def classification(inputs, kind, job, batch_size):
    folder, side = inputs.pictures(kind), 56 if "64x64" in kind else SIDE
    paths = sorted(folder.glob("*/*"))

    def ours():
        epoch(ds.ImageFolderDataset(folder).map(operations(job, side), "image").batch(batch_size))

    return Case(len(paths), ours, "OpenCV", loops(partial(bare, job, side), paths))


def stored(inputs, suffix, reader):
    folder = inputs.pictures("JPEG 4:4:4")
    path, paths = inputs.exported(folder, suffix), sorted(folder.glob("*/*"))

    def ours():
        epoch(reader(path).map(operations("train"), "image").batch(64))

    return Case(len(paths), ours, "OpenCV on files", loops(partial(bare, "train", SIDE), paths))


def detection(inputs):
    """The annotations are read beforehand, by both."""
    root = inputs.annotated()
    data = ds.CocoDataset(root / "JPEGImages", root / "coco.json", num_samples=ANNOTATED_ROWS)
    data = data.map(operations("train"), ["image", "bbox"]).padded_batch(16, pad_info={})
    boxes = defaultdict(list)
    for note in json.loads(read(root / "coco.json"))["annotations"]:
        boxes[note["image_id"]].append(note["bbox"])

    def work(number):
        image, xywh = decoded(root / f"JPEGImages/{number}.jpg"), np.float32(boxes[number])
        (top, left, h, w), is_flipped = (crop := random_crop(image)), random.random() < 0.5
        corners = np.stack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]], 1)
        corners = ((corners - (left, top)) * (SIDE / w, SIDE / h)).clip(0, SIDE)
        corners = corners[(corners[:, 1] > corners[:, 0]).all(1)]
        if is_flipped:
            corners[:, :, 0] = SIDE - corners[:, ::-1, 0]
        return normalised(cropped(image, crop, is_flipped)), corners

    return Case(ANNOTATED_ROWS, partial(epoch, data), "OpenCV", loops(work, range(ANNOTATED_ROWS)))


def segmentation(inputs):
    root = inputs.annotated()
    data = ds.VOCDataset(root, num_samples=ANNOTATED_ROWS)
    data = data.map(operations("train"), ["image", "target"]).batch(16)

    def work(number):
        image = decoded(root / f"JPEGImages/{number}.jpg")
        with Image.open(root / f"SegmentationClass/{number}.png") as picture:
            mask = np.asarray(picture)
        draw = random_crop(image), random.random() < 0.5
        return normalised(cropped(image, *draw)), cropped(mask, *draw, SIDE, cv2.INTER_NEAREST)

    references = loops(work, range(ANNOTATED_ROWS))
    return Case(ANNOTATED_ROWS, partial(epoch, data), "OpenCV and Pillow", references)


def cases(inputs):
    for kind in PICTURES:
        for job, size in ("train", 64), ("eval", 64), ("train", 1):
            name = f"photos: {job}, {kind}, batch {size}"
            yield name, partial(classification, inputs, kind, job, size)
    yield "photos: train from Parquet", partial(stored, inputs, "parquet", ds.ParquetDataset)
    yield "photos: train from IPC", partial(stored, inputs, "arrow", ds.ArrowDataset)
    yield "photos: detection with boxes", partial(detection, inputs)
    yield "photos: segmentation with masks", partial(segmentation, inputs)
