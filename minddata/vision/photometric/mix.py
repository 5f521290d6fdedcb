"""Mixing the images of a batch, and their one-hot labels to match."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, TypeAlias

import cv2
import numpy as np

from minddata.core import check, column, memory
from minddata.core.column import Column
from minddata.core.dtype import FLOAT32, DataType
from minddata.core.keys import Draws, rolls
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.ops.base import Op, infer_named
from minddata.ops.function import Function
from minddata.ops.kinds import check_numbers
from minddata.ops.row_key import direct_call_key
from minddata.ops.shortcuts import CalledByRow
from minddata.vision.photometric.base import check_pixel_type, shuffled

__all__ = ["CutMixBatch", "ImageBatchFormat", "MixUp", "MixUpBatch"]

_FLOAT64 = DataType("float64")
Batch: TypeAlias = tuple[Array, Array]
"""Images and their labels."""


class ImageBatchFormat(IntEnum):
    """The axes of a batch of images."""

    NHWC = 0
    NCHW = 1


def _check_alpha(alpha: object) -> None:
    if not check.number("alpha", alpha, 0):
        raise ValueError("alpha must be above 0")


def _beta(alpha: float, roll: Iterator[float]) -> float:
    """Beta(alpha, alpha): Bailey's polar method for Student's t, mapped onto 0..1."""
    power, cosine = math.pow(next(roll), 1 / alpha), math.cos(2 * math.pi * next(roll))
    centred = cosine * math.sqrt((1 - power) / (power + (1 - power) * cosine**2))
    return min(max(0.5 + 0.5 * centred, 0), 1)


def _mixed(own: Array, others: Array, weights: Sequence[float]) -> Array:
    shares = np.array(weights, np.float64).reshape(-1, *[1] * (own.ndim - 1))
    return np.asarray(own * shares + others * (1 - shares))


def _blended(
    images: Array, others: Array, partners: Sequence[int], weights: Sequence[float]
) -> Array:
    """Each image with `others[partner]`."""
    result = memory.empty(images.shape, images.dtype)
    own, other, out = (each.reshape(len(images), 1, -1) for each in (images, others, result))
    for row, (partner, weight) in enumerate(zip(partners, weights, strict=True)):
        cv2.addWeighted(own[row], weight, other[partner], 1 - weight, 0, out[row])
    return result


class _Mixing(CalledByRow):
    is_random: ClassVar[bool] = True

    @abstractmethod
    def mix(self, images: Array, labels: Array, roll: Iterator[float]) -> Batch: ...

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        if len(fields) != 2:
            raise ValueError(f"takes two columns, images and one-hot labels; not {len(fields)}")
        images, labels = fields
        check_numbers(labels)
        check_pixel_type(images)
        if 0 in (images.shape or ()):
            raise ValueError(f"the images are empty: {images}")
        if images.shape is not None and len(images.shape) != 4:
            raise ValueError(f"takes a batch of images, with 4 axes; not {images}. Batch first")
        if labels.shape is not None and (len(labels.shape) not in (2, 3) or labels.shape[-1] == 1):
            raise ValueError(f"takes one-hot labels, (N, classes); not {labels}. Use OneHot first")
        if len({field.shape[0] for field in fields if field.shape} - {None}) > 1:
            raise ValueError(f"takes as many labels as images, not {labels} for {images}")
        return [Field(images.dtype, images.shape, images.layout), Field(FLOAT32, labels.shape)]

    def call(self, *values: Any) -> Any:
        return self.mix(values[0], values[1], rolls(direct_call_key()))

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        images, labels = map(column.rows, columns)
        mixed = list(map(self.mix, images, labels, map(rolls, draws.key_list())))
        return [[pair[0] for pair in mixed], [pair[1] for pair in mixed]]


@dataclass(frozen=True)
class MixUpBatch(_Mixing):
    """Blend a batch with a shuffle of itself, by one weight from Beta(`alpha`, `alpha`).

    Images keep their dtype, and labels become float32. From Zhang et al., "mixup".

    >>> images, labels = MixUpBatch()(np.uint8([[[[0]]], [[[200]]]]), np.eye(2))
    >>> labels.sum(axis=1).round(3).tolist()
    [1.0, 1.0]
    """

    alpha: float = 1.0

    def __post_init__(self) -> None:
        _check_alpha(self.alpha)

    def mix(self, images: Array, labels: Array, roll: Iterator[float]) -> Batch:
        weights, partners = [_beta(self.alpha, roll)] * len(images), shuffled(len(images), roll)
        blended = _blended(images, images, partners, weights)
        return blended, _mixed(labels, labels.take(partners, 0), weights).astype(np.float32)


@dataclass(frozen=True)
class CutMixBatch(_Mixing):
    """Paste into each image, with probability `prob`, a rectangle of another in the batch.

    Its share of the area is drawn from Beta(`alpha`, `alpha`), and it is clipped to the image.
    Labels mix by the true area, as float32. From Yun et al., "CutMix".

    >>> images, labels = CutMixBatch(ImageBatchFormat.NHWC)(np.ones((2, 8, 8, 3)), np.eye(2))
    >>> labels.sum(axis=1).round(3).tolist()
    [1.0, 1.0]
    """

    image_batch_format: ImageBatchFormat
    alpha: float = 1.0
    prob: float = 1.0

    def __post_init__(self) -> None:
        check.member("image_batch_format", self.image_batch_format, ImageBatchFormat)
        _check_alpha(self.alpha)
        check.probability("prob", self.prob)

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        outputs = super().infer(fields)
        axis = 1 if self.image_batch_format is ImageBatchFormat.NCHW else 3
        shape, axes = fields[0].shape or (None,) * 4, fields[0].layout.axes
        seems_swapped = (shape[axis] or 0) > 4 >= (shape[4 - axis] or 5)
        if axes[axis] != "C" if "C" in axes else seems_swapped:
            raise ValueError(f"takes {self.image_batch_format.name} batches here, not {fields[0]}")
        return outputs

    def mix(self, images: Array, labels: Array, roll: Iterator[float]) -> Batch:
        is_planar = self.image_batch_format is ImageBatchFormat.NCHW
        lines, columns = images.shape[2:] if is_planar else images.shape[1:3]
        partners, kept = shuffled(len(images), roll), []
        result = memory.empty(images.shape, images.dtype)
        result[...] = images
        for row, partner in enumerate(partners):
            side = math.sqrt(_beta(self.alpha, roll)) if next(roll) < self.prob else 0
            down, across = _span(lines, side, next(roll)), _span(columns, side, next(roll))
            region = (slice(None), down, across) if is_planar else (down, across)
            result[row][region] = patch = images[partner][region]
            kept.append(1 - patch.size * len(images) / images.size)
        return result, _mixed(labels, labels.take(partners, 0), kept).astype(np.float32)


def _span(size: int, share: float, place: float) -> slice:
    """About `share` of an axis, around `place`, which lies in 0..1."""
    centre, reach = int(place * (size + 1)), int(size * share) // 2
    return slice(max(centre - reach, 0), centre + reach)


@dataclass(frozen=True)
class MixUp(_Mixing):
    """Blend each image of a batch with the next, by its own weight from Beta(`alpha`, `alpha`).

    Images and labels become float64. With `is_single=False`, a batch is blended with the result
    for the batch before it. That is state: it repeats under a seed only in a map with
    `num_parallel_workers=1`, and is not resumed.

    >>> images, labels = MixUp(2, 1.0)(np.uint8([[[[0]]], [[[200]]]]), np.eye(2))
    >>> labels.sum(axis=1).round(3).tolist()
    [1.0, 1.0]
    """

    batch_size: int
    alpha: float
    is_single: bool = True

    def __post_init__(self) -> None:
        check.integer("batch_size", self.batch_size, 1)
        _check_alpha(self.alpha)
        check.flag("is_single", self.is_single)

    def parts(self) -> Sequence[Op]:
        return (self,) if self.is_single else (Function(_MixUpWithPrevious(self)),)

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        outputs = super().infer(fields)
        if (shape := outputs[0].shape) and shape[0] not in (None, self.batch_size):
            raise ValueError(
                f"takes batches of batch_size={self.batch_size}, not {shape[0]}; "
                "batch with drop_remainder=True"
            )
        return [Field(_FLOAT64, field.shape, field.layout) for field in outputs]

    def mix(self, images: Array, labels: Array, roll: Iterator[float]) -> Batch:
        images = images.astype(np.float64, copy=False)
        return self.mix_with((images, labels), (images, labels), [*range(1, len(images)), 0], roll)

    def mix_with(
        self, own: Batch, other: Batch, partners: Sequence[int], roll: Iterator[float]
    ) -> Batch:
        weights = [_beta(self.alpha, roll) for _ in partners]
        images = _blended(own[0], other[0], partners, weights)
        return images, _mixed(own[1], other[1].take(partners, 0), weights)


class _MixUpWithPrevious:
    """Ops keep no state, so this runs as a user's function does."""

    def __init__(self, op: MixUp) -> None:
        self._op = op
        self._previous: Batch | None = None

    def __call__(self, images: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, ...]:
        infer_named(self._op, [column.describe([images]), column.describe([labels])])
        images, labels = images.astype(np.float64), labels.astype(np.float64)
        if (previous := self._previous) is not None:
            images, labels = self._op.mix_with(
                (images, labels), previous, range(len(images)), iter(rng.random, 1)
            )
        self._previous = images.copy(), labels.copy()
        return images, labels
