"""Read and decode everything, and list the bad files."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial

from minddata.cli.columns import pictures_of
from minddata.cli.script import script_of
from minddata.cli.source import open_source
from minddata.cli.terminal import counted, progress, show, tell
from minddata.core.block import Block
from minddata.core.errors import DecodeError, PipelineError
from minddata.core.schema import RowSchema
from minddata.core.settings import ErrorSamplesMode, settings
from minddata.engine.view import Report
from minddata.plan.ordering import one_pass
from minddata.plan.recovery import with_recovery
from minddata.preview.rows import Row, blocks, rows_of
from minddata.preview.scenes import decoded


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if any row is bad."


def run(args: Namespace) -> int:
    dataset = open_source(args.source, args.mask)
    plan, report = one_pass(dataset._plan), Report()
    encoded = pictures_of(dataset).encoded
    keys = dataset._epochs.upcoming_pass()
    rows = damaged = listed = 0

    def list_failures() -> None:
        """Of the rows that the pipeline itself could not give."""
        nonlocal listed
        for reason in report.recovered[listed:]:
            show(reason)
            listed += 1

    total = None if plan.batch_depth else plan.length
    with ThreadPoolExecutor(settings.worker_count()) as pool, progress(total, "rows") as bar:
        try:
            for block in blocks(with_recovery(plan, ErrorSamplesMode.SKIP), keys, report):
                list_failures()
                for faults in _faults(block, plan.batch_depth, plan.schema, encoded, pool):
                    rows, damaged = rows + 1, damaged + bool(faults)
                    for fault in faults:
                        show(fault)
                bar.update(rows - bar.n)
        except PipelineError:
            if len(report.recovered) != total:  # or else all were bad, and seen
                raise
        finally:
            pool.shutdown(cancel_futures=True)
            list_failures()
    bad, rows = damaged + listed, rows + listed
    if not rows:
        raise ValueError("the dataset has no rows")
    if not encoded and not script_of(args.source):
        tell("warning: no column holds encoded pictures, so the rows were only read")
    verdict = f"{bad:,} {'is' if bad == 1 else 'are'} bad" if bad else "all are good"
    show(f"Checked {counted(rows, 'row')}: {verdict}.")
    return 1 if bad else 0


def _faults(
    block: Block, depth: int, schema: RowSchema, encoded: Sequence[str], pool: Executor
) -> Iterator[list[str]]:
    work = partial(_faults_of_row, schema, encoded)
    return (pool.map if encoded else map)(work, rows_of(block, depth))


def _faults_of_row(schema: RowSchema, encoded: Sequence[str], row: Row) -> list[str]:
    faults = []
    for name in encoded:
        try:
            if name in row.values:
                decoded(row.values[name], schema[name].role)
        except DecodeError as error:
            faults.append(f"{row.origin}, column {name!r}: {error}")
    # Tar files that mix formats have a column for each, and every row lacks all but one.
    if encoded and not any(name in row.values for name in encoded):
        faults.append(f"{row.origin}: the picture is missing")
    return faults
