"""Train-time augmentation for semantic segmentation: each mask follows its photo.

    python pipelines/segmentation.py PHOTOS MASKS

MASKS holds NAME.png, with class ids or a palette, for each NAME.jpg in PHOTOS.
"""

import argparse
from pathlib import Path

import numpy as np

import minddata as ds
from minddata import roles, vision

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
IGNORE = 255


def read(path: np.ndarray) -> np.ndarray:
    return np.fromfile(path.item(), np.uint8)


def training(photos: Path, masks: Path, size: int, batch_size: int) -> ds.Dataset:
    paths = sorted(photos.glob("*.jpg"))
    if not paths:
        raise ValueError(f"there is no .jpg file in {photos}")
    files = {"image": list(map(str, paths)), "mask": [f"{masks / p.stem}.png" for p in paths]}
    operations = [
        vision.Decode(),
        vision.RandomResizedCrop(size, scale=(0.25, 1.0)),
        vision.RandomRotation(10, vision.Inter.BILINEAR),
        vision.RandomHorizontalFlip(),
        vision.RandomColorAdjust(0.3, 0.3, 0.3),
        vision.Normalize(MEAN, STD),
        vision.HWC2CHW(),
    ]
    return (
        ds.NumpySlicesDataset(files, shuffle=True)
        .map(read, "image")
        .map(read, "mask")
        .with_roles(image=roles.EncodedImage(), mask=roles.EncodedImage(roles.Mask(IGNORE)))
        .map(operations, ["image", "mask"])
        .batch(batch_size)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--size", type=int, default=512)
    parser.add_argument("--batch-size", type=int, default=8)
    arguments = parser.parse_args()

    classes = set()
    for images, masks in training(**vars(arguments)).create_tuple_iterator(output_numpy=True):
        classes |= set(np.unique(masks).tolist())
        print(f"images {images.shape}, masks {masks.shape}")
    print(f"Classes seen: {sorted(classes - {IGNORE})}")


if __name__ == "__main__":
    try:
        main()
    except (ValueError, ds.PipelineError) as error:
        raise SystemExit(str(error)) from None
