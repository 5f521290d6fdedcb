"""A plan's rows as Arrow record batches."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import column
from minddata.core.arrow import to_arrow
from minddata.core.batched import Batched
from minddata.core.block import Block
from minddata.core.column import Column
from minddata.core.dtype import UNKNOWN
from minddata.core.schema import Field, RowSchema
from minddata.engine.run import Run, Span
from minddata.engine.view import Report
from minddata.export.groups import flattened
from minddata.plan.nodes import Node
from minddata.storage.metadata import arrow_schema

_SHOWN_BAD_ROWS = 20


class Records:
    """One record batch for each batch of a batched plan; otherwise rows in runs of any length.

    What the plan does not know of a column, its dtype and rank, is taken from the first row.
    Bad rows are noted in `report` or, without one, end in a warning.
    """

    def __init__(
        self,
        plan: Node,
        spans: Iterable[Span],
        schema: RowSchema | None = None,
        report: Report | None = None,
    ) -> None:
        self.depth = plan.batch_depth
        self._run = Run(plan, spans, column.computed, report)
        self._warns = report is None
        self._blocks = self._run.blocks()
        self._first: Block | None = None
        self.schema = self._resolve(plan.schema) if schema is None else schema
        self.arrow_schema = arrow_schema(self.schema)

    def close(self) -> None:
        self._run.close()

    def items_in(self, batch: pa.RecordBatch) -> int:
        """How many of the plan's items a record batch holds."""
        return 1 if self.depth else len(batch)

    def _resolve(self, planned: RowSchema) -> RowSchema:
        fields = dict(planned)
        for _ in range(self.depth):
            fields = {name: field.unbatched() for name, field in fields.items()}
        unknown = [name for name, field in fields.items() if _is_unknown(field)]
        if unknown:
            self._first = next(self._blocks, None)
        samples = self._first and self._first.select(slice(1)).convert(self._first_row, unknown)
        if samples is not None and not len(samples) and samples.error:
            raise samples.error
        for name in unknown:
            found = (
                column.describe(column.load(samples.columns[name])) if samples else Field(shape=())
            )
            fields[name] = replace(
                fields[name], dtype=found.dtype, shape=(None,) * len(found.shape or ())
            )
        return RowSchema(fields.items())

    def _first_row(self, items: Column) -> Column:
        return column.select(self._as_rows(items).rows, slice(1))

    def _as_rows(self, items: Column) -> Batched:
        """The rows of each item, through all levels of batching."""
        bounds = np.arange(len(items) + 1)
        for _ in range(self.depth):
            batches = Batched.of(items)
            items, bounds = batches.rows, batches.bounds[bounds]
        return Batched(items, bounds)

    def _to_arrow(self, field: Field, items: Column) -> Column:
        if not self.depth:
            return to_arrow(items, field)
        batches = self._as_rows(items)
        return Batched(to_arrow(batches.rows, field), batches.bounds)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return flattened(self.items())

    def items(self) -> Iterator[pa.RecordBatch | pa.Table]:
        """As iteration, but a batch that is too large for one record batch is one table."""
        try:
            if self._first is not None:
                block, self._first = self._first, None
                yield from self._record_batches(block)
            for block in self._blocks:
                yield from self._record_batches(block)
            if self._warns:
                warn_of_bad_rows(self._run.report)
        finally:
            self.close()

    def _record_batches(self, block: Block) -> Iterator[pa.RecordBatch]:
        for name, field in self.schema.items():
            block = block.convert(partial(self._to_arrow, field), [name])
        if len(block):
            yield from (self._per_batch if self.depth else self._per_chunk)(*block.columns.values())
        if block.error is not None:
            raise block.error

    def _per_batch(self, *columns: Any) -> Iterator[pa.RecordBatch]:
        bounds = columns[0].bounds
        if any(not np.array_equal(each.bounds, bounds) for each in columns):
            raise ValueError("the columns of a batch differ in length, so it has no rows")
        rows = [each.rows for each in columns]
        try:
            whole = pa.record_batch([each.array for each in rows], schema=self.arrow_schema)
        except (pa.ArrowInvalid, pa.ArrowCapacityError):  # a column is past 2 GB
            whole = self._table(rows)
        return (whole[start:stop] for start, stop in pairwise(bounds.tolist()))

    def _per_chunk(self, *columns: Any) -> list[pa.RecordBatch]:
        if len({tuple(map(len, each.chunks)) for each in columns}) == 1:  # quicker than a table
            aligned = zip(*(each.chunks for each in columns), strict=True)
            return [pa.record_batch(list(arrays), schema=self.arrow_schema) for arrays in aligned]
        return list(self._table(columns).to_batches())

    def _table(self, columns: Sequence[Any]) -> pa.Table:
        arrays = [pa.chunked_array(each.chunks, each.chunks[0].type) for each in columns]
        return pa.Table.from_arrays(arrays, schema=self.arrow_schema)


def warn_of_bad_rows(report: Report) -> None:
    """For runs that have no iterator to ask for `stats()`."""
    if bad := report.recovered:
        shown = "\n".join(bad[:_SHOWN_BAD_ROWS])
        count = len(bad) + report.unlisted
        warnings.warn(f"{count} bad rows were skipped or replaced:\n{shown}", stacklevel=1)


def _is_unknown(field: Field) -> bool:
    return field.foreign_type is None and (field.shape is None or field.dtype == UNKNOWN)
