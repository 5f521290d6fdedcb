"""Mixing the images of a batch, and their one-hot labels to match."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

import cv2
import numpy as np

from minddata.core import check, column, memory
from minddata.core.column import Column
from minddata.core.dtype import FLOAT32, DataType
from minddata.core.keys import Draws, keys_at, unit_interval
from minddata.core.schema import Field
from minddata.core.typing import Array
from minddata.ops.base import Op, infer_named
from minddata.ops.function import Function
from minddata.ops.kinds import check_numbers
from minddata.vision.photometric.base import check_pixel_type

_FLOAT64 = DataType("float64")


class ImageBatchFormat(IntEnum):
    """The axes of a batch of images."""

    NHWC = 0
    NCHW = 1


def _check_alpha(alpha: object) -> None:
    if not check.number("alpha", alpha, 0):
        raise ValueError("alpha must be above 0")


def _uniforms(key: int, *shape: int) -> Array:
    return unit_interval(keys_at(key, np.arange(math.prod(shape)))).reshape(shape)


def _beta(alpha: float, first: Array, second: Array) -> Array:
    """Beta(alpha, alpha) from two uniform draws: Bailey's polar method for t, mapped to 0..1."""
    power, cosine = first ** (1 / alpha), np.cos(2 * np.pi * second)
    return np.asarray(0.5 + 0.5 * cosine * np.sqrt((1 - power) / (power + (1 - power) * cosine**2)))


def _mixed(own: Array, others: Array, weights: Array) -> Array:
    weights = weights.reshape(-1, *[1] * (own.ndim - 1))
    return np.asarray(own * weights + others * (1 - weights))


def _blended(images: Array, others: Sequence[Array], weights: Sequence[float]) -> Array:
    result = memory.empty(images.shape, images.dtype)
    for image, other, weight, out in zip(images, others, weights, result, strict=True):
        flat = (each.reshape(1, -1) for each in (image, other, out))
        cv2.addWeighted(next(flat), weight, next(flat), 1 - weight, 0, next(flat))
    return result


class _Mixing(Op):
    is_random: ClassVar[bool] = True

    @abstractmethod
    def mix(self, images: Array, labels: Array, key: int) -> tuple[Array, Array]: ...

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        if len(fields) != 2:
            raise ValueError(f"takes two columns, images and one-hot labels; not {len(fields)}")
        images, labels = fields
        check_numbers(labels)
        check_pixel_type(images)
        if images.shape is not None and len(images.shape) != 4:
            raise ValueError(f"takes a batch of images, with 4 axes; not {images}. Batch first")
        if labels.shape is not None and (len(labels.shape) not in (2, 3) or labels.shape[-1] == 1):
            raise ValueError(f"takes one-hot labels, (N, classes); not {labels}. Use OneHot first")
        if len({field.shape[0] for field in fields if field.shape} - {None}) > 1:
            raise ValueError(f"takes as many labels as images, not {labels} for {images}")
        return [Field(images.dtype, images.shape, images.layout), Field(FLOAT32, labels.shape)]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        images, labels = map(column.rows, columns)
        mixed = list(map(self.mix, images, labels, draws.keys().tolist()))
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

    def mix(self, images: Array, labels: Array, key: int) -> tuple[Array, Array]:
        uniforms = _uniforms(key, len(images) + 2)
        weight, partners = _beta(self.alpha, uniforms[0], uniforms[1]), uniforms[2:].argsort()
        others = [images[partner] for partner in partners.tolist()]
        blended = _blended(images, others, [float(weight)] * len(images))
        return blended, _mixed(labels, labels[partners], weight).astype(np.float32)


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

    def mix(self, images: Array, labels: Array, key: int) -> tuple[Array, Array]:
        is_planar = self.image_batch_format is ImageBatchFormat.NCHW
        lines, columns = images.shape[2:] if is_planar else images.shape[1:3]
        order, chances, ys, xs, *pair = _uniforms(key, 6, len(images))
        partners = order.argsort()
        sides = np.sqrt(_beta(self.alpha, *pair).clip(0)) * (chances < self.prob)
        result, kept = memory.empty(images.shape, images.dtype), np.empty(len(images))
        result[...] = images
        rows = zip(*(each.tolist() for each in (partners, sides, ys, xs)), strict=True)
        for row, (partner, side, y, x) in enumerate(rows):
            down, across = _span(lines, side, y), _span(columns, side, x)
            region = (slice(None), down, across) if is_planar else (down, across)
            result[row][region] = patch = images[partner][region]
            kept[row] = 1 - patch.size * len(images) / images.size
        return result, _mixed(labels, labels[partners], kept).astype(np.float32)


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

    def mix(self, images: Array, labels: Array, key: int) -> tuple[Array, Array]:
        images = images.astype(np.float64, copy=False)
        others = [*images[1:], images[0]], np.concatenate([labels[1:], labels[:1]])
        return self.mix_with(images, labels, others, key)

    def mix_with(
        self, images: Array, labels: Array, others: tuple[Sequence[Array], Array], key: int
    ) -> tuple[Array, Array]:
        weights = _beta(self.alpha, *_uniforms(key, 2, len(images)))
        return _blended(images, others[0], weights.tolist()), _mixed(labels, others[1], weights)


class _MixUpWithPrevious:
    """Ops keep no state, so this runs as a user's function does."""

    def __init__(self, op: MixUp) -> None:
        self._op = op
        self._previous: tuple[Sequence[Array], Array] | None = None

    def __call__(self, images: Array, labels: Array, rng: np.random.Generator) -> tuple[Array, ...]:
        infer_named(self._op, [column.describe([images]), column.describe([labels])])
        images, labels = images.astype(np.float64), labels.astype(np.float64)
        if (previous := self._previous) is not None:
            images, labels = self._op.mix_with(images, labels, previous, int(rng.integers(2**63)))
        self._previous = list(images.copy()), labels.copy()
        return images, labels
