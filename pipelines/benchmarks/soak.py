"""Training batches for a long time, with the process's memory, threads and descriptors. Linux only.

    python soak.py PHOTOS [--minutes 30] [--interval 60] [--processes]

Whole epochs, early breaks, resumed epochs and new iterators take turns, and the state is saved
after every batch. `--processes` adds a Python function in worker processes, whose memory counts.
"""

import argparse
import itertools
import json
import os
import time
from pathlib import Path

import minddata as ds
from minddata import vision

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


def training_batches(photos, in_processes):
    augment = [vision.Decode(), vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()]
    data = ds.ImageFolderDataset(photos).map(augment)
    if in_processes:
        data = data.map(lambda image: 255 - image, python_multiprocessing=True)
    return data.map([vision.Normalize(MEAN, STD), vision.HWC2CHW()]).batch(32)


def endless(data):
    iterator = data.create_tuple_iterator()
    for turn in itertools.count():
        for _ in range(2):
            for batch in iterator:
                iterator.state_dict()
                yield batch
        yield from itertools.islice(iterator, 1 + turn % len(data))
        state = json.dumps(iterator.state_dict())
        iterator = data.create_tuple_iterator()  # the old one is dropped, not closed
        iterator.load_state_dict(json.loads(state))
        yield from iterator
        yield from itertools.islice(data, 1)


def status(pid):
    """Empty for a process that has ended."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return dict(line.split(":", 1) for line in lines)


def resources():
    own = status("self")
    everyone = map(status, filter(str.isdigit, os.listdir("/proc")))
    workers = [each for each in everyone if int(each.get("PPid", 0)) == os.getpid()]
    kilobytes = sum(int(each.get("VmRSS", "0").split()[0]) for each in [own, *workers])
    descriptors = len(os.listdir("/proc/self/fd"))
    return round(kilobytes * 1024 / 1e6), int(own["Threads"]), descriptors, len(workers)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--interval", type=float, default=60, help="seconds between lines")
    parser.add_argument("--processes", action="store_true")
    options = parser.parse_args()
    batches = endless(training_batches(options.photos, options.processes))
    print("| Seconds | Images | RSS, MB | Threads | Descriptors | Worker processes |")
    print("|---|---|---|---|---|---|")
    start, images = time.monotonic(), 0
    for line in range(1, max(round(options.minutes * 60 / options.interval), 1) + 1):
        while (seconds := time.monotonic() - start) < line * options.interval:
            images += next(batches)[1].shape[0]
        print("|", " | ".join(map(str, [round(seconds), images, *resources()])), "|", flush=True)


if __name__ == "__main__":
    main()
