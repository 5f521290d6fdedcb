import numpy as np
import pytest

from minddata.kernels import normalized_planes
from tests.support import MEAN, STD

RAMP = np.arange(256, dtype=np.float32)
MEANS, STDS = np.float32(MEAN)[:, None], np.float32(STD)[:, None]
TABLES = [
    (RAMP - MEANS) / STDS,
    (RAMP * np.float32(1 / 255) - MEANS / 255) / (STDS / 255),
    np.tile(RAMP * np.float32(1 / 255), (3, 1)),
]
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 5, 70 * 3), np.uint8)
PIXELS.setflags(write=False)
FILL = np.uint8([1, 2, 3])


def written(table, ys, xs):
    out = np.full((2, 3, ys.shape[1], xs.shape[1]), np.nan, np.float32)
    return out if normalized_planes.write(PIXELS, ys, xs, FILL, table, out) else None


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("columns", [(0, 70), (3, 4), (-4, 60), (60, 75), (-9, -1), (70, 72)])
def test_windows_and_mirrors_give_the_bits_of_the_table(table, columns):
    ys = np.array([[0, 1, 2, 3], [4, -1, 2, 5]])
    xs = np.array([np.arange(*columns), np.arange(*columns)[::-1]])
    padded = np.full((2, 25, 90, 3), FILL)
    padded[:, :5, :70] = PIXELS.reshape(2, 5, 70, 3)
    expected = [[table[c, padded[n][ys[n]][:, xs[n], c]] for c in range(3)] for n in range(2)]
    np.testing.assert_array_equal(written(table, ys, xs), np.array(expected), strict=True)


def test_other_tables_and_other_borders_are_declined():
    ys, xs = np.zeros((2, 1), np.int64), np.array([[0, 1, 2], [0, 1, 2]])
    for table in TABLES[0] ** 2, TABLES[0] * 0, TABLES[0].astype(np.float16):
        assert written(table, ys, xs) is None
    assert written(TABLES[0], ys, np.array([[0, 1, 2], [1, 0, 1]])) is None
