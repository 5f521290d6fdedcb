"""Columns of picture files, and what the datasets that have them share."""

from __future__ import annotations

import hashlib
import os
import struct
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from minddata.core import buffers, check
from minddata.core.arrow import ENCODED_FIELD, ArrowColumn, encoded_images
from minddata.core.column import Column
from minddata.core.errors import DecodeError, ReadError
from minddata.core.roles import EncodedImage, Mask
from minddata.core.typing import Array
from minddata.dataset.cache import cached_if_asked
from minddata.dataset.samplers import Link
from minddata.kernels import headers
from minddata.kernels.decode import Picture, image_format
from minddata.plan.source import Detail
from minddata.sources.base import SourceDataset
from minddata.sources.local_files import why_unreadable
from minddata.sources.raw_reads import fill
from minddata.sources.table import Table, TableColumn, text_array
from minddata.storage.limits import check_record_size
from minddata.storage.named_files import check_link
from minddata.vision import Decode

Decrypt: TypeAlias = Callable[[str], bytes]
Size: TypeAlias = tuple[int, int]
FILE_NAME_COLUMN = "_meta-filename"
PICTURE_SUFFIXES = (
    *b".jpg .jpeg .jpe .jfif .png .bmp .gif .tif .tiff .webp .avif .ppm .pgm .pbm .pnm".split(),
    *b".heic .jxl".split(),  # Decode cannot read these; an error is better than missing samples
)


class PictureFiles:
    """The bytes of a file under `root` for each row.

    The names lie in one buffer: a million Python objects would take several times the memory.
    """

    def __init__(
        self,
        root: Path,
        names: pa.Array | list[str],
        decrypt: Decrypt | None = None,
        mask: Mask | None = None,
        is_listing: bool = False,
    ) -> None:
        """Unless `is_listing`, a dataset's own file gave the names, so their links are checked."""
        self._is_listing = is_listing
        if isinstance(names, list):
            names = buffers.joined_binary(list(map(os.fsencode, names)))
        self._root, self.decrypt = os.path.join(os.fsencode(root), b""), decrypt
        self._names, self._bounds = buffers.binary_parts(names)
        self.field = replace(ENCODED_FIELD, role=EncodedImage(mask))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def path(self, row: int) -> str:
        name = self._names[self._bounds.item(row) : self._bounds.item(row + 1)]
        return os.fsdecode(self._root + name.tobytes())

    def identity(self, detail: Detail) -> object:
        listing = hashlib.sha256(self._names.data)
        for row in range(len(self) if detail is Detail.FILES else 0):
            with suppress(OSError):  # reading will report it, in its turn
                status = os.stat(self.path(row))
                listing.update(b"%d %d " % (status.st_size, status.st_mtime_ns))
        return listing.digest(), self.decrypt

    def take(self, rows: Array) -> ArrowColumn:
        spans = zip(self._bounds[rows].tolist(), self._bounds[rows + 1].tolist(), strict=True)
        all_names = self._names.data
        names = [bytes(all_names[start:stop]) for start, stop in spans]
        paths = [self._root + name for name in names]
        if self.decrypt is None:
            data = self._read(paths)
        else:
            data = buffers.joined_binary([bytes(self.decrypt(os.fsdecode(p))) for p in paths])
        as_text = text_array([name.decode(errors="replace") for name in names])
        return ArrowColumn(encoded_images(data, as_text))

    def _read(self, paths: Sequence[bytes]) -> pa.Array:
        """All files in one buffer, which Arrow takes as it is."""
        try:
            sizes = [os.stat(path).st_size for path in paths]
            check_record_size(max(sizes, default=0), "a file")
            buffer = pa.allocate_buffer(sum(sizes))
            rest = memoryview(buffer).cast("B")
            for path, size in zip(paths, sizes, strict=True):
                if size:  # a pipe has size 0, and opening it would block
                    fill(path, [(0, rest[:size])])
                    if not self._is_listing:
                        check_link(self._root, path, rest[:size])
                rest = rest[size:]
        except OSError as error:
            # The engine puts the image's path before this message, but not the mask's.
            is_mask = self.field != ENCODED_FIELD and error.filename
            where = f"its mask, {os.fsdecode(error.filename)}: " if is_mask else ""
            raise ReadError(where + why_unreadable(error)) from error
        return buffers.binary_array(buffer, np.cumsum(sizes))


