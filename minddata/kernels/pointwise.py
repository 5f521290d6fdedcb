"""Arithmetic on each value alone."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from minddata.core import memory
from minddata.core.typing import Array


def cast(values: Array, dtype: np.dtype[Any]) -> Array:
    """As a C cast: floats truncate and integers wrap. NaN gives 0.

    numpy leaves floats outside the target's range undefined, so those go through int64.
    """
    if dtype.char == "f" and _gains_from_a_loop(values):
        return rescale(values, 1.0, 0.0)
    if values.dtype.kind == "f" and dtype.kind in "iu" and values.size:
        limits = np.iinfo(dtype)
        if not limits.min <= float(values.min()) <= float(values.max()) <= limits.max:
            wide = np.nan_to_num(values.astype(np.float64))
            in_range = (wide >= 0) & (wide < float(limits.max))
            wrapped = wide.clip(-(2.0**63), 2.0**63 - 1024).astype(np.int64).astype(dtype)
            return np.where(in_range, np.where(in_range, wide, 0).astype(dtype), wrapped)
    with np.errstate(over="ignore"):
        return values.astype(dtype)


def _gains_from_a_loop(values: Array) -> bool:
    """Labels and the ramps that make tables are not worth loading a kernel for."""
    return values.dtype.char == "B" and values.size > 1024


def rescale(values: Array, factor: float, offset: float) -> Array:
    """`values * factor + offset` as float32, for terms that float32 holds exactly."""
    if _gains_from_a_loop(values):
        import minddata.kernels.byte_loops as loops

        return loops.rescale(values, factor, offset)
    # Through float64 there is one rounding, which gives MindSpore's bits. For float32 input
    # that is not worth five times the cost.
    working = np.float32 if values.dtype == np.float32 else np.float64
    result = np.asarray(np.multiply(values, factor, dtype=working))
    result += offset
    return result.astype(np.float32, copy=False)


def scaled_planes(images: Array, factor: float) -> Array:
    """(..., H, W, C) times `factor`, as float32 (..., C, H, W)."""
    if images.shape[2:] == (3,) and _gains_from_a_loop(images):
        import minddata.kernels.byte_loops as loops

        return loops.rescale_to_planes(images, factor)
    return np.multiply(channels_first(images), np.float32(factor), dtype=np.float32)


def normalize(values: Array, mean: Sequence[float], std: Sequence[float], axis: int) -> Array:
    """`(values - mean) / std` in float32, with one pair for all channels or for each."""
    statistics: Array = np.array([mean, std], np.float32)
    if _gains_from_a_loop(values) and (len(mean) == 1 or (axis == -1 and len(mean) <= 4)):
        import minddata.kernels.byte_loops as loops

        return loops.normalize(values, statistics)
    result = values.astype(np.float32, order="C")
    target = result
    if len(mean) == 1:
        statistics = statistics[:, 0]
    elif axis == -1:  # numpy is slow over an innermost axis of 3, so take whole lines
        statistics = np.tile(statistics, values.shape[-2])
        target = result.reshape(*values.shape[:-2], statistics.shape[1])
    else:
        statistics = statistics.reshape(2, -1, *[1] * (-axis - 1))
    target -= statistics[0]
    target /= statistics[1]
    return result


def channels_first(images: Array) -> Array:
    """(..., H, W, C) as contiguous (..., C, H, W)."""
    *leading, height, width, channels = images.shape
    out = memory.empty((*leading, channels, height, width), images.dtype)
    if not leading and images.size and channels <= 4 and images.dtype.char in "BHf":
        cv2.split(images, list(out))
    else:
        out[...] = np.moveaxis(images, -1, -3)
    return out


def with_empty_channel(images: Array, axis: int) -> Array:
    """One more channel, of zeros. (H, W) counts as one channel."""
    if images.ndim == 2:
        images = np.expand_dims(images, axis)
    if axis == -1 and images.shape[2:] == (3,) and images.dtype.char == "B" and images.size:
        padded = cv2.cvtColor(images, cv2.COLOR_RGB2RGBA)
        pixels = padded.view("<u4")
        pixels &= 0x00FFFFFF
        return padded
    return np.concatenate([images, np.zeros_like(images.take([0], axis))], axis)
