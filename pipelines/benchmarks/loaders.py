"""Images per second of one loader on one job, each peer set up at its fastest.

    python loaders.py LOADER JOB FOLDER [--workers 2] [--epochs 4]

Every job ends in normalised float32 batches, with bilinear, non-antialiased resizing.
  train    JPEG folder, shuffled: random resized crop to 224, flip
  eval     JPEG folder: shorter side to 256, centre crop to 224
  augment  train, plus RandAugment(2, 9) and random erasing
  cifar    50,000 32x32 images in memory, shuffled: pad 4, random crop, flip
For minddata, FOLDER may also be a Parquet or IPC export.
The first epoch's rate is reported apart from the later ones'. The output is one line of JSON.
"""

import argparse
import importlib
import json
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import peak_megabytes

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
BATCH = {"train": 64, "eval": 64, "augment": 64, "cifar": 256}
STORED = {".parquet": "ParquetDataset", ".arrow": "ArrowDataset"}


class Unsupported(Exception):
    """This script has no pipeline for that loader and job."""


def labelled_files(root):
    classes = sorted(p for p in Path(root).iterdir() if p.is_dir())
    return [(str(f), i) for i, c in enumerate(classes) for f in sorted(c.iterdir())]


def small_images():
    rng = np.random.default_rng(0)
    return rng.integers(0, 256, (50_000, 32, 32, 3), np.uint8), rng.integers(0, 10, 50_000)


def _dataset_api(package, job, root, workers):
    """One script for both packages: minddata takes mindspore.dataset's calls."""
    ds = importlib.import_module(package)
    v = importlib.import_module(package + ".vision")
    tail = [v.Normalize(MEAN, STD), v.HWC2CHW()]
    if job == "cifar":
        data = ds.NumpySlicesDataset(small_images(), ["image", "label"], shuffle=True)
        ops = [v.RandomCrop(32, 4), v.RandomHorizontalFlip(), *tail]
    else:
        source = STORED.get(Path(root).suffix, "ImageFolderDataset")
        data = getattr(ds, source)(root, shuffle=job != "eval", num_parallel_workers=workers)
        crop = [v.Decode(), v.RandomResizedCrop(224), v.RandomHorizontalFlip()]
        if job == "train":
            ops = crop + tail
        elif job == "eval":
            ops = [v.Decode(), v.Resize(256), v.CenterCrop(224), *tail]
        else:
            ops = [*crop, v.RandAugment(2, 9), *tail, v.RandomErasing(0.25)]
    data = data.map(ops, "image", num_parallel_workers=workers).batch(BATCH[job])
    batches = data.create_tuple_iterator(output_numpy=True, do_copy=False)
    return lambda: sum(len(x) for x, _ in batches)


def minddata(job, root, workers):
    importlib.import_module("minddata").config.set_num_parallel_workers(workers)
    return _dataset_api("minddata", job, root, workers)


def mindspore(job, root, workers):
    return _dataset_api("mindspore.dataset", job, root, workers)


def torchvision(job, root, workers):
    import torch
    import torchvision as tv
    from torchvision.transforms import v2

    crop = [v2.RandomResizedCrop(224, antialias=False), v2.RandomHorizontalFlip()]
    ops = {
        "train": crop,
        "eval": [v2.Resize(256, antialias=False), v2.CenterCrop(224)],
        "augment": [*crop, v2.RandAugment(2, 9)],
        "cifar": [v2.RandomCrop(32, 4), v2.RandomHorizontalFlip()],
    }[job] + [v2.ToDtype(torch.float32), v2.Normalize(MEAN, STD, inplace=True)]
    if job == "augment":
        ops.append(v2.RandomErasing(0.25, inplace=True))
    transform = v2.Compose(ops)
    if job == "cifar":
        images = torch.from_numpy(small_images()[0]).permute(0, 3, 1, 2).contiguous()

        class InMemory(torch.utils.data.Dataset):
            def __len__(self):
                return len(images)

            def __getitem__(self, i):
                return transform(images[i]), 0

        data = InMemory()
    else:
        data = tv.datasets.ImageFolder(
            root, transform, loader=lambda p: tv.io.decode_image(p, "RGB")
        )
    loader = torch.utils.data.DataLoader(
        data, BATCH[job], shuffle=job != "eval", num_workers=workers, persistent_workers=True
    )
    return lambda: sum(len(x) for x, _ in loader)


