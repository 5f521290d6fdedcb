"""Going through a scan without decoding it, and the index that this gives.

A *cursor* is an array of the three channels' levels, the next tile, and the bit where it starts.
An index has one big-endian word for every `stride`-th tile: 31 bits of position, then each level
plus 1024 in 11 bits.
"""

from typing import NamedTuple

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import helper, kernel, signed
from minddata.kernels.jpeg_index import bits, huffman
from minddata.kernels.jpeg_index.huffman import DETAILS, QUICK_BITS, TABLES, UNKNOWN
from minddata.kernels.jpeg_index.layout import Layout, read_layout

CHANNELS, TILE, BIT = 3, 3, 4
_ENTRY_BYTES, _PIXELS_PER_ENTRY = 8, 64
_LEVEL_BITS, _LEVEL_BIAS = 11, 1024


class Scan(NamedTuple):
    data: Array
    layout: Layout
    steps: Array
    bits: Array
    ends: Array
    """The bit at which each section ends."""
    stride: int
    index_bytes: int
    """0 if we cannot seek in this file."""


@kernel
def open_scan(data: Array) -> Scan:
    layout = read_layout(data)
    if not layout.tiles:
        nothing = np.empty(0, np.uint8)
        return Scan(data, layout, np.empty((0, 0), np.uint16), nothing, layout.tables, 0, 0)
    plain = np.empty(len(data) - layout.scan_at + bits.SLACK, np.uint8)
    ends = np.empty(-(-layout.tiles // layout.section), np.int64)
    stride = max(_PIXELS_PER_ENTRY // layout.tile_width, 1)
    is_whole = bits.unescape(data, layout.scan_at, plain, ends)
    index_bytes = (layout.tiles // stride + 1) * _ENTRY_BYTES if is_whole else 0
    steps = huffman.quick_steps(data, layout.tables)
    return Scan(data, layout, steps, plain, ends, stride, index_bytes)


@helper
def start_tile(scan: Scan, cursor: Array) -> bool:
    """Cross the restart before the cursor's tile, if there is one. False if it is misplaced."""
    section, tile = divmod(cursor[TILE], scan.layout.section)
    if tile or not section:
        return True
    padding = scan.ends[section - 1] - cursor[BIT]
    cursor[BIT] += padding
    cursor[0] = cursor[1] = cursor[2] = 0
    return bool(0 <= padding < 8)


@helper
def pass_block(scan: Scan, cursor: Array, block: int) -> int:
    """Move past one block of a tile. Gives the bit where its details start, or -1 if unsound."""
    u = np.uint64  # an unsigned index spares numba's test for negative ones
    steps, plain, blocks = scan.steps, scan.bits, scan.layout.blocks
    channel, for_levels, for_details = u(blocks[block, 0]), blocks[block, 1], blocks[block, 2]
    position, to_quick = cursor[BIT], u(64 - QUICK_BITS)

    word = bits.peek(plain, position)
    step = signed(steps[u(for_levels), word >> to_quick])
    if step >> 8 == UNKNOWN:
        step = huffman.slow_step(scan.data, scan.layout.tables, for_levels, word)
        if step >> 8 == UNKNOWN:
            return -1
    size = step >> 8
    value = signed(word >> u(64 - (step & 63))) & (1 << size) - 1
    level = cursor[channel] + value - ((1 << size) - 1) * (2 * value < 1 << size)
    details_at = position = position + (step & 63)

    covered = 1
    while covered < 64:
        # The word that is at hand has the next code too, so this look-up need not wait for a load.
        upcoming = word << u(step & 63) >> to_quick
        word = bits.peek(plain, position)
        step = signed(steps[u(for_details + TABLES - DETAILS), upcoming])
        if covered + (step >> 8) & UNKNOWN:  # a long code, or steps that reach the block's end
            step = signed(steps[u(for_details), upcoming])
            if step >> 8 == UNKNOWN:
                step = huffman.slow_step(scan.data, scan.layout.tables, for_details, word)
        covered += step >> 8
        position += step & 63

    cursor[channel], cursor[BIT] = level, position
    if 64 < covered < huffman.END or position > scan.ends[len(scan.ends) - 1]:
        return -1
    return int(details_at) if -_LEVEL_BIAS <= level < _LEVEL_BIAS else -1


@helper
def _walk(scan: Scan, cursor: Array, tile: int) -> bool:
    while cursor[TILE] < tile:
        if not start_tile(scan, cursor):
            return False
        for block in range(len(scan.layout.blocks)):
            if pass_block(scan, cursor, block) < 0:
                return False
        cursor[TILE] += 1
    return True


@helper
def seek(scan: Scan, index: Array, cursor: Array, tile: int) -> bool:
    """Move forwards to `tile`: by the index as far as that goes, and on foot from there."""
    entry = tile // scan.stride
    if entry * scan.stride > cursor[TILE]:
        word = bits.load(index, entry * _ENTRY_BYTES)
        for channel in range(CHANNELS - 1, -1, -1):
            cursor[channel] = (signed(word) & (1 << _LEVEL_BITS) - 1) - _LEVEL_BIAS
            word >>= np.uint64(_LEVEL_BITS)
        if not cursor[BIT] <= signed(word) <= scan.ends[len(scan.ends) - 1]:
            return False
        cursor[TILE], cursor[BIT] = entry * scan.stride, word
    return _walk(scan, cursor, tile)


@kernel
def build_index(data: Array) -> Array:
    """Empty unless the whole scan is sound."""
    scan = open_scan(data)
    index, cursor = np.empty(scan.index_bytes, np.uint8), np.zeros(BIT + 1, np.int64)
    if not scan.index_bytes:
        return index
    for entry in range(len(index) // _ENTRY_BYTES):
        word = cursor[BIT]
        for channel in range(CHANNELS):
            word = word << _LEVEL_BITS | cursor[channel] + _LEVEL_BIAS
        bits.store(index, entry * _ENTRY_BYTES, np.uint64(word))
        if not _walk(scan, cursor, min((entry + 1) * scan.stride, scan.layout.tiles)):
            return index[:0]
    return index if scan.ends[len(scan.ends) - 1] - cursor[BIT] < 8 else index[:0]
