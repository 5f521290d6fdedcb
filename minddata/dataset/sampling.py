"""Puts samplers and splits into a plan, as near to the source as they can go."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from minddata.core import check, column
from minddata.core.column import Column, RowError
from minddata.core.keys import derive
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.dataset.samplers import Indices, Link, PKSampler, Sampler
from minddata.dataset.user_rows import UserStream
from minddata.order.sampling import Sampling, Stage
from minddata.order.shuffles import permutation
from minddata.order.stages import Part, PerClass
from minddata.plan.combining import Cache
from minddata.plan.nodes import Node, Pull, Read, below_row_wise, with_base
from minddata.plan.ordering import Fetch, Freeze, Sample, Shuffle, Slice
from minddata.plan.source import Detail, RowSource

STREAM_SHUFFLE_ROWS = 1024
_SPLIT_KEY = 7


def add_links(plan: Node, chain: Sequence[Link]) -> Node:
    base = below_row_wise(plan)
    if isinstance(base, Cache):
        return with_base(plan, replace(base, plan=add_links(base.plan, chain)))
    for link in chain:
        base = _linked(base, link)
    return with_base(plan, base)


def without_sampling(plan: Node) -> Node:
    """A split's part stays the part that it is."""
    base = below_row_wise(plan)
    if isinstance(base, Cache):
        base = replace(base, plan=without_sampling(base.plan))
    elif isinstance(base, Read | Fetch):
        base = base.read if isinstance(base, Fetch) else base
        base = replace(base, stages=tuple(s for s in base.stages if isinstance(s, Part)))
    elif isinstance(base, Sample) and not isinstance(base.stages[0], Part):
        base = base.child
    return with_base(plan, base)


def _linked(base: Node, link: Link) -> Node:
    if isinstance(link, Stage) and isinstance(base, Fetch):
        return replace(base, child=Sample(base.child, (link,)))
    if isinstance(link, Stage) and not isinstance(base, Read):
        return _over_any(base, link)
    is_row_access = isinstance(base, Read) and base.source.groups is None
    if isinstance(base, Read) and isinstance(link, Sampling):
        if is_row_access or all(isinstance(stage, Part) for stage in base.stages):
            return replace(base, stages=(*base.stages, link))
        return _over_any(base, link)
    if not isinstance(base, Read) or not is_row_access:
        raise ValueError(
            "this sampler needs a source that gives any row at will, and no user's sampler below "
            "it. Parquet takes the sequential, random and distributed samplers"
        )
    if isinstance(link, Indices):
        return fetch(base, link, is_batched=False)
    stage = _per_class(base, link) if isinstance(link, PKSampler) else link
    return replace(base, stages=(*base.stages, stage))


def _over_any(base: Node, stage: Stage) -> Node:
    """What cannot be read in any order is shuffled within a window, after sharding."""
    if not isinstance(stage, Sampling) or not stage.shuffle or has_row_access(base):
        return Sample(base, (stage,))
    shard = Sample(base, (replace(stage, shuffle=False, num_samples=None),))
    mixed = Shuffle(shard if stage.is_sharded else base, STREAM_SHUFFLE_ROWS)
    return Slice(mixed, 0, stage.num_samples) if stage.num_samples else mixed


def has_row_access(plan: Node) -> bool:
    is_grouped = any(read.source.groups is not None for read in plan.find(Read))
    return plan.is_indexed and plan.length is not None and not is_grouped


