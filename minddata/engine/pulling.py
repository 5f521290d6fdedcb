"""The view of a user's iterable. On resume it is restored or replayed, and checked by a digest."""

from __future__ import annotations

import copy
import zlib
from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from minddata.core import column
from minddata.core.block import Block
from minddata.core.column import Column, RowError
from minddata.core.errors import PipelineError, ResumeError, located
from minddata.core.keys import PassKeys, keys_at
from minddata.engine.calls import Caller
from minddata.engine.pacing import FIRST_MORSEL_ROWS, JOB_BYTES, UNSIZED_MORSEL_ROWS
from minddata.engine.producer import Producer
from minddata.engine.view import Context, State
from minddata.plan.nodes import Pull
from minddata.plan.source import Workers, is_stateful

_WHOLE_ROW_BYTES = 1024
_SAMPLED_VALUES = 256
_readers: WeakValueDictionary[int, Caller] = WeakValueDictionary()
"""By the id of an iterator, the pass that opened it last. Two would take each other's rows."""


class PullView(Producer):
    def __init__(self, node: Pull, keys: PassKeys, context: Context, state: State) -> None:
        super().__init__(node, context, state)
        self._source, self._key = node.source, keys.rows
        self._pull = Caller(node, node.source.pull, Workers(), context)
        self._count, self._claimed = 0, 0
        self._digests = [0] * len(node.schema)
        self._rows_per_pull = FIRST_MORSEL_ROWS
        self._check = state and state["check"]
        """How many rows the earlier run had pulled, and their digests."""

    def advance(self, floor: int) -> State:
        state = super().advance(floor)
        return state and {**state, "check": self._check or [self._count, list(self._digests)]}

    def produce(self, restart: State) -> Iterator[tuple[Block, State]]:
        start = self._initial["start"] if self._initial else 0
        try:
            iterator, stateful, saved = self._open(restart)
        except Exception as error:
            raise located(error, str(self._source)) from error
        if restart and restart["own"] is not None:
            self._count, self._digests = start, list(restart["digests"])
        checked: list[tuple[Block, State]] = []
        while True:
            point = {"own": saved, "digests": list(self._digests)}
            is_replayed = self._count < start
            wanted = (
                self.wanted
                if not self._check
                else (start if is_replayed else self._check[0]) - self._count
            )
            wanted = min(wanted, self._rows_per_pull)
            block = self._next_block(iterator, wanted)
            saved = (
                None if stateful is None or block.error else copy.deepcopy(stateful.state_dict())
            )
            has_ended = len(block) < wanted
            if not is_replayed:
                checked.append((block, point))
            if self._check and block.error:
                raise block.error
            if self._check and (has_ended or self._count == self._check[0]):
                self._verify()
            if not self._check:
                yield from checked
                checked.clear()
            if has_ended:
                return

    def _open(self, restart: State) -> tuple[Iterator[Any], Any, State]:
        """The iterator, whichever of it and its iterable keeps a state, and that state now."""
        iterable: Any = self._source.open()
        if isinstance(iterable, Iterator):
            self._claimed = id(iterable)
            _readers[self._claimed] = self._pull
        if is_stateful(iterable):  # restored first, since `iter` may read or change its state
            saved = _restored_state(iterable, restart)
            return iter(iterable), iterable, saved
        iterator = iter(iterable)
        if is_stateful(iterator):
            return iterator, iterator, _restored_state(iterator, restart)
        return iterator, None, None

    def _next_block(self, iterator: Iterator[Any], wanted: int) -> Block:
        rows = np.arange(self._count, self._count + wanted)
        block = Block({}, keys_at(self._key, rows), rows, self._source.origin)
        try:
            columns = self._pull(iterator, block.keys)
            block = block.select(slice(len(columns[0])))
        except RowError as failure:
            block, columns = block.cut(failure), failure.done or [[] for _ in self._digests]
        if self._claimed and _readers.get(self._claimed) is not self._pull:
            raise PipelineError(
                f"{self._source} is its own iterator, so it serves one pass at a time, and another "
                "has begun. Write its __iter__ as a generator, or ask for sizes before the loop"
            )
        block = block.with_columns(dict(zip(self._source.schema, columns, strict=True)))
        self._count += len(block)
        self._digests = list(map(_digest, columns, self._digests))
        fitting = JOB_BYTES * len(block) // max(block.nbytes, 1)
        self._rows_per_pull = max(1, min(fitting, UNSIZED_MORSEL_ROWS))
        return block

    def _verify(self) -> None:
        if [self._count, self._digests] != self._check:
            raise ResumeError(
                f"cannot resume: {self._source} gave other rows than when the state was saved. "
                "Make it repeatable, or give it state_dict() and load_state_dict()"
            )
        self._check = None


def _restored_state(stateful: Any, restart: State) -> State:
    if restart and restart["own"] is not None:
        stateful.load_state_dict(copy.deepcopy(restart["own"]))
    return copy.deepcopy(stateful.state_dict())


def _digest(values: Column, digest: int) -> int:
    """A running checksum that does not depend on how rows are grouped. It samples large rows."""
    plain = column.load(values)
    is_dense = isinstance(plain, np.ndarray) and plain.dtype.kind != "O"
    if is_dense and isinstance(plain, np.ndarray) and plain[:1].nbytes <= _WHOLE_ROW_BYTES:
        return zlib.crc32(plain.tobytes(), digest)
    for row in column.rows(plain):
        digest = _digest_value(row, digest)
    return digest


def _digest_value(value: Any, digest: int) -> int:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        is_large = value.nbytes > _WHOLE_ROW_BYTES
        sample = value.ravel()[:: value.size // _SAMPLED_VALUES | 1] if is_large else value
        return zlib.crc32(sample.tobytes(), digest)
    if isinstance(value, np.ndarray | dict):
        for item in value.values() if isinstance(value, dict) else value.flat:
            digest = _digest_value(item, digest)
    elif isinstance(value, str | bytes):
        data = value if isinstance(value, bytes) else value.encode(errors="replace")
        digest = zlib.crc32(data, digest)
    return digest
