"""WebDataset, TFRecord and MindRecord against MindSpore and each format's own reader.

    python record_sources.py PHOTOS SCRATCH --mindspore PY --tensorflow PY --webdataset PY
        [--formats tar ...] [--rows photos small] [--scale 1] [--shuffle] [--rounds 3]

Each PY is the Python of an environment with that library, which also writes the files. `photos`
are 3,000 copies of the JPEGs in PHOTOS, taken row by row; `small` are 50,000 rows of 3,072 random
bytes, in batches of 256. Each reader runs in a process of its own, once to warm up and once timed.
"With open" is the time to create the dataset and read one epoch; "epoch" is a further epoch.
"""

import argparse
import json
import random
import statistics
import sys
import time
import zlib
from pathlib import Path

from measuring import peak_megabytes, run_json

ROOT = Path(__file__).resolve().parents[2]
SHARDS, BATCH, BUFFER_ROWS = 4, 256, 2048
COUNTS = {"photos": 3000, "small": 50_000}
PEERS = {
    "tar": ["webdataset"],
    "tar.gz": ["webdataset"],
    "tfrecord": ["tensorflow", "mindspore"],
    "tfrecord.gz": ["tensorflow", "mindspore"],
    "mindrecord": ["mindspore", "mindspore's FileReader"],
}


def write(kind, rows, folder, photos, scale):
    sys.path.insert(0, str(ROOT))
    from tests.fixtures.records import make

    pictures = [path.read_bytes() for path in sorted(Path(photos).rglob("*.[jJ][pP]*[gG]"))]
    rng, each = random.Random(0), round(COUNTS[rows] * float(scale)) // SHARDS
    Path(folder).mkdir(parents=True)
    for shard in range(SHARDS):
        path = f"{folder}/{shard}.{kind}"
        images = [
            pictures[i % len(pictures)] if rows == "photos" else rng.randbytes(3072)
            for i in range(shard * each, (shard + 1) * each)
        ]
        records = [{"image": image, "label": i % 1000} for i, image in enumerate(images)]
        if kind == "mindrecord":
            schema = {name: make.MIND_SCHEMA[name] for name in records[0]}
            make.write_mindrecord(path, records, schema, page_bytes=1 << 25)
        elif kind.startswith("tfrecord"):
            make.write_tfrecord(path, records, "GZIP" if kind.endswith("gz") else "")
        else:
            samples = (
                {"__key__": f"{i:07}", "jpg": record["image"], "cls": record["label"]}
                for i, record in enumerate(records)
            )
            make.write_webdataset(path, samples)


def fluent_epochs(data, is_batched):
    iterator = (data.batch(BATCH) if is_batched else data).create_tuple_iterator(output_numpy=True)
    return lambda: sum(len(item[0]) if is_batched else 1 for item in iterator)


def open_minddata(kind, paths, is_batched, shuffle):
    from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset

    if kind.startswith("tar"):
        return fluent_epochs(WebDataset(paths, ["jpg", "cls"], shuffle=shuffle), is_batched)
    source = MindDataset if kind == "mindrecord" else TFRecordDataset
    return fluent_epochs(source(paths, shuffle=shuffle), is_batched)


def open_mindspore(kind, paths, is_batched, shuffle):
    import mindspore.dataset as ds

    if kind == "mindrecord":
        return fluent_epochs(ds.MindDataset(paths, shuffle=shuffle), is_batched)
    options = {"shuffle": shuffle, "compression_type": "GZIP" if kind.endswith("gz") else None}
    return fluent_epochs(ds.TFRecordDataset(paths, None, ["image", "label"], **options), is_batched)


def open_file_reader(kind, paths, is_batched, shuffle):
    """It can neither batch nor shuffle."""
    from mindspore.mindrecord import FileReader

    return lambda: sum(1 for _ in FileReader(paths).get_next())


