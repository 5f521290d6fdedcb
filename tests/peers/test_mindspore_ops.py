"""The same calls through real MindSpore."""

import numpy as np
import pytest

import minddata as ds
from minddata.core.dtype import DataType
from tests.support import MEAN, STD, assert_same, encode, picture

pytestmark = pytest.mark.peer


@pytest.fixture(scope="module")
def peer():
    return pytest.importorskip("mindspore.dataset")


OPS = [
    lambda v: v.Resize(20),
    lambda v: v.Resize((50, 9), v.Inter.NEAREST),
    lambda v: v.Resize((11, 13), v.Inter.AREA),
    lambda v: v.Resize((11, 13), v.Inter.PILCUBIC),
    lambda v: v.CenterCrop((10, 14)),
    lambda v: v.CenterCrop((40, 60)),
    lambda v: v.Pad((1, 2), (7, 8, 9)),
    lambda v: v.Pad((1, 2, 3, 4), padding_mode=v.Border.SYMMETRIC),
    lambda v: v.RandomCrop((41, 57), 2, padding_mode=v.Border.REFLECT),
    lambda v: v.RandomHorizontalFlip(1.0),
    lambda v: v.VerticalFlip(),
    lambda v: v.Rescale(1 / 255, -0.3),
    lambda v: v.Normalize(MEAN, STD),
    lambda v: v.ToTensor(),
    lambda v: v.HWC2CHW(),
]


@pytest.mark.parametrize("make", OPS)
def test_ops_give_the_same_bits(peer, make):
    image = picture(37, 53)
    assert_same(make(ds.vision)(image), make(peer.vision)(image))


@pytest.mark.parametrize("make", [lambda v: v.Resize(20), lambda v: v.CenterCrop((10, 14))])
def test_the_pil_path(peer, make):
    data = np.frombuffer(encode(picture(37, 53)), np.uint8)
    ours, theirs = (make(v)(v.Decode(to_pil=True)(data)) for v in (ds.vision, peer.vision))
    assert_same(ours, theirs)


def test_mindspore_dtypes(peer):
    import mindspore

    for name in ["bool", "string", *(DataType(code).name for code in range(2, 13))]:
        assert DataType(getattr(mindspore, name)).name == name


def test_one_script_gives_the_same_batches(peer, folder):
    def script(package):
        v = package.vision
        ops = [v.Decode(), v.Resize(26), v.CenterCrop(24), v.Normalize(MEAN, STD), v.HWC2CHW()]
        data = package.ImageFolderDataset(str(folder), 6, 1, False, num_shards=2, shard_id=1)
        data = data.map(ops, "image", num_parallel_workers=1).repeat(2).batch(5)
        return data, list(data.create_tuple_iterator(num_epochs=1, output_numpy=True))

    (ours, batches), (theirs, expected) = script(ds), script(peer)
    assert (len(ours), ours.output_shapes()) == (len(theirs), theirs.output_shapes())
    for batch, wanted in zip(batches, expected, strict=True):
        assert_same(batch[0], wanted[0])
        assert_same(batch[1], wanted[1])
