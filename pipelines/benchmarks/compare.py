"""Run jobs of loaders.py for minddata and its peers in turn, and print the median ratios.

python compare.py FOLDER --peer dali=VENV/bin/python --peer mindspore=VENV/bin/python
"""

import argparse
import sys
from statistics import median

from measuring import run_json


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--export", help="what minddata reads in place of the folder")
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--jobs", nargs="+", default=["train", "eval"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    pythons = {"minddata": sys.executable} | dict(peer.split("=", 1) for peer in args.peer)
    options = ["--epochs", args.epochs, "--workers", args.workers]

    inputs = dict.fromkeys(pythons, args.folder) | {"minddata": args.export or args.folder}

    print("| Job | Loader | Images/s | Our ratio | First epoch | Our ratio | Set-up, s | Peak MB |")
    print("|---|---|---|---|---|---|---|---|")
    for job in args.jobs:
        results = {name: [] for name in pythons}
        for _ in range(args.rounds):
            for name, python in pythons.items():
                run = run_json("loaders.py", name, job, inputs[name], *options, python=python)
                results[name].append(run)
        for name, rounds in results.items():
            if rounds[0]["median"] is None:
                continue
            cells = [job, name]
            for key in ("median", "first_epoch"):
                ours, theirs = (
                    [each[key] for each in runs] for runs in (results["minddata"], rounds)
                )
                cells += f"{median(theirs):,.0f}", "" if name == "minddata" else ratio(ours, theirs)
            cells.append(f"{median(each['setup_s'] for each in rounds):.2f}")
            cells.append(f"{max(each['peak_mb'] for each in rounds):,}")
            print("|", " | ".join(cells), "|", flush=True)


def ratio(ours, theirs):
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    return f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


if __name__ == "__main__":
    main()
