"""Open a dataset and read one epoch, without decoding: minddata against other readers.

    python annotated_sources.py DATA --make PHOTOS [--scale 1] [CASE...]
    python annotated_sources.py DATA --mindspore PYTHON --own PYTHON [CASE...]

The first writes the datasets to DATA, with the JPEGs under PHOTOS. `--own` is an environment with
torchvision and pycocotools, the formats' own readers. "bare" only reads the files, or for CSV calls
pyarrow, or for "listing" walks the folders. Fixed shapes come in batches of 256, and picture files
one by one. A ratio is the other's time over ours, as the median of three rounds taken in turn.
"""

import argparse
import csv
import gzip
import itertools
import json
import os
import statistics
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

BATCH = 256
CASES = [
    "mnist",
    "mnist-gz",
    "cifar",
    "csv",
    "coco",
    "stuff",
    "voc",
    "masks",
    "manifest",
    "listing",
]
VOC_CLASSES = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike "
    "person pottedplant sheep sofa train tvmonitor"
)


def make_arrays(root, rng, scale):
    count = round(60_000 * scale)
    ink = rng.integers(0, 256, (count, 784), np.uint8) * (rng.random((count, 784), "f") < 0.2)
    files = {
        "train-images-idx3-ubyte": struct.pack(">4I", 2051, count, 28, 28) + ink.tobytes(),
        "train-labels-idx1-ubyte": struct.pack(">2I", 2049, count) + bytes(count),
    }
    for name, data in files.items():
        write(root / "MNIST/raw" / name, data)
        write(root / "MNIST/raw" / name.replace("train", "t10k"), b"")  # torchvision looks for it
        write(root / "gz" / f"{name}.gz", gzip.compress(data, 1))
    for number in range(1, 6):
        records = rng.integers(0, 10, (round(10_000 * scale), 3073), np.uint8)
        write(root / f"cifar/data_batch_{number}.bin", records.tobytes())
    lines = (f"train/{n:08}.jpg,{n % 1000},{n / 7:.3f}\n" for n in range(round(100_000 * scale)))
    write(root / "table.csv", ("path,label,weight\n" + "".join(lines)).encode())


