"""Export a folder of photos to Parquet, and stream it back as training batches.

    python pipelines/quickstart.py [FOLDER]

FOLDER holds one folder of pictures per class. Without it, a small set is drawn.
"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import minddata as ds
from minddata import vision

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]


def draw_pictures(root: Path, per_class: int = 256) -> Path:
    rng = np.random.default_rng(0)
    for shape in "circle", "square":
        (root / shape).mkdir(parents=True)
        for number in range(per_class):
            image = cv2.resize(rng.integers(0, 256, (6, 8, 3), np.uint8), (500, 375))
            x, y, radius = rng.integers([100, 100, 30], [400, 275, 100]).tolist()
            colour = rng.integers(0, 256, 3).tolist()
            if shape == "circle":
                cv2.circle(image, (x, y), radius, colour, cv2.FILLED)
            else:
                image[y - radius : y + radius, x - radius : x + radius] = colour
            cv2.imencode(".jpg", image)[1].tofile(root / shape / f"{number}.jpg")
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="one folder of pictures per class")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        export = Path(scratch, "photos.parquet")
        photos = ds.ImageFolderDataset(folder or draw_pictures(Path(scratch, "photos")))
        photos.to_parquet(export)
        print(f"Exported {len(photos)} pictures in {photos.num_classes()} classes.\n")

        augment = [vision.Decode(), vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()]
        to_input = [vision.Normalize(MEAN, STD), vision.HWC2CHW()]
        train = ds.ParquetDataset(export).map(augment + to_input, "image").batch(64)
        print(train.explain(), end="\n\n")

        # The first epoch includes start-up, and on a new install compiles a kernel.
        with train.create_tuple_iterator(output_numpy=True) as batches:
            for epoch in range(3):
                start = time.perf_counter()
                count = sum(len(images) for images, _ in batches)
                print(f"Epoch {epoch}: {count / (time.perf_counter() - start):,.0f} images/s")


if __name__ == "__main__":
    try:
        main()
    except (ValueError, ds.PipelineError) as error:
        raise SystemExit(str(error)) from None