class PictureTable(Table):
    """An `image` column and its annotations, which must all be for a picture of one size.

    `sizes` is each row's stated (height, width), with 0 where nothing is stated.
    """

    max_rows_per_read = 256  # file sizes are unknown until they are read

    def __init__(
        self,
        description: str,
        images: PictureFiles,
        annotations: Mapping[str, TableColumn],
        sizes: Array | None = None,
        apply_exif: bool = True,
    ) -> None:
        super().__init__(description, {"image": images, **annotations})
        self._images, self.apply_exif = images, apply_exif
        self._sizes = None if sizes is None else sizes.clip(-1, 2**32).round().astype(np.int64)
        self.pictures = [n for n, each in self._columns.items() if isinstance(each, PictureFiles)]
        self.runs_user_code = images.decrypt is not None

    def origin(self, row: int) -> str:
        return f"{self._images.path(row)}, row {row}"

    def read(self, rows: Array, columns: Sequence[str], keys: Array) -> list[Column]:
        values = super().read(rows, columns, keys)
        pictures = {n: v for n, v in zip(columns, values, strict=True) if n in self.pictures}
        if self._sizes is not None or len(pictures) > 1:
            self._check_sizes(rows, pictures)
        return values

    def _check_sizes(self, rows: Array, pictures: Mapping[str, Column]) -> None:
        stated: list[Size | None] = [None] * len(rows)
        if self._sizes is not None:
            stated = [(h, w) if h and w else None for h, w in self._sizes[rows].tolist()]
        for name, files in reversed(list(pictures.items())):  # a mask annotates its image
            assert isinstance(files, ArrowColumn)
            data, bounds = buffers.binary_parts(files.array.field("bytes"))
            view = data.data
            for at, (start, stop) in enumerate(pairwise(bounds.tolist())):
                if stated[at] or len(pictures) > 1:
                    size = _decoded_size(view[start:stop], self.apply_exif)
                    if size and (expected := stated[at]) and size != expected:
                        raise ReadError(self._mismatch(name, size, expected))
                    stated[at] = stated[at] or size

    def _mismatch(self, name: str, size: Size, stated: Size) -> str:
        message = (
            f"{name!r} decodes to {size[1]}x{size[0]} pixels, "
            f"but its annotation is for {stated[1]}x{stated[0]}"
        )
        if size != stated[::-1]:
            return message
        labelled, option = ("as stored", False) if self.apply_exif else ("upright", True)
        return (
            f"{message}. Swapped sides point to EXIF rotation: if the pictures were labelled "
            f"{labelled}, pass decode=True and apply_exif={option}"
        )


def _decoded_size(data: memoryview, apply_exif: bool) -> Size | None:
    """From the header, where that tells. None for a bad file, which Decode explains better."""
    kind = image_format(data)
    try:
        if kind in (None, "JPEG", "WEBP", "AVIF"):
            picture = Picture(data, apply_exif)
            return picture.height, picture.width
        header = headers.parse(data, str(kind))
    except (DecodeError, LookupError, ValueError, SyntaxError, struct.error):
        return None
    is_turned = apply_exif and header.orientation > 4
    return (header.width, header.height) if is_turned else (header.height, header.width)


def check_decoding(decode: object, decrypt: object, apply_exif: object = True) -> None:
    """Before the slow work of listing files."""
    if decrypt is not None:
        check.function("decrypt", decrypt)
    if check.flag("decode", decode) + check.flag("apply_exif", apply_exif) == 0:
        raise ValueError("apply_exif=False needs decode=True, or a later Decode() would undo it")


class PictureDataset(SourceDataset):
    def __init__(
        self,
        source: PictureTable,
        chain: Sequence[Link],
        num_parallel_workers: int | None,
        cache: object,
        decode: bool,
    ) -> None:
        super().__init__(source, chain, num_parallel_workers)
        for name in source.pictures if decode else ():
            self._plan = self.map(Decode(apply_exif=source.apply_exif), name)._plan
        self._plan = cached_if_asked(self._plan, cache)
