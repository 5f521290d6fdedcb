"""Random pictures, for trying a training script without data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minddata.core import check, memory
from minddata.core.column import Column
from minddata.core.dtype import UINT8, DataType
from minddata.core.keys import derive, keys_at
from minddata.core.layout import HWC
from minddata.core.roles import ClassLabel
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.plan.source import Detail, RowSource
from minddata.sources.base import SourceDataset, sampling_chain


class FakeImageDataset(SourceDataset):
    """`image` (uint8 noise) and `label` (uint32). `base_seed` and a row's number fix both.

    >>> FakeImageDataset(4, (8, 8, 3)).output_shapes()
    [[8, 8, 3], []]
    """

    def __init__(
        self,
        num_images: int = 1000,
        image_size: Sequence[int] = (224, 224, 3),
        num_classes: int = 10,
        base_seed: int = 0,
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        source = _Noise(
            check.integer("num_images", num_images, 1),
            check.integers("image_size", check.items("image_size", image_size), (3,), 1),
            check.integer("num_classes", num_classes, 1, 1 << 20),
            check.integer("base_seed", base_seed, 0),
        )
        super().__init__(source, chain, num_parallel_workers, cache)


class _Noise(RowSource):
    def __init__(self, count: int, shape: tuple[int, ...], classes: int, seed: int) -> None:
        self._count, self._shape, self._classes, self._seed = count, shape, classes, seed
        names = ClassLabel(tuple(map(str, range(classes))), tuple(range(classes)))
        label = Field(DataType("uint32"), (), role=names)
        self.schema = RowSchema([("image", Field(UINT8, shape, HWC)), ("label", label)])

    def __len__(self) -> int:
        return self._count

    def __str__(self) -> str:
        return "fake images"

    def identity(self, detail: Detail) -> object:
        return self._count, self._shape, self._classes, self._seed

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        seeds = keys_at(derive(0, self._seed), rows)
        labels = (seeds % self._classes).astype(np.uint32)
        return [self._images(seeds) if name == "image" else labels for name in columns]

    def _images(self, seeds: Array) -> Array:
        size = math.prod(self._shape)
        images = memory.empty((len(seeds), size), np.dtype(np.uint8))
        for image, seed in zip(images, seeds.tolist(), strict=True):
            image[:] = np.random.SFC64(seed).random_raw(size // 8 + 1).view(np.uint8)[:size]
        return images.reshape(len(seeds), *self._shape)
