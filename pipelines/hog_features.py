"""Export the HOG features of a folder of photos to Parquet.

    python pipelines/hog_features.py FOLDER features.parquet

FOLDER holds one folder of pictures per class. Each picture is resized to the detection window,
and becomes a row of `hog`, a float32 vector, and `label`.
"""

import argparse

import cv2
import numpy as np

import minddata as ds
from minddata import vision


def to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def flatten(blocks: np.ndarray) -> np.ndarray:
    return blocks.reshape(-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="one folder of pictures per class")
    parser.add_argument("target", help="a .parquet file, or a folder for parts")
    parser.add_argument("--window", nargs=2, type=int, default=(64, 128), metavar=("W", "H"))
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export")
    arguments = parser.parse_args()

    info = vision.HOGInfo(detection_window_size=arguments.window)
    width, height = info.detection_window_size
    to_window = [vision.Decode(), vision.Resize((height, width), vision.Inter.AREA)]
    photos = ds.ImageFolderDataset(arguments.folder, shuffle=False)
    features = photos.map([*to_window, to_grey, vision.HOG(info), flatten], "image", "hog")
    features.to_parquet(arguments.target, overwrite=arguments.overwrite)

    stored = ds.ParquetDataset(arguments.target)
    print(f"Exported {len(stored)} rows of {stored.schema}")


if __name__ == "__main__":
    try:
        main()
    except (ValueError, FileExistsError, ds.PipelineError) as error:
        raise SystemExit(str(error)) from None
