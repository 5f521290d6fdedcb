"""Cutting a rectangle of tiles out into a JPEG of its own.

Each row of the rectangle is a run of bits that can be copied unread, except for its first tile:
levels are differences, and that tile now follows another one, so its levels are coded again.
A restart resets the levels, so a new run starts there too.
"""

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import helper, kernel, signed
from minddata.kernels.jpeg_index import bits, huffman
from minddata.kernels.jpeg_index.layout import CODE_TABLES, RESTART_INTERVAL
from minddata.kernels.jpeg_index.walk import (
    BIT,
    CHANNELS,
    TILE,
    Scan,
    open_scan,
    pass_block,
    seek,
    start_tile,
)

_NEIGHBOURS = 2  # subsampled colour is smoothed with the samples this many pixels away
_LEVEL_BYTES = 4  # the most that a level's code and value take


@kernel
def splice(
    data: Array, index: Array, top: int, left: int, height: int, width: int
) -> tuple[Array, int, int]:
    """A JPEG that shows this rectangle, and where in it that starts. It is empty on any doubt."""
    scan = open_scan(data)
    layout, failure = scan.layout, (scan.bits[:0], 0, 0)
    if not 0 < len(index) == scan.index_bytes:
        return failure
    if not (0 <= top < top + height <= layout.height and 0 <= left < left + width <= layout.width):
        return failure
    first_row, stop_row = _tiles(top, height, layout.height, layout.tile_height)
    first_column, stop_column = _tiles(left, width, layout.width, layout.tile_width)
    y, x = first_row * layout.tile_height, first_column * layout.tile_width

    runs = (stop_row - first_row) * ((stop_column - first_column) // layout.section + 2)
    plain = np.empty(len(scan.bits) + runs * len(layout.blocks) * _LEVEL_BYTES, np.uint8)
    out = np.empty(layout.scan_at + 2 * len(plain), np.uint8)
    tables = np.zeros(huffman.DETAILS, np.int64)
    new_height = min(stop_row * layout.tile_height, layout.height) - y
    new_width = min(stop_column * layout.tile_width, layout.width) - x
    scan_at = _write_header(scan, new_height, new_width, out, tables)
    if scan_at < 0:
        return failure

    cursor, levels = np.zeros(BIT + 1, np.int64), np.zeros(CHANNELS, np.int64)
    size = signed(0)
    for row in range(first_row, stop_row):
        tile, stop = row * layout.across + first_column, row * layout.across + stop_column
        while tile < stop:
            if not (seek(scan, index, cursor, tile) and start_tile(scan, cursor)):
                return failure
            for block in range(len(layout.blocks)):
                details_at = pass_block(scan, cursor, block)
                if details_at < 0:
                    return failure
                channel, table = layout.blocks[block, 0], tables[layout.blocks[block, 1]]
                word, count = huffman.encode_level(out, table, cursor[channel] - levels[channel])
                bits.put(plain, size, word)
                size = bits.copy(scan.bits, details_at, cursor[BIT], plain, size + count)
                levels[channel] = cursor[channel]
            cursor[TILE] += 1
            start, tile = cursor[BIT], min(stop, (tile // layout.section + 1) * layout.section)
            if not seek(scan, index, cursor, tile):
                return failure
            size = bits.copy(scan.bits, start, cursor[BIT], plain, size)
            for channel in range(CHANNELS):
                levels[channel] = cursor[channel]

    bits.put(plain, size, ~np.uint64(0))  # ones fill the last byte
    end = bits.escape(plain, (size + 7) // 8, out, scan_at)
    out[end], out[end + 1] = 0xFF, bits.END_OF_IMAGE
    return out[: end + 2], top - y, left - x


@helper
def _tiles(start: int, length: int, size: int, tile: int) -> tuple[int, int]:
    """The first tile along an axis that these pixels depend on, and the one after the last."""
    stop = start + length
    if tile > 8:
        # libjpeg smooths only pictures over 4 pixels wide, so a narrow last tile needs company.
        start, stop = min(start - _NEIGHBOURS, size - 5), stop + _NEIGHBOURS
    return max(start, 0) // tile, -(-min(stop, size) // tile)


@helper
def _write_header(scan: Scan, height: int, width: int, out: Array, tables: Array) -> int:
    """The file's own header with a new size, complete tables for levels, and no restarts.

    Notes where those tables are, and gives where the scan starts, or -1.
    """
    data, layout = scan.data, scan.layout
    for at in range(np.uint64(layout.scan_header_at)):
        out[at] = data[at]
    _write_number(out, layout.size_at, height)
    _write_number(out, layout.size_at + 2, width)

    # A later segment overrides an earlier one.
    segment = layout.scan_header_at
    end = segment + 4
    for table in range(huffman.DETAILS):
        if layout.tables[table]:
            tables[table], end = end, huffman.write_complete(data, layout.tables[table], out, end)
            if end < 0:
                return -1
    _write_number(out, segment, 0xFF00 | CODE_TABLES)
    _write_number(out, segment + 2, end - segment - 2)
    for number in (0xFF00 | RESTART_INTERVAL, 4, 0):
        _write_number(out, end, number)
        end += 2

    for source in range(layout.scan_header_at, layout.scan_at):
        out[end] = data[source]
        end += 1
    return end


@helper
def _write_number(out: Array, at: int, number: int) -> None:
    out[at], out[at + 1] = number >> 8, number & 0xFF
