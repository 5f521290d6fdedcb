"""Under a policy, masks and boxes follow the geometry, and colour ops touch only the image."""

import numpy as np
import pytest

import minddata as ds
from minddata import roles
from minddata import vision as v
from tests import reference
from tests.support import assert_same_rows, rows

POLICIES = [
    v.AutoAugment(v.AutoAugmentPolicy.SVHN),
    v.RandAugment(1, 12),
    v.TrivialAugmentWide(),
    v.UniformAugment([v.Invert(), v.HorizontalFlip(), v.Rotate(20)]),
    v.RandomSelectSubpolicy([[(v.RandomColor(), 0.5), (v.HorizontalFlip(), 0.5)]]),
]


def painted(count=120):
    mask = np.zeros((160, 160), np.uint8)
    mask[70:90, 64:94] = 3
    row = {"image": np.dstack([mask * 60] * 3), "mask": mask, "box": np.float32([[64, 70, 94, 90]])}
    data = ds.NumpySlicesDataset({name: np.stack([each] * count) for name, each in row.items()})
    return data.with_roles(mask=roles.Mask(), box=roles.Boxes())


@pytest.mark.parametrize("policy", POLICIES, ids=lambda op: op.name)
def test_mask_and_box_move_together(policy):
    ds.config.set_seed(0)
    data = painted().map(policy, ["image", "mask", "box"])
    results = rows(data)
    assert_same_rows(results, reference.run(data, seed=0))
    assert len({row["box"].tobytes() for row in results}) > 1
    for row in results:
        assert set(np.unique(row["mask"])) <= {0, 3, 255}
        ys, xs = np.nonzero(row["mask"] == 3)
        assert len(row["box"]) == 1
        bounds = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        np.testing.assert_allclose(row["box"][0], bounds, atol=1.5)
