"""A folder of class folders."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers, check
from minddata.core.roles import ClassLabel
from minddata.dataset.cache import DatasetCache
from minddata.kernels.decode import SIGNATURE_BYTES, image_format
from minddata.sources import local_files
from minddata.sources.base import sampling_chain
from minddata.sources.classes import given_classes, numbered_classes
from minddata.sources.picture_files import (
    PICTURE_SUFFIXES,
    PictureDataset,
    PictureFiles,
    PictureTable,
    check_decoding,
)
from minddata.sources.table import Dense


class ImageFolderDataset(PictureDataset):
    """`image` (encoded, 1-D uint8) and `label` (int32) from `dataset_dir/<class>/**/<picture>`.

    Classes sort as text, unless `class_indexing` names and numbers them. Hidden files and folders
    are left out. Without `extensions`, a file counts if its name or its first bytes are a
    picture's. `decrypt` takes a file's path and returns its bytes.
    """

    def __init__(
        self,
        dataset_dir: str | os.PathLike[str],
        num_samples: int | None = None,
        num_parallel_workers: int | None = None,
        shuffle: bool | None = None,
        sampler: Any = None,
        extensions: Sequence[str] | None = None,
        class_indexing: Mapping[str, int] | None = None,
        decode: bool = False,
        num_shards: int | None = None,
        shard_id: int | None = None,
        cache: DatasetCache | None = None,
        decrypt: Callable[[str], bytes] | None = None,
        *,
        shard: str | None = None,
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(
            sampler, shuffle, num_samples, num_shards, shard_id, shard, shard_tail
        )
        check_decoding(decode, decrypt)
        root = local_files.existing_folder("dataset_dir", dataset_dir)
        classes, search = _classes(root, class_indexing), _search(extensions, decrypt)
        folders, labels = zip(
            *sorted(zip(classes.names, classes.indices, strict=True)), strict=True
        )
        names = [search.in_class(root, folder) for folder in folders]
        counts = list(map(len, names))
        if not sum(counts):
            raise _no_pictures(root)
        source = PictureTable(
            f"image folder {root}",
            PictureFiles(root, pa.concat_arrays(names), decrypt, is_listing=True),
            {"label": Dense(np.repeat(np.array(labels, np.int32), counts), classes)},
        )
        super().__init__(source, chain, num_parallel_workers, cache, decode)


def _no_pictures(root: Path) -> ValueError:
    return ValueError(f"{root} has no pictures in class folders, like {root}/dog/1.jpg")


def _classes(root: Path, class_indexing: Mapping[str, int] | None) -> ClassLabel:
    with os.scandir(root) as entries:
        names = [entry.name for entry in entries if entry.is_dir()]
    found = sorted(name for name in names if local_files.is_visible(os.fsencode(name)))
    if given := given_classes(class_indexing, -np.iinfo(np.int32).max):
        if not set(given.names) & set(found):
            raise ValueError(
                f"{root} has none of the folders in class_indexing; it has {found[:5]}"
            )
        return given
    if not found:
        raise _no_pictures(root)
    if all(name.isdecimal() for name in found) and found != sorted(found, key=int):
        warnings.warn(
            f"the class folders of {root} sort as text, so '10' comes before '2'. For labels that "
            "equal the names, pass class_indexing={name: int(name) for name in names}",
            stacklevel=3,
        )
    return numbered_classes(found)


@dataclass(frozen=True)
class _Search:
    suffixes: tuple[bytes, ...]
    looks_inside: bool = False
    """Whether a file with another suffix counts if it starts as a picture does."""

    def in_class(self, root: Path, name: str) -> pa.Array:
        """The sorted paths, from `root`, of a class's pictures."""
        folder, top = os.fsencode(root / name), frozenset([os.stat(root)[1:3]])
        names = self._below(folder, top) if os.path.isdir(folder) else []
        names.sort()
        prefix = os.fsencode(name) + b"/"
        ends = np.cumsum(np.fromiter(map(len, names), np.int64, len(names)) + len(prefix))
        return buffers.binary_array(pa.py_buffer(prefix + prefix.join(names)), ends)

    def _below(self, folder: bytes, above: frozenset[tuple[float, ...]]) -> list[bytes]:
        identity = os.stat(folder)[1:3]  # inode and device
        if identity in above:  # a link back up the tree
            return []
        names, subfolders = [], []
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir():
                    subfolders.append(entry.name)
                else:
                    names.append(entry.name)
        if not self._all_alike(names):
            names = [name for name in names if self._is_wanted(folder, name)]
        for name in filter(local_files.is_visible, subfolders):
            inner = self._below(os.path.join(folder, name), above | {identity})
            names += map((name + b"/").__add__, inner)
        return names

    def _all_alike(self, names: list[bytes]) -> bool:
        """Whether all are visible, with one wanted suffix. Most folders need no other test."""
        suffix = os.path.splitext(names[0])[1] if names else b""
        joined = b"/".join([b"", *names, b""])
        return (
            suffix.lower() in PICTURE_SUFFIXES
            and suffix.lower().endswith(self.suffixes)
            and joined.count(suffix + b"/") == len(names)
            and b"/." not in joined
        )

    def _is_wanted(self, folder: bytes, name: bytes) -> bool:
        return local_files.is_visible(name) and (
            name.lower().endswith(self.suffixes)
            or (self.looks_inside and _is_picture(os.path.join(folder, name)))
        )


def _search(extensions: object, decrypt: object) -> _Search:
    if extensions:
        chosen = check.names("extensions", extensions)
        return _Search(tuple(b"." + os.fsencode(each.lstrip(".")).lower() for each in chosen))
    if decrypt is not None:  # neither names nor bytes tell what an encrypted file holds
        return _Search((b"",))
    return _Search(PICTURE_SUFFIXES, looks_inside=True)


def _is_picture(path: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return image_format(file.read(SIGNATURE_BYTES)) is not None
