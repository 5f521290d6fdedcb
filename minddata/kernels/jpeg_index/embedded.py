"""An index inside its file, as `docs/images.md` describes it. Other decoders pass over it."""

import struct

from xxhash import xxh3_64_intdigest

from minddata.kernels.jpeg import INDEX_MARKER, INDEX_NAME, Jpeg

VERSION = 1
_HEAD = struct.Struct(">BQ")  # the version, and a checksum of the index and what it describes
_NAME_END = 4 + len(INDEX_NAME)
_PER_SEGMENT = 2 + 0xFFFF - _NAME_END


def checksum_of(jpeg: Jpeg) -> int:
    """Of the tables and the scan. The metadata before them is free to change."""
    return xxh3_64_intdigest(jpeg.data[jpeg.tables_at :])


def extract(jpeg: Jpeg, checksum: int) -> bytes | None:
    """The file's own index, unless it is of another version or for other pixels."""
    whole = b"".join([jpeg.data[start + _NAME_END : end] for start, end in jpeg.index_segments])
    head, index = whole[: _HEAD.size], whole[_HEAD.size :]
    return index if head == _head(index, checksum) else None


def embed(jpeg: Jpeg, index: bytes) -> bytes:
    """The file with `index` before its tables, in place of any that it had there."""
    parts: list[bytes | memoryview] = []
    kept_from = 0
    for start, end in jpeg.index_segments:
        parts.append(jpeg.data[kept_from:start])
        kept_from = end
    parts.append(jpeg.data[kept_from : jpeg.tables_at])
    whole = _head(index, checksum_of(jpeg)) + index
    for start in range(0, len(whole), _PER_SEGMENT):
        body = INDEX_NAME + whole[start : start + _PER_SEGMENT]
        parts += struct.pack(">BBH", 0xFF, INDEX_MARKER, 2 + len(body)), body
    return b"".join([*parts, jpeg.data[jpeg.tables_at :]])


def _head(index: bytes, checksum: int) -> bytes:
    return _HEAD.pack(VERSION, xxh3_64_intdigest(index, checksum))