def make_annotated(root, rng, scale, photos):
    """Seven objects a picture in COCO and three in VOC, as the real ones have."""
    from PIL import Image

    images, notes, lines = [], [], []
    chosen = itertools.cycle(sorted(p for p in photos.rglob("*") if p.suffix.lower()[1:3] == "jp"))
    for n, photo in zip(range(round(3000 * scale)), chosen, strict=False):
        with Image.open(photo) as picture:
            width, height = picture.size[:: -1 if picture.getexif().get(0x0112, 1) > 4 else 1]
        path = write(root / f"JPEGImages/{n}.jpg", photo.read_bytes())
        mask = Image.new("P", (width, height))
        mask.paste(1, (0, 0, width // 2, height // 2))
        mask.save(write(root / f"SegmentationClass/{n}.png", b""))
        images.append({"id": n, "file_name": path.name, "height": height, "width": width})
        for _ in range(7):
            numbers = rng.uniform(0, 300, 55).round(2).tolist()
            note = {"segmentation": [numbers[5:]], "area": numbers[4], "bbox": numbers[:4]}
            notes.append({**note, "id": len(notes), "image_id": n, "category_id": 1, "iscrowd": 0})
        names = rng.choice(VOC_CLASSES.split(), 3)
        objects = "".join(
            f"<object><name>{name}</name><pose>Left</pose><truncated>0</truncated>"
            "<difficult>0</difficult><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>30</xmax>"
            "<ymax>40</ymax></bndbox></object>\n"
            for name in names
        )
        size = f"<size><width>{width}</width><height>{height}</height><depth>3</depth></size>"
        write(root / f"Annotations/{n}.xml", f"<annotation>{size}{objects}</annotation>".encode())
        label = {"type": "modelarts/image_classification", "name": names[0]}
        lines.append(json.dumps({"source": str(path), "usage": "TRAIN", "annotation": [label]}))
    categories = [{"id": 1, "name": "thing", "supercategory": "thing"}]
    document = {"images": images, "annotations": notes, "categories": categories}
    write(root / "coco.json", json.dumps(document).encode())
    write(root / "train.manifest", "\n".join(lines).encode())
    for task in ("Main", "Segmentation"):
        write(root / f"ImageSets/{task}/train.txt", "\n".join(map(str, range(n + 1))).encode())


def make_listing(root, scale):
    for number in range(round(1000 * scale)):
        first = write(root / f"listing/n{number:08}/n{number:08}_0.JPEG", b"")
        for n in range(1, 1000):
            os.link(first, f"{first.parent}/n{number:08}_{n}.JPEG")


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def loader_cases(ds, root):
    def epoch(dataset):
        return sum(1 for _ in dataset.create_tuple_iterator(num_epochs=1, output_numpy=True))

    coco = f"{root}/JPEGImages", f"{root}/coco.json"
    cases = {
        "mnist": lambda: epoch(ds.MnistDataset(f"{root}/MNIST/raw", "train").batch(BATCH)),
        "cifar": lambda: epoch(ds.Cifar10Dataset(f"{root}/cifar").batch(BATCH)),
        "csv": lambda: epoch(ds.CSVDataset(f"{root}/table.csv", ",", ["", 0, 0.0]).batch(BATCH)),
        "coco": lambda: epoch(ds.CocoDataset(*coco)),
        "stuff": lambda: epoch(ds.CocoDataset(*coco, "Stuff")),
        "voc": lambda: epoch(ds.VOCDataset(root, "Detection")),
        "masks": lambda: epoch(ds.VOCDataset(root)),
        "manifest": lambda: epoch(ds.ManifestDataset(f"{root}/train.manifest")),
    }
    if ds.__name__ == "minddata":
        cases["mnist-gz"] = lambda: epoch(ds.MnistDataset(f"{root}/gz").batch(BATCH))
        cases["listing"] = lambda: len(ds.ImageFolderDataset(f"{root}/listing"))
    return cases


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()


def own_cases(root):
    """These would decode, so they give the annotations, and the picture's bytes are read beside."""
    from xml.etree import ElementTree

    import torch
    from pycocotools.coco import COCO
    from torchvision import datasets

    def mnist():
        for _ in torch.utils.data.DataLoader(
            datasets.MNIST(root, transform=np.array), BATCH, shuffle=True
        ):
            pass

    def coco():
        index = COCO(f"{root}/coco.json")
        for number, image in index.imgs.items():
            read(f"{root}/JPEGImages/{image['file_name']}")
            index.loadAnns(index.getAnnIds(number))

    def voc():
        for name in read(f"{root}/ImageSets/Main/train.txt").decode().split():
            read(f"{root}/JPEGImages/{name}.jpg")
            tree = ElementTree.parse(f"{root}/Annotations/{name}.xml")
            datasets.VOCDetection.parse_voc_xml(tree.getroot())

    def table():
        with open(f"{root}/table.csv", newline="") as file:
            rows = [
                (p, int(n), float(w)) for p, n, w in itertools.islice(csv.reader(file), 1, None)
            ]
        for batch in np.array_split(np.random.permutation(len(rows)), len(rows) // BATCH):
            list(map(np.array, zip(*(rows[n] for n in batch.tolist()), strict=True)))

    return {"mnist": mnist, "coco": coco, "stuff": coco, "voc": voc, "csv": table}


def bare_cases(root):
    import pyarrow.csv

    def walk(folder):
        for entry in os.scandir(folder):
            if entry.is_dir():
                yield from walk(entry.path)
            else:
                yield entry.path

    def files(*folders, unpack=bytes):
        return lambda: sum(len(unpack(read(p))) for f in folders for p in walk(f"{root}/{f}"))

    return {
        "mnist": files("MNIST"),
        "mnist-gz": files("gz", unpack=gzip.decompress),
        "cifar": files("cifar"),
        "csv": lambda: pyarrow.csv.read_csv(f"{root}/table.csv"),
        **dict.fromkeys(["coco", "stuff", "manifest"], files("JPEGImages")),
        "voc": files("JPEGImages", "Annotations"),
        "masks": files("JPEGImages", "SegmentationClass"),
        "listing": lambda: list(walk(f"{root}/listing")),
    }


def serve(reader, root):
    """Times each case named on standard input, so that imports are paid for once."""
    answers, sys.stdout = sys.stdout, open(os.devnull, "w")  # noqa: SIM115
    if reader == "minddata":
        cases = loader_cases(__import__("minddata"), root)
    elif reader == "mindspore":
        cases = loader_cases(__import__("mindspore.dataset").dataset, root)
    else:
        cases = (own_cases if reader == "own" else bare_cases)(root)
    for line in sys.stdin:
        case, start = cases.get(line.strip()), time.perf_counter()
        if case:
            case()
        print(json.dumps(case and time.perf_counter() - start), file=answers, flush=True)


def compare(root, cases, pythons):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = {
        reader: subprocess.Popen([python, __file__, root, "--serve", reader], **pipes)
        for reader, python in pythons.items()
        if python
    }

    def seconds(reader, case):
        print(case, file=servers[reader].stdin, flush=True)
        return json.loads(servers[reader].stdout.readline())

    for case in cases:
        rounds = [{reader: seconds(reader, case) for reader in servers} for _ in range(4)][1:]
        ours = statistics.median(each["minddata"] for each in rounds)
        ratios = [
            f"{reader} {statistics.median(r[reader] / r['minddata'] for r in rounds):.2f}x"
            for reader in list(servers)[1:]
            if rounds[0][reader]
        ]
        print(f"{case:9} {ours * 1000:6.0f} ms   {'   '.join(ratios)}", flush=True)
    for server in servers.values():
        server.communicate()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=os.path.abspath)
    parser.add_argument("cases", nargs="*", default=CASES, help=" ".join(CASES))
    parser.add_argument("--make", type=Path, metavar="PHOTOS")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--mindspore", metavar="PYTHON")
    parser.add_argument("--own", metavar="PYTHON")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    root, rng = Path(options.data), np.random.default_rng(0)
    if options.serve:
        serve(options.serve, options.data)
    elif options.make:
        if "listing" in options.cases:
            make_listing(root, options.scale)
        if set(options.cases) - {"listing"}:
            make_arrays(root, rng, options.scale)
            make_annotated(root, rng, options.scale, options.make)
    else:
        peers = {"mindspore": options.mindspore, "own": options.own, "bare": sys.executable}
        compare(options.data, options.cases, {"minddata": sys.executable, **peers})


if __name__ == "__main__":
    main()
