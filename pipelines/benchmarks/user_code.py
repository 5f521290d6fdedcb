"""Rows per second with users' own Python, beside MindSpore and torch's DataLoader.

    python user_code.py PHOTOS --peer mindspore=VENV/bin/python --peer torch=VENV/bin/python

  trivial  `__getitem__` gives a row of 16 floats and a label, in batches of 256
  decode   `__getitem__` reads, decodes, resizes and normalises a photo with OpenCV, batches of 64
  python   a pure-Python transform of about 1 ms a row, batches of 32
Every library runs with one worker, with threads and with processes; its best counts.
"""

import argparse
import importlib
import json
import sys
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from measuring import median_seconds, run_json

BATCH = {"trivial": 256, "decode": 64, "python": 32}
SETTINGS = ["serial", "threads", "processes"]


class Trivial:
    def __init__(self, count):
        self.rows = np.zeros((count, 16), np.float32)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index], index


class Photos:
    def __init__(self, root):
        self.paths = sorted(map(str, Path(root).glob("*/*")))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = cv2.resize(cv2.imread(self.paths[index]), (224, 224))
        return image.transpose(2, 0, 1).astype(np.float32, order="C") / 255, index


def spin(row):
    total = 0
    for number in range(40_000):
        total += number
    return row


class Spinning(Trivial):
    def __getitem__(self, index):
        return spin(self.rows[index]), index


def dataset_api(package, job, root, setting):
    ds = importlib.import_module(package)
    workers = {
        "num_parallel_workers": 1 if setting == "serial" else 2,
        "python_multiprocessing": setting == "processes",
    }
    if job == "python":
        data = ds.GeneratorDataset(Trivial(512), ["x", "y"]).map(spin, "x", **workers)
    else:
        source = Trivial(20_000) if job == "trivial" else Photos(root)
        data = ds.GeneratorDataset(source, ["x", "y"], **workers)
    return data.batch(BATCH[job]).create_tuple_iterator(output_numpy=True, do_copy=False)


def torch_loader(job, root, setting):
    from torch.utils.data import DataLoader

    source = (
        Trivial(20_000) if job == "trivial" else Photos(root) if job == "decode" else Spinning(512)
    )
    workers = {"num_workers": 2, "persistent_workers": True} if setting == "processes" else {}
    return DataLoader(source, BATCH[job], shuffle=True, **workers)


def rate(library, job, root, setting):
    cv2.setNumThreads(0)
    if library == "torch":
        batches = torch_loader(job, root, setting)
    else:
        batches = dataset_api(library.replace("mindspore", "mindspore.dataset"), job, root, setting)
    count = sum(len(x) for x, _ in batches)
    return count / median_seconds(lambda: sum(len(x) for x, _ in batches), 1)


def resume_seconds():
    """From building the pipeline to the first batch after row 1,000,000 of 2,000,000."""
    import minddata as ds

    def iterator():
        return ds.NumpySlicesDataset(np.arange(2_000_000)).batch(1000).create_tuple_iterator()

    first = iterator()
    for _ in range(1000):
        next(first)
    state = first.state_dict()
    first.close()
    importlib.import_module("minddata.order.shuffles").permutation.cache_clear()
    start = time.perf_counter()
    second = iterator()
    second.load_state_dict(state)
    next(second)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--jobs", nargs="+", default=list(BATCH))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    pythons = {"minddata": sys.executable} | dict(peer.split("=", 1) for peer in args.peer)
    runs = [(name, s) for name in pythons for s in SETTINGS if (name, s) != ("torch", "threads")]
    print(
        "| Job | Library | Serial | Threads | Processes | minddata is |\n|---|---|---|---|---|---|"
    )
    for job in args.jobs:
        rounds = [
            {
                (n, s): run_json(
                    "user_code.py", "--once", n, job, args.photos, s, python=pythons[n]
                )
                for n, s in runs
            }
            for _ in range(args.rounds)
        ]
        best = {n: [max(r.get((n, s), 0) for s in SETTINGS) for r in rounds] for n in pythons}
        for name in pythons:
            rates = [
                f"{median(r[name, s] for r in rounds):,.0f}" if (name, s) in runs else ""
                for s in SETTINGS
            ]
            ratio = median(np.divide(best["minddata"], best[name]))
            print(f"| {job} | {name} | {' | '.join(rates)} | {ratio:.2f}x |", flush=True)
    print(f"\nResume at row 1,000,000: {resume_seconds():.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--once"]:
        print(json.dumps(rate(*sys.argv[2:])))
    else:
        main()
