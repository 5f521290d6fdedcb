"""Microseconds per photo for which a job of loaders.py holds the GIL, by py-spy's samples.

python gil.py FOLDER [--job train] [--lines 15]

One second over that time is the most photos a second that any number of cores can give.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import loaders

RATE = 997


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--job", default="train")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--lines", type=int, default=0, help="list the lines that hold it most")
    args = parser.parse_args()
    # One worker leaves a core to the sampler, so that it keeps its rate.
    epoch = loaders.minddata(args.job, args.folder, workers=1)
    for _ in range(3):
        epoch()
    with tempfile.NamedTemporaryFile("r") as samples:
        spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--nonblocking"]
        spy += ["-f", "raw", "-o", samples.name, "-r", RATE, "-d", args.seconds, "-p", os.getpid()]
        sampler, photos = (
            subprocess.Popen(list(map(str, spy)), stdout=subprocess.PIPE, text=True),
            0,
        )
        while sampler.poll() is None:
            photos += epoch()
        lines = Counter()
        for stack, count in (line.rsplit(" ", 1) for line in samples):
            lines[stack.rsplit(";", 1)[-1]] += int(count)
    # A stack that changed while it was read is an error to py-spy, but the GIL was held.
    lines["unreadable stacks"] = int(sampler.stdout.read().split("Errors:")[1].split()[0])
    scale = 1e6 / RATE / photos
    print(f"{args.job}: {lines.total() * scale:.1f} us per photo, over {photos:,} photos")
    for line, count in lines.most_common(args.lines):
        print(f"{count * scale:6.2f} {line}")


if __name__ == "__main__":
    main()
