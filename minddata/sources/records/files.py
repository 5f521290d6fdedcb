"""Files of records, plain or compressed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from minddata.core.errors import ReadError
from minddata.core.parallel import in_parallel
from minddata.core.settings import settings
from minddata.core.typing import Array
from minddata.sources.records.cursors import Cursor, InflatingCursor, Marks, PlainCursor
from minddata.storage.limits import check_record_size
from minddata.storage.locations import Location

T = TypeVar("T")

_HEAD_BYTES = 512
_GROUP_BYTES = 2 << 20
_LEAST_GROUP_BYTES = 256
_GROUPS_PER_SHUFFLE = 512
_MOST_MARKS = 8192
_UNREADABLE = {
    b"BZh": "bzip2",
    b"\xfd7zXZ\0": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"PK\3\4": "zip",
}


class RecordFile:
    """Offsets count in the contents, which for a compressed file are the inflated bytes."""

    def __init__(self, location: Location, compression: str = "", total_bytes: int = 0) -> None:
        """`total_bytes` is the size of the whole dataset, whose files share the marks."""
        self.location, self.compression = location, compression
        share = settings.shuffle_bytes // _GROUPS_PER_SHUFFLE
        self._group_bytes = max(min(share, _GROUP_BYTES), _LEAST_GROUP_BYTES)
        self._marks = Marks(self._group_bytes, total_bytes // _MOST_MARKS) if compression else None

    def __str__(self) -> str:
        return str(self.location)

    @property
    def has_row_access(self) -> bool:
        return not (self.compression or self.location.is_remote)

    @contextmanager
    def cursor(self, offset: int = 0, read_ahead: bool = True) -> Iterator[Cursor]:
        with self.location.unchanged(), self.location.open(read_ahead) as file:
            if self._marks is None:
                yield PlainCursor(file, self.location.size)
            else:
                yield InflatingCursor(file, self._marks, offset)

    def read(self, start: int, stop: int) -> Array:
        with self.cursor(start, read_ahead=bool(self.compression)) as cursor:
            data = cursor.at(start, stop - start)[: stop - start]
        if len(data) < stop - start:
            raise ReadError("the file shrank while it was read")
        return np.frombuffer(data, np.uint8)

    def group_of(self, offsets: Array) -> Array:
        """Records whose offsets get the same number are best read together."""
        if self._marks is None:
            return offsets // self._group_bytes
        return np.searchsorted(self._marks.positions, offsets, "right")


def scan_files(
    locations: Sequence[Location],
    is_plain: Callable[[bytes], bool],
    scan: Callable[[Cursor], T],
) -> tuple[list[RecordFile], list[T]]:
    """Each file, with what `scan` finds in it. `is_plain` knows the format by its first bytes."""
    total = sum(location.size for location in locations)
    found: dict[int, tuple[RecordFile, T]] = {}

    def work(start: int, stop: int) -> None:
        for number in range(start, stop):
            location = locations[number]
            with naming(location):
                head = location.read(0, _HEAD_BYTES)
                file = RecordFile(location, "" if is_plain(head) else _compression(head), total)
                with file.cursor() as cursor:
                    found[number] = file, scan(cursor)

    in_parallel(work, len(locations), total)
    ordered = [found[number] for number in range(len(locations))]
    return [file for file, _ in ordered], [result for _, result in ordered]


def _compression(head: bytes) -> str:
    if head.startswith(b"\x1f\x8b"):
        return "GZIP"
    # RFC 1950: the deflate method, a window of at most 32 KiB, and a check on both bytes.
    if len(head) > 1 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0:
        return "ZLIB"
    for start, name in _UNREADABLE.items():
        if head.startswith(start):
            raise ReadError(f"this is a {name} file; unpack it, or compress it with gzip")
    return ""


@contextmanager
def naming(where: object) -> Iterator[None]:
    """Puts a place in front of the errors of reading."""
    try:
        yield
    except (ReadError, OSError) as error:
        joint = "," if str(error).startswith("offset ") else ":"
        raise ReadError(f"{where}{joint} {error}") from error


def check_record(size: int, offset: int) -> None:
    if size > settings.max_record_bytes:  # spares each record the message's cost
        check_record_size(size, f"offset {offset}: a record")
