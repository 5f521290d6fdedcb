"""Time a pipeline, and name its bottleneck."""

from __future__ import annotations

import math
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import NamedTuple

from minddata import config, vision
from minddata.cli.arguments import seconds, whole_number
from minddata.cli.bottleneck import bottleneck
from minddata.cli.columns import pictures_of
from minddata.cli.script import script_of
from minddata.cli.source import open_source
from minddata.cli.terminal import counted, show, show_table
from minddata.core.dtype import UNKNOWN
from minddata.core.roles import LABEL_NAMES
from minddata.core.settings import settings
from minddata.dataset.dataset import Dataset

_MEAN, _STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
_SIDE, _BATCH = 224, 64
_LEAST_SECONDS = 0.5  # over less, what was prefetched makes a rate meaningless
_LEAST_SHARE = 0.005


class _Pass(NamedTuple):
    rows: int
    seconds: float


class _Timing(NamedTuple):
    start_up: float
    first: _Pass
    """The rest of the first epoch, or as much of it as there was time for."""
    later: _Pass
    stage_seconds: Counter[str]
    """Of both."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A path is timed in a standard training pipeline, and a script's dataset as it is."
    )
    add = parser.add_argument
    add("--seconds", type=seconds, default=5.0, metavar="S", help="how long to run; default: 5")
    add(
        "--workers",
        type=whole_number(1, 4096),
        metavar="N",
        help="threads; default: one for each core",
    )


def run(args: Namespace) -> int:
    dataset = open_source(args.source, args.mask, shuffle=True)
    if args.workers:
        config.set_num_parallel_workers(args.workers)
    if not script_of(args.source):
        dataset = _for_training(dataset)
    timing, workers = _timed(dataset, args.seconds), settings.worker_count()
    first, later = timing.first, timing.later
    rows, wall = first.rows + later.rows, first.seconds + later.seconds
    show(
        f"{rows / wall:,.0f} rows/s on {counted(workers, 'worker')}: {rows:,} rows in {wall:.1f} s"
    )
    lines = [("start-up", f"{timing.start_up:.2f} s", "to the first item; not counted")]
    if first.seconds > _LEAST_SECONDS and later.seconds > _LEAST_SECONDS:
        for name, each in ("first epoch", first), ("later epochs", later):
            lines.append((name, f"{each.rows / each.seconds:,.0f}", "rows/s"))
    show_table(lines, "<><")
    show()
    total = sum(timing.stage_seconds.values()) or 1
    stages = [
        (f"{spent / total:.0%}", f"{spent / rows * 1e6:,.1f}", stage)
        for stage, spent in timing.stage_seconds.most_common()
        if spent / total >= _LEAST_SHARE
    ]
    show_table([("share", "us/row", "stage"), *stages], ">><")
    show()
    show(bottleneck(dataset._plan, timing.stage_seconds, wall, workers))
    return 0


def _for_training(dataset: Dataset) -> Dataset:
    pictures = pictures_of(dataset)
    image = next((name for name in pictures.images if name in pictures.encoded), None)
    scalars = [name for name, field in dataset.schema.items() if field.shape == ()]
    if image is None:
        return _for_reading(dataset)
    show(f"Timing a standard training pipeline on {image!r}; for your own, pass file.py:name.")
    show(f"It shuffles, decodes, crops to {_SIDE}, flips, normalises and batches by {_BATCH}.")
    show()
    operations = [
        *(vision.Decode(), vision.RandomResizedCrop(_SIDE), vision.RandomHorizontalFlip()),
        *(vision.Normalize(_MEAN, _STD), vision.HWC2CHW()),
    ]
    columns = [image, *(name for name in scalars if name in LABEL_NAMES)]
    return dataset.project(columns).map(operations, image).batch(_BATCH)


def _for_reading(dataset: Dataset) -> Dataset:
    fields = {name: field for name, field in dataset.schema.items() if field.dtype != UNKNOWN}
    if not fields:
        raise ValueError(f"no column can be read as a tensor: {dataset.schema}")
    can_stack, rows = all(f.is_fixed for f in fields.values()), dataset.project(list(fields))
    items = f"batches of {_BATCH}" if can_stack else "rows"
    show(f"With no encoded pictures, timing shuffled {items}: {', '.join(fields)}.")
    return rows.batch(_BATCH) if can_stack else rows


def _timed(dataset: Dataset, duration: float) -> _Timing:
    """The first item is left out, since it waits for kernels to load and threads to start."""
    depth, rows, ends = dataset._plan.batch_depth, [0, 0], [0.0, 0.0]
    asked, started, before = time.perf_counter(), 0.0, Counter[str]()
    with dataset.create_tuple_iterator(output_numpy=True) as items:
        phase, now = 0, asked
        while not started or now < started + duration or not any(rows):
            delivered = 0
            for item in items:
                now, delivered = time.perf_counter(), delivered + 1
                if not started:
                    started, before = now, Counter(items.stats()["stage_seconds"])
                    continue
                rows[phase] += math.prod(item[0].shape[:depth]) if depth else 1
                ends[phase] = now
                if now >= started + duration:
                    break
            if not delivered:
                raise ValueError("the dataset has no rows")
            phase = 1
        spent = Counter(items.stats()["stage_seconds"]) - before
    middle = ends[0] or started
    first, later = _Pass(rows[0], middle - started), _Pass(rows[1], now - middle)
    return _Timing(started - asked, first, later, spent)
