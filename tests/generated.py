"""Random pipelines for the property tests. A new source, node or op joins the lists here."""

import random
from pathlib import Path

import numpy as np

import minddata as ds
from minddata import roles, transforms, vision
from minddata.vision import Border, Inter
from tests.support import encode, picture


def write_stored_sources(root, folder):
    """Exports with a few rows in each group. Call it with a tiny GROUP_BYTES."""
    pictures = ds.ImageFolderDataset(folder, shuffle=False)
    pictures.to_parquet(root / "encoded.parquet")
    pictures.save(root / "encoded_parts", 3, "ipc")
    pictures.map([vision.Decode(), vision.Resize((20, 22))]).save(root / "decoded_parts", 2)


def pipeline(seed, folder, stored):
    rng = random.Random(seed)
    if seed % 10 == 0:
        return _annotated(rng)
    data = _source(rng, folder, Path(stored))
    if len(data.schema["image"].shape) == 1:
        first = rng.choice([vision.Decode(), vision.Decode(), vision.Decode(to_pil=True)])
        data = data.map([first, *_ops(rng, data.map(first))])
    for _ in range(rng.randint(1, 6)):
        data = rng.choice(_NODES)(rng, data)
    return data.take(23)


def _source(rng, folder, stored):
    options = {"shuffle": rng.choice([None, False]), "num_samples": rng.choice([None, None, 9])}
    if rng.random() < 0.3:
        tail = rng.choice(["pad", "drop", "exact"])
        options |= {"num_shards": 3, "shard_id": rng.randrange(3), "shard_tail": tail}
    ds.config.set_shuffle_bytes(rng.choice([1, 8000, 1 << 30]))

    def in_memory():
        count, channels = rng.randint(1, 20), rng.choice([1, 3, 3, 3, 4, 0])
        sizes = (
            [(18, 21)] * count if rng.random() < 0.7 else [(16 + i, 30 - i) for i in range(count)]
        )
        images = [picture(*size, channels or 1, seed=i) for i, size in enumerate(sizes)]
        dtype = rng.choice(["uint8"] * 4 + ["float32", "uint16"])
        columns = {
            "image": [(each if channels else each[..., 0]).astype(dtype) for each in images],
            "label": np.arange(count),
            "name": [f"näme {'x' * i}" for i in range(count)],
        }
        return ds.NumpySlicesDataset(columns, **options)

    return rng.choice(
        [
            in_memory,
            in_memory,
            in_memory,
            lambda: ds.ImageFolderDataset(folder, **options),
            lambda: ds.ParquetDataset(stored / "encoded.parquet", **options),
            lambda: ds.ParquetDataset(stored / "decoded_parts", **options),
            lambda: ds.ArrowDataset(stored / "encoded_parts", **options),
        ]
    )()


def _annotated(rng):
    """Images with a mask, boxes, labels and keypoints, through joint maps."""
    numbers, count = np.random.default_rng(rng.randrange(1000)), rng.randint(1, 12)
    images = [picture(18 + i * rng.randint(0, 1), 21, seed=i) for i in range(count)]
    objects = [rng.randint(0, 3) for _ in images]
    pack = rng.choice([np.asarray, lambda pixels: np.frombuffer(encode(pixels, "PNG"), np.uint8)])
    columns = {
        "image": list(map(pack, images)),
        "mask": [pack(image[..., 0] % 5) for image in images],
        "bbox": [numbers.uniform(1, 12, (n, 4)).astype(np.float32) for n in objects],
        "label": [np.arange(n) for n in objects],
        "kp": [numbers.integers(0, 18, (n, 2, 3)).astype(np.float32) for n in objects],
    }
    data = ds.NumpySlicesDataset(columns).with_roles(
        mask=roles.Mask(),
        bbox=roles.Boxes(rng.choice(["xywh", "cxcywh"]), attached=["label", "kp"]),
        kp=roles.Keypoints([(0, 1)]),
    )
    ops = [] if pack is np.asarray else [vision.Decode(rng.random() < 0.2)]
    for _ in range(rng.randint(1, 2)):
        ops += [rng.choice(_GEOMETRIC)(rng) for _ in range(rng.randint(1, 3))]
        ops += rng.choice([[], [transforms.RandomOrder(ops[-1:] * 2)], [vision.Rescale(0.5, 1)]])
        data, ops = data.map(ops, ["image", "mask", "bbox"]), []
    return data.rename("label", "class").repeat(2)


def _size(rng):
    return rng.randint(5, 28), rng.randint(5, 28)


def _padding(rng):
    return {"fill_value": rng.choice([0, 7, 200]), "padding_mode": rng.choice(list(Border))}


def _method(rng):
    return rng.choice([Inter.LINEAR, Inter.LINEAR, Inter.NEAREST, Inter.CUBIC, Inter.AREA])


