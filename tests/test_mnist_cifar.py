import gzip
import struct

import numpy as np
import pytest

import minddata as ds
from tests.dataset_files import idx, write, write_cifar, write_mnist
from tests.support import assert_same, rows

IMAGES = "train-images-idx3-ubyte"


def whole(dataset):
    return list(rows(dataset.batch(len(dataset)))[0].values())


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_mnist_splits(tmp_path, suffix):
    train, test = (
        write_mnist(tmp_path, "train", 5, suffix),
        write_mnist(tmp_path, "t10k", 3, suffix),
    )
    both = [np.concatenate(pair) for pair in zip(test, train, strict=True)]
    for usage, expected in [("train", train), ("test", test), ("all", both), (None, both)]:
        images, labels = whole(ds.MnistDataset(tmp_path, usage, shuffle=False))
        assert_same(images, expected[0])
        assert_same(labels, expected[1])


def test_mnist_as_unpackers_leave_it(tmp_path):
    write_mnist(tmp_path, suffix=".gz")
    images, _ = write_mnist(tmp_path)
    (tmp_path / IMAGES).rename(tmp_path / "Train-Images.idx3-ubyte")
    assert_same(whole(ds.KMnistDataset(tmp_path, shuffle=False))[0], images)
    counting_pixels = struct.pack(">4I", 2051, images.size, 28, 28) + images.tobytes()
    write(tmp_path / "Train-Images.idx3-ubyte", counting_pixels)
    assert_same(whole(ds.MnistDataset(tmp_path, shuffle=False))[0], images)
    assert ds.FashionMnistDataset(tmp_path).get_class_indexing()["Ankle boot"] == 9


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-1], "too short"),
        (lambda data: data + b"\0", "goes on after"),
        (lambda data: gzip.compress(data)[:-9], "ended before"),
        (lambda data: gzip.compress(data)[:-8] + bytes(8), "CRC"),
        (lambda data: gzip.compress(data[:4] + struct.pack(">3I", *[2**31] * 3)), "too short"),
        (lambda data: b"<html>Not found</html>", "not an IDX file"),
        (lambda data: idx(np.zeros((2, 28, 28), np.uint8)), "2 images, and .* 7 labels"),
    ],
)
def test_damaged_mnist(tmp_path, damage, message):
    write_mnist(tmp_path)
    write(tmp_path / IMAGES, damage((tmp_path / IMAGES).read_bytes()))
    with pytest.raises(ds.ReadError, match=f"{IMAGES}.*{message}"):
        ds.MnistDataset(tmp_path)


def test_missing_mnist_files(tmp_path):
    write_mnist(tmp_path)
    with pytest.raises(ValueError, match="has no t10k-images"):
        ds.MnistDataset(tmp_path, "test")
    (tmp_path / IMAGES).unlink()
    with pytest.raises(ValueError, match=f"has no {IMAGES} with it"):
        ds.MnistDataset(tmp_path)


def test_cifar10(tmp_path):
    parts = [write_cifar(tmp_path / f"data_batch_{n}.bin", 130 * n) for n in range(1, 6)]
    parts.append(write_cifar(tmp_path / "test_batch.bin", 1))
    write(tmp_path / "batches.meta.txt", "\r\n".join("abcdefghij") + "\r\n\r\n")
    for usage, chosen in [("train", parts[:5]), ("test", parts[5:]), (None, parts)]:
        data = ds.Cifar10Dataset(tmp_path, usage, shuffle=False)
        images, labels = whole(data)
        assert_same(images, np.concatenate([part[0] for part in chosen]))
        assert_same(labels, np.concatenate([part[1][:, 0] for part in chosen]))
    assert data.get_class_indexing()["j"] == 9
    (tmp_path / "data_batch_3.bin").unlink()
    with pytest.raises(ds.ReadError, match=r"lacks data_batch_3\.bin"):
        ds.Cifar10Dataset(tmp_path)


def test_cifar100(tmp_path):
    images, labels = write_cifar(tmp_path / "train.bin", classes=(20, 100))
    data = ds.Cifar100Dataset(tmp_path, shuffle=False)
    assert data.get_col_names() == ["image", "coarse_label", "fine_label"]
    for found, expected in zip(whole(data), [images, *labels.T], strict=True):
        assert_same(found, expected)


def test_wrong_cifar(tmp_path):
    write(tmp_path / "data_batch_1", b"a pickle")
    with pytest.raises(ValueError, match="download the binary version"):
        ds.Cifar10Dataset(tmp_path)
    write(tmp_path / "test_batch.bin", bytes(2 * 3073 + 5))
    with pytest.raises(ds.ReadError, match=r"test_batch\.bin, record 2 at byte 6146: .* ends"):
        ds.Cifar10Dataset(tmp_path)
    write(tmp_path / "test_batch.bin", bytes(3073) + b"\x0a" * 3073)
    with pytest.raises(ds.ReadError, match="record 1 at byte 3073: label is 10"):
        ds.Cifar10Dataset(tmp_path)
