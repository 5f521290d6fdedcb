"""Moving blocks of space into the batch axis and back, for any dtype."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np

from minddata.core.parallel import in_parallel
from minddata.core.typing import Array

_Region: TypeAlias = tuple[slice, ...]


def batch_to_space(
    batch: Array, block: tuple[int, ...], starts: tuple[int, ...], out: Array
) -> None:
    """`starts` is what is cropped before each block axis; the shape of `out` tells the rest."""
    if out.size:
        source, target = _as_items(batch, len(block)), _as_items(out, len(block))
        regions = _matching_regions(target.shape, block, starts)
        _copy([(source[in_batch], target[in_space]) for in_batch, in_space in regions], out.nbytes)


def space_to_batch(
    space: Array, block: tuple[int, ...], starts: tuple[int, ...], out: Array
) -> None:
    """`starts` is what is padded before each block axis; the shape of `out` tells the rest."""
    for axis, (step, before) in enumerate(zip(block, starts, strict=True), 1):
        # Zero every block that holds some padding; the copy then fills in the rest of those.
        lines = out.swapaxes(0, axis)
        lines[: math.ceil(before / step)] = _zero(space)
        lines[(before + space.shape[axis]) // step :] = _zero(space)
    if space.size:
        source, target = _as_items(space, len(block)), _as_items(out, len(block))
        regions = _matching_regions(source.shape, block, starts)
        _copy([(source[in_space], target[in_batch]) for in_batch, in_space in regions], out.nbytes)


def _zero(array: Array) -> object:
    if not array.dtype.hasobject:
        return 0
    return b"" if array.size and isinstance(array.flat[0], bytes) else ""


def _as_items(array: Array, block_axes: int) -> Array:
    """The axes that ride along as one opaque item, which numpy copies faster than a short row."""
    if array.dtype.hasobject:
        return array
    rows = np.ascontiguousarray(array).reshape(*array.shape[: block_axes + 1], -1)
    return rows.view(f"V{rows.shape[-1] * rows.itemsize}")[..., 0]


@lru_cache(maxsize=64)
def _matching_regions(
    space_shape: tuple[int, ...], block: tuple[int, ...], starts: tuple[int, ...]
) -> list[tuple[_Region, _Region]]:
    """For each offset within the block, where its values lie in the batch form and in space."""
    count, *sizes = space_shape
    regions = []
    for number, offsets in enumerate(product(*map(range, block))):
        in_batch, in_space = [slice(number * count, (number + 1) * count)], [slice(None)]
        for offset, step, before, size in zip(offsets, block, starts, sizes, strict=False):
            skipped = math.ceil((before - offset) / step)
            first = skipped * step + offset - before
            in_batch.append(slice(skipped, skipped + len(range(first, size, step))))
            in_space.append(slice(first, None, step))
        regions.append((tuple(in_batch), tuple(in_space)))
    return regions


def _copy(pairs: Sequence[tuple[Array, Array]], size: int) -> None:
    # Threads share the images or, if those are fewer, the first block axis.
    axis = int(pairs[0][0].shape[1] > pairs[0][0].shape[0])

    def work(start: int, stop: int) -> None:
        part = (slice(None),) * axis + (slice(start, stop),)
        for source, target in pairs:
            target[part] = source[part]

    in_parallel(work, max(source.shape[axis] for source, _ in pairs), size)
