"""MNIST and its look-alikes: IDX files, plain or gzipped."""

from __future__ import annotations

import gzip
import math
import re
import struct
import zlib
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from minddata.core.errors import ReadError
from minddata.core.layout import HWC
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.sources import local_files
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.classes import numbered_classes
from minddata.sources.local_files import FilePath
from minddata.sources.table import Dense, Table

_PREFIXES = {"test": "t10k", "train": "train"}
_GZIP = b"\x1f\x8b"
_MAX_DEFLATE_RATIO = 1032
_CHUNK_BYTES = 1 << 20


class MnistDataset(SourceDataset):
    """`image` (uint8, (28, 28, 1)) and `label` (uint32) from `train-images-idx3-ubyte` and its kin.

    `usage` is "train", "test" or "all" (the default: test rows, then training rows).
    """

    _class_names: ClassVar[list[str]] = list("0123456789")

    def __init__(
        self,
        dataset_dir: FilePath,
        usage: str | None = None,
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
        root = local_files.existing_folder("dataset_dir", dataset_dir)
        images, labels = _read_splits(root, local_files.splits_of(usage))
        are_named = labels.max(initial=0) < len(self._class_names)
        classes = numbered_classes(self._class_names) if are_named else None
        columns = {
            "image": Dense(images[..., None], layout=HWC),
            "label": Dense(labels.astype(np.uint32), classes),
        }
        super().__init__(Table(f"MNIST {root}", columns), chain, num_parallel_workers, cache)


class FashionMnistDataset(MnistDataset):
    """As `MnistDataset`, with the names of ten kinds of clothing."""

    _class_names: ClassVar[list[str]] = [
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]


class KMnistDataset(MnistDataset):
    """As `MnistDataset`, with the names of ten hiragana."""

    _class_names: ClassVar[list[str]] = "o ki su tsu na ha ma ya re wo".split()  # noqa: SIM905


def _read_splits(root: Path, splits: tuple[str, ...]) -> tuple[Array, Array]:
    names = local_files.visible_names(root)
    images, labels = [], []
    for prefix in sorted(_PREFIXES[split] for split in splits):
        stems = f"{prefix}-images-idx3-ubyte", f"{prefix}-labels-idx1-ubyte"
        image_file, label_file = found = [_find(root, names, stem) for stem in stems]
        if image_file and label_file:
            labels.append(_read_idx(label_file, 1))
            images.append(_read_idx(image_file, 3, len(labels[-1])))
            if len(images[-1]) != len(labels[-1]):
                raise ReadError(
                    f"{image_file} has {len(images[-1])} images, "
                    f"and {label_file} has {len(labels[-1])} labels"
                )
        elif any(found):
            raise ValueError(
                f"{image_file or label_file} has no {stems[found.index(None)]} with it"
            )
    if not images:
        raise ValueError(f"{root} has no {stems[0]}, plain or .gz; it has {names[:8]}")
    if images[0].shape[1:] != images[-1].shape[1:]:
        raise ReadError(f"{root}: the test and training images differ in size")
    return np.concatenate(images) if len(images) > 1 else images[0], np.concatenate(labels)


def _find(root: Path, names: list[str], stem: str) -> Path | None:
    """The plain file before the gzipped one. Some unpackers turn the dash before idx into a dot."""
    pattern = re.compile(stem.replace("-idx", "[-.]idx") + r"(\.gz)?", re.IGNORECASE)
    paths = [root / name for name in sorted(filter(pattern.fullmatch, names), key=len)]
    return next((path for path in paths if path.is_file()), None)


def _read_idx(path: Path, rank: int, labels: int = 0) -> Array:
    with local_files.reading(path), path.open("rb") as stored:
        is_gzipped = stored.peek(2).startswith(_GZIP)
        room = path.stat().st_size * (_MAX_DEFLATE_RATIO if is_gzipped else 1)
        try:
            file = gzip.GzipFile(fileobj=stored) if is_gzipped else stored
            shape = _shape(file, rank, labels)
            if is_gzipped and settings.max_record_bytes < math.prod(shape) <= room:
                raise ValueError(
                    f"it inflates to {math.prod(shape)} bytes, over the limit of "
                    f"{settings.max_record_bytes}. If it is real, unpack it"
                )
            return _values(file, shape, room)
        except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ReadError(f"{path}, by byte {stored.tell()}: {error}") from error


def _shape(file: Any, rank: int, labels: int) -> tuple[int, ...]:
    header = file.read(4 + 4 * rank)
    if len(header) < 4 + 4 * rank or header[:4] != bytes([0, 0, 8, rank]):
        raise ValueError(f"not an IDX file of {rank}-D bytes; it starts with {header!r}")
    count, *sides = struct.unpack(f">{rank}I", header[4:])
    counts_pixels = count == labels * math.prod(sides)  # as Datumaro writes it
    return labels if counts_pixels else count, *sides


def _values(file: Any, shape: tuple[int, ...], room: int) -> Array:
    wrong_size = f"its header states {'x'.join(map(str, shape))} bytes, but the file"
    if math.prod(shape) > room:
        raise ValueError(f"{wrong_size} is too short for that")
    values = np.empty(math.prod(shape), np.uint8)
    for start in range(0, len(values), _CHUNK_BYTES):
        chunk = values[start : start + _CHUNK_BYTES]
        if file.readinto(chunk) < len(chunk):
            raise ValueError(f"{wrong_size} is too short for that")
    if file.read(1):  # reaching the end also makes gzip compare its checksum
        raise ValueError(f"{wrong_size} goes on after them")
    return values.reshape(shape)
