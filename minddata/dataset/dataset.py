"""The fluent interface: each method checks its arguments and adds a node to the plan."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from minddata.core import check, column
from minddata.core.roles import Role
from minddata.core.schema import Field
from minddata.core.settings import settings
from minddata.core.values import as_array
from minddata.dataset import batches, sampling
from minddata.dataset.cache import DatasetCache, cached, cached_if_asked
from minddata.dataset.cautions import warn_of_leaking_split
from minddata.dataset.maps import add_map, add_note, check_max_rowsize, workers_of
from minddata.dataset.outputs import Outputs
from minddata.dataset.roles import add_roles, check_separate_geometry
from minddata.dataset.samplers import links
from minddata.plan.batches import BatchInfo
from minddata.plan.combining import Concat, FlatMap, Zip
from minddata.plan.nodes import Node, Select
from minddata.plan.ordering import KEEP, Filter, Repeat, Shuffle, Slice

Names: TypeAlias = str | Sequence[str]
Function: TypeAlias = Callable[..., Any]
BatchSize: TypeAlias = int | Callable[[BatchInfo], int]
PadInfo: TypeAlias = Mapping[str, tuple[Sequence[int | None] | None, Any] | None]


class Dataset(Outputs):
    """A lazy pipeline. Methods return a new dataset; only the sampler methods change this one."""

    def _then(self, node: Node) -> Dataset:
        return Dataset(node, [self])

    def map(
        self,
        operations: Function | Sequence[Function],
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        num_parallel_workers: int | None = None,
        *,
        python_multiprocessing: bool = False,
        cache: DatasetCache | None = None,
        max_rowsize: int | Sequence[int] | None = None,
    ) -> Dataset:
        """Apply transforms and functions to `input_columns`, by default the first column.

        With as many outputs as inputs the columns keep their places; otherwise the outputs come
        first. `num_parallel_workers` limits only Python functions: 1 runs them in row order.
        """
        inputs = check.names("input_columns", input_columns or list(self.schema)[:1])
        outputs = check.names("output_columns", output_columns or inputs)
        workers = workers_of(num_parallel_workers, python_multiprocessing)
        check_max_rowsize(max_rowsize)
        mapped = add_map(self._plan, operations, inputs, outputs, workers)
        check_separate_geometry(mapped, _first_fields)
        return self._then(cached_if_asked(mapped, cache))

    def with_roles(self, /, **roles: Role | None) -> Dataset:
        """Say what columns are, so that one `map` moves them with their image. None clears a role.

        For example `with_roles(mask=roles.Mask(), bbox=roles.Boxes("xywh", attached=["label"]))`.
        """
        return self._then(add_roles(self._plan, roles))

    def filter(
        self,
        predicate: Function,
        input_columns: Names | None = None,
        num_parallel_workers: int | None = None,
    ) -> Dataset:
        """The rows for which `predicate` holds. It gets `input_columns`, by default all."""
        inputs = check.names("input_columns", input_columns or list(self.schema))
        function, workers = check.function("predicate", predicate), workers_of(num_parallel_workers)
        return self._then(Filter(add_note(self._plan, function, inputs, KEEP, bool, workers)))

    def flat_map(self, func: Callable[..., Dataset]) -> Dataset:
        """The rows of the datasets that `func` makes of each row. It runs now on the first row."""
        plan_of = _PlanOf(check.function("func", func))
        first = self._peek(0, 1)
        if not first:
            raise ValueError("flat_map needs a row to learn its columns from, and there is none")
        sample = plan_of(*first[0])
        return self._then(FlatMap(self._plan, plan_of, tuple(sample.schema), sample.batch_depth))

    def batch(
        self,
        batch_size: BatchSize,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        *,
        per_batch_map: Function | None = None,
        input_columns: Names | None = None,
        output_columns: Names | None = None,
        python_multiprocessing: bool = False,
        max_rowsize: int | Sequence[int] | None = None,
    ) -> Dataset:
        """Stack rows along a new first axis. A callable `batch_size` gets a `BatchInfo`.

        `per_batch_map` gets a list of rows for each of `input_columns`, by default all, and a
        `BatchInfo`. It returns a tuple with a list or an array for each of `output_columns`.
        """
        workers = workers_of(num_parallel_workers, python_multiprocessing)
        check_max_rowsize(max_rowsize)
        plan = batches.batch(self._plan, batch_size, drop_remainder)
        if per_batch_map is None:
            if input_columns or output_columns:
                raise ValueError("input_columns and output_columns need a per_batch_map")
            return self._then(plan)
        inputs = check.names("input_columns", input_columns or list(self.schema))
        outputs = check.names("output_columns", output_columns or inputs)
        function = check.function("per_batch_map", per_batch_map)
        return self._then(batches.map_batches(plan, function, inputs, outputs, workers, True))

    def padded_batch(
        self,
        batch_size: BatchSize,
        drop_remainder: bool = False,
        num_parallel_workers: int | None = None,
        pad_info: PadInfo | None = None,
    ) -> Dataset:
        """As `batch`, with the columns in `pad_info` padded to their (shape, value).

        A shape or size of None is the batch's largest. `pad_info={}` pads every column that way.
        """
        check.workers(num_parallel_workers)
        return self._then(batches.batch(self._plan, batch_size, drop_remainder, pad_info))

    def bucket_batch_by_length(
        self,
        column_names: Names,
        bucket_boundaries: Sequence[int],
        bucket_batch_sizes: Sequence[int],
        element_length_function: Function | None = None,
        pad_info: PadInfo | None = None,
        pad_to_bucket_boundary: bool = False,
        drop_remainder: bool = False,
    ) -> Dataset:
        """Padded batches of rows of like length. Bucket `i` takes lengths below boundary `i`."""
        buckets = column_names, bucket_boundaries, bucket_batch_sizes, element_length_function
        options = pad_info, pad_to_bucket_boundary, drop_remainder
        return self._then(batches.bucket(self._plan, *buckets, *options))

    def shuffle(self, buffer_size: int) -> Dataset:
        """Mix rows that lie within `buffer_size` of each other, anew each epoch."""
        return self._then(Shuffle(self._plan, check.integer("buffer_size", buffer_size, 2)))

    def repeat(self, count: int | None = None) -> Dataset:
        """`count` passes in a row, each shuffled and augmented anew. None or -1 never ends."""
        return self._then(Repeat(self._plan, _count_or_all(-1 if count is None else count)))

    def take(self, count: int = -1) -> Dataset:
        """The first `count` rows; -1 takes all."""
        if limit := _count_or_all(count):
            warn_of_leaking_split("take", self._plan)
        return self._then(Slice(self._plan, 0, limit))

    def skip(self, count: int) -> Dataset:
        """All but the first `count` rows, which are not even read if the source allows."""
        if start := check.integer("count", count, 0):
            warn_of_leaking_split("skip", self._plan)
        return self._then(Slice(self._plan, start, None))

    def split(
        self, sizes: Sequence[float], randomize: bool = True, seed: int | None = None
    ) -> tuple[Dataset, ...]:
        """Disjoint parts of these row counts or shares. `seed`, or the shard seed, fixes them."""
        seed = settings.shard_seed if seed is None else check.integer("seed", seed, 0)
        parts = sampling.split(
            self._plan, len(self), sizes, check.flag("randomize", randomize), seed
        )
        return tuple(self._then(part) for part in parts)

    def project(self, columns: Names) -> Dataset:
        """Only these columns, in this order."""
        names = check.names("columns", columns)
        return self._then(Select(self._plan, names, names))

    def rename(self, input_columns: Names, output_columns: Names) -> Dataset:
        old = tuple(self.schema.select(check.names("input_columns", input_columns)))
        new = check.names("output_columns", output_columns)
        if len(old) != len(new):
            raise ValueError(f"cannot rename {len(old)} columns to {len(new)} names")
        renamed = dict(builtins.zip(old, new, strict=True))
        outputs = tuple(renamed.get(name, name) for name in self.schema)
        return self._then(Select(self._plan, tuple(self.schema), outputs))

    def concat(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """This dataset's rows, then the others'. All have the same columns, dtypes and ranks."""
        parts = [self, *_datasets(datasets)]
        # Flat, so that adding datasets in a loop does not nest the plan past Python's stack.
        first = self._plan.branches if isinstance(self._plan, Concat) else (self._plan,)
        return Dataset(Concat((*first, *(part._plan for part in parts[1:]))), parts)

    def __add__(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        return self.concat(datasets)

    def zip(self, datasets: Dataset | Sequence[Dataset]) -> Dataset:
        """The columns of all side by side, up to the end of the shortest."""
        return zip([self, *_datasets(datasets)])

    def apply(self, apply_func: Callable[[Dataset], Dataset]) -> Dataset:
        return _datasets([check.function("apply_func", apply_func)(self)])[0]

    def cache(self, path: str | os.PathLike[str] | None = None) -> Dataset:
        """Compute the rows once, before the first is delivered, into memory or an IPC file."""
        return self._then(cached(self._plan, path))

    def add_sampler(self, new_sampler: Any) -> None:
        """From now on, sample from the rows that this dataset gave so far."""
        self._plan = sampling.add_links(self._plan, links(new_sampler))

    def use_sampler(self, new_sampler: Any) -> None:
        """From now on, use this in place of the source's sampler, shuffle and shards."""
        self._plan = sampling.add_links(sampling.without_sampling(self._plan), links(new_sampler))


def zip(datasets: Sequence[Dataset]) -> Dataset:
    """The columns of all datasets side by side, up to the end of the shortest."""
    parts = _datasets(datasets)
    return Dataset(Zip(tuple(part._plan for part in parts)), parts)


def _first_fields(plan: Node) -> dict[str, Field]:
    rows = Dataset(plan)._peek(0, 1)
    pairs = builtins.zip(plan.schema, rows[0] if rows else (), strict=False)
    return {name: column.describe([as_array(value)]) for name, value in pairs}


def _datasets(given: object) -> list[Dataset]:
    parts: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not parts or not all(isinstance(part, Dataset) for part in parts):
        raise TypeError(f"expected one or more datasets, not {given!r}")
    return parts


@dataclass(frozen=True)
class _PlanOf:
    function: Function

    def __call__(self, *values: Any) -> Node:
        return _datasets([self.function(*values)])[0]._plan


def _count_or_all(count: object) -> int | None:
    value = check.integer("count", count, -1)
    if value == 0:
        raise ValueError("count must be positive, or -1 for no limit")
    return None if value == -1 else value
