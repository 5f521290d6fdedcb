"""The insides of MindRecord rows: a MessagePack map of scalars, and a blob of arrays.

The bytes are untrusted. Every read is checked against the end of what encloses it, and callers
pass only bounds that lie inside `data`.
"""

from minddata.core.typing import Array
from minddata.kernels.jit import kernel
from minddata.kernels.wire import big_endian, find_name, little_endian, signed

MISSING, INTEGER, FLOAT32, FLOAT64, STRING, _MAP = range(-1, 5)
_BAD = -2


@kernel
def _token(data: Array, at: int, stop: int) -> tuple[int, int, int]:
    """The kind; the number, float's bits, string's length or map's size; and the token's end."""
    if at >= stop:
        return _BAD, 0, stop
    code = big_endian(data, at, 1)
    kind, width, value = _BAD, 0, 0
    if code < 0x80 or code >= 0xE0:
        kind, value = INTEGER, signed(code, 1)
    elif code < 0x90:
        kind, value = _MAP, code & 0x0F
    elif 0xA0 <= code < 0xC0:
        kind, value = STRING, code & 0x1F
    elif code in (0xCA, 0xCB):
        kind, width = (FLOAT32, 4) if code == 0xCA else (FLOAT64, 8)
    elif 0xCC <= code <= 0xD3:
        kind, width = INTEGER, 1 << (code & 3)
    elif 0xD9 <= code <= 0xDB:
        kind, width = STRING, 1 << (code - 0xD9)
    elif code in (0xDE, 0xDF):
        kind, width = _MAP, 2 << (code & 1)
    at += 1 + width
    if at > stop:
        return _BAD, 0, stop
    if width:
        value = big_endian(data, at - width, width)
    if 0xD0 <= code <= 0xD3:
        value = signed(value, width)
    if (code == 0xCF and value < 0) or (kind == STRING and value > stop - at):
        return _BAD, 0, stop
    return kind, value, at + (value if kind == STRING else 0)


@kernel
def scalars(
    data: Array, starts: Array, stops: Array, names: Array, bounds: Array, out: Array
) -> bool:
    """Sets `out[name, :, row]` to a value's token. False unless each row is one flat map."""
    for row in range(len(starts)):
        stop, guess = stops[row], 0
        kind, entries, at = _token(data, starts[row], stop)
        if kind != _MAP:
            return False
        for _ in range(entries):
            key_kind, size, key_end = _token(data, at, stop)
            kind, value, at = _token(data, key_end, stop)
            if key_kind != STRING or kind in (_BAD, _MAP):
                return False
            number = find_name(data, key_end - size, key_end, names, bounds, guess)
            if number >= 0:
                out[number, 0, row], out[number, 1, row], out[number, 2, row] = kind, value, at
                guess = number + 1
        if at != stop:
            return False
    return True


@kernel
def packed_counts(data: Array, starts: Array, stops: Array, counts: Array) -> bool:
    """How many integers each row states. False if its bytes cannot hold that many."""
    for row in range(len(starts)):
        size = stops[row] - starts[row]
        if size < 4:
            return False
        counts[row] = big_endian(data, starts[row], 4)
        if 4 + (counts[row] + 3) // 4 + counts[row] > size:
            return False
    return True


@kernel
def unpack_integers(data: Array, starts: Array, stops: Array, counts: Array, out: Array) -> bool:
    """After its count, a row has two bits for the width of each integer, and then the integers.

    `counts` is from `packed_counts`, and `out` has room for their sum.
    """
    total = 0
    for row in range(len(starts)):
        widths = starts[row] + 4
        at = widths + (counts[row] + 3) // 4
        for item in range(counts[row]):
            width = 1 << (big_endian(data, widths + item // 4, 1) >> (6 - 2 * (item % 4)) & 3)
            if at + width > stops[row]:
                return False
            out[total] = signed(little_endian(data, at, width), width)
            at += width
            total += 1
        if at != stops[row]:
            return False
    return True
