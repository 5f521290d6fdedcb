"""A model's input back to the picture that it was."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from minddata.core.layout import Layout
from minddata.core.typing import Array
from minddata.ops.base import Op
from minddata.preview.history import SCALING
from minddata.preview.rows import CHANNELS
from minddata.vision import Normalize, Rescale, ToTensor

_ROUNDING = 0.01
_MOST_DEVIATIONS = 8  # standardised values stay below this
_BEHIND_ALPHA = 128


def as_rgb(value: Array, layout: Layout, ops: Sequence[Op]) -> Array:
    """(H, W, 3) uint8 from an image that went through `ops`, which has the last one first."""
    pixels = np.atleast_3d(_channels_last(value, layout))
    scaling = [op for op in ops if isinstance(op, SCALING)]
    if pixels.dtype != np.uint8 or scaling:
        pixels = np.nan_to_num(pixels.astype(np.float64), posinf=0, neginf=0)
        for op in scaling:
            pixels = _undone(op, pixels)
        if any(op.name == "NormalizePad" for op in ops):
            pixels = pixels[..., :-1]
        if not (scaling and _are_bytes(pixels)):
            pixels = _guessed(pixels)
        pixels = pixels.round().clip(0, 255).astype(np.uint8)
    if pixels.shape[2] in (2, 4):
        alpha = pixels[..., -1:] / 255
        pixels = (pixels[..., :-1] * alpha + _BEHIND_ALPHA * (1 - alpha)).round().astype(np.uint8)
    return np.ascontiguousarray(pixels.repeat(3, 2) if pixels.shape[2] == 1 else pixels[..., :3])


def _channels_last(value: Array, layout: Layout) -> Array:
    if value.ndim != 3:
        return value
    is_first = layout.axes[-3] == "C" if "C" in layout.axes[-3:] else value.shape[2] not in CHANNELS
    return np.moveaxis(value, 0, 2) if is_first else value


def _undone(op: Op, pixels: Array) -> Array:
    match op:
        case Normalize() if len(op.mean) in (1, pixels.shape[2]):
            return np.asarray(pixels * np.array(op.std) + np.array(op.mean))
        case Rescale() if op.rescale:
            return (pixels - op.shift) / op.rescale
        case ToTensor():
            return pixels * 255
    return pixels


def _are_bytes(pixels: Array) -> bool:
    """Most are enough, since erasing may have painted any value over the rest."""
    is_byte = np.abs(pixels - pixels.round().clip(0, 255)) < _ROUNDING
    return bool(is_byte.all() or (is_byte.mean() > 0.5 and pixels.max() > 1 + _ROUNDING))


def _guessed(pixels: Array) -> Array:
    """Values in 0..1 or 0..255 are taken as such, and any other range is stretched."""
    low, high = float(pixels.min()), float(pixels.max())
    if low > -_ROUNDING and high < 1 + _ROUNDING:
        return pixels * 255
    # Erasing with noise and cubic filters overshoot in places.
    if np.mean((pixels < -0.5) | (pixels > 255.5)) < 0.05 and high > _MOST_DEVIATIONS:
        return pixels
    return (pixels - low) * (255 / (high - low or 1))
