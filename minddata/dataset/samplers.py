"""The public samplers. Each describes stages of `minddata.order`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minddata.core import check
from minddata.core.typing import Array
from minddata.order.launchers import chosen_shard
from minddata.order.sampling import Sampling, Shuffle, Stage, shuffles
from minddata.order.stages import Drawn, From, Listed


class Indices(NamedTuple):
    """A user's iterable, to be run in each epoch."""

    iterable: Iterable[Any]
    num_samples: int | None = None


Link: TypeAlias = "Stage | Indices | PKSampler"


class Sampler:
    """Subclass it with an `__iter__` that yields row numbers below `self.dataset_size`."""

    dataset_size = 0
    num_samples: int | None = None
    _child: Any = None

    def __init__(self, num_samples: int | None = None) -> None:
        if num_samples is not None:
            self.num_samples = check.integer("num_samples", num_samples, 0) or None

    def __iter__(self) -> Iterator[int]:
        raise TypeError(
            f"{type(self).__name__} has no __iter__; pass a built-in sampler to a source"
        )

    def add_child(self, sampler: Any) -> None:
        """Sample from the rows that `sampler` gives, in place of the source's."""
        links(sampler)
        self._child = sampler

    def get_child(self) -> Any:
        return self._child

    def get_num_samples(self) -> int | None:
        """How many rows this gives, if that does not depend on the source."""
        below = self._child.get_num_samples() if isinstance(self._child, Sampler) else None
        return min(filter(None, [self.num_samples, self._count_of(below)]), default=None)

    def _count_of(self, count: int | None) -> int | None:
        return count

    def _links(self) -> list[Link]:
        if type(self).__iter__ is Sampler.__iter__:
            raise TypeError(f"the sampler {type(self).__name__} needs an __iter__ method")
        return [Indices(self, self.num_samples)]


def links(sampler: object) -> list[Link]:
    """A sampler and its children as a chain, the innermost first."""
    if isinstance(sampler, Sampler):
        child = sampler.get_child()
        return [*([] if child is None else links(child)), *sampler._links()]
    if isinstance(sampler, list | tuple | range | np.ndarray):
        return [Listed(_row_numbers("sampler", sampler))]
    if isinstance(sampler, Iterable) and not isinstance(sampler, str | bytes):
        return [Indices(sampler)]
    raise TypeError(f"sampler must be a Sampler or an iterable of row numbers, not {sampler!r}")


def _row_numbers(name: str, values: Any) -> Array:
    rows = np.array(values if isinstance(values, Sequence | np.ndarray) else list(values))
    if rows.ndim != 1 or (rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0)):
        raise ValueError(f"{name} must hold row numbers, from 0 up")
    return rows.astype(np.int64)


class SequentialSampler(Sampler):
    def __init__(self, start_index: int | None = None, num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.start_index = check.integer("start_index", start_index or 0, 0)

    def _count_of(self, count: int | None) -> int | None:
        return count and count - self.start_index

    def _links(self) -> list[Link]:
        start: list[Link] = [From(self.start_index)] if self.start_index else []
        return [*start, Sampling(False, self.num_samples)]


class RandomSampler(Sampler):
    """A shuffle, or with `replacement` independent draws, which may outnumber the rows."""

    def __init__(
        self,
        replacement: bool = False,
        num_samples: int | None = None,
        shuffle: Shuffle = Shuffle.GLOBAL,
    ) -> None:
        super().__init__(num_samples)
        self.replacement = check.flag("replacement", replacement)
        if not shuffles(shuffle):
            raise ValueError("a RandomSampler always shuffles; use SequentialSampler")

    def _links(self) -> list[Link]:
        if self.replacement:
            return [Drawn(None, self.num_samples, replacement=True)]
        return [Sampling(True, self.num_samples)]


class SubsetSampler(Sampler):
    _shuffles = False

    def __init__(self, indices: Iterable[int], num_samples: int | None = None) -> None:
        super().__init__(num_samples)
        self.indices = _row_numbers("indices", indices)

    def _count_of(self, count: int | None) -> int | None:
        return len(self.indices)

    def _links(self) -> list[Link]:
        return [Listed(self.indices), Sampling(self._shuffles, self.num_samples)]


class SubsetRandomSampler(SubsetSampler):
    _shuffles = True


class WeightedRandomSampler(Sampler):
    """Row `i` is drawn in proportion to `weights[i]`."""

    def __init__(
        self, weights: Sequence[float], num_samples: int | None = None, replacement: bool = True
    ) -> None:
        super().__init__(num_samples)
        self.replacement = check.flag("replacement", replacement)
        self.weights = np.array(weights, np.float64)
        if self.weights.ndim != 1 or not (
            0 < self.weights.sum() < np.inf and self.weights.min() >= 0
        ):
            raise ValueError("weights must be finite numbers, none negative and not all zero")

    def _links(self) -> list[Link]:
        return [Drawn(self.weights, self.num_samples, self.replacement)]


class PKSampler(Sampler):
    """`num_val` rows of each class, or of `num_class` classes, class by class."""

    def __init__(
        self,
        num_val: int,
        num_class: int | None = None,
        shuffle: bool = False,
        class_column: str = "label",
        num_samples: int | None = None,
    ) -> None:
        super().__init__(num_samples)
        self.num_val = check.integer("num_val", num_val, 1)
        self.num_class = None if num_class is None else check.integer("num_class", num_class, 1)
        self.shuffle = check.flag("shuffle", shuffle)
        (self.class_column,) = check.names("class_column", [class_column])

    def _count_of(self, count: int | None) -> int | None:
        return None

    def _links(self) -> list[Link]:
        return [self, Sampling(False, self.num_samples)]


class DistributedSampler(Sampler):
    """One rank's share. With an `offset`, that rank gets the first row, and none is padded."""

    def __init__(
        self,
        num_shards: int | None = None,
        shard_id: int | None = None,
        shuffle: bool = True,
        num_samples: int | None = None,
        offset: int = -1,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        super().__init__(num_samples)
        count, rank = chosen_shard(shard, num_shards, shard_id)
        self.num_shards = num_shards = check.integer("num_shards", count, 1)
        self.shard_id = shard_id = check.integer("shard_id", rank, 0, num_shards - 1)
        if check.integer("offset", offset, -1, num_shards) >= 0:
            shard_id = (shard_id - offset) % num_shards
            shard_tail = "exact" if shard_tail == "pad" else shard_tail
        self._sampling = Sampling.of(shuffle, num_samples, num_shards, shard_id, shard_tail)

    def _count_of(self, count: int | None) -> int | None:
        return count and self._sampling.length(count)

    def _links(self) -> list[Link]:
        return [self._sampling]
