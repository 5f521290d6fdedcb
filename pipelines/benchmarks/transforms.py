"""Microseconds per direct call of every op in `vision`, beside MindSpore and torchvision v2.

    python transforms.py [--only REGEX] [--mindspore PYTHON] [--torchvision PYTHON] [--keep FILE]

Each library runs in its own process, on one core and one thread, on 32x32, 224x224 and 1080p
uint8 RGB. torchvision gets tensors in whichever memory order is faster for the op. Where it returns
a view of its input (its crops), the time includes a copy, since the others return a new image.
The ratio is the faster peer's time over ours. `--keep` stores the peers' times for the next run.
"""

import argparse
import importlib
import json
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measuring import run_json
from transform_cases import CASES, SIZES, inputs, names

SECONDS_PER_CASE = 0.015
SLOW_CASE_SECONDS = 0.05
CALLS_PER_MEAN = {"32x32": 600, "224x224": 200, "1080p": 40}
PEERS = ("mindspore", "torchvision")


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def microseconds(call, is_uneven, size):
    """The median of the calls; the mean where they differ by their draw."""
    if is_uneven:
        return 1e6 * statistics.mean(seconds(call) for _ in range(CALLS_PER_MEAN[size]))
    times = [seconds(call)]
    while sum(times) < SECONDS_PER_CASE or (len(times) < 15 and sum(times) < SLOW_CASE_SECONDS):
        times += [seconds(call) for _ in range(len(times) // 4 + 1)]
    return 1e6 * statistics.median(times)


def dataset_api_call(library, case, scope, values):
    """minddata takes mindspore.dataset's calls."""
    v = importlib.import_module(
        "minddata.vision" if library == "minddata" else f"{library}.dataset.vision"
    )
    if library == "mindspore" and case.mindspore is None:
        return None
    text = case.mindspore if library == "mindspore" and case.mindspore else case.ours
    op = eval(text, vars(v) | scope)
    if library == "mindspore" and case.mindspore_takes_pil:
        values = [v.ToPIL()(values[0])]
    if library == "minddata" or scope["h"] < 1080:  # ours may compile a kernel for any draw
        for _ in range(300 if case.is_uneven and scope["h"] == 32 else 1):
            op(*values)
    return lambda: op(*values)


def torchvision_call(case, scope, values):
    import numpy as np
    import torch
    import torchvision
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    if case.torchvision is None:
        return None
    torch.set_num_threads(1)
    modules = {"torch": torch, "F": v2.functional, "io": torchvision.io, "tv_tensors": tv_tensors}
    op = eval(case.torchvision, vars(v2) | modules | scope)
    first, *rest = (torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in values)
    forms = [first]
    if torch.is_tensor(first) and first.ndim > 2 and first.shape[-1] == 3:
        forms = [first.movedim(-1, -3), first.movedim(-1, -3).contiguous()]

    def call_on(image):
        def own(each):
            is_view = torch.is_tensor(each) and each._base is not None and each is not image
            shares = is_view and each.untyped_storage().data_ptr() == storage
            return each.clone() if shares else each

        storage = image.untyped_storage().data_ptr() if torch.is_tensor(image) else None
        result = op(image, *rest)
        if isinstance(result, tuple) and any(own(each) is not each for each in result):
            return lambda: [each.clone() for each in op(image, *rest)]
        if own(result) is not result:
            return lambda: op(image, *rest).clone()
        return lambda: op(image, *rest)

    def trial(call):
        torch.manual_seed(0)
        return min(seconds(call) for _ in range(1 if scope["h"] > 224 else 5))

    return min(map(call_on, forms), key=trial)


def measure(library, wanted):
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size, (height, width) in SIZES.items():
            scope, values = names(height, width, scratch), inputs(height, width, scratch)
            for name in wanted:
                case = CASES[name]
                if size not in case.sizes:
                    continue
                try:
                    if library == "torchvision":
                        call = torchvision_call(case, scope, values[case.input])
                    else:
                        call = dataset_api_call(library, case, scope, values[case.input])
                    time_ = call and microseconds(call, case.is_uneven, size)
                except Exception as error:
                    print(f"{library} {name} {size}: {error!r:.200}", file=sys.stderr)
                    time_ = None
                times.setdefault(name, {})[size] = time_
    return times


def report(times):
    print(f"{'':34}" + "".join(f"{size:>34}" for size in SIZES))
    print(f"{'':34}" + f"{'ours':>9}{'MS':>9}{'tv':>9}{'ratio':>7}" * len(SIZES))
    ratios = {}
    for name, by_size in times["minddata"].items():
        line = f"{name:34}"
        for size in SIZES:
            row = [by_size.get(size), *(times[peer].get(name, {}).get(size) for peer in PEERS)]
            line += "".join(f"{each:9.{int(each < 1e3)}f}" if each else f"{'-':>9}" for each in row)
            if row[0] and any(row[1:]):
                ratios[name, size] = min(filter(None, row[1:])) / row[0]
            line += f"{ratios[name, size]:7.2f}" if (name, size) in ratios else f"{'-':>7}"
        print(line)
    if ratios:
        for size in SIZES:
            if of_size := [ratio for (_, each), ratio in ratios.items() if each == size]:
                print(f"Geometric mean at {size}: {statistics.geometric_mean(of_size):.2f}")
        print(
            f"Geometric mean of all {len(ratios)}: {statistics.geometric_mean(ratios.values()):.2f}"
        )
        slow = [
            f"{name} {size} {ratio:.2f}" for (name, size), ratio in ratios.items() if ratio < 0.9
        ]
        print("Below 0.9:", ", ".join(slow) or "none")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", default="", help="a regular expression for the ops' names")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", metavar="PYTHON", help="an interpreter that has it")
    parser.add_argument("--keep", type=Path, metavar="FILE")
    parser.add_argument("--worker", nargs="+", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        print(json.dumps(measure(args.worker[0], args.worker[1:])))
        return
    for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM":
        os.environ[variable] = "1"
    wanted = [name for name in CASES if re.search(args.only, name)]
    if not wanted:
        parser.error(f"no op matches {args.only!r}")
    is_kept = args.keep and args.keep.exists()
    times = json.loads(args.keep.read_text()) if is_kept else {peer: {} for peer in PEERS}
    for peer in PEERS:
        missing = [name for name in wanted if name not in times[peer]]
        if (python := getattr(args, peer)) and missing:
            times[peer] |= run_json("transforms.py", "--worker", peer, *missing, python=python)
    if args.keep:
        args.keep.write_text(json.dumps(times))
    report(times | {"minddata": run_json("transforms.py", "--worker", "minddata", *wanted)})


if __name__ == "__main__":
    main()
