"""The cases of width.py that read and write files, without decoding."""

import gzip
import json
import os
from functools import partial
from itertools import product
from xml.etree import ElementTree

import annotated_sources
import foreign_files
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import record_sources
import storage
from annotated_sources import BATCH, read
from width_case import Case, drain, epoch, loops, shuffled_batches
from width_inputs import SCALE, WRITERS

import minddata as ds

SUFFIXES = {"Parquet": "parquet", "IPC": "arrow"}
READERS = {"parquet": ds.ParquetDataset, "arrow": ds.ArrowDataset}


def gathered(*columns):
    for rows in shuffled_batches(len(columns[0]), BATCH):
        drain(values[rows] for values in columns)


def bare_sources(root):
    """For each of annotated_sources.py's cases: its rows, the library, and the loops."""
    pictures = sorted(map(str, root.glob("JPEGImages/*")))

    def mnist(folder, unpack):
        images, labels = (unpack(read(path)) for path in sorted(root.glob(f"{folder}/train*")))
        as_array = partial(np.frombuffer, dtype=np.uint8)
        gathered(as_array(images, offset=16).reshape(-1, 784), as_array(labels, offset=8))

    def cifar():
        records = np.concatenate([np.fromfile(path, np.uint8) for path in root.glob("cifar/*")])
        records = records.reshape(-1, 3073)
        for rows in shuffled_batches(len(records), BATCH):
            planes = records[rows, 1:].reshape(-1, 3, 32, 32)
            np.stack(list(planes.swapaxes(0, 1)), -1), records[rows, 0]

    def csv():
        paths, *numbers = pyarrow.csv.read_csv(root / "table.csv").columns
        gathered(np.array(paths.to_pylist()), *map(np.asarray, numbers))

    def after(parse):
        return [lambda loop=loop: (parse(), loop()) for loop in loops(read, pictures)]

    def beside(folder, suffix, load):
        def work(path):
            return read(path), load(path.replace("JPEGImages", folder).replace(".jpg", suffix))

        return loops(work, pictures)

    def manifest():
        return list(map(json.loads, read(root / "train.manifest").splitlines()))

    coco = len(pictures), "json", after(lambda: json.loads(read(root / "coco.json")))
    return {
        "mnist": (60_000 * SCALE, "numpy", [partial(mnist, "MNIST/raw", bytes)]),
        "mnist-gz": (60_000 * SCALE, "numpy", [partial(mnist, "gz", gzip.decompress)]),
        "cifar": (50_000 * SCALE, "numpy", [cifar]),
        "csv": (100_000 * SCALE, "pyarrow", [csv]),
        "coco": coco,
        "stuff": coco,
        "voc": (len(pictures), "ElementTree", beside("Annotations", ".xml", ElementTree.parse)),
        "masks": (len(pictures), "reading", beside("SegmentationClass", ".png", read)),
        "manifest": (len(pictures), "json", after(manifest)),
    }


def annotated(inputs, name):
    root = inputs.annotated()
    rows, against, references = bare_sources(root)[name]
    return Case(rows, annotated_sources.loader_cases(ds, str(root))[name], against, references)


def folder(inputs):
    root = inputs.copies()
    paths = sorted(map(str, root.glob("*/*")))
    return Case(
        len(paths), lambda: epoch(ds.ImageFolderDataset(root)), "reading", loops(read, paths)
    )


def records(inputs, kind, rows):
    paths = inputs.records(kind, rows)

    def ours():
        return record_sources.open_minddata(kind, paths, rows == "small", False)()

    def theirs():
        print(json.dumps([kind, paths, rows == "small"]), file=peer.stdin, flush=True)
        assert int(peer.stdout.readline()) == count

    peer, count = inputs.peer(WRITERS[kind]), ours()
    return Case(count, ours, WRITERS[kind], [theirs])