def open_tensorflow(kind, paths, is_batched, shuffle):
    """Always in batches, which is its fastest way."""
    import tensorflow as tf

    fixed, tuned = tf.io.FixedLenFeature, tf.data.AUTOTUNE
    features = {"image": fixed([], tf.string), "label": fixed([], tf.int64)}
    data = tf.data.TFRecordDataset(paths, "GZIP" * kind.endswith("gz"), num_parallel_reads=tuned)
    data = (data.shuffle(BUFFER_ROWS) if shuffle else data).batch(BATCH)
    data = data.map(lambda records: tf.io.parse_example(records, features), tuned).prefetch(tuned)
    return lambda: sum(len(batch["label"]) for batch in data.as_numpy_iterator())


def open_webdataset(kind, paths, is_batched, shuffle):
    """Never in batches, which would only add work."""
    import webdataset

    data = webdataset.WebDataset(paths, shardshuffle=SHARDS if shuffle else False)
    data = data.shuffle(BUFFER_ROWS) if shuffle else data
    return lambda: sum(1 for _ in data)


def open_bare(kind, paths, is_batched, shuffle):
    """Reads, and inflates, the files on one thread."""

    def epoch():
        for path in paths:
            inflate = zlib.decompressobj(31).decompress if kind.endswith("gz") else len
            with open(path, "rb", buffering=0) as file:
                while piece := file.read(1 << 20):
                    inflate(piece)

    return epoch


READERS = {
    "minddata": open_minddata,
    "mindspore": open_mindspore,
    "mindspore's FileReader": open_file_reader,
    "tensorflow": open_tensorflow,
    "webdataset": open_webdataset,
    "bare": open_bare,
}


def read(kind, rows, folder, reader, shuffle):
    paths = sorted(map(str, Path(folder).glob(f"*.{kind}")))
    options = rows == "small", shuffle == "True"
    READERS[reader](kind, paths[:1], *options)()
    start = time.perf_counter()
    epoch = READERS[reader](kind, paths, *options)
    count = epoch()
    middle = time.perf_counter()
    assert epoch() == count
    seconds = {"with open": middle - start, "epoch": time.perf_counter() - middle}
    return {**seconds, "rows": count, "MB": peak_megabytes()}


def serve(reader):
    """For width.py: opens and reads the files that each line of standard input names."""
    for line in sys.stdin:
        print(READERS[reader](*json.loads(line), False)(), flush=True)


def compare(kind, rows, options):
    def job(library, *arguments):
        python = getattr(options, library.partition("'")[0], sys.executable)
        return run_json(Path(__file__).name, "--job", *arguments, python=python)

    folder = options.scratch / f"{rows}-{options.scale}-{kind}"
    if not folder.exists():
        job(PEERS[kind][0], "write", kind, rows, folder, options.photos, options.scale)
    readers = ["minddata", *(PEERS[kind] if options.peers else []), "bare"]
    rounds = [
        {each: job(each, "read", kind, rows, folder, each, options.shuffle) for each in readers}
        for _ in range(options.rounds)
    ]
    for reader in readers if rounds else ():
        pairs = [(each[reader], each["minddata"]) for each in rounds]
        assert all(theirs["rows"] in (None, ours["rows"]) for theirs, ours in pairs)
        figures = [
            f"{what} {statistics.median(theirs[what] for theirs, _ in pairs):.3f} s "
            f"({statistics.median(theirs[what] / ours[what] for theirs, ours in pairs):.2f}x)"
            for what in ("with open", "epoch")
        ]
        print(f"{kind:12}{rows:7}{reader:23}{', '.join(figures)}, {pairs[0][0]['MB']} MB")


def main():
    if sys.argv[1:2] == ["--job"]:
        print(json.dumps({"write": write, "read": read}[sys.argv[2]](*sys.argv[3:])))
        return
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2])
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scratch", type=Path)
    for library in ("mindspore", "tensorflow", "webdataset"):
        parser.add_argument(f"--{library}", default=sys.executable, metavar="PY")
    parser.add_argument("--formats", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rows", nargs="+", choices=COUNTS, default=list(COUNTS))
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--shuffle", action="store_true")
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for kind in options.formats:
        for rows in options.rows:
            compare(kind, rows, options)


if __name__ == "__main__":
    main()
