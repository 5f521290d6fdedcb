"""Finds the files in a tar archive: ustar, with GNU's long names and pax's extended headers.

`tarfile` is ten times slower, and takes a cut or damaged header for the end of the archive.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator

from minddata.core.errors import ReadError
from minddata.sources.records.cursors import Cursor

_BLOCK = 512
_HEADER = struct.Struct("100s24x12s12x8sc100x6s82x155s")
_BLANK_CHECKSUM = 8 * ord(" ")
_ADLER_MODULUS = 65521
_MOST_EXTENSION_BYTES = 1 << 20
_MOST_PADDING_BYTES = 4 << 20
_REGULAR = (b"0", b"\0", b"7")
_FOLDER, _LONG_NAME, _LONG_LINK, _PAX, _GLOBAL_PAX, _SPARSE = b"5", b"L", b"K", b"x", b"g", b"S"
_WITHOUT_DATA = (b"1", b"2", b"3", b"4", b"5", b"6")
_EXTENSIONS = (_LONG_NAME, _LONG_LINK, _PAX, _GLOBAL_PAX)


def is_tar(head: bytes) -> bool:
    return len(head) >= _BLOCK and _is_header(memoryview(head), head[148:156])


def _is_header(block: memoryview, checksum: bytes) -> bool:
    """The checksum adds up the block's bytes, its own as blanks. Adler-32 starts with that sum."""
    total = (zlib.adler32(block[:_BLOCK], 0) & 0xFFFF) - sum(checksum) + _BLANK_CHECKSUM
    stated = _number(checksum)
    return stated > 0 and (total - stated) % _ADLER_MODULUS == 0


def _number(field: bytes) -> int:
    """Negative if it is none."""
    try:
        return int(field.partition(b"\0")[0].strip() or b"0", 8)
    except ValueError:
        return int.from_bytes(field[1:]) if field[0] == 0x80 else -1  # GNU's base 256


def members(cursor: Cursor) -> Iterator[tuple[bytes, int, int, bool]]:
    """The name, start and stop of all but folders, and whether each is a plain file."""
    offset = 0
    extended: dict[bytes, bytes] = {}
    while len(block := cursor.at(offset, _BLOCK)) >= _BLOCK:
        name, size_field, checksum, kind, magic, prefix = _HEADER.unpack_from(block)
        size, start = _number(size_field), offset + _BLOCK
        if size < 0 or not _is_header(block, checksum):
            return _check_end(cursor, offset)
        if kind in _EXTENSIONS:
            extended.update(_extension(cursor, kind, start, size))
        else:
            name = name.partition(b"\0")[0]
            if prefix[0] and magic == b"ustar\0":
                name = prefix.partition(b"\0")[0] + b"/" + name
            if extended:
                name, size, kind = _overridden(extended, name, size, kind, offset)
                extended = {}
            size *= kind not in _WITHOUT_DATA
            if kind != _FOLDER and not name.endswith(b"/"):
                yield name, start, start + size, kind in _REGULAR
        offset = start + size + -size % _BLOCK
    raise ReadError(f"offset {cursor.size()}: the tar ends early, without its closing blocks")


def _check_end(cursor: Cursor, end: int) -> None:
    offset = end
    while rest := cursor.at(offset, 1).tobytes():
        if rest.strip(b"\0"):
            if offset == end and any(rest[:_BLOCK]):
                raise ReadError(f"offset {end}: the header is damaged, or this is no tar")
            raise ReadError(f"offset {end}: data follows the tar's end; it is damaged or joined")
        offset += len(rest)
        if offset - end > _MOST_PADDING_BYTES:
            raise ReadError(
                f"offset {end}: over 4 MiB of zeros follow; the tar is damaged, or its download "
                "did not finish"
            )


def _extension(cursor: Cursor, kind: bytes, start: int, size: int) -> dict[bytes, bytes]:
    """What an extra header says of the next member."""
    if size > _MOST_EXTENSION_BYTES:
        raise ReadError(f"offset {start}: an extended header of {size} bytes is over 1 MiB")
    data = cursor.at(start, size)[:size].tobytes()
    if kind == _LONG_NAME:
        return {b"path": data.partition(b"\0")[0]}
    entries, at = {}, 0
    while kind == _PAX and at < len(data):  # each is "<length> <key>=<value>\n"
        digits = data[at : at + 9].partition(b" ")[0]
        stop = at + int(digits) if digits.isdigit() else at
        key, equals, value = data[at + len(digits) + 1 : stop].partition(b"=")
        if stop > len(data) or not equals or not value.endswith(b"\n"):
            raise ReadError(f"offset {start}: the extended header is damaged")
        if key in (b"path", b"size"):
            entries[key] = value[:-1]
        elif key.startswith(b"GNU.sparse."):
            entries[b"path" if key.endswith(b".name") else b"sparse"] = value[:-1]
        at = stop
    return entries


def _overridden(
    extended: dict[bytes, bytes], name: bytes, size: int, kind: bytes, offset: int
) -> tuple[bytes, int, bytes]:
    if (digits := extended.get(b"size")) is not None:
        if not digits.isdigit() or len(digits) > 18:
            raise ReadError(f"offset {offset}: the extended header's size is damaged")
        size = int(digits)
    return extended.get(b"path", name), size, _SPARSE if b"sparse" in extended else kind
