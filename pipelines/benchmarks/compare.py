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
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=PYTHON")
    parser.add_argument("--jobs", nargs="+", default=["train", "eval"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    pythons = {"minddata": sys.executable} | dict(peer.split("=", 1) for peer in args.peer)
    options = ["--epochs", args.epochs, "--workers", args.workers]

    print("| Job | Loader | Images/s | minddata is | Range | First epoch | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for job in args.jobs:
        results = {name: [] for name in pythons}
        for _ in range(args.rounds):
            for name, python in pythons.items():
                results[name].append(
                    run_json("loaders.py", name, job, args.folder, *options, python=python)
                )
        for name, rounds in results.items():
            if rounds[0]["median"] is None:
                continue
            pairs = zip(results["minddata"], rounds, strict=True)
            ratios = [ours["median"] / theirs["median"] for ours, theirs in pairs]
            rate, first = (
                median(each[key] for each in rounds) for key in ("median", "first_epoch")
            )
            print(
                f"| {job} | {name} | {rate:,.0f} | {median(ratios):.2f}x "
                f"| {min(ratios):.2f} to {max(ratios):.2f} | {first:,.0f} "
                f"| {max(each['peak_mb'] for each in rounds)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
