"""Every source, op, iterator and export beside a bare loop that does its work, the worst gap first.

    python width.py PHOTOS [--only REGEX] [--scratch FOLDER] [--rounds 3]
        [--tensorflow PY] [--mindspore PY] [--webdataset PY]

The inputs are made from the JPEGs in PHOTOS; `--scratch` keeps them for the next run. Each PY
writes and reads its own record format; without it those cases are left out. A run includes opening
the source and starting the workers. A bare loop runs on one thread or on as many as we use,
whichever is faster, and drops each result at once, so its memory stays in the cache. The ratio is
its time over ours, as the median of rounds taken in turn after warming up.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import cv2
import width_files
import width_photos
import width_rows
from width_inputs import WRITERS, Inputs


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(case, rounds):
    """The ratio, and our rate and the reference's in rows per second."""
    case.ours()
    references = case.references
    reference = min(references, key=lambda each: min(seconds(each), seconds(each)))
    pairs = [(seconds(case.ours), seconds(reference)) for _ in range(rounds)]
    rates = (case.rows / statistics.median(times) for times in zip(*pairs, strict=True))
    return statistics.median(theirs / ours for ours, theirs in pairs), *rates


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    for library in dict.fromkeys(WRITERS.values()):
        parser.add_argument(f"--{library}", metavar="PY")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(
            options.photos, (options.scratch or Path(scratch)).absolute(), vars(options)
        )
        for module in width_photos, width_files, width_rows:
            for name, prepare in module.cases(inputs):
                if re.search(options.only, name):
                    if sys.stderr.isatty():
                        print(f"\r{name}\033[K", end="", file=sys.stderr)
                    case = prepare()
                    results.append((*measure(case, options.rounds), name, case.against))
        inputs.close()
    if not results:
        parser.error(f"no case matches {options.only!r}")
    print("\n| Case | Rows/s | Reference | Its rows/s | Ratio |\n|---|---|---|---|---|")
    for ratio, ours, theirs, name, against in sorted(results):
        print(f"| {name} | {ours:,.0f} | {against} | {theirs:,.0f} | {ratio:.2f}x |")
    mean = statistics.geometric_mean(ratio for ratio, *_ in results)
    print(f"\n{len(results)} cases, with a geometric mean of {mean:.2f}x")


if __name__ == "__main__":
    main()
