"""CIFAR-10 and CIFAR-100, in their binary version."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import cv2
import numpy as np

from minddata.core.errors import ReadError
from minddata.core.layout import HWC
from minddata.core.roles import ClassLabel
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache
from minddata.sources import local_files
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.sources.classes import numbered_classes
from minddata.sources.local_files import FilePath
from minddata.sources.table import Dense, Table, TableColumn

_SIDE = 32
_PLANE = _SIDE * _SIDE
_CHUNK_RECORDS = 256


@dataclass(frozen=True)
class _Label:
    column: str
    classes: int
    names_file: str

    def names(self, root: Path) -> ClassLabel | None:
        path = root / self.names_file
        if not path.is_file():
            return None
        names = [line for _, line in local_files.text_lines(path)]
        if len(names) != self.classes:
            raise ReadError(f"{path} has {len(names)} class names, not {self.classes}")
        return numbered_classes(names)


@dataclass(frozen=True)
class _Format:
    """A record is one byte for each label, then a red, a green and a blue plane."""

    name: str
    files: dict[str, list[str]]
    labels: tuple[_Label, ...]

    def find(self, root: Path, splits: tuple[str, ...]) -> list[Path]:
        present = {name.lower(): name for name in local_files.visible_names(root)}
        found: list[str] = []
        for split in splits:
            absent = [name for name in self.files[split] if name not in present]
            found += (name for name in self.files[split] if name in present)
            if 0 < len(absent) < len(self.files[split]):
                raise ReadError(f"{root} lacks {', '.join(absent)}; unpack {self.name} again")
        if found:
            return [root / present[name] for name in sorted(found)]
        if any(re.fullmatch(r"(batches\.)?meta|(data|test)_batch(_\d)?", n) for n in present):
            raise ValueError(
                f"{root} holds the Python version of {self.name}. Those files are pickles, which "
                "can run code; download the binary version"
            )
        raise ValueError(
            f"{root} has no {self.files[splits[0]][0]}; it has {list(present.values())[:8]}"
        )

    def read(self, root: Path, paths: list[Path]) -> Table:
        counts = list(map(self._count, paths))
        pixels = np.empty((sum(counts), _PLANE, 3), np.uint8)
        labels = np.empty((sum(counts), len(self.labels)), np.uint8)
        start = 0
        for path, count in zip(paths, counts, strict=True):
            self._fill(path, pixels[start : start + count], labels[start : start + count])
            start += count
        columns: dict[str, TableColumn] = {
            "image": Dense(pixels.reshape(-1, _SIDE, _SIDE, 3), layout=HWC)
        }
        for label, values in zip(self.labels, labels.T, strict=True):
            columns[label.column] = Dense(values.astype(np.uint32), label.names(root))
        return Table(f"{self.name} {root}", columns)

    @property
    def _record_bytes(self) -> int:
        return len(self.labels) + 3 * _PLANE

    def _count(self, path: Path) -> int:
        with local_files.reading(path):
            count, rest = divmod(path.stat().st_size, self._record_bytes)
        if rest or not count:
            raise ReadError(
                f"{self._place(path, count)}: the file ends after {rest} of this record's "
                f"{self._record_bytes} bytes; it is cut, or is not {self.name}"
            )
        return count

    def _place(self, path: Path, record: int) -> str:
        return f"{path}, record {record} at byte {record * self._record_bytes}"

    def _fill(self, path: Path, pixels: Array, labels: Array) -> None:
        chunk = np.empty((_CHUNK_RECORDS, self._record_bytes), np.uint8)  # stays in the CPU's cache
        with local_files.reading(path), path.open("rb") as file:
            for start in range(0, len(pixels), _CHUNK_RECORDS):
                records, span = chunk[: len(pixels) - start], slice(start, start + _CHUNK_RECORDS)
                if file.readinto(records.data) < records.size:
                    raise ReadError(
                        f"{self._place(path, start)}: the file shrank while it was read"
                    )
                labels[span] = records[:, : len(self.labels)]
                cv2.merge(np.split(records[:, len(self.labels) :], 3, axis=1), pixels[span])
        for label, values in zip(self.labels, labels.T, strict=True):
            if values.max() >= label.classes:
                record = int(np.argmax(values >= label.classes))
                raise ReadError(
                    f"{self._place(path, record)}: {label.column} is {values[record]}, but there "
                    f"are {label.classes} classes; the file is damaged, or is not {self.name}"
                )


class _CifarDataset(SourceDataset):
    _format: ClassVar[_Format]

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
        paths = self._format.find(root, local_files.splits_of(usage))
        super().__init__(self._format.read(root, paths), chain, num_parallel_workers, cache)


class Cifar10Dataset(_CifarDataset):
    """`image` (uint8, (32, 32, 3)) and `label` (uint32) from `data_batch_1.bin` and its kin.

    `usage` is "train", "test" or "all" (the default: training rows, then test rows).
    """

    _format = _Format(
        "CIFAR-10",
        {"train": [f"data_batch_{n}.bin" for n in range(1, 6)], "test": ["test_batch.bin"]},
        (_Label("label", 10, "batches.meta.txt"),),
    )


class Cifar100Dataset(_CifarDataset):
    """`image` (uint8, (32, 32, 3)), `coarse_label` and `fine_label` (uint32) from `train.bin`.

    `usage` is "train", "test" or "all" (the default: the rows of `test.bin` come first).
    """

    _format = _Format(
        "CIFAR-100",
        {"train": ["train.bin"], "test": ["test.bin"]},
        (
            _Label("coarse_label", 20, "coarse_label_names.txt"),
            _Label("fine_label", 100, "fine_label_names.txt"),
        ),
    )
