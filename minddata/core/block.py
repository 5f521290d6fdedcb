"""A run of rows on its way through a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from minddata.core import column
from minddata.core.column import Column, Index, RowError
from minddata.core.errors import PipelineError, located
from minddata.core.typing import Array

Origin: TypeAlias = Callable[[int], str]
"""Says where the row with a given id came from."""


@dataclass(frozen=True, slots=True)
class Block:
    """Columns, with each row's random key and its number in the source.

    A bad row cuts the block short and leaves `error`. The rows before it go on, so an error
    surfaces in row order however the work was divided.
    """

    columns: Mapping[str, Column]
    keys: Array
    ids: Array
    origin: Origin
    error: PipelineError | None = None
    is_fatal: bool = False
    """Whether the error rules out skipping the row and going on."""

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def nbytes(self) -> int:
        return sum(map(column.nbytes, self.columns.values()))

    def with_columns(self, columns: Mapping[str, Column]) -> Block:
        return Block(columns, self.keys, self.ids, self.origin, self.error, self.is_fatal)

    def without(self, name: str) -> Block:
        return self.with_columns({key: each for key, each in self.columns.items() if key != name})

    def shared(self) -> Block:
        return self.with_columns({name: column.shared(c) for name, c in self.columns.items()})

    def select(self, index: Index) -> Block:
        columns = {name: column.select(values, index) for name, values in self.columns.items()}
        return Block(
            columns, self.keys[index], self.ids[index], self.origin, self.error, self.is_fatal
        )

    def cut(self, failure: RowError, names: Sequence[str] = ()) -> Block:
        """The rows before `failure`, which happened in the columns `names`."""
        where = self.origin(int(self.ids[failure.row]))
        if names:
            where += f", column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}"
        if failure.by:
            where += f", in {failure.by}"
        return replace(
            self.select(slice(failure.row)), error=located(failure.error, where), is_fatal=False
        )

    def convert(self, function: Callable[[Column], Column], names: Sequence[str]) -> Block:
        """`function` applied to each named column; a row on which it fails cuts the block."""
        block = self
        for name in names:
            if len(block):
                block = block._convert(function, name)
        return block

    def _convert(self, function: Callable[[Column], Column], name: str) -> Block:
        values, block = self.columns[name], self

        def work(index: slice) -> list[Column]:
            return [function(values if index.stop is None else column.select(values, index))]

        try:
            done = column.all_or_each(work, len(self))
        except RowError as failure:
            block, done = self.cut(failure, [name]), failure.done or [[]]
        return block.with_columns({**block.columns, name: done[0]})


def until_error(blocks: Sequence[Block]) -> Sequence[Block]:
    """The blocks up to and including the first that was cut short."""
    last = next((i for i, block in enumerate(blocks) if block.error), len(blocks))
    return blocks[: last + 1]


def concat(blocks: Sequence[Block], joined: Mapping[str, Column] | None = None) -> Block:
    """All rows, with the last block's error. `joined` has columns that are whole already."""
    last, joined = blocks[-1], joined or {}
    if len(blocks) == 1:
        return last
    columns = {
        name: joined[name] if name in joined else column.concat([b.columns[name] for b in blocks])
        for name in last.columns
    }
    keys = np.concatenate([block.keys for block in blocks])
    ids = np.concatenate([block.ids for block in blocks])
    origin = last.origin
    if any(block.origin != origin for block in blocks):
        origins = [block.origin for block in blocks]
        owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        origin, ids = partial(_origin_among, origins, owners, ids), np.arange(len(ids))
    return Block(columns, keys, ids, origin, last.error, last.is_fatal)


def _origin_among(origins: Sequence[Origin], owners: Array, ids: Array, row: int) -> str:
    return origins[int(owners[row])](ids.item(row))


def interleave(places: Sequence[Array], *parts: Block) -> Block:
    """One block from several; `places` has the ascending place of each one's rows in it."""
    failures = [(at[len(part)], part) for at, part in zip(places, parts, strict=True) if part.error]
    stop, failed = min(failures, key=lambda failure: failure[0], default=(np.inf, parts[0]))
    found = np.concatenate([at[: len(part)] for at, part in zip(places, parts, strict=True)])
    whole = replace(concat(parts), error=failed.error, is_fatal=failed.is_fatal)
    if not failures and (np.diff(found) > 0).all():
        return whole
    return whole.select(np.argsort(found)[: np.count_nonzero(found < stop)])
