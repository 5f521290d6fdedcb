"""The hand-off to torch and JAX."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata import roles, vision
from minddata.core import memory
from tests.support import rows

torch = pytest.importorskip("torch")
RECIPE = Path(__file__).resolve().parents[1] / "pipelines/mnist_torch.py"


def numbers(count=20, **options):
    return ds.NumpySlicesDataset(np.arange(count), ["n"], **options)


def flat(batches):
    return [n for (batch,) in batches for n in batch.tolist()]


@pytest.mark.parametrize("device", [None, "cpu", "cuda"])
def test_batches_are_those_of_the_other_iterators(folder, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    ds.config.set_seed(1)
    ops = [vision.Decode(), vision.RandomResizedCrop(16), vision.ToTensor()]
    photos = ds.ImageFolderDataset(folder).map(ops, "image").batch(4)
    loader = photos.to_torch(device)
    loader.sampler.set_epoch(3)
    assert (len(loader), len(loader.dataset), loader.batch_size) == (4, 14, 4)
    for (images, labels), expected in zip(list(loader), rows(photos), strict=True):
        assert (images.device.type, labels.dtype) == (device or "cpu", torch.int64)
        assert np.array_equal(images.cpu(), expected["image"])
        assert labels.tolist() == expected["label"].tolist()


def test_dtypes_suit_the_losses():
    pixels = np.zeros((4, 2, 2), np.uint8)
    columns = {"image": pixels, "depth": pixels.astype("u2"), "mask": pixels}
    columns |= {"label": np.uint8([0, 1, 0, 1]), "ids": np.ones((4, 1), "u4")}
    columns |= {"huge": np.full(4, 2**63, "u8"), "weight": np.ones(4), "name": list("abcd")}
    data = ds.NumpySlicesDataset(columns, shuffle=False).with_roles(mask=roles.Mask())
    for each in (data, data.batch(4)):
        *tensors, names = next(iter(each.to_torch()))
        found = [str(tensor.dtype).removeprefix("torch.") for tensor in tensors]
        assert found == ["uint8", "uint16", "int64", "int64", "int64", "uint64", "float64"]
        assert names == ("a" if each is data else list("abcd"))


def test_dicts_reach_the_device():
    data = ds.GeneratorDataset(lambda: [({"n": np.int32(n), "s": "x"},) for n in range(4)], ["d"])
    ((batch,),) = data.batch(4).to_torch("meta")
    assert (batch["n"].device.type, batch["n"].dtype) == ("meta", torch.int64)
    assert batch["s"] == ["x"] * 4


def test_a_missing_device_fails_at_once():
    with pytest.raises((RuntimeError, AssertionError)):
        numbers().to_torch("cuda:99")


def test_no_copy_on_the_cpu(monkeypatch):
    made, empty = [], memory.empty
    monkeypatch.setattr(memory, "empty", lambda *form: made.append(empty(*form)) or made[-1])
    data = ds.NumpySlicesDataset(np.zeros((64, 99, 99, 3), np.uint8), ["image"])
    ((images,),) = data.map([vision.Normalize([0], [2]), vision.HWC2CHW()]).batch(64).to_torch()
    assert images.data_ptr() in [array.ctypes.data for array in made]


def test_resume_at_every_step_through_a_checkpoint(tmp_path):
    ds.config.set_seed(0)
    whole = numbers().batch(6).to_torch()
    expected = flat(whole) + flat(whole)
    for steps in range(5):
        loader = numbers().batch(6).to_torch()
        head = flat(batch for _, batch in zip(range(steps), loader, strict=False))
        torch.save(loader.state_dict(), tmp_path / "state.pt")
        loader = numbers().batch(6).to_torch()
        loader.load_state_dict(torch.load(tmp_path / "state.pt", weights_only=True))
        loader.set_epoch(0)
        head += flat(loader)
        loader.set_epoch(1)
        assert head + flat(loader) == expected


def test_the_dataset_counts_all_ranks_as_torch_does():
    loader = numbers(num_shards=4, shard_id=1).batch(2).to_torch()
    sampler = torch.utils.data.DistributedSampler(range(20), 4, 1)
    theirs = torch.utils.data.DataLoader(range(20), 2, sampler=sampler)
    assert (len(loader), len(loader.dataset)) == (len(theirs), len(theirs.dataset))


def test_jax_shares_a_batch():
    jnp = pytest.importorskip("jax.numpy")
    images = np.random.default_rng(0).integers(0, 256, (8, 128, 128, 3), np.uint8)
    data = ds.NumpySlicesDataset((images, np.arange(8, dtype="i4")), shuffle=False)
    ((pixels, labels),) = data.map(vision.Normalize([0], [2])).batch(8)
    shared = jnp.from_dlpack(pixels)
    assert shared.unsafe_buffer_pointer() == pixels.asnumpy().ctypes.data
    assert np.array_equal(shared, images / 2)
    assert jnp.from_dlpack(labels).tolist() == list(range(8))


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", port, RECIPE, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(
        list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.shared
def test_mnist_on_two_ranks_ends_the_same_after_a_kill(shared, tmp_path):
    digits, clean, killed = shared / "files/mnist/t10k", tmp_path / "a.pt", tmp_path / "b.pt"
    printed = torchrun(digits, clean, "--epochs", 2).communicate(timeout=200)[0]
    assert float(printed.split()[-1].rstrip("%")) > 95

    with torchrun(digits, killed, "--epochs", 2) as run:
        while not killed.exists() and run.poll() is None:
            time.sleep(0.01)
        for rank in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
            os.kill(int(rank), signal.SIGKILL)
    assert 0 < torch.load(killed)["step"] < 125
    assert "Resuming" in torchrun(digits, killed, "--epochs", 2).communicate(timeout=200)[0]

    expected, actual = torch.load(clean), torch.load(killed)
    assert expected["step"] == actual["step"] == 2 * 125
    torch.testing.assert_close(actual["model"], expected["model"], rtol=0, atol=0)
