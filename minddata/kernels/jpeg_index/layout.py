"""What the header says about the scan.

The header is a list of segments: 0xFF, a marker byte, a 16-bit length that counts itself, a body.
"""

from typing import NamedTuple

import numpy as np

from minddata.core.typing import Array
from minddata.kernels.jit import helper, kernel, signed
from minddata.kernels.jpeg_index import huffman

CODE_TABLES, RESTART_INTERVAL = 0xC4, 0xDD
_BASELINE, _EXTENDED, _QUANTISATION, _START_OF_SCAN, _COMMENT = 0xC0, 0xC1, 0xDB, 0xDA, 0xFE
_MAX_SIDE, _MAX_BLOCKS = 65_500, 10  # libjpeg's limits
_MAX_BYTES = 1 << 28  # an index has 31 bits for a position


class Layout(NamedTuple):
    height: int
    width: int
    tile_height: int
    tile_width: int
    across: int
    """Tiles in a row."""
    tiles: int
    """Tiles in all; 0 for a file that we cannot seek in."""
    section: int
    """Tiles between restart markers, after which the bits start a new byte and the levels at 0."""
    blocks: Array
    """For each block of a tile: its channel, and its table for levels and for details."""
    tables: Array
    """Where each code table is in the file; 0 for one that the scan does not use."""
    size_at: int
    scan_header_at: int
    scan_at: int


@helper
def _number(data: Array, at: int) -> int:
    return signed(data[at]) << 8 | signed(data[at + 1])


@kernel
def read_layout(data: Array) -> Layout:
    tables = np.zeros(huffman.TABLES, np.int64)
    blocks = np.empty((_MAX_BLOCKS, 3), np.int64)
    unusable = Layout(0, 0, 0, 0, 0, 0, 0, blocks, tables, 0, 0, 0)
    frame = section = signed(0)
    at = signed(2)
    while True:
        if at + 4 > len(data) or data[at] != 0xFF:
            return unusable
        marker, body, end = data[at + 1], at + 4, at + 2 + _number(data, at + 2)
        if not body <= end <= len(data):
            return unusable
        if marker == _START_OF_SCAN:
            break
        if marker == _BASELINE or marker == _EXTENDED:  # noqa: SIM109 (it compiles faster)
            if frame or end < body + 6 or end != body + 6 + 3 * data[body + 5]:
                return unusable
            frame = body
        elif marker == CODE_TABLES:
            if not huffman.find_tables(data, body, end, tables):
                return unusable
        elif marker == RESTART_INTERVAL and end == body + 2:
            section = _number(data, body)
        elif marker != _QUANTISATION and marker != _COMMENT and marker >> 4 != 0xE:
            return unusable  # progressive, arithmetic or lossless
        at = end

    # The frame: bits, height, width, channels, and for each its id, sampling and quantiser.
    # The scan header: channels, for each its id and tables, and the range of details, 0 to 63.
    if not frame or len(data) >= _MAX_BYTES:
        return unusable
    height, width, channels = _number(data, frame + 1), _number(data, frame + 3), data[frame + 5]
    if channels != 1 and channels != 3:
        return unusable
    if end != body + 4 + 2 * channels or data[body] != channels or data[frame] != 8:
        return unusable
    if _number(data, end - 3) != 63 or data[end - 1] or max(height, width) > _MAX_SIDE:
        return unusable

    count, used, tile_height, tile_width = 0, 0, 8, 8
    for channel in range(channels):
        declared, chosen = frame + 6 + 3 * channel, body + 1 + 2 * channel
        wide, high = divmod(signed(data[declared + 1]), 16)
        if channels == 1:  # one channel goes block by block, whatever it declares
            wide = high = 1
        if data[declared] != data[chosen] or data[chosen + 1] & 0xCC:
            return unusable
        if not 0 < wide * high <= _MAX_BLOCKS - count:
            return unusable
        for_levels, for_details = divmod(signed(data[chosen + 1]) + huffman.DETAILS, 16)
        if not tables[for_levels] or not tables[for_details]:
            return unusable
        used |= 1 << for_levels | 1 << for_details
        for _ in range(wide * high):
            blocks[count, 0], blocks[count, 1], blocks[count, 2] = channel, for_levels, for_details
            count += 1
        tile_height, tile_width = max(tile_height, 8 * high), max(tile_width, 8 * wide)
    for table in range(huffman.TABLES):
        tables[table] *= used >> table & 1

    across = -(-width // tile_width)
    tiles = across * -(-height // tile_height)
    if 2 * tiles * count > 8 * (len(data) - end):  # a block has at least two bits
        return unusable
    section, blocks = section if section else tiles, blocks[:count]
    return Layout(
        height,
        width,
        tile_height,
        tile_width,
        across,
        tiles,
        section,
        blocks,
        tables,
        frame + 1,
        at,
        end,
    )
