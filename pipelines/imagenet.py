"""ImageNet training and evaluation batches.

    python pipelines/imagenet.py TRAIN_FOLDER VALIDATION_FOLDER [--recipe plain|timm]

`plain` is ResNet's classic recipe, as MindSpore's model zoo has it. `timm` adds what DeiT and
ConvNeXt train with: antialiased bicubic crops, RandAugment, random erasing, label smoothing, and
MixUp or CutMix on each batch.
"""

import argparse

from report import report

import minddata as ds
from minddata import transforms, vision
from minddata.vision import Inter

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
TO_INPUT = [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
RESAMPLING = {"plain": {}, "timm": {"interpolation": Inter.BICUBIC, "antialias": True}}


def training(folder, recipe="plain", size=224, batch_size=128):
    photos = ds.ImageFolderDataset(folder, shuffle=True)
    crop = vision.RandomResizedCrop(size, **RESAMPLING[recipe])
    photos = photos.map([vision.Decode(), crop, vision.RandomHorizontalFlip()], "image")
    if recipe == "plain":
        return photos.map(TO_INPUT, "image").batch(batch_size, drop_remainder=True)

    augment = vision.RandAugment(2, 9, 31, Inter.BILINEAR, [round(level) for level in MEAN])
    mix = [vision.MixUpBatch(0.8), vision.CutMixBatch(vision.ImageBatchFormat.NCHW, 1.0)]
    return (
        photos.map([augment, *TO_INPUT, vision.RandomErasing(0.25, value="random")], "image")
        .map(transforms.OneHot(photos.num_classes(), smoothing_rate=0.1), "label")
        .batch(batch_size, drop_remainder=True)
        .map(transforms.RandomChoice(mix), ["image", "label"])
    )


def evaluation(folder, recipe="plain", size=224, batch_size=128):
    resize = vision.Resize(size * 256 // 224, **RESAMPLING[recipe])
    crop = vision.CenterCrop(size, round_offset=recipe == "timm")
    ops = [vision.Decode(), resize, crop, *TO_INPUT]
    return ds.ImageFolderDataset(folder, shuffle=False).map(ops, "image").batch(batch_size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train_folder")
    parser.add_argument("validation_folder")
    parser.add_argument("--recipe", choices=RESAMPLING, default="plain")
    parser.add_argument("--batch-size", type=int, default=128)
    args = parser.parse_args()
    report("Training", training(args.train_folder, args.recipe, batch_size=args.batch_size))
    report(
        "Evaluation", evaluation(args.validation_folder, args.recipe, batch_size=args.batch_size)
    )