def tfdata(job, root, workers):
    """Stays in NHWC, TensorFlow's own layout, which spares it the transpose."""
    import tensorflow as tf

    def from_jpeg(path, label):
        data = tf.io.read_file(path)
        shape = tf.image.extract_jpeg_shape(data)
        if job == "train":
            start, size, _ = tf.image.sample_distorted_bounding_box(
                shape,
                tf.zeros([1, 0, 4]),
                min_object_covered=0.0,
                area_range=(0.08, 1.0),
                aspect_ratio_range=(3 / 4, 4 / 3),
                max_attempts=10,
                use_image_if_no_bounding_boxes=True,
            )
            window = tf.stack([start[0], start[1], size[0], size[1]])
        else:
            side = tf.minimum(shape[0], shape[1]) * 224 // 256
            window = tf.stack([(shape[0] - side) // 2, (shape[1] - side) // 2, side, side])
        image = tf.image.resize(tf.image.decode_and_crop_jpeg(data, window, channels=3), (224, 224))
        if job == "train":
            image = tf.image.random_flip_left_right(image)
        return (image - MEAN) / STD, label

    def from_memory(image, label):
        image = tf.image.random_crop(tf.pad(image, [[4, 4], [4, 4], [0, 0]]), (32, 32, 3))
        return (tf.cast(tf.image.random_flip_left_right(image), tf.float32) - MEAN) / STD, label

    if job == "augment":
        raise Unsupported
    columns = (
        small_images()
        if job == "cifar"
        else tuple(map(list, zip(*labelled_files(root), strict=True)))
    )
    data = tf.data.Dataset.from_tensor_slices(columns)
    if job != "eval":
        data = data.shuffle(len(columns[1]))
    step = from_memory if job == "cifar" else from_jpeg
    data = data.map(step, num_parallel_calls=workers).batch(BATCH[job]).prefetch(2)
    return lambda: sum(len(x) for x, _ in data)


def dali(job, root, workers):
    from nvidia.dali import fn, pipeline_def, types

    if job not in ("train", "eval"):
        raise Unsupported

    @pipeline_def(batch_size=BATCH[job], num_threads=workers, device_id=None)
    def graph():
        data, label = fn.readers.file(
            file_root=root, random_shuffle=job == "train", initial_fill=64
        )
        if job == "train":
            image = fn.decoders.image_random_crop(data, device="cpu", random_area=[0.08, 1.0])
            image, mirror = (
                fn.resize(image, size=[224, 224], antialias=False),
                fn.random.coin_flip(),
            )
        else:
            image = fn.decoders.image(data, device="cpu")
            image, mirror = fn.resize(image, resize_shorter=256, antialias=False), 0
        return fn.crop_mirror_normalize(
            image, crop=(224, 224), mean=MEAN, std=STD, mirror=mirror, dtype=types.FLOAT
        ), label

    pipeline = graph()
    pipeline.build()
    steps = -(-len(labelled_files(root)) // BATCH[job])
    return lambda: sum(len(pipeline.run()[0]) for _ in range(steps))


def ffcv(job, root, workers):
    """Reads its own prepared file: JPEGs encoded again at quality 90 (lossy), or raw for cifar."""
    import torchvision as tv
    from ffcv import transforms as t
    from ffcv.fields import IntField, RGBImageField, decoders
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    if job == "augment":
        raise Unsupported
    scratch = tempfile.TemporaryDirectory()
    path = f"{scratch.name}/data.beton"
    if job == "cifar":
        data, field = list(zip(*small_images(), strict=True)), RGBImageField()
        ops = [decoders.SimpleRGBImageDecoder(), t.RandomTranslate(4), t.RandomHorizontalFlip()]
    else:
        data, field = tv.datasets.ImageFolder(root), RGBImageField("jpg", 500, jpeg_quality=90)
        ops = (
            [decoders.RandomResizedCropRGBImageDecoder((224, 224)), t.RandomHorizontalFlip()]
            if job == "train"
            else [decoders.CenterCropRGBImageDecoder((224, 224), 224 / 256)]
        )
    DatasetWriter(
        path, {"image": field, "label": IntField()}, num_workers=workers
    ).from_indexed_dataset(data)
    ops.append(t.NormalizeImage(np.array(MEAN), np.array(STD), np.float32))
    loader = Loader(
        path,
        BATCH[job],
        num_workers=workers,
        drop_last=False,
        order=OrderOption.SEQUENTIAL if job == "eval" else OrderOption.RANDOM,
        pipelines={"image": ops, "label": [decoders.IntDecoder()]},
    )
    return lambda keep=scratch: sum(len(x) for x, _ in loader)


LOADERS = {f.__name__: f for f in (minddata, mindspore, torchvision, tfdata, dali, ffcv)}


def measure(epoch, epochs):
    rates = []
    for _ in range(epochs):
        start = time.perf_counter()
        count = epoch()
        rates.append(count / (time.perf_counter() - start))
    return {
        "median": round(statistics.median(rates)),
        "min": round(min(rates)),
        "max": round(max(rates)),
    }


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("loader", choices=LOADERS)
    parser.add_argument("job", choices=BATCH)
    parser.add_argument("folder")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=4)
    args = parser.parse_args()
    result = {"loader": args.loader, "job": args.job}
    start = time.perf_counter()
    try:
        epoch = LOADERS[args.loader](args.job, args.folder, args.workers)
    except Unsupported:
        print(json.dumps(result | {"median": None}))
        return
    result["setup_s"] = round(time.perf_counter() - start, 2)
    result["first_epoch"] = measure(epoch, 1)["median"]
    result |= measure(epoch, args.epochs)
    print(json.dumps(result | {"peak_mb": peak_megabytes()}))


if __name__ == "__main__":
    main()
