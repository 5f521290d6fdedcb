import numpy as np
import pytest

from minddata import Layout, Tensor
from minddata.core.arrow import to_arrow
from minddata.core.dtype import FLOAT32
from minddata.core.keys import Draws, keys_at
from minddata.core.schema import Field
from minddata.core.settings import cgroup_quota


def test_tensor_shares_memory_through_every_protocol():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    tensor = Tensor(array)
    assert (tensor.dtype, tensor.shape, len(tensor)) == ("float32", (2, 3), 2)
    for view in tensor.asnumpy(), np.asarray(tensor), np.from_dlpack(tensor), tensor[1].asnumpy():
        assert np.shares_memory(view, array)
    assert not np.shares_memory(np.array(tensor), array)


def test_tensor_acts_like_its_values():
    assert (Tensor([1, 2]) * 2 + Tensor(1)).tolist() == [3, 5]
    assert [int(each) for each in Tensor([4, 5])] == [4, 5]
    assert ["a", "b"][Tensor(1)] == "b"
    assert (Tensor(b"a\0").dtype, Tensor(b"a\0").item()) == ("bytes", b"a\0")


@pytest.mark.parametrize("value", [np.zeros(1, complex), [1, "a"], None])
def test_tensor_refuses_other_values(value):
    with pytest.raises(TypeError, match="a tensor holds"):
        Tensor(value)


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("nhwc", "[N,H,W,C]"),
        ("[batch, Channels, height, WIDTH]", "[N,C,H,W]"),
        ("B??D", "[N,?,?,D]"),
        ("[my_axis,...]", "[MY_AXIS,...]"),
        ("...", "[...]"),
    ],
)
def test_layout_parses(text, printed):
    assert str(Layout(text)) == printed


@pytest.mark.parametrize("text", ["NN", "NB", "N..C", "[]", "N,C", "...N...", "[N,,C]", "[N"])
def test_layout_refuses(text):
    with pytest.raises(ValueError, match="layout"):
        Layout(text)


def test_layout_conversion():
    assert Layout("N...C").permutation(Layout("NC..."), 5) == (0, 4, 1, 2, 3)
    assert Layout("???C").permutation(Layout("NCHW"), 4) == (0, 3, 1, 2)
    assert Layout("").permutation(Layout("NCHW"), 4) == (0, 1, 2, 3)
    with pytest.raises(ValueError, match="names differ"):
        Layout("HWC").permutation(Layout("HWD"), 3)
    with pytest.raises(ValueError, match="does not fit"):
        Layout("HWC").permutation(Layout("CHW"), 4)


@pytest.mark.parametrize("shape", [(), (5,), (3, 4, 2)])
def test_numbers_cross_to_arrow_and_back_without_a_copy(shape):
    rows = np.random.default_rng(0).random((6, *shape), np.float32)
    back = to_arrow(rows, Field(FLOAT32, shape)).select(slice(2, None)).load()
    assert np.shares_memory(back, rows)
    assert np.array_equal(back, rows[2:])


def test_keys_are_splitmix64():
    # The first outputs of the reference implementation for the seed 1234567.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert keys_at(1234567, np.arange(3)).tolist() == expected


def test_draws_are_uniform_and_independent():
    keys = keys_at(0, np.arange(20_000))
    first, second = Draws(keys, 0), Draws(keys, 1)
    series = np.array([first.uniform(), first.uniform(), second.uniform(), *second.uniforms(3)])
    assert np.abs(series.mean(axis=1) - 0.5).max() < 0.01
    assert np.abs(series.var(axis=1) - 1 / 12).max() < 0.003
    assert np.abs(np.corrcoef(series) - np.eye(6)).max() < 0.03


@pytest.mark.parametrize(
    ("files", "membership", "cores"),
    [
        (
            {"cpu.max": "max 100000", "a/cpu.max": "250000 100000", "a/b/cpu.max": "max 1"},
            "0::/a/b",
            3,
        ),
        (
            {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"},
            "3:cpu,x:/a",
            2,
        ),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "3:cpu:/", np.inf),
    ],
)
def test_cgroup_quota(tmp_path, files, membership, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cgroup_quota(tmp_path, [membership]) == cores
