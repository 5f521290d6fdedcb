"""Damaged files through every source, with the kernels' array accesses checked.

python -m tests.fuzz_sources --seconds 3600 --seed 1
"""

import argparse
import faulthandler
import gzip
import itertools
import json
import os
import re
import resource
import shutil
import signal
import sqlite3
import tarfile
import tempfile
import time
import warnings
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

import minddata as ds
from tests import dataset_files as files
from tests.record_files import FIXTURES, frame, tar_bytes

HANG_SECONDS = 120  # the first case compiles
MEMORY_BYTES = 3 << 30
TELLING_BYTES = [0x00, 0x01, 0x0A, 0x12, 0x1A, 0x22, 0x30, 0x37, 0x7F, 0x80, 0xCF, 0xDB, 0xFF]
NUMBERS = [-1, 0, 1, 3, 2.5, 2**31 - 1, 2**31, 2**32, 2**63, -(2**63) - 1, 10**400, 1e39, 1e308]
TEXTS = ["", " ", "nan", "-inf", "7", "..", "/", "a/b", "\0", "\ud800", "x" * 300, "a/" * 3000]
TYPES = ["int32", "int64", "uint8", "float16", "float32", "bool", "string", "bytes", "unknown"]
VALUES = [*NUMBERS, *TEXTS, *TYPES, None, True, float("nan"), [], {}, [[]], [None], [2**31 - 1] * 3]
MARKS = [*'",;\t\r\n<>&', "\r\n", '""', "\ufeff", "&#0;", "&a;", "<object>", "Total,"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def any_bytes(rng, data, start=0, stop=None):
    data = bytearray(data)
    for _ in range(pick(rng, [1, 1, 1, 2, 5])):
        at, count = int(rng.integers(start, stop or len(data) + 1)), pick(rng, [1, 1, 2, 4, 8, 40])
        match int(rng.integers(12)):
            case 0 | 1 | 2 | 3:
                data[at : at + 1] = [byte ^ 1 << rng.integers(8) for byte in data[at : at + 1]]
            case 4 | 5 | 6:
                data[at : at + count] = [pick(rng, TELLING_BYTES)] * count
            case 7 | 8:
                data[at : at + count] = rng.bytes(count)
            case 9:
                del data[at : at + count]
            case 10:
                data[at:at] = data[rng.integers(len(data) + 1) :][:count]
            case 11:
                del data[at:]
    return bytes(data)


def any_text(rng, data):
    """One word or mark becomes another."""
    if rng.random() < 0.3:
        return any_bytes(rng, data)
    found = pick(rng, list(re.finditer(rb"[\w.]+|\W", data)))
    word = str(pick(rng, [*NUMBERS, *TEXTS, *MARKS])).encode(errors="surrogatepass")
    return data[: found.start()] + word + data[found.end() :]


def any_json(rng, data):
    """Mostly sound JSON, in which a value has changed, gone, or come twice."""
    if rng.random() < 0.2:
        return any_text(rng, data)

    def places(owner):
        for key in owner if isinstance(owner, dict) else range(len(owner)):
            yield owner, key
            if isinstance(owner[key], dict | list):
                yield from places(owner[key])

    top = [json.loads(data)]
    owner, key = pick(rng, everywhere := list(places(top)))
    match int(rng.integers(8)):
        case 0 if owner is not top:
            del owner[key]
        case 1:
            other, name = pick(rng, everywhere)
            owner[key] = json.loads(json.dumps(other[name]))
        case _:
            owner[key] = pick(rng, VALUES)
    return json.dumps(top[0]).encode()


def any_line(rng, data):
    lines = data.splitlines()
    lines[at] = any_json(rng, lines[at := rng.integers(len(lines))])
    return b"\n".join(lines)


def any_example(rng, data):
    """With right checksums, so that the damage reaches the protocol buffer."""
    payload = data[12 : 12 + int.from_bytes(data[:8], "little")]
    return frame(payload) * int(rng.integers(2)) + frame(any_bytes(rng, payload))


def any_tar_header(rng, data):
    """With right checksums too."""
    headers = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    at = int(rng.integers(headers[-1] // 512 + 2)) * 512
    changed = bytearray(any_bytes(rng, data, at, at + 160))
    for at in (at for at in headers if at + 512 <= len(changed)):
        changed[at + 148 : at + 156] = b" " * 8
        changed[at + 148 : at + 155] = b"%06o\0" % sum(changed[at : at + 512])
    return gzip.compress(changed) if rng.integers(2) else changed


def any_mind_header(rng, data):
    header = any_json(rng, data[8 : 8 + int.from_bytes(data[:8], "little")])
    return (len(header).to_bytes(8, "little") + header).ljust(1 << 14, b"\0") + data[1 << 14 :]


def any_index_cell(rng, data):
    with closing(sqlite3.connect(":memory:")) as index:
        index.deserialize(data)
        name = pick(rng, [each[1] for each in index.execute("PRAGMA table_info(INDEXES)")])
        value = pick(rng, [-1, 0, 1, 9, 2.5, 2**62, -(2**63), "x", b"x", int(rng.integers(999))])
        change = f"UPDATE OR IGNORE INDEXES SET {name} = ? WHERE ROW_ID = ?"
        index.execute(change, [value, int(rng.integers(6))])
        index.commit()
        return index.serialize()


def fixture(name, dataset_class, root, suffix=""):
    for each in FIXTURES.glob(f"{name}*"):
        shutil.copy(each, root)
    return root / f"{name}{suffix}", partial(dataset_class, [root / name])


def tar(kind, root):
    names = ["ä" * 60 + ".cls", "ä" * 60 + ".txt", "b.cls", "b.txt", "c.cls"]
    path = files.write(root / "a.tar", tar_bytes([(name, b"7") for name in names], kind))
    return path, partial(ds.WebDataset, path)


def schema(root):
    columns = {
        "label": {"type": "int32", "rank": 0},
        "image": {"type": "uint8", "shape": [-1]},
    }
    path = files.write(root / "schema.json", json.dumps({"numRows": 5, "columns": columns}))
    return path, partial(ds.TFRecordDataset, shutil.copy(FIXTURES / "rows.tfrecord", root), path)


def idx(name, root):
    files.write_mnist(root)
    return root / name, partial(ds.MnistDataset, root)


def any_idx(rng, data):
    data = any_bytes(rng, data, 0, pick(rng, [16, None]))
    return pick(rng, [data, gzip.compress(data, 1), any_bytes(rng, gzip.compress(data, 1))])


def cifar(root):
    files.write_cifar(root / "train.bin", 3, (20, 100))
    return root / "train.bin", partial(ds.Cifar100Dataset, root)


def coco(task, root):
    return root / "a.json", partial(ds.CocoDataset, *files.write_coco(root, task, 3))


def voc(name, root):
    return root / name, partial(ds.VOCDataset, files.write_voc(root, 3), "Detection")


def manifest(root):
    return root / "a.manifest", partial(ds.ManifestDataset, files.write_manifest(root, 3))


def csv(types, root):
    return root / "a.csv", partial(ds.CSVDataset, files.write_csv(root, 3), ",", types)


def stored(name, dataset_class, root):
    source = ds.CocoDataset(*files.write_coco(root, count=3), shuffle=False)
    source = source.project(["bbox", "category_id", "iscrowd"])
    (source.to_parquet if dataset_class is ds.ParquetDataset else source.to_ipc)(root / name)
    return root / name, partial(dataset_class, root / name)


mindrecord = partial(fixture, "rows.mindrecord0", ds.MindDataset)
mind_index = partial(mindrecord, suffix=".db")
TARGETS = {
    "tfrecord": (partial(fixture, "rows.tfrecord", ds.TFRecordDataset), any_bytes),
    "tfrecord zlib": (partial(fixture, "rows.tfrecord.zlib", ds.TFRecordDataset), any_bytes),
    "tfrecord example": (partial(fixture, "rows.tfrecord", ds.TFRecordDataset), any_example),
    "tar gzip": (partial(fixture, "rows.tar.gz", ds.WebDataset), any_bytes),
    "tar gnu": (partial(tar, tarfile.GNU_FORMAT), any_tar_header),
    "tar pax": (partial(tar, tarfile.PAX_FORMAT), any_tar_header),
    "mindrecord header": (mindrecord, any_mind_header),
    "mindrecord blobs": (mindrecord, partial(any_bytes, start=1 << 14, stop=17_200)),
    "mindrecord scalars": (mindrecord, partial(any_bytes, start=3 << 14)),
    "mindrecord index": (mind_index, any_bytes),
    "mindrecord index cell": (mind_index, any_index_cell),
    "schema": (schema, any_json),
    "idx images": (partial(idx, "train-images-idx3-ubyte"), any_idx),
    "idx labels": (partial(idx, "train-labels-idx1-ubyte"), any_idx),
    "cifar": (cifar, any_bytes),
    **{
        f"coco {task}": (partial(coco, task), any_json)
        for task in ("Detection", "Stuff", "Panoptic", "Keypoint", "Captioning")
    },
    "voc xml": (partial(voc, "Annotations/2.xml"), any_text),
    "voc list": (partial(voc, "ImageSets/Main/train.txt"), any_text),
    "manifest": (manifest, any_line),
    "csv text": (partial(csv, None), any_text),
    "csv numbers": (partial(csv, [0, 0.0, ""]), any_text),
    "parquet": (partial(stored, "a.parquet", ds.ParquetDataset), any_bytes),
    "ipc": (partial(stored, "a.arrow", ds.ArrowDataset), any_bytes),
}
"""How to write a sound dataset, which gives a file and an opener; and how to damage that file."""
HAVE_CHECKSUMS = ("tfrecord", "tfrecord zlib", "tar gzip")


def table_or_none(opener, root):
    """None after a refusal, which must be one of ours and say where."""
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", RuntimeWarning)  # such as an overflow
            table = opener(shuffle=False).to_record_batches().read_all()
    except (ds.ReadError, ValueError) as error:
        if type(error) not in (ds.ReadError, ValueError) or not re.search(
            f"{re.escape(str(root))}|^column '", str(error)
        ):
            raise
        return None
    table.validate(full=True)
    return table


def outcomes(name, root, seed):
    """Without end, "read" or "refused" for one damaged file after another."""
    write, damage = TARGETS[name]
    path, opener = write(root)
    data, whole = path.read_bytes(), table_or_none(opener, root)
    assert whole
    for number in itertools.count():
        path.write_bytes(damage(np.random.default_rng([seed, number]), data))
        try:
            table = table_or_none(opener, root)
            if table is not None and name in HAVE_CHECKSUMS:
                assert table == whole[: len(table)]  # a TFRecord has no end mark
        except Exception as error:
            error.add_note(f"{name}, seed {seed}, case {number}")
            raise
        yield "refused" if table is None else "read"


def fuzz(name, seed, seconds):
    counts, deadline = Counter(), None
    with tempfile.TemporaryDirectory() as root:
        for outcome in outcomes(name, Path(root), seed):
            signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)  # it ends the process
            faulthandler.dump_traceback_later(10 * HANG_SECONDS, exit=True)  # for a deadlock
            counts[outcome] += 1
            if time.process_time() > (deadline := deadline or time.process_time() + seconds):
                break
    return counts


def check_that_loads_are_checked():
    from minddata.kernels.wire import little_endian

    try:
        little_endian(np.zeros(8, np.uint8), 1, 8)
    except IndexError:
        return
    raise AssertionError("array accesses are not checked")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=600, help="of processor time, in all")
    args = parser.parse_args()
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    with tempfile.TemporaryDirectory() as cache:  # the usual one has unchecked kernels
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)
        check_that_loads_are_checked()
        for name in args.targets:
            counts = fuzz(name, args.seed, args.seconds / len(args.targets))
            print(json.dumps({"target": name, **counts}), flush=True)


if __name__ == "__main__":
    main()
