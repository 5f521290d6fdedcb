"""Two augmented views of each photo, for self-supervised training in the manner of BYOL.

    python pipelines/two_views.py FOLDER

Each photo is decoded once. Each view has a map of its own, so the two draw independently.
"""

import argparse

import numpy as np
from imagenet import TO_INPUT
from report import report

import minddata as ds
from minddata import transforms, vision
from minddata.transforms import RandomApply


def view(size, blur_prob, solarize_prob):
    blurs = [vision.GaussianBlur(size // 20 * 2 + 1, sigma) for sigma in np.linspace(0.1, 2, 20)]
    return [
        vision.RandomResizedCrop(size),
        vision.RandomHorizontalFlip(),
        RandomApply([vision.RandomColorAdjust(0.4, 0.4, 0.2, 0.1)], 0.8),
        vision.RandomGrayscale(0.2),
        RandomApply([transforms.RandomChoice(blurs)], blur_prob),
        RandomApply([vision.Solarize(128)], solarize_prob),
        *TO_INPUT,
    ]


def two_views(folder, size=224, batch_size=128):
    return (
        ds.ImageFolderDataset(folder, shuffle=True)
        .project(["image"])
        .map([vision.Decode(), transforms.Duplicate()], "image", ["first", "second"])
        .map(view(size, blur_prob=1.0, solarize_prob=0.0), "first")
        .map(view(size, blur_prob=0.1, solarize_prob=0.2), "second")
        .batch(batch_size, drop_remainder=True)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="one folder of pictures per class; the classes go unused")
    parser.add_argument("--batch-size", type=int, default=128)
    args = parser.parse_args()
    report("Two views", two_views(args.folder, batch_size=args.batch_size))
