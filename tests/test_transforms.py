"""minddata.transforms. The expected values are MindSpore's."""

import numpy as np
import pytest

import minddata as ds
from minddata import transforms as t
from tests.support import assert_same, values

A = np.int32([3, 1, 3, 2])


@pytest.mark.parametrize(
    ("op", "value", "expected"),
    [
        (t.OneHot(3), np.uint8([1]), np.uint8([0, 1, 0])),
        (t.OneHot(3), np.int32([[1], [2]]), np.int32([[0, 1, 0], [0, 0, 1]])),
        (t.OneHot(2, 0.5), np.int32(1), np.float64([0.25, 0.75])),
        (t.Concatenate(0, np.int32([9]), np.int32([8])), A, np.int32([9, 3, 1, 3, 2, 8])),
        (t.Fill(2.7), A, np.int32([2] * 4)),
        (t.Fill("long"), np.array(["a"]), np.array(["long"])),
        (t.Mask(t.Relational.GT, 1.5, "float32"), A, np.float32([1, 0, 1, 1])),
        (t.Mask(t.Relational.EQ, "b"), np.array(["a", "b"]), np.array([False, True])),
        (t.PadEnd([6], 7), A, np.int32([3, 1, 3, 2, 7, 7])),
        (t.PadEnd([1, 3]), A.reshape(2, 2), np.int32([[3, 1, 0]])),
        (t.PadEnd([2]), np.array(["a"]), np.array(["a", ""])),
        (t.Slice([0, -1]), A, np.int32([3, 2])),
        (t.Slice(..., 0), A.reshape(2, 2), np.int32([[3], [3]])),
        (t.Slice([0, 1], [1, 0]), A.reshape(2, 2), np.int32([[1, 3], [2, 3]])),
    ],
)
def test_direct_and_in_map(op, value, expected):
    assert_same(op(value), expected)
    data = ds.NumpySlicesDataset(np.array([value] * 5)).map(op)
    assert data.schema["column_0"].shape == expected.shape
    assert values(data) == [expected.tolist()] * 5


def test_duplicates_are_apart():
    def spoil(first, second):
        first[:] = 0
        return first, second

    data = ds.NumpySlicesDataset({"a": [A]}).map([t.Duplicate(), spoil], "a", ["a", "b"])
    assert values(data, "b") == [A.tolist()]


@pytest.mark.parametrize(
    ("op", "shares"),
    [
        (t.RandomApply([t.Fill(1), lambda x: x + 1], 0.25), {0: 0.75, 2: 0.25}),
        (t.RandomChoice([t.Fill(1), t.Fill(2), t.Fill(2)]), {1: 1 / 3, 2: 2 / 3}),
        (t.RandomOrder([t.Fill(1), t.Fill(2), t.Fill(3)]), {1: 1 / 3, 2: 1 / 3, 3: 1 / 3}),
    ],
)
def test_random_compositions_have_their_distributions(op, shares):
    ds.config.set_seed(0)
    found, counts = np.unique(values(ds.NumpySlicesDataset([0] * 3000).map(op)), return_counts=True)
    assert dict(zip(found, counts / 3000, strict=True)) == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: t.OneHot(-1), "num_classes"),
        (lambda: t.OneHot(3)(-1), r"label -1 is not in 0\.\.2"),
        (lambda: t.OneHot(3)(1.0), "integer labels"),
        (lambda: t.Fill("x")(A), "does not fit a column of int32"),
        (lambda: t.Slice(4)(A), "out of range"),
        (lambda: t.PadEnd([2, 2])(A), "rank"),
        (lambda: t.Concatenate()(A, [0.5]), "one dtype"),
        (
            lambda: ds.NumpySlicesDataset([A]).map(t.RandomApply([t.Duplicate()])),
            "number of columns",
        ),
    ],
)
def test_mistakes(make, text):
    with pytest.raises((TypeError, ValueError), match=text):
        make()
