"""Microseconds per row through each interface that users call, on small and large inputs.

    python interfaces.py

Each line stands beside the plain library call that does the same work on one thread, if any.
"""

import tempfile
from collections import deque
from pathlib import Path

import cv2
import numpy as np
from measuring import median_seconds

import minddata as ds
from minddata import transforms, vision

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def report(name, call, rows=1, plain=None):
    other = "" if plain is None else f"{median_seconds(plain, 0.2) * 1e6:,.1f}"
    print(f"| {name} | {median_seconds(call, 0.3) / rows * 1e6:,.2f} | {other} |", flush=True)


def picture(height, width):
    return cv2.resize(
        np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8), (width, height)
    )


def direct_calls(height, width):
    image, size = picture(height, width), (height // 2, width // 2)
    data, floats = cv2.imencode(".jpg", image)[1].ravel(), image.astype(np.float32)
    mean, std = np.float32(MEAN), np.float32(STD)
    cases = [
        (vision.Decode(), data, lambda: cv2.imdecode(data, cv2.IMREAD_COLOR)),
        (vision.Resize(size), image, lambda: cv2.resize(image, size[::-1])),
        (vision.RandomResizedCrop(size), image, None),
        (vision.RandomCrop(size, 4), image, None),
        (vision.CenterCrop(size), image, lambda: image[: size[0], : size[1]].copy()),
        (vision.HorizontalFlip(), image, lambda: cv2.flip(image, 1)),
        (vision.Normalize(MEAN, STD), image, lambda: (image - mean) / std),
        (vision.Normalize(MEAN, STD), floats, lambda: (floats - mean) / std),
        (vision.Rescale(0.5, 1), floats, lambda: floats * 0.5 + 1),
        (vision.ToTensor(), image, lambda: image.transpose(2, 0, 1) / np.float32(255)),
        (vision.HWC2CHW(), floats, lambda: floats.transpose(2, 0, 1).copy()),
        (transforms.TypeCast("float32"), image, lambda: image.astype(np.float32)),
    ]
    for op, value, plain in cases:
        name = f"{type(op).__name__}, {value.dtype} {width}x{height}"
        report(name, lambda op=op, value=value: op(value), plain=plain)


def pipelines(name, data, scratch):
    def drain(make):
        return lambda: deque(make(), 0)

    rows, batched = len(data), data.batch(64)
    report(f"{name}: rows as Tensors", drain(lambda: data), rows)
    report(f"{name}: rows as dicts", drain(lambda: data.create_dict_iterator(1, True)), rows)
    report(f"{name}: batches of 1", drain(lambda: data.batch(1)), rows)
    report(f"{name}: batches of 64", drain(lambda: batched), rows)
    report(f"{name}: a Python function", drain(lambda: data.map(lambda x: x).batch(64)), rows)
    report(f"{name}: record batches", drain(data.to_record_batches), rows)
    for suffix, write, reader in (
        ("parquet", data.to_parquet, ds.ParquetDataset),
        ("arrow", data.to_ipc, ds.ArrowDataset),
    ):
        path = Path(scratch, f"data.{suffix}")
        report(f"{name}: export .{suffix}", lambda w=write, p=path: w(p, overwrite=True), rows)
        report(
            f"{name}: shuffled from .{suffix}", drain(lambda r=reader, p=path: r(p).batch(64)), rows
        )


def main():
    print("| Call | us per row | Plain library |\n|---|---|---|")
    for size in (32, 32), (224, 224), (1080, 1920):
        direct_calls(*size)
    tail = [vision.RandomHorizontalFlip(), vision.Normalize(MEAN, STD), vision.HWC2CHW()]
    with tempfile.TemporaryDirectory() as scratch:
        numbers = ds.NumpySlicesDataset((np.arange(100_000), np.zeros((100_000, 8), np.float32)))
        pipelines("numbers", numbers, scratch)
        for side, count in (32, 10_000), (512, 128):
            images = np.broadcast_to(picture(side, side), (count, side, side, 3))
            data = ds.NumpySlicesDataset((images, np.arange(count)))
            pipelines(f"{side}x{side}", data.map([vision.RandomCrop(side, 4), *tail]), scratch)


if __name__ == "__main__":
    main()
