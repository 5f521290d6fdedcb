"""Decoding only a rectangle of a JPEG, bit for bit as a full decode would give it.

A JPEG is a header and a *scan*. The scan lists *tiles* (the standard's MCUs) of 8 or 16 pixels a
side, row by row. A tile is a few *blocks*, each 8x8 values of one colour channel. A block is its
*level* (DC), given as the difference from the channel's block before, and then up to 63 *details*
(AC). All are Huffman codes of varying length, so a decoder must read every one to find the next,
and that is two thirds of its work.

So we walk the scan once, and note for every few tiles where they start and what the levels are
there. With that *index*, `splice` cuts the bits of a rectangle out into a small JPEG of its own,
which the stock library decodes.

| Module | Job |
|---|---|
| `regions` | The way in: a rectangle's pixels |
| `store`, `embedded` | An index's two homes: in memory, and inside the file |
| `walk`, `splice` | The two kernels |
| `layout`, `huffman`, `bits` | What they read: the header, the code tables, the scan |

The kernels read untrusted bytes without bounds checks. They never raise, since numba would leak
their arrays: on any doubt they give up, and the full decoder has the last word.
"""
