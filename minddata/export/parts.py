"""Export to a folder of parts, which a rerun of the same plan completes.

Parts wait in a pending folder, beside a record of the job, until all are written. So an earlier
export in the same place stays whole until the new manifest replaces its own.
"""

from __future__ import annotations

import secrets
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, astuple, dataclass
from itertools import islice

import pyarrow as pa

from minddata.core.keys import PassKeys
from minddata.engine.run import Span, count_items
from minddata.export.groups import flattened, row_bytes, row_groups
from minddata.export.progress import with_progress
from minddata.export.records import Records
from minddata.plan.fingerprint import fingerprint
from minddata.plan.nodes import Node
from minddata.plan.source import Detail
from minddata.storage import atomic
from minddata.storage import folder as layout
from minddata.storage.format import StoredFile
from minddata.storage.locations import Location
from minddata.storage.remote import in_parallel

PART_BYTES = 512 << 20
_SAMPLE_ROWS = 16
_JOB = "_job.json"


@dataclass(frozen=True)
class _Job:
    plan: str
    keys: list[int]
    """The pass's seed, shard seed and epoch, hashed."""
    export_id: str
    items: int
    parts: int
    """Every `parts` parts hold `items` items."""

    def start(self, part: int) -> int:
        return part * self.items // self.parts


def export_parts(
    plan: Node,
    begin_pass: Callable[[], PassKeys],
    folder: Location,
    kind: type[StoredFile],
    overwrite: bool,
    num_files: int | None,
    part_bytes: int,
) -> None:
    identity = f"{fingerprint(plan, Detail.CODE)} {kind.format_name} {num_files} {part_bytes}"
    job = _job_to_resume(folder, identity, overwrite)
    if not plan.is_indexed:  # a stream might give other rows this time, so it starts again
        job = None
    keys = begin_pass() if job is None else PassKeys(*job.keys)
    names: list[str] = []
    schema = None
    while job and (found := _find(folder, name := _name(job, len(names), kind))):
        names.append(name)
        schema = schema or kind(found).schema
    start = job.start(len(names)) if job else 0
    length = count_items(plan, keys) if num_files and plan.length is None else plan.length

    with closing(Records(plan, [Span(keys, start)], schema)) as records:
        items = _Items(with_progress(records, length and length - start, folder.name), records)
        if job is None:
            shares = (length or 0, num_files) if num_files else _shares(items, length, part_bytes)
            job = _Job(identity, list(astuple(keys)), secrets.token_hex(4), *shares)
            atomic.remove_folder(folder / layout.PENDING)
            atomic.make_folder(folder / layout.PENDING)
            layout.write_document(folder / layout.PENDING / _JOB, **asdict(job))
        while len(names) < job.parts or (not num_files and items.has_more()):
            number, name = len(names), _name(job, len(names), kind)
            is_last = length is not None and number + 1 == job.parts
            share = items.take(None if is_last else job.start(number + 1) - job.start(number))
            with atomic.replacing(folder / layout.PENDING / name) as temporary:
                kind.write(temporary, records.schema, row_groups(share))
            names.append(name)
    _publish(folder, job, names)


def _name(job: _Job, number: int, kind: type[StoredFile]) -> str:
    return layout.part_name(number, job.export_id, kind.suffixes[0])


def _job_to_resume(folder: Location, identity: str, overwrite: bool) -> _Job | None:
    if (found := folder.found()) and not found.is_folder:
        raise NotADirectoryError(f"{folder} is a file, and cannot be replaced by a folder of parts")
    present = {entry.name for entry in folder.entries() if not entry.name.startswith(".")}
    is_finished, record = layout.MANIFEST in present, folder / layout.PENDING / _JOB
    if present and not is_finished and layout.PENDING not in present:
        raise FileExistsError(f"{folder} holds files that are no export; choose a new folder")
    if is_finished and not overwrite:
        raise FileExistsError(
            f"{folder} holds a finished export; pass overwrite=True to replace it"
        )
    if not record.found():
        return None
    stored = layout.read_document(record)
    if stored["plan"] == identity and stored["export_id"].isalnum():
        return _Job(**{name: value for name, value in stored.items() if name != "version"})
    if not overwrite:
        raise FileExistsError(
            f"{folder} holds an unfinished export of another pipeline; "
            "pass overwrite=True to replace it"
        )
    return None


def _find(folder: Location, part: str) -> Location | None:
    """A written part is pending or, if publishing was interrupted, already in place."""
    return (folder / layout.PENDING / part).found() or (folder / part).found()


def _shares(items: _Items, length: int | None, part_bytes: int) -> tuple[int, int]:
    """A number of items and the parts that they fill, judged by the size of the first few."""
    sample = list(items.take(1 if items.are_batches else _SAMPLE_ROWS))
    items.put_back(sample)
    size = sum(int(row_bytes(batch).sum()) for batch in flattened(sample))
    each = max(part_bytes * sum(map(items.items_in, sample)) // max(size, 1), 1)
    return (each, 1) if length is None else (length, max(-(-length // each), 1))


def _publish(folder: Location, job: _Job, names: list[str]) -> None:
    pending = folder / layout.PENDING
    current = set(names)
    waiting = [part for part in pending.entries() if part.name in current]
    in_parallel(lambda part: atomic.move(part, folder / part.name), waiting, folder.is_remote)
    atomic.sync_folder(folder)
    layout.write_document(folder / layout.MANIFEST, plan=job.plan, keys=job.keys, parts=names)
    for path in folder.entries():
        if layout.PART_NAME.fullmatch(path.name) and path.name not in current:
            atomic.remove(path)
    atomic.remove_folder(pending)


class _Items:
    """Record batches, dealt out by the number of the plan's items in them."""

    def __init__(self, batches: Iterable[pa.RecordBatch], records: Records) -> None:
        self._batches, self.items_in = iter(batches), records.items_in
        self.are_batches = records.depth > 0
        self._returned: deque[pa.RecordBatch] = deque()

    def has_more(self) -> bool:
        if not self._returned:
            self._returned.extend(islice(self._batches, 1))
        return bool(self._returned)

    def take(self, count: int | None) -> Iterator[pa.RecordBatch]:
        """At most `count` items; None takes all."""
        left = sys.maxsize if count is None else count
        while left and self.has_more():
            batch = self._returned.popleft()
            if self.items_in(batch) > left:
                self._returned.appendleft(batch[left:])
                batch = batch[:left]
            left -= self.items_in(batch)
            yield batch

    def put_back(self, batches: list[pa.RecordBatch]) -> None:
        self._returned.extendleft(reversed(batches))
