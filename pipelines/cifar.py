"""CIFAR training and evaluation batches from arrays: crop, flip, AutoAugment and Cutout.

    python pipelines/cifar.py [FILE.npz]

The file holds `images`, uint8 (N, 32, 32, 3), and `labels`. Without it, noise stands in.
"""

import argparse

import numpy as np
from report import report

import minddata as ds
from minddata import vision

TO_INPUT = [vision.Normalize([125.3, 123.0, 113.9], [63.0, 62.1, 66.7]), vision.HWC2CHW()]


def training(images, labels, batch_size=128):
    ops = [
        vision.RandomCrop(32, padding=4),
        vision.RandomHorizontalFlip(),
        vision.AutoAugment(vision.AutoAugmentPolicy.CIFAR10, fill_value=128),
        *TO_INPUT,
        vision.CutOut(16, is_hwc=False),  # after Normalize, so that it fills with the mean
    ]
    rows = ds.NumpySlicesDataset({"image": images, "label": labels}, shuffle=True)
    return rows.map(ops, "image").batch(batch_size, drop_remainder=True)


def evaluation(images, labels, batch_size=128):
    rows = ds.NumpySlicesDataset({"image": images, "label": labels}, shuffle=False)
    return rows.map(TO_INPUT, "image").batch(batch_size)


def noise(count=2048):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (count, 32, 32, 3), np.uint8)
    return {"images": images, "labels": rng.integers(0, 10, count)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?")
    file = parser.parse_args().file
    arrays = np.load(file) if file else noise()
    report("Training", training(arrays["images"], arrays["labels"]))
    report("Evaluation", evaluation(arrays["images"], arrays["labels"]))
