"""500 seeded random calls of each operator through real TensorFlow."""

import numpy as np
import pytest

from minddata import vision
from tests.support import assert_same

pytestmark = pytest.mark.peer
seeds = pytest.mark.parametrize("seed", range(500))
IMAGE_TYPES = ["u1", "i1", "u2", "i2", "i4", "i8", "f2", "f4", "f8"]


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow")


def random_values(rng, shape):
    dtype = np.dtype(rng.choice(IMAGE_TYPES))
    return rng.uniform(0 if dtype.kind == "u" else -127, 127, shape).astype(dtype)


def random_blocks(rng):
    """A block, its margins, sizes in blocks that cover the margins, and axes that ride along."""
    block = rng.integers(1, 5, rng.integers(1, 5))
    margins = rng.integers(0, 6, (len(block), 2)) * (rng.random() < 0.8)
    sizes = -(-margins.sum(axis=1) // block) + rng.integers(1, 4, len(block))
    return block, margins, sizes, rng.integers(1, 5, rng.integers(0, 3))


@seeds
def test_crop_and_resize_gives_the_same_bits(tf, seed):
    rng = np.random.default_rng([1, seed])
    limit = 200 if seed % 10 == 0 else 20  # the large ones are spread over threads
    images = random_values(rng, rng.integers(1, [4, limit, limit, 20 if seed % 7 == 0 else 5]))
    boxes = rng.uniform(-0.3, 1.3, (rng.integers(0, 12), 4)).astype(np.float32)
    if seed % 2:  # samples on edges and halfway between pixels
        boxes = np.round(boxes * 4) / 4
    box_index = rng.integers(0, len(images), len(boxes), np.int32)
    size = rng.integers(1, limit, 2).tolist()
    options = str(rng.choice(["bilinear", "nearest"])), rng.normal()
    expected = tf.image.crop_and_resize(images, boxes, box_index, size, *options)
    assert_same(vision.CropAndResize(size, *options)(images, boxes, box_index), expected)


@seeds
def test_batch_to_space_gives_the_same_bits(tf, seed):
    rng = np.random.default_rng([2, seed])
    block, crops, sizes, rest = random_blocks(rng)
    values = random_values(rng, (block.prod() * rng.integers(1, 4), *sizes, *rest))
    expected = tf.batch_to_space(values, block, crops)
    assert_same(vision.BatchToSpaceND(block, crops)(values), expected)


@seeds
def test_space_to_batch_gives_the_same_bits(tf, seed):
    rng = np.random.default_rng([3, seed])
    block, paddings, sizes, rest = random_blocks(rng)
    values = random_values(
        rng, (rng.integers(1, 4), *(sizes * block - paddings.sum(axis=1)), *rest)
    )
    expected = tf.space_to_batch(values, block, paddings)
    assert_same(vision.SpaceToBatchND(block, paddings)(values), expected)
