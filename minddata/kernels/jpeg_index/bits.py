"""Reading and writing bits, most significant first, eight bytes at a time.

Inside a file's scan, 0xFF starts a marker, so a data byte 0xFF is *escaped* as 0xFF 0x00.
Buffers here hold plain bits, and have `SLACK` spare bytes at the end for wide reads and writes.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic

from minddata.core.typing import Array
from minddata.kernels.jit import helper, signed

SLACK = 512  # more than the longest block, 64 codes of 31 bits
_CHUNK = 32
_WORD, _CHUNK_TYPE = ir.IntType(64), ir.VectorType(ir.IntType(8), _CHUNK)
_FIRST_RESTART, END_OF_IMAGE = 0xD0, 0xD9


def _pointer(context: Any, builder: Any, to: Any, kind: Any, place: Any) -> Any:
    """The address of `array[at]` as a pointer `to` a wider type. NUMBA_BOUNDSCHECK checks it."""
    array, at = place
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.add(at, _WORD(context.get_abi_sizeof(to) - 1))
        for index in (at, last):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [at]), to.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing_context: Any, array: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, _WORD, array, arguments)
        return builder.bswap(builder.load(pointer, align=1))

    return numba.uint64(array, numba.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def store(typing_context: Any, array: Any, at: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, _WORD, array, arguments[:2])
        builder.store(builder.bswap(arguments[2]), pointer, align=1)

    return numba.void(array, numba.int64, numba.uint64), build


@intrinsic  # type: ignore[untyped-decorator]
def _copy_chunk(typing_context: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy `_CHUNK` bytes, and give how many of them come before the first 0xFF."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        origin = _pointer(context, builder, _CHUNK_TYPE, source, arguments[:2])
        chunk = builder.load(origin, align=1)
        destination = _pointer(context, builder, _CHUNK_TYPE, target, arguments[2:])
        builder.store(chunk, destination, align=1)
        found = builder.icmp_unsigned("==", chunk, _CHUNK_TYPE([0xFF] * _CHUNK))
        before = builder.cttz(builder.bitcast(found, ir.IntType(_CHUNK)), cgutils.false_bit)
        return builder.zext(before, _WORD)

    return numba.int64(source, numba.int64, target, numba.int64), build


@helper
def peek(bits: Array, at: int) -> Any:
    """A word that starts with the bits from `at` on. At least 57 of them are real."""
    return load(bits, at >> 3) << np.uint64(at & 7)


@helper
def put(bits: Array, at: int, word: Any) -> None:
    """Write the first 57 bits of `word` from `at` on. What follows them is left undefined."""
    kept = bits[at >> 3] & (0xFF00 >> (at & 7))
    store(bits, at >> 3, np.uint64(kept) << np.uint64(56) | word >> np.uint64(at & 7))


@helper
def copy(source: Array, start: int, stop: int, target: Array, at: int) -> int:
    """Append bits `start` to `stop` to a target that holds `at`, and give how many it now holds."""
    put(target, at, peek(source, start))
    byte = (at >> 3) + 1
    for position in range(start + 8 - (at & 7), stop, 56):
        store(target, byte, peek(source, position))
        byte += 7
    return at + stop - start


@helper
def _copy_until_ff(source: Array, at: int, stop: int, target: Array, to: int) -> int:
    """Copy the bytes before the next 0xFF or `stop`, and give their number."""
    count = 0
    while at + count + _CHUNK <= stop:
        plain = _copy_chunk(source, at + count, target, to + count)
        if plain < _CHUNK:
            return count + int(plain)
        count += _CHUNK
    while at + count < stop and source[at + count] != 0xFF:
        target[to + count] = source[at + count]
        count += 1
    return count


@helper
def unescape(data: Array, at: int, bits: Array, ends: Array) -> bool:
    """Copy the scan at `data[at]` to `bits`, and the bit at which each section ends to `ends`.

    False unless numbered restart markers part just that many sections, and the image then ends.
    """
    size = section = signed(0)
    while section < len(ends):
        count = _copy_until_ff(data, at, len(data), bits, size)
        at, size = at + count + 2, size + count
        if at > len(data):
            return False
        if data[at - 1] == 0:
            bits[size] = 0xFF
            size += 1
            continue
        is_last = section == len(ends) - 1
        if data[at - 1] != (END_OF_IMAGE if is_last else _FIRST_RESTART + section % 8):
            return False
        ends[section] = 8 * size
        section += 1
    return True


@helper
def escape(bits: Array, size: int, out: Array, to: int) -> int:
    """Write `size` bytes of `bits` as a scan at `out[to]`, and give where that ends."""
    at = signed(0)
    while True:
        count = _copy_until_ff(bits, at, size, out, to)
        at, to = at + count, to + count
        if at == size:
            return to
        out[to], out[to + 1] = 0xFF, 0
        at, to = at + 1, to + 2
