"""Writes a job's parts, in this process or in one of Ray's."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa

from minddata.core.keys import PassKeys
from minddata.core.schema import RowSchema
from minddata.engine.run import Span
from minddata.engine.view import Report
from minddata.export.groups import row_groups
from minddata.export.job import Job, Target
from minddata.export.progress import Advance, counted
from minddata.export.records import Records
from minddata.plan.nodes import Node
from minddata.plan.ordering import Recover, Slice
from minddata.storage import atomic


@dataclass(frozen=True)
class PartWriter:
    plan: Node
    schema: RowSchema
    target: Target
    job: Job

    def write_all(self, items: Items, length: int | None, advance: Advance) -> list[int]:
        """Gives the parts' numbers. Without a `length`, they go on as long as the items do."""
        count = 0
        while count < self.job.parts or items.has_more():
            self._write(count, items, advance, length is not None and count + 1 == self.job.parts)
            count += 1
        return list(range(count))

    def write_run(self, first: int, stop: int, report: Report, advance: Advance) -> None:
        """Neighbouring parts, in one pass over only their items."""
        job = self.job
        count = None if stop == job.parts else job.start(stop) - job.start(first)
        plan = _cut(self.plan, job.start(first), count)
        with closing(Records(plan, [Span(PassKeys(*job.keys))], self.schema, report)) as records:
            items = Items(records)
            for number in range(first, stop):
                self._write(number, items, advance, number + 1 == stop)

    def _write(self, number: int, items: Items, advance: Advance, takes_all: bool) -> None:
        share = items.take(None if takes_all else self.job.size(number))
        with atomic.replacing(part := self.target.part(self.job, number)) as temporary:
            groups = row_groups(counted(share, items.items_in, advance))
            groups = atomic.synced_meanwhile(groups, temporary, part)
            self.target.kind.write(temporary, self.schema, groups)


def before_recovery(plan: Node) -> Node:
    """Where only the last step deals with bad rows, parts can be cut from the rows before it."""
    return plan.child if isinstance(plan, Recover) else plan


def _cut(plan: Node, start: int, count: int | None) -> Node:
    if not isinstance(plan, Recover):
        return Slice(plan, start, count)
    if plan.replaces:  # a bad row's stand-in may lie in the next part
        return Slice(replace(plan, child=Slice(plan.child, start, None)), 0, count)
    return replace(plan, child=Slice(plan.child, start, count))


class Items:
    """Record batches, dealt out by the number of the plan's items in them."""

    def __init__(self, records: Records) -> None:
        self._batches, self.items_in = records.items(), records.items_in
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