def foreign(inputs, name):
    path = inputs.foreign(name)

    def scan(who):
        return sum(map(len, foreign_files.scanner(who)(path)))

    return Case(scan("pyarrow"), partial(scan, "minddata"), "pyarrow", [partial(scan, "pyarrow")])


def tabular(inputs, shuffle):
    """Numbers from Parquet, as arrays in batches."""
    path, size = inputs.foreign("table.parquet"), 1024
    names = [field.name for field in pq.read_schema(path) if field.type != pa.string()]

    def ours():
        epoch(ds.ParquetDataset(path, names, shuffle=shuffle).batch(size))

    def in_order():
        for batch in pq.ParquetFile(path).iter_batches(size, columns=names):
            drain(values.to_numpy().copy() for values in batch.columns)

    def shuffled():
        columns = list(map(np.asarray, pq.read_table(path, columns=names).columns))
        for rows in shuffled_batches(len(columns[0]), size):
            drain(values[rows] for values in columns)

    rows = pq.read_metadata(path).num_rows
    return Case(rows, ours, "pyarrow", [shuffled if shuffle else in_order])


def scan(inputs, suffix, shuffle):
    path = inputs.exported(inputs.copies(), suffix)

    def ours():
        storage.touch(READERS[suffix](path, shuffle=shuffle).to_record_batches())

    references = [lambda: storage.touch(storage.bare_batches(path, shuffle))]
    return Case(len(READERS[suffix](path)), ours, "pyarrow", references)


def export_photos(inputs, suffix):
    root, target = inputs.pictures("JPEG 4:4:4"), str(inputs.scratch / f"export.{suffix}")

    def ours():
        export(ds.ImageFolderDataset(root, shuffle=False), target)

    rows = len(ds.ImageFolderDataset(root))
    return Case(rows, ours, "pyarrow", [partial(storage.bare_export, root, target)])


def export(data, target):
    (data.to_parquet if target.endswith("parquet") else data.to_ipc)(target, overwrite=True)


def export_arrays(inputs, suffix, shape):
    values = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    labels, target = np.arange(len(values)) % 1000, str(inputs.scratch / f"export.{suffix}")
    data = ds.NumpySlicesDataset((values, labels), shuffle=False)

    def bare():
        kind = pa.binary(values[0].size) if values.ndim > 1 else pa.uint8()
        first = pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])
        table = pa.table({"values": first, "label": labels})
        if suffix == "parquet":
            pq.write_table(table, target, use_dictionary=["label"], write_statistics=["label"])
        else:
            foreign_files.write_ipc(pa.ipc.new_file, None, None)(table, target)
        with open(target, "rb") as file:
            os.fsync(file.fileno())

    return Case(len(values), partial(export, data, target), "pyarrow", [bare])


def cases(inputs):
    yield "source: image folder", partial(folder, inputs)
    for name in annotated_sources.CASES:
        if name != "listing":
            yield f"source: {name}", partial(annotated, inputs, name)
    for (kind, writer), rows in product(WRITERS.items(), record_sources.COUNTS):
        if inputs.pythons[writer]:
            yield f"records: {kind}, {rows}", partial(records, inputs, kind, rows)
    for name in foreign_files.FILES:
        yield f"foreign: {name}", partial(foreign, inputs, name)
    for order, shuffle in ("in order", False), ("shuffled", True):
        yield f"foreign: table.parquet to batches, {order}", partial(tabular, inputs, shuffle)
        for name, suffix in SUFFIXES.items():
            yield f"scan: {name} photos, {order}", partial(scan, inputs, suffix, shuffle)
    shapes = {"numbers": (2_000_000,), "32x32": (10_000, 32, 32, 3), "1080p": (6, 1080, 1920, 3)}
    for name, suffix in SUFFIXES.items():
        yield f"export: {name}, photos", partial(export_photos, inputs, suffix)
        for size, shape in shapes.items():
            yield f"export: {name}, {size}", partial(export_arrays, inputs, suffix, shape)
