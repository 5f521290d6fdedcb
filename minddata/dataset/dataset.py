"""The fluent interface: each method checks its arguments and adds a node to the plan."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import check
from minddata.core.dtype import dtype_of
from minddata.core.roles import ClassLabel
from minddata.core.schema import Field, RowSchema, common_shape
from minddata.dataset.epochs import Epochs
from minddata.dataset.iterators import DictIterator, TupleIterator
from minddata.engine.run import Span
from minddata.export.files import export
from minddata.export.records import Records
from minddata.ops.function import Function, as_ops
from minddata.ops.steps import numbered
from minddata.plan import nodes
from minddata.plan.explain import explain
from minddata.plan.nodes import Node

Names: TypeAlias = str | Sequence[str]
Operation: TypeAlias = Callable[..., Any]
_ESTIMATE_ITEMS = 8


class Dataset:
    """A lazy pipeline. Methods return a new dataset, and leave this one as it is."""

    def __init__(self, plan: Node, parent: Dataset | None = None) -> None:
        self._plan = plan
        self._epochs: Epochs = Epochs(None if parent is None else parent._epochs)

    def _then(self, node: Node) -> Dataset:
        return Dataset(node, self)

    def map(
        self,
        operations: Operation | Sequence[Operation],
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        num_parallel_workers: int | None = None,
    ) -> Dataset:
        """Apply transforms and functions to `input_columns`, by default the first column.

        With as many outputs as inputs the columns keep their places; otherwise the outputs come
        first. `num_parallel_workers` limits only Python functions: 1 runs them in row order.
        """
        ops = as_ops("operations", operations)
        inputs = check.names("input_columns", input_columns or list(self.schema)[:1])
        outputs = check.names("output_columns", output_columns or inputs)
        workers = check.workers(num_parallel_workers)
        max_calls = workers if any(isinstance(op, Function) for op in ops) else None
        drawn = sum(op.is_random for node in self._plan.find(nodes.Map) for op, _ in node.ops)
        return self._then(nodes.Map(self._plan, numbered(ops, drawn), inputs, outputs, max_calls))

    def batch(
        self, batch_size: int, drop_remainder: bool = False, num_parallel_workers: int | None = None
    ) -> Dataset:
        """Stack `batch_size` rows along a new first axis."""
        size = check.integer("batch_size", batch_size, 1)
        check.workers(num_parallel_workers)
        return self._then(
            nodes.Batch(self._plan, size, check.flag("drop_remainder", drop_remainder))
        )

    def shuffle(self, buffer_size: int) -> Dataset:
        """Mix rows that lie within `buffer_size` of each other, anew each epoch."""
        return self._then(nodes.Shuffle(self._plan, check.integer("buffer_size", buffer_size, 2)))

    def repeat(self, count: int | None = None) -> Dataset:
        """`count` passes in a row, each shuffled and augmented anew. None or -1 never ends."""
        return self._then(nodes.Repeat(self._plan, _count_or_all(-1 if count is None else count)))

    def take(self, count: int = -1) -> Dataset:
        """The first `count` rows; -1 takes all."""
        return self._then(nodes.Slice(self._plan, 0, _count_or_all(count)))

    def skip(self, count: int) -> Dataset:
        """All but the first `count` rows, which are not even read."""
        return self._then(nodes.Slice(self._plan, check.integer("count", count, 0), None))

    def project(self, columns: Names) -> Dataset:
        """Only these columns, in this order."""
        names = check.names("columns", columns)
        return self._then(nodes.Select(self._plan, names, names))

    def rename(self, input_columns: Names, output_columns: Names) -> Dataset:
        old = tuple(self.schema.select(check.names("input_columns", input_columns)))
        new = check.names("output_columns", output_columns)
        if len(old) != len(new):
            raise ValueError(f"cannot rename {len(old)} columns to {len(new)} names")
        renamed = dict(zip(old, new, strict=True))
        outputs = tuple(renamed.get(name, name) for name in self.schema)
        return self._then(nodes.Select(self._plan, tuple(self.schema), outputs))

    @property
    def schema(self) -> RowSchema:
        """What is known of each column without reading a row."""
        return self._plan.schema

    def explain(self) -> str:
        """The optimised plan as text. Ops joined by `+` run as one step."""
        return explain(self._plan)

    def get_col_names(self) -> list[str]:
        return list(self.schema)

    def get_dataset_size(self) -> int:
        """Rows in an epoch, or batches after `batch`. An endless `repeat` counts as one pass."""
        return _size_of_one_pass(self._plan)

    def __len__(self) -> int:
        return self.get_dataset_size()

    def get_batch_size(self) -> int:
        return next((node.size for node in self._plan.find(nodes.Batch)), 1)

    def get_repeat_count(self) -> int:
        return next((node.count or -1 for node in self._plan.find(nodes.Repeat)), 1)

    def get_class_indexing(self) -> dict[str, int]:
        """The number of each class name, from the nearest column that has them."""
        roles = (field.role for node in self._plan.walk() for field in node.schema.values())
        labels = next((role for role in roles if isinstance(role, ClassLabel)), ClassLabel((), ()))
        return dict(zip(labels.names, labels.indices, strict=True))

    def num_classes(self) -> int | None:
        return len(self.get_class_indexing()) or None

    def output_shapes(self, estimate: bool = False) -> list[list[int | None]]:
        """The first row's shapes. With `estimate`, a size that varies in the first few is None."""
        count = _ESTIMATE_ITEMS if check.flag("estimate", estimate) else 1
        rows = self._first_rows(count, lambda field: field.is_fixed)
        shapes = [common_shape(v.shape for v in values) for values in zip(*rows, strict=True)]
        return [list(shape or ()) for shape in shapes or [f.shape for f in self.schema.values()]]

    def output_types(self) -> list[np.dtype[Any]]:
        rows = self._first_rows(1, lambda field: field.dtype != "unknown")
        fields = self.schema.values()
        dtypes = [dtype_of(value) for value in rows[0]] if rows else [f.dtype for f in fields]
        return [dtype.as_numpy() for dtype in dtypes]

    def _first_rows(self, count: int, is_known: Callable[[Field], bool]) -> list[list[Any]]:
        """Nothing if the schema has the answer. This is no pass: the epoch stays."""
        if all(map(is_known, self.schema.values())):
            return []
        return list(TupleIterator(nodes.Slice(self._plan, 0, count), Epochs(), 1, True))

    def create_tuple_iterator(
        self,
        columns: Names | None = None,
        num_epochs: int = -1,
        output_numpy: bool = False,
        do_copy: bool = False,
    ) -> TupleIterator:
        """Rows as lists of Tensors, or of arrays. They are yours, whatever `do_copy` says."""
        check.flag("do_copy", do_copy)
        plan = self._plan if columns is None else self.project(columns)._plan
        return TupleIterator(plan, self._epochs, num_epochs, output_numpy)

    def create_dict_iterator(
        self, num_epochs: int = -1, output_numpy: bool = False, do_copy: bool = False
    ) -> DictIterator:
        """As `create_tuple_iterator`, with rows as dicts."""
        check.flag("do_copy", do_copy)
        return DictIterator(self._plan, self._epochs, num_epochs, output_numpy)

    def __iter__(self) -> Iterator[list[Any]]:
        return iter(self.create_tuple_iterator(num_epochs=1))

    def to_record_batches(self) -> pa.RecordBatchReader:
        """One epoch as Arrow rows. After `batch`, each record batch holds one batch."""
        epochs = self._epochs
        # The epoch begins with the first read: some consumers open a stream just for its schema.
        records = Records(self._plan, (Span(epochs.begin_pass()) for _ in range(1)))
        return pa.RecordBatchReader.from_batches(records.arrow_schema, iter(records))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_record_batches().__arrow_c_stream__(requested_schema)

    def to_parquet(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store one epoch's rows: in one file if `path` ends in .parquet, else in a folder."""
        export(self._plan, self._epochs.begin_pass, path, "parquet", overwrite)

    def to_ipc(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Store one epoch's rows: in one file if `path` ends in .arrow, else in a folder."""
        export(self._plan, self._epochs.begin_pass, path, "ipc", overwrite)

    def save(
        self,
        file_name: str | os.PathLike[str],
        num_files: int = 1,
        file_type: str = "parquet",
        *,
        overwrite: bool = False,
    ) -> None:
        """Store one epoch's rows as "parquet" or "ipc": one file, or a folder of `num_files`."""
        count = check.integer("num_files", num_files, 1, 100_000)
        export(self._plan, self._epochs.begin_pass, file_name, file_type, overwrite, count)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.schema})"


def _count_or_all(count: object) -> int | None:
    value = check.integer("count", count, -1)
    if value == 0:
        raise ValueError("count must be positive, or -1 for no limit")
    return None if value == -1 else value


def _size_of_one_pass(plan: Node) -> int:
    def once(node: Node) -> Node:
        if node.length is not None:
            return node
        assert isinstance(node, nodes.Unary)
        return (
            once(node.child)
            if isinstance(node, nodes.Repeat) and node.count is None
            else replace(node, child=once(node.child))
        )

    return once(plan).length or 0
