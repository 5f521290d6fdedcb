"""Export to a folder of parts, which a rerun of the same plan completes.

Parts wait in a pending folder, beside a record of the job, until all are written. So an earlier
export in the same place stays whole until the new manifest replaces its own.
"""

from __future__ import annotations

import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa

from minddata.core.keys import PassKeys
from minddata.engine.run import Span
from minddata.export.groups import row_bytes, row_groups
from minddata.export.progress import with_progress
from minddata.export.records import Records
from minddata.plan.fingerprint import fingerprint
from minddata.plan.nodes import Node
from minddata.storage import folder as layout
from minddata.storage.atomic import replacing, sync_folder
from minddata.storage.format import StoredFile

PART_BYTES = 512 << 20
_SAMPLE_ROWS = 16
_JOB = "_job.json"


@dataclass(frozen=True)
class _Job:
    plan: str
    keys: list[int]
    """The pass's seed, shard seed and epoch, hashed."""
    parts: list[str]


def export_parts(
    plan: Node,
    begin_pass: Callable[[], PassKeys],
    folder: Path,
    kind: type[StoredFile],
    overwrite: bool,
    num_files: int | None,
) -> None:
    length, pending = plan.length or 0, folder / layout.PENDING
    identity = f"{fingerprint(plan)} {kind.format_name} {num_files}"
    job = _job_to_resume(folder, identity, overwrite)
    written = [] if job is None else [p for name in job.parts if (p := _find(folder, name))]
    if job is not None and written:
        missing = [i for i, name in enumerate(job.parts) if not _find(folder, name)]
        spans = [Span(PassKeys(*job.keys), *_range(i, len(job.parts), length)) for i in missing]
        records = Records(plan, spans, kind(written[0]).schema)
        total = sum((span.stop or 0) - span.start for span in spans)
    else:
        keys = begin_pass() if job is None else PassKeys(*job.keys)
        records, total = Records(plan, [Span(keys)]), length

    with closing(records):
        items = _Items(with_progress(records, total, folder), records)
        if job is None:
            count = num_files or _part_count(items, length)
            export_id = secrets.token_hex(4)
            names = [layout.part_name(i, count, export_id, kind.suffixes[0]) for i in range(count)]
            job = _Job(identity, [keys.own, keys.shared], names)
            shutil.rmtree(pending, ignore_errors=True)
            pending.mkdir(parents=True)
            layout.write_document(pending / _JOB, **asdict(job))
        for number, name in enumerate(job.parts):
            if not _find(folder, name):
                start, stop = _range(number, len(job.parts), length)
                with replacing(pending / name) as temporary:
                    kind.write(temporary, records.schema, row_groups(items.take(stop - start)))
        items.finish()
    _publish(folder, job)


def _job_to_resume(folder: Path, identity: str, overwrite: bool) -> _Job | None:
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, and cannot be replaced by a folder of parts")
    is_finished, record = (folder / layout.MANIFEST).exists(), folder / layout.PENDING / _JOB
    if not is_finished and not record.parent.exists() and any(folder.glob("[!.]*")):
        raise FileExistsError(f"{folder} holds files that are no export; choose a new folder")
    if is_finished and not overwrite:
        raise FileExistsError(
            f"{folder} holds a finished export; pass overwrite=True to replace it"
        )
    if not record.exists():
        return None
    stored = layout.read_document(record)
    if stored["plan"] == identity and all(map(layout.PART_NAME.fullmatch, stored["parts"])):
        return _Job(identity, stored["keys"], stored["parts"])
    if not overwrite:
        raise FileExistsError(
            f"{folder} holds an unfinished export of another pipeline; "
            "pass overwrite=True to replace it"
        )
    return None


def _find(folder: Path, part: str) -> Path | None:
    """A written part is pending or, if publishing was interrupted, already in place."""
    return next((p for p in (folder / layout.PENDING / part, folder / part) if p.exists()), None)


def _range(number: int, count: int, length: int) -> tuple[int, int]:
    return length * number // count, length * (number + 1) // count


def _part_count(items: _Items, length: int) -> int:
    sampled = min(length, 1 if items.are_batches else _SAMPLE_ROWS)
    sample = list(items.take(sampled))
    items.put_back(sample)
    size = sum(int(row_bytes(batch).sum()) for batch in sample) * length // max(sampled, 1)
    return min(size // PART_BYTES + 1, max(length, 1))


def _publish(folder: Path, job: _Job) -> None:
    pending = folder / layout.PENDING
    for name in job.parts:
        if (pending / name).exists():
            (pending / name).replace(folder / name)
    sync_folder(folder)
    layout.write_document(folder / layout.MANIFEST, **asdict(job))
    current = set(job.parts)
    for path in folder.iterdir():
        if layout.PART_NAME.fullmatch(path.name) and path.name not in current:
            path.unlink()
    shutil.rmtree(pending)


class _Items:
    """Record batches, dealt out by the number of the plan's items in them."""

    def __init__(self, batches: Iterable[pa.RecordBatch], records: Records) -> None:
        self._batches, self._items_in = iter(batches), records.items_in
        self.are_batches = records.depth > 0
        self._returned: deque[pa.RecordBatch] = deque()

    def take(self, count: int) -> Iterator[pa.RecordBatch]:
        while count:
            batch = self._returned.popleft() if self._returned else next(self._batches)
            if self._items_in(batch) > count:
                self._returned.appendleft(batch[count:])
                batch = batch[:count]
            count -= self._items_in(batch)
            yield batch

    def put_back(self, batches: list[pa.RecordBatch]) -> None:
        self._returned.extendleft(reversed(batches))

    def finish(self) -> None:
        """Lets the progress bar reach its end."""
        next(self._batches, None)