def _per_class(read: Read, sampler: PKSampler) -> Stage:
    source, name = read.source, sampler.class_column
    source.schema.select([name])
    if not isinstance(source, RowSource) or not all(isinstance(s, Part) for s in read.stages):
        raise ValueError(
            "a PKSampler must come first, on a source that is not read from files of rows"
        )
    rows = np.arange(len(source))
    for part in read.stages:
        rows = rows[part.rows]  # type: ignore[attr-defined]
    labels: list[Any] = []
    for some in np.array_split(rows, len(rows) // source.max_rows_per_read + 1):
        try:
            values = source.read(some, [name], some.astype(np.uint64))[0]
        except RowError as failure:
            raise failure.error from None
        labels += [row.item() for row in column.rows(values)]
    return PerClass(np.array(labels), sampler.num_val, sampler.num_class, sampler.shuffle)


def fetch(read: Read, indices: Indices, is_batched: bool) -> Node:
    if not isinstance(read.source, RowSource):
        raise ValueError("files of rows take no user's sampler; pass its indices as a list")
    numbers: Node = Pull(_IndexStream(indices.iterable, read, is_batched))
    if indices.num_samples:
        numbers = Slice(numbers, 0, indices.num_samples)
    return Fetch(numbers, read, is_batched)


class _IndexStream(UserStream):
    def __init__(self, sampler: Iterable[Any], read: Read, is_batched: bool) -> None:
        super().__init__(sampler, RowSchema([("index", Field())]))
        self._read, self._rank = read, int(is_batched)

    def identity(self, detail: Detail) -> object:
        return super().identity(detail), self._rank

    def _count(self) -> int:
        count = self._read.rebuilt().length or 0
        if isinstance(self._source, Sampler):
            self._source.dataset_size = count
        return count

    def declared_length(self) -> int | None:
        self._count()
        return super().declared_length()

    def open(self) -> Iterable[Any]:
        self._count()
        return super().open()

    def pull(self, iterator: Iterator[Any], keys: Array) -> list[Column]:
        count = self._count()

        def checked(index: Any) -> tuple[Any]:
            if not self._rank and isinstance(index, int) and 0 <= index < count:
                return (index,)
            rows = np.asarray(index)
            is_whole = rows.dtype.kind in "iu" and rows.ndim == self._rank and rows.size
            if not is_whole or rows.min() < 0 or rows.max() >= count:
                wanted = "a list of row numbers" if self._rank else "a row number"
                raise ValueError(f"the sampler gave {index!r}, not {wanted} below {count}")
            return (rows.astype(np.int64),)

        return super().pull(map(checked, iterator), keys)


def split(plan: Node, count: int, sizes: object, randomize: bool, seed: int) -> list[Node]:
    """Membership depends on `seed` alone. A part reshuffles if the whole did."""
    if plan.is_sharded or plan.is_endless:
        raise ValueError(
            "split comes before sharding and an endless repeat; "
            "shard a part with part.use_sampler(DistributedSampler(...))"
        )
    key = derive(0, seed, _SPLIT_KEY, _SPLIT_KEY)
    members = permutation(count, key) if randomize else np.arange(count)
    parts = [
        Part(np.sort(rows)) for rows in np.split(members, np.cumsum(_sizes(sizes, count))[:-1])
    ]
    reshuffle = Sampling(shuffle=plan.reshuffles)
    base = below_row_wise(plan)
    if isinstance(base, Read) and all(_keeps_all_rows(stage) for stage in base.stages):
        earlier = [stage for stage in base.stages if isinstance(stage, Part)]
        return [with_base(plan, replace(base, stages=(*earlier, p, reshuffle))) for p in parts]
    chosen = [Sample(Freeze(plan, key), (part,), count) for part in parts]
    return [_over_any(part, reshuffle) if reshuffle.shuffle else part for part in chosen]


def _keeps_all_rows(stage: Stage) -> bool:
    return isinstance(stage, Part) or (isinstance(stage, Sampling) and not stage.num_samples)


def _sizes(sizes: object, count: int) -> list[int]:
    given = check.items("sizes", sizes)
    if all(isinstance(size, Integral) for size in given):
        counts = [check.integer("sizes", size, 1) for size in given]
        if sum(counts) != count:
            raise ValueError(f"sizes add up to {sum(counts)}, and the dataset has {count} rows")
        return counts
    shares = [check.probability("sizes", size) for size in given]
    if not math.isclose(sum(shares), 1, abs_tol=1e-5):
        raise ValueError(f"sizes must add up to 1, not {sum(shares)}")
    counts = [round(share * count) for share in shares]
    excess = sum(counts) - count
    counts[next((i for i, size in enumerate(counts) if size > excess), 0)] -= excess
    if min(counts) < 1:
        raise ValueError(f"sizes {shares} leave a part of the {count} rows empty")
    return counts
