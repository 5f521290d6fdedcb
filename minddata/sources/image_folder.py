"""A folder of class folders."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core import buffers, check
from minddata.core.arrow import ENCODED_FIELD, ArrowColumn, encoded_images
from minddata.core.column import Column
from minddata.core.dtype import DataType
from minddata.core.errors import ReadError
from minddata.core.roles import ClassLabel
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Array
from minddata.dataset.cache import DatasetCache, cached_if_asked
from minddata.kernels.decode import SIGNATURE_BYTES, image_format
from minddata.plan.source import Detail, RowSource
from minddata.sources.base import SourceDataset, sampling_chain
from minddata.vision import Decode

_IMAGE_SUFFIXES = (
    *b".jpg .jpeg .jpe .jfif .png .bmp .gif .tif .tiff .webp .avif .ppm .pgm .pbm .pnm".split(),
    *b".heic .jxl".split(),  # Decode cannot read these; an error is better than missing samples
)
_JUNK = frozenset([b"__MACOSX", b"Thumbs.db", b"desktop.ini"])


class ImageFolderDataset(SourceDataset):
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
        shard_tail: str = "pad",
    ) -> None:
        chain = sampling_chain(sampler, shuffle, num_samples, num_shards, shard_id, shard_tail)
        if decrypt is not None:
            check.function("decrypt", decrypt)
        root = Path(dataset_dir).expanduser().absolute()
        if not root.is_dir():
            raise ValueError(f"dataset_dir {str(dataset_dir)!r} is not a folder")
        source = _ImageFolder(
            root, _classes(root, class_indexing), _filter(extensions, decrypt), decrypt
        )
        super().__init__(source, chain, num_parallel_workers)
        if check.flag("decode", decode):
            self._plan = self.map(Decode(), "image")._plan
        self._plan = cached_if_asked(self._plan, cache)


def _is_visible(name: bytes) -> bool:
    return not name.startswith(b".") and name not in _JUNK


def _classes(root: Path, class_indexing: Mapping[str, int] | None) -> ClassLabel:
    found = sorted(
        e.name for e in os.scandir(root) if _is_visible(os.fsencode(e.name)) and e.is_dir()
    )
    if class_indexing:
        if not isinstance(class_indexing, Mapping):
            raise TypeError(f"class_indexing must map names to numbers, not {class_indexing!r}")
        names = check.names("class_indexing", list(class_indexing))
        limit = np.iinfo(np.int32).max
        numbers = [check.integer("class_indexing", class_indexing[n], -limit, limit) for n in names]
        if not set(names) & set(found):
            raise ValueError(
                f"{root} has none of the folders in class_indexing; it has {found[:5]}"
            )
        return ClassLabel(names, tuple(numbers))
    if all(name.isdecimal() for name in found) and found != sorted(found, key=int):
        warnings.warn(
            f"the class folders of {root} sort as text, so '10' comes before '2'. For labels that "
            "equal the names, pass class_indexing={name: int(name) for name in names}",
            stacklevel=3,
        )
    return ClassLabel(tuple(found), tuple(range(len(found))))


def _filter(extensions: object, decrypt: object) -> Callable[[os.DirEntry[bytes]], bool]:
    if extensions:
        chosen = check.names("extensions", extensions)
        suffixes = tuple(b"." + os.fsencode(each.lstrip(".")).lower() for each in chosen)
        return lambda entry: entry.name.lower().endswith(suffixes)
    if decrypt is not None:  # neither names nor bytes tell what an encrypted file holds
        return lambda entry: True
    return lambda entry: entry.name.lower().endswith(_IMAGE_SUFFIXES) or _is_picture(entry)


def _is_picture(entry: os.DirEntry[bytes]) -> bool:
    if not entry.is_file():
        return False
    with open(entry.path, "rb") as file:
        return image_format(file.read(SIGNATURE_BYTES)) is not None


def _files(
    folder: bytes, wanted: Callable[[os.DirEntry[bytes]], bool], above: frozenset[bytes]
) -> Iterator[bytes]:
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if _is_visible(entry.name):
                if entry.is_dir():
                    yield from _files(entry.path, wanted, above | {real})
                elif wanted(entry):
                    yield entry.path


class _ImageFolder(RowSource):
    max_rows_per_read = 256  # file sizes are unknown until they are read

    def __init__(
        self,
        root: Path,
        classes: ClassLabel,
        wanted: Callable[[os.DirEntry[bytes]], bool],
        decrypt: Callable[[str], bytes] | None,
    ) -> None:
        self._root, self._decrypt = os.path.join(os.fsencode(root), b""), decrypt
        self.runs_user_code = decrypt is not None
        label = Field(DataType("int32"), (), role=classes)
        self.schema = RowSchema([("image", ENCODED_FIELD), ("label", label)])
        names, labels = [], []
        top = frozenset([os.path.realpath(self._root)])
        for name, index in sorted(zip(classes.names, classes.indices, strict=True)):
            folder = self._root + os.fsencode(name)
            paths = sorted(_files(folder, wanted, top)) if os.path.isdir(folder) else []
            names.append(buffers.joined_binary([path[len(self._root) :] for path in paths]))
            labels.append(np.full(len(paths), index, np.int32))
        if not sum(map(len, names)):
            raise ValueError(f"{root} has no pictures in class folders, like {root}/dog/1.jpg")
        # One buffer for all names: a million Python objects would take several times the memory.
        self._names, self._bounds = buffers.binary_parts(pa.concat_arrays(names))
        self._labels = np.concatenate(labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __str__(self) -> str:
        return f"image folder {os.fsdecode(self._root)}"

    def origin(self, row: int) -> str:
        return f"{os.fsdecode(self._root + self._name(row))}, row {row}"

    def identity(self, detail: Detail) -> object:
        listing = hashlib.sha256(self._names.data)
        for row in range(len(self) if detail is Detail.FILES else 0):
            with suppress(OSError):  # reading will report it, in its turn
                status = os.stat(self._root + self._name(row))
                listing.update(b"%d %d " % (status.st_size, status.st_mtime_ns))
        return listing.digest(), self._labels, self.schema["label"].role, self._decrypt

    def _name(self, row: int) -> bytes:
        return self._names[self._bounds.item(row) : self._bounds.item(row + 1)].tobytes()

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        return [self._images(rows) if name == "image" else self._labels[rows] for name in columns]

    def _images(self, rows: Array) -> Column:
        names = [self._name(row) for row in rows.tolist()]
        paths = [self._root + name for name in names]
        if self._decrypt is None:
            data = _read_files(paths)
        else:
            data = buffers.joined_binary([bytes(self._decrypt(os.fsdecode(p))) for p in paths])
        as_text = buffers.joined_binary([name.decode(errors="replace").encode() for name in names])
        return ArrowColumn(encoded_images(data, as_text.view(pa.string())))


def _read_files(paths: Sequence[bytes]) -> pa.Array:
    """All files in one buffer, which Arrow takes as it is."""
    try:
        sizes = [os.stat(path).st_size for path in paths]
        buffer = pa.allocate_buffer(sum(sizes))
        rest = memoryview(buffer)
        for path, size in zip(paths, sizes, strict=True):
            if size:  # a pipe has size 0, and opening it would block
                with open(path, "rb", buffering=0) as file:
                    _fill(file.readinto, rest[:size])
            rest = rest[size:]
    except OSError as error:
        raise ReadError(f"the file cannot be read: {error.strerror}") from error
    return buffers.binary_array(buffer, np.cumsum(sizes))


def _fill(read_into: Callable[[memoryview], int | None], target: memoryview) -> None:
    while len(target):
        if not (count := read_into(target)):
            raise ReadError("the file shrank while it was read")
        target = target[count:]
