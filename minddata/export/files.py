"""Export to one file, and the choice between that and a folder."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from minddata.core import check
from minddata.core.keys import PassKeys
from minddata.core.settings import settings
from minddata.engine.run import Span
from minddata.export.groups import row_groups
from minddata.export.job import Target
from minddata.export.parts import PART_BYTES, export_parts
from minddata.export.progress import counted, progress
from minddata.export.records import Records
from minddata.plan.nodes import Node
from minddata.plan.recovery import with_recovery
from minddata.storage.atomic import make_folder, replacing, synced_meanwhile
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile
from minddata.storage.locations import Location
from minddata.storage.lock import sole_writer
from minddata.storage.parquet import ParquetFile

FORMATS: dict[str, type[StoredFile]] = {"parquet": ParquetFile, "ipc": IpcFile}


def export(
    plan: Node,
    begin_pass: Callable[[], PassKeys],
    target: str | os.PathLike[str],
    file_type: str,
    overwrite: bool,
    num_files: int | None = None,
    part_bytes: int | None = None,
    executor: str | None = None,
) -> None:
    """Without `num_files`, the format's suffix asks for one file, any other name for a folder."""
    path = Location.of(target)
    suffix = path.suffix
    if "mindrecord" in (file_type, suffix[1:]):
        raise ValueError(
            "MindRecord cannot be written. Use dataset.to_parquet('data.parquet'), "
            "and read it back with ParquetDataset('data.parquet')"
        )
    kind = FORMATS[check.one_of("file_type", file_type, list(FORMATS))]
    check.flag("overwrite", overwrite)
    if executor is not None:
        check.one_of("executor", executor, ["ray"])
    for name, other in FORMATS.items():
        if other is not kind and suffix in other.suffixes:
            raise ValueError(f"{path} would hold {kind.format_name}; rename it, or use to_{name}()")
    plan = with_recovery(plan.rebuilt(), settings.error_mode)
    if plan.is_endless:
        raise ValueError("the dataset repeats for ever; give repeat() a count, or add take()")
    if num_files == 1 or (num_files is None and suffix in kind.suffixes):
        for name, value in ("part_bytes", part_bytes), ("executor", executor):
            if value is not None:
                raise ValueError(f"{name} needs a folder, but {path} is one file; drop its suffix")
        make_folder(path.parent)
        with sole_writer(path, path):
            write_file(plan, begin_pass, path, kind, overwrite)
    else:
        size = PART_BYTES if part_bytes is None else check.integer("part_bytes", part_bytes, 1)
        on_ray = executor is not None
        export_parts(plan, begin_pass, Target(path, kind), overwrite, num_files, size, on_ray)


def write_file(
    plan: Node,
    begin_pass: Callable[[], PassKeys],
    target: Path | Location,
    kind: type[StoredFile],
    overwrite: bool,
    label: str | None = None,
) -> None:
    path = Location.of(target)

    def check_target() -> None:
        found = path.found()
        if found and found.is_folder:
            raise IsADirectoryError(f"{path} is a folder, and cannot be replaced by one file")
        if found and not overwrite:
            raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")

    check_target()
    make_folder(path.parent)
    with (
        closing(Records(plan, [Span(begin_pass())])) as records,
        progress(plan, path.name, plan.length) as advance,
        replacing(path) as temporary,
    ):
        groups = row_groups(counted(records.items(), records.items_in, advance))
        kind.write(temporary, records.schema, synced_meanwhile(groups, temporary, path), label)
        check_target()  # a writer without the lock may have been faster
