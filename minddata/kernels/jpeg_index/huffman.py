"""The code tables.

A table in the file is a byte that names it, the number of codes of each length from 1 to 16, and
their symbols in order. Codes count upwards, and double on going to the next length.

A symbol's low four bits say how many bits of value follow its code. For a detail, the high four
say how many zeros come before it; 0x00 ends the block, and 0xF0 is sixteen zeros.

We need only to get past a code, so we turn each into a *step*: its length with the value's bits
in the low byte, and above that the number of details that it covers. For a level, the high byte
is the number of value bits.
"""

from typing import Any

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import helper, kernel, signed

TABLES, DETAILS = 8, 4
"""Tables 0 to 3 are for levels, and those from `DETAILS` on for details."""
QUICK_BITS = 11
"""Codes up to this length are found by one look-up."""
UNKNOWN, END = 64, 128
"""What a step covers if its code is too long or invalid, and what ending the block adds."""
LEVEL_SIZES = 12
"""A difference of levels has 0 to 11 bits."""
_LONGEST, _SYMBOLS_AT = 16, 17


@helper
def _symbol_count(data: Array, at: int) -> int:
    count = 0
    for length in range(1, _LONGEST + 1):
        count += data[at + length]
    return count


@helper
def _free_codes(data: Array, at: int) -> int:
    """How many more 16-bit codes fit. No code may be all ones."""
    free = (1 << _LONGEST) - 1
    for length in range(1, _LONGEST + 1):
        free -= signed(data[at + length]) << (_LONGEST - length)
    return free


@helper
def find_tables(data: Array, at: int, end: int, tables: Array) -> bool:
    """Note where the tables of one segment are. False if one is malformed."""
    while at < end:
        if at + _SYMBOLS_AT > end or data[at] & 0xEC or _free_codes(data, at) < 0:
            return False
        tables[(data[at] >> 4) * DETAILS + (data[at] & 3)] = at
        at += _SYMBOLS_AT + _symbol_count(data, at)
    return at == end


@helper
def _step(table: int, length: int, symbol: int) -> int:
    zeros, size = divmod(signed(symbol), 16)
    if table < DETAILS:
        covered = size if symbol < LEVEL_SIZES else UNKNOWN
    elif size or zeros == 15:
        covered = zeros + 1
    else:
        covered = UNKNOWN if zeros else END
    return covered << 8 | length + size


@helper
def slow_step(data: Array, tables: Array, table: int, word: Any) -> int:
    """The step for the code of any length that `word` starts with."""
    at = tables[table]
    first_code, first_symbol = 0, at + _SYMBOLS_AT
    for length in range(1, _LONGEST + 1):
        place, count = signed(word >> np.uint64(64 - length)) - first_code, data[at + length]
        if place < count:
            return _step(table, length, data[first_symbol + place])
        first_code, first_symbol = (first_code + count) << 1, first_symbol + count
    return UNKNOWN << 8


@kernel
def quick_steps(data: Array, tables: Array) -> Array:
    """Steps by table and the next `QUICK_BITS` bits.

    Row `TABLES + t - DETAILS` has the steps of table `t` joined, as many as start in those bits,
    which halves the look-ups. Each waits for the one before, so their number sets a walk's speed.
    """
    steps = np.empty((2 * TABLES - DETAILS, 1 << QUICK_BITS), np.uint16)
    code_lengths = np.empty(1 << QUICK_BITS, np.uint8)
    for table in range(TABLES):
        if tables[table]:
            _list_steps(data, tables[table], table, steps[table], code_lengths)
            if table >= DETAILS:
                _join(steps[table], code_lengths, steps[table + TABLES - DETAILS])
    return steps


@helper
def _list_steps(data: Array, at: int, table: int, steps: Array, code_lengths: Array) -> None:
    start, symbol = 0, at + _SYMBOLS_AT
    for length in range(1, QUICK_BITS + 1):
        for _ in range(data[at + length]):
            step, stop = _step(table, length, data[symbol]), start + (1 << QUICK_BITS - length)
            for bits in range(np.uint64(start), np.uint64(stop)):
                steps[bits], code_lengths[bits] = step, length
            start, symbol = stop, symbol + 1
    for rest in range(start, len(steps)):
        steps[rest], code_lengths[rest] = UNKNOWN << 8, QUICK_BITS


@helper
def _join(single: Array, code_lengths: Array, joined: Array) -> None:
    for bits in range(len(single)):
        step = signed(single[bits])
        while step >> 8 < UNKNOWN and step & 0xFF < QUICK_BITS:
            rest = np.uint64(bits << (step & 0xFF) & len(single) - 1)
            longer = step + single[rest]
            if (step & 0xFF) + code_lengths[rest] > QUICK_BITS or longer >> 8 & UNKNOWN:
                break
            step = longer
        joined[bits] = step


@helper
def write_complete(data: Array, at: int, out: Array, to: int) -> int:
    """Copy a table for levels, with codes for the sizes that it lacks. Gives the end, or -1.

    An optimised table has only the sizes that its picture needs. New codes of the greatest length
    come last, so they change no other.
    """
    count, known = _symbol_count(data, at), 0
    if count > _LONGEST:
        return -1
    for offset in range(_SYMBOLS_AT + count):
        out[to + offset] = data[at + offset]
        if offset >= _SYMBOLS_AT:
            known |= 1 << min(data[at + offset], LEVEL_SIZES)
    end = to + _SYMBOLS_AT + count
    for size in range(LEVEL_SIZES):
        if not known >> size & 1:
            out[end] = size
            out[to + _LONGEST] += 1
            end += 1
    return end if _free_codes(out, to) >= 0 else -1


@helper
def encode_level(table: Array, at: int, difference: int) -> tuple[Any, int]:
    """A word that starts with the bits for `difference` by a complete table, and their number."""
    size = 0
    while abs(difference) >> size:
        size += 1
    value = difference if difference >= 0 else difference + (1 << size) - 1
    code, symbol = 0, at + _SYMBOLS_AT
    for length in range(1, _LONGEST + 1):
        for _ in range(table[at + length]):
            if table[symbol] == size:
                return np.uint64(code << size | value) << np.uint64(
                    64 - length - size
                ), length + size
            code, symbol = code + 1, symbol + 1
        code <<= 1
    return np.uint64(0), 0
