"""Rows that are computed once, and then read from memory or from an IPC file."""

from __future__ import annotations

import os
import time
import weakref
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from minddata.core import check, column
from minddata.core.keys import PassKeys
from minddata.core.pool import home, stopping_with_home
from minddata.core.settings import ErrorSamplesMode
from minddata.core.task import PoolClosed
from minddata.core.turns import Turns
from minddata.dataset.memory import InMemory
from minddata.dataset.stored_files import StoredFiles, open_file
from minddata.engine.run import Run, Span
from minddata.export.files import write_file
from minddata.export.groups import row_groups
from minddata.export.records import Records, warn_of_bad_rows
from minddata.ops.function import Function
from minddata.ops.pictures import as_input
from minddata.order.sampling import Sampling
from minddata.order.stages import Part
from minddata.plan.combining import Cache
from minddata.plan.fingerprint import fingerprint
from minddata.plan.nodes import Map, Node, Read, below_row_wise, with_base
from minddata.plan.ordering import Fetch
from minddata.plan.recovery import with_recovery
from minddata.plan.source import Detail, SizedSource
from minddata.storage.atomic import make_folder, unnamed_file
from minddata.storage.format import StoredFile
from minddata.storage.ipc import IpcFile
from minddata.storage.locations import Location
from minddata.storage.lock import sole_writer

_ONE_PASS = PassKeys.of(0, 0, 0)
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class DatasetCache:
    """Asks for `Dataset.cache` through a `cache=` argument. There is no server to address.

    With a `size` or `spilling`, rows go to a temporary file, and the system decides how much of it
    stays in memory.
    """

    session_id: int
    size: int = 0
    spilling: bool = False
    hostname: str | None = None
    port: int | None = None
    num_connections: int | None = None
    prefetch_size: int | None = None

    def __post_init__(self) -> None:
        check.integer("session_id", self.session_id, 0)
        check.integer("size", self.size, 0)
        check.flag("spilling", self.spilling)


def cached_if_asked(plan: Node, cache: object) -> Node:
    if cache is None:
        return plan
    if not isinstance(cache, DatasetCache):
        raise TypeError(f"cache must be a DatasetCache, not {cache!r}")
    return cached(plan, None, spills=bool(cache.size or cache.spilling))


def cached(plan: Node, path: str | os.PathLike[str] | None, spills: bool = False) -> Node:
    if plan.is_endless:
        raise ValueError("an endless dataset cannot be cached; put cache() before repeat()")
    for node in plan.find(Map):
        for op, _ in node.ops:
            if op.is_random and not isinstance(op, Function):
                raise ValueError(f"a cache would freeze {op.name}; put the random ops after it")
    if (path is not None or spills) and plan.batch_depth:
        raise ValueError("a file holds rows, not batches; put cache(path) before batch()")
    file = None if path is None else Path(path).expanduser().absolute()
    if file is not None and file in _files_of(plan):
        raise ValueError(f"an earlier step is cached in {file}; give each cache a file of its own")
    return Cache(plan, _Store(file, spills))


def _files_of(plan: Node) -> list[Path | None]:
    return [file for node in plan.find(Cache) for file in (node.store.path, *_files_of(node.plan))]


class _Store:
    def __init__(self, path: Path | None, spills: bool) -> None:
        self.path, self._spills = path, spills
        self._lock = Turns()
        self._filled: tuple[str, SizedSource] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return _Store, (self.path, self._spills)

    def __str__(self) -> str:
        return f"in {self.path or ('a temporary file' if self._spills else 'memory')}"

    def cached(self, node: Cache) -> Node:
        """A shuffled source is stored in its own order, and its sampling moves to the copy."""
        plan = node.plan
        base = below_row_wise(plan)
        is_sampled = isinstance(base, Fetch) and not base.is_batched
        read = base.read if isinstance(base, Fetch) and is_sampled else base
        if not isinstance(read, Read) or not (is_sampled or read.reshuffles):
            source = self._source(plan, node.mode)
            return Read(source, (Sampling(shuffle=plan.reshuffles),), tuple(plan.schema))
        parts = tuple(stage for stage in read.stages if isinstance(stage, Part))
        source = self._source(with_base(plan, replace(read, stages=parts)), node.mode)
        stored = Read(source, read.stages[len(parts) :], tuple(plan.schema))
        return replace(base, read=stored) if isinstance(base, Fetch) else stored

    def _source(self, plan: Node, mode: ErrorSamplesMode) -> SizedSource:
        plan = with_recovery(plan, mode)
        identity = fingerprint(plan, Detail.ROWS)
        with self._lock(), stopping_with_home():
            if self._filled is None or self._filled[0] != identity:
                fill = _in_temporary_file if self._spills else _in_memory
                self._filled = identity, _in_file(plan, self.path) if self.path else fill(plan)
            return self._filled[1]


def _in_memory(plan: Node) -> SizedSource:
    with closing(Run(plan, [Span(_ONE_PASS)], as_input)) as run:
        blocks = list(run.blocks())
    warn_of_bad_rows(run.report)
    columns = {name: column.concat([b.columns[name] for b in blocks]) for name in plan.schema}
    return InMemory(columns, plan.schema)


def _in_temporary_file(plan: Node) -> SizedSource:
    with ExitStack() as cleanup, closing(Records(plan, [Span(_ONE_PASS)])) as records:
        path = cleanup.enter_context(unnamed_file())
        IpcFile.write(path, records.schema, row_groups(records))
        source = StoredFiles([open_file(IpcFile, path)], None)
        weakref.finalize(source, cleanup.pop_all().close)
    return source


def _in_file(plan: Node, path: Path) -> SizedSource:
    """One process fills it, and the others wait for that."""
    identity, place = fingerprint(plan, Detail.FILES), Location.of(path)

    def filled() -> StoredFile | None:
        file = open_file(IpcFile, path) if path.exists() else None
        if file and file.label is None:
            raise FileExistsError(f"{path} is no cache, and will not be replaced by one")
        return file if file and file.label == identity else None

    while (file := filled()) is None:
        make_folder(place.parent)
        try:
            with sole_writer(place, place):
                if filled() is None:
                    write_file(plan, lambda: _ONE_PASS, path, IpcFile, True, identity)
        except BlockingIOError:
            if home().is_closed:
                raise PoolClosed from None
            time.sleep(_POLL_SECONDS)
    return StoredFiles([file], None)
