"""TFRecord's framing, and the protocol buffer `tf.train.Example` inside it.

The bytes are untrusted. Every read is checked against the end of what encloses it, and callers
pass only bounds that lie inside `data`.
"""

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.crc32c import crc32c
from minddata.kernels.jit import kernel
from minddata.kernels.wire import find_name, little_endian

HEADER_BYTES, FOOTER_BYTES = 12, 4
MISSING, EMPTY, BYTES, FLOATS, INTEGERS = -1, 0, 1, 2, 3
"""The kinds of feature. The last three are their field numbers in `Feature`."""
BAD_CHECKSUM, MALFORMED = -1, -2

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5
_FIRST, _SECOND = 1 << 3 | _SIZED, 2 << 3 | _SIZED
_BAD = -1


@kernel
def _is_intact(data: Array, start: int, stop: int) -> bool:
    """Whether the masked checksum at `stop` is that of the bytes before it."""
    crc = crc32c(data[start:stop])
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF == little_endian(data, stop, 4)


@kernel
def frames(data: Array, limit: int, ends: Array) -> tuple[int, int]:
    """Fills `ends` for the records whose headers lie in `data`, which starts with one.

    Gives their count, and then 0, -1 for a damaged header, or a length that is over `limit`.
    """
    at = count = 0
    while at + HEADER_BYTES <= len(data) and count < len(ends):
        size = little_endian(data, at, 8)
        if size < 0 or not _is_intact(data, at, at + 8):
            return count, -1
        if size > limit:
            return count, size
        at += HEADER_BYTES + size + FOOTER_BYTES
        ends[count] = at
        count += 1
    return count, 0


@kernel
def _varint(data: Array, at: int, stop: int) -> tuple[int, int]:
    """The value and where it ends, or _BAD there."""
    value = 0
    for place in range(min(10, stop - at)):
        byte = np.int64(data[at + place])
        value |= (byte & 0x7F) << 7 * place  # type: ignore[assignment]
        if byte < 0x80:
            return value, at + place + 1
    return 0, _BAD


@kernel
def _field(data: Array, at: int, stop: int) -> tuple[int, int, int]:
    """The tag and the bounds of the value; the tag is _BAD if they do not fit before `stop`."""
    tag, start = _varint(data, at, stop)
    if start == _BAD or tag < 8:
        return _BAD, stop, stop
    wire, size = tag & 7, -1
    if wire == _SIZED:
        size, start = _varint(data, start, stop)
    elif wire == _VARINT:
        size = _varint(data, start, stop)[1] - start
    elif wire in (_FIXED32, _FIXED64):
        size = 4 if wire == _FIXED32 else 8
    if start == _BAD or not 0 <= size <= stop - start:
        return _BAD, stop, stop
    return tag, start, start + size


@kernel
def _entry(data: Array, at: int, stop: int) -> tuple[int, int, int, int, int]:
    """The bounds of a feature's name, its kind, and the bounds of its list. _BAD comes first."""
    name_start = name_stop = list_start = list_stop = at
    kind = EMPTY
    while at < stop:
        tag, start, at = _field(data, at, stop)
        if tag == _FIRST:
            name_start, name_stop = start, at
        while tag == _SECOND and start < at:
            inner, low, start = _field(data, start, at)
            if inner & 7 == _SIZED and BYTES <= inner >> 3 <= INTEGERS:
                if kind == inner >> 3:  # protobuf would join the two lists; no writer splits one
                    return _BAD, 0, 0, 0, 0
                kind, list_start, list_stop = inner >> 3, low, start
            elif inner == _BAD:
                tag = _BAD
        if tag == _BAD:
            return _BAD, 0, 0, 0, 0
    return name_start, name_stop, kind, list_start, list_stop


@kernel
def features(
    data: Array,
    starts: Array,
    stops: Array,
    names: Array,
    bounds: Array,
    unknown: Array,
    out: Array,
) -> int:
    """Checks whole frames, and sets `out[name, :, row]` to a feature's kind and list's bounds.

    If `unknown` has room, it gets the bounds of other names, and the search ends when it is full.
    Gives their count, or the first fault.
    """
    count = 0
    for row in range(len(starts)):
        at, stop, guess = starts[row] + HEADER_BYTES, stops[row] - FOOTER_BYTES, 0
        if not _is_intact(data, at, stop):
            return BAD_CHECKSUM
        while at < stop:
            tag, inner, at = _field(data, at, stop)
            if tag != _FIRST:  # such as a SequenceExample's lists, which must not go unnoticed
                return MALFORMED
            while inner < at:
                tag, low, inner = _field(data, inner, at)
                name_start, name_stop, kind, list_start, list_stop = _entry(data, low, inner)
                if tag != _FIRST or name_start == _BAD:
                    return MALFORMED
                number = find_name(data, name_start, name_stop, names, bounds, guess)
                if number >= 0:
                    out[number, 0, row] = kind
                    out[number, 1, row] = list_start
                    out[number, 2, row] = list_stop
                    guess = number + 1
                elif len(unknown):
                    unknown[count, 0], unknown[count, 1] = name_start, name_stop
                    count += 1
                    if count == len(unknown):
                        return count
    return count


@kernel
def list_items(
    data: Array, starts: Array, stops: Array, kind: int, counts: Array, items: Array
) -> int:
    """Counts the fields of each list, and notes the bounds of as many as `items` has room for.

    A field is one string, one number, or a packed run of numbers. Gives the total, or -1.
    """
    lone = 1 << 3 | (_FIXED32 if kind == FLOATS else _VARINT if kind == INTEGERS else _SIZED)
    total = 0
    for row in range(len(starts)):
        at, before = starts[row], total
        while at < stops[row]:
            tag, start, at = _field(data, at, stops[row])
            if tag not in (_FIRST, lone) or (kind == FLOATS and (at - start) % 4):
                return -1
            if kind == INTEGERS and at > start and data[at - 1] >= 0x80:
                return -1
            if total < items.shape[1]:
                items[0, total], items[1, total] = start, at
            total += 1
        counts[row] = total - before
    return total


@kernel
def varints(data: Array, ends: Array, counts: Array, out: Array) -> int:
    """Decodes rows that end at `ends`. `out` has room for all. Gives the total, or -1."""
    at = total = 0
    for row in range(len(ends)):
        before = total
        while at < ends[row]:
            value, at = _varint(data, at, ends[row])
            if at == _BAD or total == len(out):
                return -1
            out[total] = value
            total += 1
        counts[row] = total - before
    return total