_GEOMETRIC = [
    lambda r: vision.Resize(r.choice([_size(r), r.randint(8, 24)]), _method(r)),
    lambda r: vision.CenterCrop(_size(r)),
    lambda r: vision.RandomCrop(_size(r), r.choice([None, 3]), True, **_padding(r)),
    lambda r: vision.RandomResizedCrop(
        _size(r), interpolation=_method(r), max_attempts=r.randint(1, 4)
    ),
    lambda r: vision.Pad([r.randint(0, 9) for _ in range(4)], **_padding(r)),
    lambda r: r.choice([vision.HorizontalFlip(), vision.VerticalFlip()]),
    lambda r: vision.RandomHorizontalFlip(),
    lambda r: vision.RandomVerticalFlip(0.3),
    lambda r: r.choice(
        [
            vision.Rotate(r.uniform(-99, 99), _method(r), r.random() < 0.5, fill_value=9),
            vision.RandomRotation(60, _method(r), r.random() < 0.5),
            vision.Affine(r.uniform(-40, 40), (0.1, -0.2), 1.2, 8, _method(r)),
            vision.RandomAffine(20, (-0.2, 0.2), (0.7, 1.3), 10, _method(r), 70),
            vision.Perspective([(0, 0), (9, 0), (9, 9), (0, 9)], [(1, 0), (9, 1), (9, 9), (0, 9)]),
            vision.RandomPerspective(interpolation=_method(r)),
        ]
    ),
    lambda r: r.choice(
        [
            vision.LetterBox(_size(r), antialias=r.random() < 0.5),
            vision.RandomResize(r.choice([_size(r), 12])),
            vision.Resize(_size(r), r.choice([Inter.LINEAR, Inter.CUBIC]), antialias=True),
            vision.ResizedCrop(0, 1, 4, 3, _size(r), _method(r)),
            vision.Crop((0, 0), 5),
            transforms.Compose([vision.Resize((9, 7)), vision.PadToSize(12, **_padding(r))]),
        ]
    ),
]
_POINTWISE = [
    lambda r: vision.Rescale(r.uniform(0.1, 3), r.uniform(-9, 9)),
    lambda r: vision.Normalize([101.5], [57.25], is_hwc=r.random() < 0.5),
    lambda r: vision.Normalize([120, 110, 100], [58, 57, 59], is_hwc=r.random() < 0.7),
    lambda r: vision.HWC2CHW(),
    lambda r: vision.ToTensor(r.choice([np.float32, np.float16])),
    lambda r: transforms.TypeCast(
        r.choice(["uint8", "float32", "int64", "int8", "float64", "bool"])
    ),
]


def _ops(rng, data):
    """A chain that fits the image column; what the schema refuses is left out."""
    ops = []
    for makers in (
        [_GEOMETRIC] * rng.randint(0, 4) + [_POINTWISE] * rng.randint(0, 3) + [_GEOMETRIC]
    ):
        op = rng.choice(makers)(rng)
        try:
            if data.schema["image"].shape is not None and rng.random() < 0.8:
                data = data.map(op, "image")
                ops.append(op)
        except (TypeError, ValueError):
            pass
    return ops


def _map_ops(rng, data):
    ops = _ops(rng, data)
    return data.map(rng.choice([ops, transforms.Compose(ops)]), "image") if ops else data


def _add_noise(label, rng):
    return label + rng.integers(100)


def _edit_in_place(image):
    image = image if isinstance(image, np.ndarray) else np.array(image)
    image[0] = 1
    return vision.RandomHorizontalFlip()(image) if image.shape[-1] <= 4 else image


def _map_function(rng, data):
    workers = rng.choice([None, 1, 2])
    if "label" in data.schema and "copy" not in data.schema and rng.random() < 0.7:
        return rng.choice(
            [
                data.map([_add_noise, np.negative], "label", num_parallel_workers=workers),
                data.map(
                    lambda label: (label, str(label.sum())), "label", ["label", "copy"], workers
                ),
                data.map(transforms.TypeCast("int16"), "label"),
            ]
        )
    return data.map([*_ops(rng, data), _edit_in_place], "image", num_parallel_workers=workers)


def _batch(rng, data):
    if data.get_batch_size() > 1 or "copy" in data.schema:
        return data
    if not data.schema["image"].is_fixed:
        try:
            if data.schema["image"].shape is None:
                return data.batch(1)
            data = data.map(vision.CenterCrop(_size(rng)), "image")
        except ValueError:
            return data.batch(1)
    return data.batch(rng.choice([2, 3, 7, 16]), drop_remainder=rng.random() < 0.3)


def _select(rng, data):
    others = [name for name in data.schema if name != "image"]
    if "name" in others and rng.random() < 0.5:
        return data.rename("name", "text")
    return data.project(
        ["image", *rng.sample(others, rng.randint(0, len(others)))][:: rng.choice([1, -1])]
    )


_NODES = [
    _map_ops,
    _map_ops,
    _map_ops,
    _map_function,
    _batch,
    _batch,
    _select,
    lambda r, data: data.shuffle(r.choice([2, 5, 100])),
    lambda r, data: data.repeat(r.choice([2, 3, None])),
    lambda r, data: data.take(r.randint(3, 15)),
    lambda r, data: data.skip(r.randint(0, 3)),
]
