"""Export to a folder of parts, which a rerun of the same plan completes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby

import pyarrow as pa

from minddata.core.errors import ReadError
from minddata.core.keys import PassKeys
from minddata.core.schema import RowSchema
from minddata.engine.run import Span, count_items
from minddata.engine.view import Report
from minddata.export import cluster
from minddata.export.groups import flattened, row_bytes
from minddata.export.job import Target
from minddata.export.progress import progress
from minddata.export.records import Records, warn_of_bad_rows
from minddata.export.writer import Items, PartWriter, before_recovery
from minddata.plan.fingerprint import fingerprint
from minddata.plan.nodes import Node
from minddata.plan.source import Detail
from minddata.storage.locations import Location

PART_BYTES = 512 << 20
_SAMPLE_ROWS = 16


def export_parts(
    plan: Node,
    begin_pass: Callable[[], PassKeys],
    target: Target,
    overwrite: bool,
    num_files: int | None,
    part_bytes: int,
    on_ray: bool,
) -> None:
    if on_ray:
        cluster.check_ready(plan)
    divided = before_recovery(plan) if on_ray else plan
    identity = (
        f"{fingerprint(plan, Detail.CODE)} {target.kind.format_name} {num_files} {part_bytes}"
    )
    if divided is not plan:
        identity += " before recovery"
    with target.claimed(overwrite):
        job = target.job_to_resume(identity, divided.length, overwrite)
        if not divided.is_indexed:  # a stream might give other rows this time, so it starts again
            job = None
        keys = begin_pass() if job is None else PassKeys(*job.keys)
        length = count_items(plan, keys) if num_files and plan.length is None else divided.length
        found = target.written(job) if job else {}
        written = list(found)
        done = sum(map(job.size, written)) if job else 0
        report = Report()
        with progress(plan, target.folder.name, length, done) as advance:
            if job and written:
                writer = PartWriter(plan, _schema_of(target, found[written[0]]), target, job)
            else:  # the first rows give the schema, and the size of a part
                with closing(Records(plan, [Span(keys)], None, report)) as records:
                    items = Items(records)
                    if job is None and num_files:
                        job = target.begin(identity, keys, length or 0, num_files)
                    elif job is None:
                        job = target.begin(identity, keys, *_shares(items, length, part_bytes))
                    writer = PartWriter(plan, records.schema, target, job)
                    if not on_ray:
                        written = writer.write_all(items, length, advance)
            missing = [number for number in range(job.parts) if number not in written]
            if on_ray:
                cluster.write_parts(writer, missing, report, advance)
            else:
                for first, stop in _runs(missing):
                    writer.write_run(first, stop, report, advance)
        target.publish(job, len(written) + len(missing))
    warn_of_bad_rows(report)


def _schema_of(target: Target, part: Location) -> RowSchema:
    try:
        return target.kind(part).schema
    except (pa.ArrowException, OSError, ReadError) as error:
        raise ReadError(f"{part} cannot be read: {error}. Remove it, and run again") from error


def _runs(numbers: list[int]) -> Iterator[tuple[int, int]]:
    """The ranges of neighbouring numbers.

    >>> list(_runs([1, 2, 5]))
    [(1, 3), (5, 6)]
    """
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        yield run[0], run[-1] + 1


def _shares(items: Items, length: int | None, part_bytes: int) -> tuple[int, int]:
    """A number of items and the parts that they fill, judged by the size of the first few."""
    sample = list(items.take(1 if items.are_batches else _SAMPLE_ROWS))
    items.put_back(sample)
    size = sum(int(row_bytes(batch).sum()) for batch in flattened(sample))
    each = max(part_bytes * sum(map(items.items_in, sample)) // max(size, 1), 1)
    return (each, 1) if length is None else (length, max(-(-length // each), 1))
