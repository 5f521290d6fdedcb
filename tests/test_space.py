import numpy as np
import pytest

import minddata as ds
from minddata.core.schema import Field
from minddata.vision import BatchToSpaceND, Decode, SpaceToBatchND
from tests.support import assert_same

NONE = [[0, 0], [0, 0]]


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "U3", "S3"])
@pytest.mark.parametrize("shape", [(1, 301, 202, 3), (50, 7, 40, 9), (2, 1, 1, 1)])
def test_any_dtype_is_padded_with_its_zero_and_comes_back(shape, dtype):
    ds.config.set_num_parallel_workers(3)
    values = np.random.default_rng(0).integers(0, 99, shape).astype(dtype)[:, ::-1]
    margins = [[1, 1], [3, 2]]
    count, height, width, channels = shape
    padded = np.zeros((count, height + 2, width + 5, channels), dtype)
    padded[:, 1:-1, 3:-2] = values
    expected = np.concatenate([padded[:, i::3, j::3] for i in range(3) for j in range(3)])
    assert_same(SpaceToBatchND([3, 3], margins)(values), expected)
    assert_same(BatchToSpaceND([3, 3], margins)(expected), values)


def test_empty_axes_pass():
    assert_same(SpaceToBatchND([2], [[1, 1]])(np.ones((1, 0))), np.zeros((2, 1)))
    assert BatchToSpaceND([2], [[0, 0]])(np.ones((0, 3))).shape == (0, 6)
    assert BatchToSpaceND([2], [[0, 0]])(np.ones((2, 3, 0))).shape == (1, 6, 0)


def test_the_result_is_a_copy_even_if_nothing_moves():
    values = np.ones((2, 3))
    assert not np.shares_memory(BatchToSpaceND([1], [[0, 0]])(values), values)


def test_infers_what_is_known():
    field = Field(ds.DataType("int8"), (None, 4, None, 3), ds.Layout("NHWC"))
    margins = [[1, 1], [0, 0]]
    assert str(BatchToSpaceND([2, 2], margins).output(field)) == "int8[?, 6, ?, 3] NHWC"
    assert str(SpaceToBatchND([2, 2], margins).output(field)) == "int8[?, 3, ?, 3] NHWC"
    assert BatchToSpaceND([2, 2], margins).output(Field()) == Field()


def test_mistakes_raise_when_the_map_is_added(folder):
    with pytest.raises(ValueError, match="batch of 6 is not a multiple of 4"):
        ds.NumpySlicesDataset(np.zeros((12, 2, 2))).batch(6).map(BatchToSpaceND([2, 2], NONE))
    with pytest.raises(ValueError, match="after batch"):
        ds.ImageFolderDataset(folder).map([Decode(), SpaceToBatchND([2, 2], NONE)])


@pytest.mark.parametrize(("op", "name"), [(BatchToSpaceND, "crops"), (SpaceToBatchND, "paddings")])
def test_bad_arguments_are_named(op, name):
    for block in [], [0, 2]:
        with pytest.raises(ValueError, match="block_shape must"):
            op(block, NONE)
    for margins in [[0, 0]], [0, 0], [[0, 0, 0]] * 2, [[0, -1], [0, 0]]:
        with pytest.raises(ValueError, match=f"{name} must"):
            op([2, 2], margins)
    with pytest.raises(TypeError, match="block_shape must be an integer"):
        op([2.0, 2], NONE)
    with pytest.raises(TypeError, match=f"{name} must be an integer"):
        op([2, 2], np.zeros((2, 2)))
    with pytest.raises(ValueError, match="needs a batch axis and 2 more"):
        op([2, 2], NONE)(np.zeros((4, 4)))
