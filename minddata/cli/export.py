"""Write a dataset to Parquet or Arrow IPC: one file, or a folder of parts."""

from __future__ import annotations

import os
import re
import time
from argparse import ArgumentParser, Namespace
from pathlib import PurePosixPath

from tqdm import tqdm

from minddata.cli.arguments import byte_count, whole_number
from minddata.cli.columns import pictures_of
from minddata.cli.shrink import shrunk
from minddata.cli.source import open_source
from minddata.cli.terminal import counted, show, tell
from minddata.core.errors import DecodeError
from minddata.core.roles import mask_role
from minddata.dataset.dataset import Dataset
from minddata.export.files import FORMATS
from minddata.storage.folder import PENDING, finished_parts
from minddata.storage.locations import Location
from minddata.vision import IndexJpeg

_DEFAULT_QUALITY = 90
_UNWRITABLE = re.compile(r"\.(tar|t?gz|zip|tfrecords?|mindrecord|csv|jsonl?|h5|np[yz]|py)")


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "After an interruption, the same command goes on with a folder's missing parts."
    add = parser.add_argument
    add("target", metavar="TARGET", help="a .parquet or .arrow file, or else a folder of parts")
    add("--format", choices=list(FORMATS), help="of a folder's parts; default: parquet")
    add("--part-size", type=byte_count, metavar="SIZE", help="such as 256MB; default: 512MiB")
    add(
        "--max-size",
        type=whole_number(1),
        metavar="PIXELS",
        help="shrink pictures whose long side is above this",
    )
    add(
        "--quality",
        type=whole_number(1, 100),
        metavar="1-100",
        help=f"of the JPEGs that are shrunk; default: {_DEFAULT_QUALITY}",
    )
    add("--index-jpeg", action="store_true", help="index JPEGs, so that crops decode faster")
    add(
        "--as-is",
        action="append",
        default=[],
        metavar="COLUMN",
        help="neither shrink nor index this column; may be repeated",
    )
    add("--executor", choices=["ray"], help="write a folder's parts on a running Ray cluster")
    add("--overwrite", action="store_true", help="replace an earlier export")


def run(args: Namespace) -> int:
    target = Location.of(args.target)
    file_type = _checked_format(args, target)
    started = time.perf_counter()
    dataset, changed = _prepared(open_source(args.source, args.mask), args)
    if args.executor:
        _join_ray()
    write = dataset.to_parquet if file_type == "parquet" else dataset.to_ipc
    try:
        write(
            args.target, overwrite=args.overwrite, part_bytes=args.part_size, executor=args.executor
        )
    except KeyboardInterrupt:
        if dataset._plan.is_indexed and (target / PENDING).found():
            tell("Stopped. The same command goes on from the last whole part.")
        raise
    except DecodeError as error:
        raise DecodeError(f"{error}. minddata check lists all bad files") from error
    seconds = time.perf_counter() - started
    parts = finished_parts(target)
    files = parts or [target.as_file()]
    rows = sum(int(FORMATS[file_type](file).group_rows.sum()) for file in files)
    size = tqdm.format_sizeof(sum(file.size for file in files), "B")
    spread = f" in {counted(len(parts), 'part')}" if parts else ""
    show(f"Wrote {counted(rows, 'row')} to {target}: {size}{spread}, {seconds:.1f} s.")
    if changed:
        others = ", ".join(name for name in dataset.schema if name not in changed)
        show(f"--max-size applied to {', '.join(changed)}{f', not to {others}' * bool(others)}.")
    return 0


def _checked_format(args: Namespace, target: Location) -> str:
    """All that can be refused before the source is opened."""
    if not args.target:
        raise ValueError("TARGET is empty")
    named = next((name for name, kind in FORMATS.items() if target.suffix in kind.suffixes), None)
    if _UNWRITABLE.fullmatch(target.suffix):
        raise ValueError(
            f"{target.suffix} cannot be written; TARGET is .parquet, .arrow or a folder"
        )
    if named and args.format not in (None, named):
        raise ValueError(
            f"{target.name} cannot hold {args.format}; rename it, or leave --format out"
        )
    for option, value in ("--part-size", args.part_size), ("--executor", args.executor):
        if named and value:
            raise ValueError(f"{option} needs a folder as TARGET, and {target.name} is one file")
    if args.quality and not args.max_size:
        raise ValueError("--quality needs --max-size; without that, no picture is encoded again")
    if args.as_is and not (args.max_size or args.index_jpeg):
        raise ValueError("--as-is needs --max-size or --index-jpeg; without them, nothing changes")
    source, folder = Location.of(args.source), target.parent if named else target
    if _resolved(source) == _resolved(target):
        raise ValueError("TARGET is SOURCE; an export cannot replace what it reads")
    if _resolved(source) in _resolved(folder).parents:
        raise ValueError(f"{target} would become part of the source; put it outside {source}")
    return named or args.format or "parquet"


def _resolved(place: Location) -> PurePosixPath:
    return PurePosixPath(str(place) if place.is_remote else os.path.realpath(place.path))


def _join_ray() -> None:
    try:
        import ray
    except ImportError:
        raise ValueError("--executor ray needs Ray; install minddata[ray]") from None
    if not ray.is_initialized():  # a script may have joined its own
        ray.init(address="auto", logging_level="ERROR")  # "auto" never starts a cluster


def _prepared(dataset: Dataset, args: Namespace) -> tuple[Dataset, list[str]]:
    """Also gives the columns that follow the limit on size."""
    changed: list[str] = []
    if not (args.max_size or args.index_jpeg):
        return dataset, changed
    if dataset._plan.batch_depth:
        raise ValueError("--max-size and --index-jpeg take rows; name the dataset before batch()")
    schema, pictures = dataset.schema, pictures_of(dataset)
    schema.select(args.as_is)
    if args.max_size:
        quality = args.quality or _DEFAULT_QUALITY
        dataset, changed = shrunk(dataset, pictures, args.as_is, args.max_size, quality)
    if args.index_jpeg:
        photos = [
            n for n in pictures.encoded if n not in args.as_is and not mask_role(schema[n].role)
        ]
        if not photos:
            raise ValueError(f"--index-jpeg needs encoded pictures, and these are none: {schema}")
        for name in photos:
            dataset = dataset.map(IndexJpeg(), name)
    return dataset, changed
