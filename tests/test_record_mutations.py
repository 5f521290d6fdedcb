"""Files with mutated bytes give rows or a ReadError that names them, and nothing else."""

import gzip
import shutil
import tarfile

import numpy as np
import pytest

from minddata.core.errors import ReadError
from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset
from tests.record_files import FIXTURES, frame, tar_bytes, written

ROUNDS = 150


def mutated(data, rng, start=0, stop=None):
    data = bytearray(data)
    for place in rng.integers(start, stop or len(data), rng.integers(1, 4)).tolist():
        choices = [0, 0x7F, 0x80, 0xFF, data[place] ^ 1 << rng.integers(8), rng.integers(256)]
        data[place] = rng.choice(choices)
    return bytes(data[: rng.integers(len(data))] if rng.random() < 0.1 else data)


def outcome(dataset_class, path):
    """The table, or None for one of our errors."""
    try:
        table = dataset_class([path], shuffle=False).to_record_batches().read_all()
    except ReadError as error:
        assert path.name in str(error)
        return None
    table.validate(full=True)
    return table


@pytest.mark.parametrize(
    ("dataset_class", "name"),
    [
        (TFRecordDataset, "rows.tfrecord"),
        (TFRecordDataset, "rows.tfrecord.zlib"),
        (WebDataset, "rows.tar.gz"),
    ],
)
def test_checksums_let_no_wrong_row_through(dataset_class, name, tmp_path):
    rng, data = np.random.default_rng(0), (FIXTURES / name).read_bytes()
    whole = outcome(dataset_class, FIXTURES / name)
    for _ in range(ROUNDS):
        table = outcome(dataset_class, written(tmp_path / name, mutated(data, rng)))
        assert table is None or table == whole[: len(table)]  # a TFRecord has no end mark


def test_examples_with_right_checksums(tmp_path):
    rng, data = np.random.default_rng(1), (FIXTURES / "rows.tfrecord").read_bytes()
    payload = data[12 : 12 + int.from_bytes(data[:8], "little")]
    lengths = set()
    for _ in range(2 * ROUNDS):
        path = written(tmp_path / "a.tfrecord", frame(payload) + frame(mutated(payload, rng)))
        lengths.add(len(outcome(TFRecordDataset, path) or ()))
    assert lengths == {0, 2}


@pytest.mark.filterwarnings("ignore:the members of a sample")
@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_headers_with_right_checksums(kind, tmp_path):
    rng = np.random.default_rng(2)
    names = ["ä" * 60 + ".cls", "ä" * 60 + ".txt", "b.cls", "b.txt"]
    data = tar_bytes([(name, b"7") for name in names], kind)[: 14 * 512]
    headers = [at for at in range(0, len(data), 512) if data[at + 257 : at + 262] == b"ustar"]
    failures = 0
    for number in range(ROUNDS):
        at = rng.integers(12) * 512
        changed = bytearray(mutated(data, rng, at, at + 160))
        for at in (at for at in headers if at + 512 <= len(changed)):
            changed[at + 148 : at + 156] = b" " * 8
            changed[at + 148 : at + 155] = b"%06o\0" % sum(changed[at : at + 512])
        path = written(tmp_path / "a.tar", gzip.compress(changed) if number % 2 else changed)
        failures += outcome(WebDataset, path) is None
    assert 0 < failures < ROUNDS


@pytest.mark.parametrize(
    ("suffix", "start", "stop"),
    [("", 0, 900), ("", 1 << 14, 17_200), ("", 3 << 14, None), (".db", 0, None)],
    ids=["header", "blobs", "scalars", "index"],
)
def test_mindrecord(suffix, start, stop, tmp_path):
    rng = np.random.default_rng(3)
    for each in FIXTURES.glob("rows.mindrecord0*"):
        shutil.copy(each, tmp_path)
    path, target = tmp_path / "rows.mindrecord0", tmp_path / f"rows.mindrecord0{suffix}"
    data, lengths = target.read_bytes(), set()
    for _ in range(ROUNDS):
        written(target, mutated(data, rng, start, stop))
        lengths.add(len(outcome(MindDataset, path) or ()))
    assert lengths == {0, 6}
