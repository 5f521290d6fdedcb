"""Draws preview.png: `python docs/draw_preview.py`. The scenes are made here, from shapes."""

from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

import minddata as ds
from minddata import roles, vision

PICTURE = Path(__file__).with_name("preview.png")
CLASSES = roles.ClassLabel(("boat", "kite", "balloon"), (1, 2, 3))
SIDE, HORIZON = 640, 410
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def arc(x, y, across, down, start=0, stop=360):
    return cv2.ellipse2Poly((x, y), (across, down), 0, start, stop, 5)


# For each class: its coloured parts, and its top, left, right and bottom points.
SHAPES = {
    1: (
        [
            ([(-3, -135), (3, -135), (3, 30), (-3, 30)], (90, 60, 50)),
            ([(3, -130), (90, 12), (3, 12)], (252, 250, 240)),
            ([(-3, -105), (-3, 12), (-72, 12)], (250, 215, 170)),
            ([(-105, 26), (105, 26), (70, 66), (-75, 66)], (190, 55, 50)),
        ],
        [(0, -128), (-96, 31), (96, 31), (0, 60)],
    ),
    2: (
        [
            ([(0, -75), (58, -15), (0, 85), (-58, -15)], (250, 200, 70)),
            ([(0, -75), (58, -15), (0, -15)], (225, 70, 90)),
            ([(0, 85), (-58, -15), (0, -15)], (225, 70, 90)),
        ],
        [(0, -70), (-53, -15), (53, -15), (0, 78)],
    ),
    3: (
        [
            ([*arc(0, -25, 72, 72, 140, 400), (14, 72), (-14, 72)], (240, 110, 60)),
            (arc(0, -13, 42, 84), (252, 235, 200)),
            (arc(0, -13, 16, 84), (240, 110, 60)),
            ([(-16, 72), (16, 72), (13, 100), (-13, 100)], (110, 75, 50)),
        ],
        [(0, -93), (-68, -25), (68, -25), (0, 95)],
    ),
}


def scene():
    """An image, its mask, and each object's box, class and keypoints."""
    image, mask = np.empty((SIDE, SIDE, 3), np.uint8), np.zeros((SIDE, SIDE), np.uint8)
    image[:HORIZON] = np.linspace((45, 85, 160), (245, 190, 165), HORIZON)[:, None]
    cv2.circle(image, (505, HORIZON - 10), 52, (255, 240, 205), cv2.FILLED, cv2.LINE_AA)
    cv2.fillPoly(
        image, [np.int32([(0, HORIZON), (0, 345), (70, 315), (215, HORIZON)])], (85, 85, 130)
    )
    image[HORIZON:] = np.linspace((50, 110, 150), (18, 45, 90), SIDE - HORIZON)[:, None]
    boxes, points = [], []
    for label, place in {1: (315, 455), 2: (455, 215), 3: (185, 220)}.items():
        parts, keypoints = SHAPES[label]
        for outline, colour in parts:
            cv2.fillPoly(image, [np.int32(outline) + place], colour, cv2.LINE_AA)
            cv2.fillPoly(mask, [np.int32(outline) + place], label)
        boxes.append(cv2.boundingRect(np.uint8(mask == label)))
        points.append([(x + place[0], y + place[1], 2) for x, y in keypoints])
    return image, mask, np.float32(boxes), np.int32(list(SHAPES)), np.float32(points)


def augmented():
    """The scene as it is, and then as training would see it."""
    names = ["image", "mask", "boxes", "label", "points"]
    plain = ds.GeneratorDataset([scene()], names).with_roles(
        mask=roles.Mask(ignore_value=0),
        boxes=roles.Boxes("xywh", attached=["label", "points"]),
        label=CLASSES,
        points=roles.Keypoints(flip_pairs=[(1, 2)]),
    )
    operations = [
        vision.RandomRotation(14, vision.Inter.BILINEAR),
        vision.CenterCrop(530),
        vision.RandomResizedCrop(448, scale=(0.6, 1.0)),
        vision.RandomHorizontalFlip(),
        vision.RandomColorAdjust(0.25, 0.2, 0.3, 0.08),
    ]
    both = plain + plain.repeat(7).map(operations, ["image", "mask", "boxes", "points"])
    return both.map([vision.Normalize(MEAN, STD), vision.HWC2CHW()], "image")


def sheet():
    ds.config.set_seed(3)
    return augmented().preview(8, per_line=4, size=208)


if __name__ == "__main__":
    # Six bits a channel look the same, in a much smaller file.
    ImageOps.posterize(sheet(), 6).save(PICTURE, optimize=True)
