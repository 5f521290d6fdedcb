"""Export a large folder and scan the result, beside bare pyarrow loops that do the same.

    python storage.py PHOTOS SCRATCH [--gigabytes 5] [--rounds 3]

The folder is made of copies of PHOTOS. Each job runs in a process of its own. The bare loops write
the same columns in row groups of the same size, uncompressed, and sync the file, as we do.
"""

import argparse
import json
import os
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import peak_megabytes, run_json

import minddata as ds
from minddata.export.groups import GROUP_BYTES

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
SCHEMA = pa.schema([("image", IMAGE), ("label", pa.int32())])


def bare_groups(folder):
    images, labels, size = [], [], 0
    for label, name in enumerate(sorted(os.listdir(folder))):
        for file in sorted(os.listdir(f"{folder}/{name}")):
            with open(f"{folder}/{name}/{file}", "rb", buffering=0) as source:
                images.append({"bytes": source.read(), "path": f"{name}/{file}"})
            labels.append(label)
            size += len(images[-1]["bytes"])
            if size >= GROUP_BYTES:
                yield pa.record_batch([images, labels], schema=SCHEMA)
                images, labels, size = [], [], 0
    if images:
        yield pa.record_batch([images, labels], schema=SCHEMA)


def bare_export(folder, target):
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    with open(target, "wb", buffering=0) as file:
        if target.endswith(".parquet"):
            writer = pq.ParquetWriter(target, SCHEMA, **options)
        else:
            writer = pa.ipc.new_file(target, SCHEMA)
        with writer:
            for group in bare_groups(folder):
                writer.write_batch(group)
        os.fsync(file.fileno())


def bare_batches(path, shuffle):
    """Shuffled, it mixes as widely as we do: all rows of IPC, a budget's worth of Parquet."""
    if path.endswith(".parquet"):
        file = pq.ParquetFile(path, pre_buffer=False)
        count, read = file.num_row_groups, lambda group: file.read_row_group(group).to_batches()[0]
        window = ds.config.get_shuffle_bytes() // GROUP_BYTES
    else:
        file = pa.ipc.open_file(pa.memory_map(path))
        window = count = file.num_record_batches
        read = file.get_batch
    if not shuffle:
        yield from map(read, range(count))
        return
    rng = np.random.default_rng(0)
    order = rng.permutation(count)
    for start in range(0, count, window):
        groups = map(read, order[start : start + window])
        rows = [(group, row) for group in groups for row in range(len(group))]
        for some in np.array_split(rng.permutation(len(rows)), len(rows) // 64 + 1):
            yield pa.concat_batches([rows[i][0].slice(rows[i][1], 1) for i in some])
        del rows


def touch(batches):
    """Read one byte in each cache line of the images, so that a mapped file is really read."""
    for batch in batches:
        images = batch["image"].field("bytes")
        bounds = np.frombuffer(images.buffers()[1], np.int32)[images.offset :][: len(images) + 1]
        np.frombuffer(images.buffers()[2], np.uint8)[bounds[0] : bounds[-1] : 64].max()


def run_job(who, job, folder, path):
    is_parquet, shuffle = path.endswith(".parquet"), job == "shuffled scan"
    if job == "export" and who == "pyarrow":
        bare_export(folder, path)
    elif job == "export":
        photos = ds.ImageFolderDataset(folder, shuffle=False)
        (photos.to_parquet if is_parquet else photos.to_ipc)(path)
    elif who == "pyarrow":
        touch(bare_batches(path, shuffle))
    else:
        reader = ds.ParquetDataset if is_parquet else ds.ArrowDataset
        touch(reader(path, shuffle=shuffle).to_record_batches())


def fill(folder, photos, size):
    originals, total, copy = sorted(Path(photos).glob("*/*")), 0, 0
    while total < size:
        (folder / f"class{copy:04}").mkdir(parents=True)
        for original in originals:
            total += os.path.getsize(shutil.copy(original, folder / f"class{copy:04}"))
        copy += 1
    os.sync()
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos")
    parser.add_argument("scratch", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--gigabytes", type=float, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    args.scratch.mkdir(parents=True)
    try:
        folder = args.scratch / "photos"
        size = fill(folder, args.photos, args.gigabytes * 1e9)
        print("| Format | Job | MB/s | Bare pyarrow | Ratio | Peak MB |\n|---|---|---|---|---|---|")
        for suffix in "parquet", "arrow":
            path = args.scratch / f"photos.{suffix}"
            for job in "export", "scan", "shuffled scan":
                bare, ours = [], []
                for _ in range(args.rounds):
                    for who, results in ("pyarrow", bare), ("minddata", ours):
                        if job == "export":
                            path.unlink(missing_ok=True)
                        results.append(run_json("storage.py", "--job", who, job, folder, path))
                rates = [size / 1e6 / median(r["seconds"] for r in each) for each in (ours, bare)]
                ratio = median(b["seconds"] / o["seconds"] for b, o in zip(bare, ours, strict=True))
                print(
                    f"| {suffix} | {job} | {rates[0]:,.0f} | {rates[1]:,.0f} | {ratio:.2f}x "
                    f"| {max(each['peak_mb'] for each in ours)} |",
                    flush=True,
                )
            path.unlink()
    finally:
        shutil.rmtree(args.scratch)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        start = time.perf_counter()
        run_job(*sys.argv[2:])
        print(json.dumps({"seconds": time.perf_counter() - start, "peak_mb": peak_megabytes()}))
    else:
        main()
