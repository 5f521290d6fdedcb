import io
import json
import tarfile

import numpy as np
import pytest

import minddata as ds
from minddata.core.errors import PipelineError, ReadError
from minddata.sources.records import WebDataset
from minddata.sources.records.braces import expand_braces
from tests.fixtures.records.make import ROWS, row
from tests.record_files import FIXTURES, tar_bytes, written
from tests.support import assert_same, assert_same_rows, rows, values


@pytest.fixture
def read(tmp_path):
    def read(*shards, **options):
        for number, shard in enumerate(shards):
            written(
                tmp_path / f"{number}.tar", shard if isinstance(shard, bytes) else tar_bytes(shard)
            )
        return WebDataset(tmp_path, shuffle=False, **options)

    return read


def table(dataset):
    return dataset.to_record_batches().read_all().to_pylist()


@pytest.mark.parametrize("name", ["rows-{00..01}.tar", "rows-{00,01}.tar", "rows-*", "rows.tar.gz"])
def test_the_values_that_webdataset_wrote(name):
    data = WebDataset(FIXTURES / name, shuffle=False)
    assert list(data.schema) == ["__key__", "boxes.npy", "cls", "json", "png", "txt"]
    assert len(data) == ROWS
    for number, found in enumerate(rows(data)):
        expected = row(number)
        assert found["__key__"] == f"set.v1/{number:03}"
        assert_same(found["cls"], np.int64(expected["label"]))
        assert found["txt"] == expected["name"]
        assert json.loads(found["json"].item()) == {"weight": expected["weight"]}
        assert_same(np.load(io.BytesIO(found["boxes.npy"])), expected["boxes"])


def test_braces():
    assert expand_braces("{8..10}") == ["8", "9", "10"]
    assert expand_braces("{2..0}{x}") == ["2{x}", "1{x}", "0{x}"]
    assert expand_braces("{a,b{1..2}}") == ["a", "b1", "b2"]
    with pytest.raises(ValueError, match="stands for over"):
        expand_braces("{0..99999999999}")
    with pytest.raises(ValueError, match=r"rows-02\.tar"):
        WebDataset(FIXTURES / "rows-{00..02}.tar")


def test_members_split_at_the_first_dot_and_a_sample_ends_with_its_shard(read):
    data = read([("a.b/1.left.TXT", b"x"), ("a.b/1.cls", b" 4\n")], [("a.b/1.cls", b"5")])
    assert table(data) == [
        {"__key__": "a.b/1", "cls": 4, "left.txt": "x"},
        {"__key__": "a.b/1", "cls": 5, "left.txt": None},
    ]


def test_hidden_members_are_no_samples(read):
    hidden = ["._1.cls", ".DS_Store", "Thumbs.db", "__MACOSX/1.cls", "a/.git/1.cls", "README"]
    members = [("./1.cls", b"1"), *((name, b"?") for name in hidden), ("./1.txt", b"x")]
    assert table(read(members)) == [{"__key__": "./1", "cls": 1, "txt": "x"}]


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_and_non_ascii_names(read, kind):
    keys = ["犬" * 45 + "/" + "é" * 45, "short"]
    data = read(tar_bytes([(f"{key}.txt", b"x") for key in keys], kind))
    assert values(data, "__key__") == keys


def test_a_missing_member_is_null_and_survives_export(read, tmp_path):
    image = row(0)["image"]
    data = read([("1.png", image), ("1.cls", b"1"), ("1.bin", b""), ("2.txt", b"")])
    with pytest.raises(PipelineError, match=r"0\.tar, offset \d+, row 0, sample '1'.*null"):
        rows(data)
    data.to_parquet(tmp_path / "out.parquet")
    assert table(ds.ParquetDataset(tmp_path / "out.parquet", shuffle=False)) == [
        {"__key__": "1", "bin": [], "cls": 1, "png": {"bytes": image, "path": None}, "txt": None},
        {"__key__": "2", "bin": None, "cls": None, "png": None, "txt": ""},
    ]


def test_a_bad_value_names_its_sample_and_can_be_skipped(read):
    data = read([("1.cls", b"1"), ("2.cls", b"dog"), ("3.cls", b"3")])
    with pytest.raises(ReadError, match=r"offset 1536, row 1, sample '2'.*'dog' is not an integer"):
        rows(data)
    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    assert values(data, "cls") == [1, 3]


@pytest.mark.parametrize("size", [0, 3])
def test_members_of_one_size_batch_and_export(read, size):
    data = read([(f"{n}.bin", bytes([n]) * size) for n in range(50)], columns_list="bin")
    expected = [[n] * size for n in range(50)]
    assert values(data.batch(25)) == [expected[:25], expected[25:]]
    assert [each["bin"] for each in table(data.batch(7))] == expected


def test_an_unsorted_tar_is_refused_but_samples_may_share_a_key(read):
    with pytest.raises(ReadError, match=r"offset 512: the members of '1' .*--sort=name"):
        read([("1.txt", b""), ("2.txt", b""), ("1.cls", b"1"), ("2.cls", b"2")])
    assert len(read([("1.txt", b""), ("1.cls", b"1"), ("2.txt", b""), ("1.txt", b"")])) == 3


def test_an_unfinished_download_is_no_shorter_tar(read):
    """Download managers make the whole file first, full of zeros."""
    whole = tar_bytes((f"{n}.bin", b"x" * 100_000) for n in range(60))
    with pytest.raises(ReadError, match="download did not finish"):
        read(whole[:250_000].ljust(len(whole), b"\0"))


def link():
    info = tarfile.TarInfo("2.txt")
    info.type, info.linkname = tarfile.LNKTYPE, "1.txt"
    return info


def huge(kind):
    info = tarfile.TarInfo("1.bin")
    info.size = 1 << 40
    return info.tobuf(kind)


TWO = tar_bytes([("1.txt", b"x"), ("2.txt", b"y")])


@pytest.mark.parametrize(
    ("shard", "message"),
    [
        (TWO[:1024], "offset 1024: the tar ends early"),
        (TWO[:1600], "offset 1600: the tar ends early"),
        (b"", "offset 0: the tar ends early"),
        (TWO[:1024] + b"3" + TWO[1025:], "offset 1024: the header is damaged"),
        (TWO + TWO, "offset 2048: data follows"),
        (b"<html>" * 100, "offset 0: .* no tar"),
        ([("1.txt", b""), ("1.TXT", b"")], "offset 1024: 1.TXT comes twice"),
        ([("1.txt", b""), link()], "offset 1024: 2.txt is a link"),
        (huge(tarfile.GNU_FORMAT), f"offset 512: a record of {1 << 40} bytes"),
        (huge(tarfile.PAX_FORMAT), f"offset 1536: a record of {1 << 40} bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_tar_gives_file_and_offset(read, shard, message):
    with pytest.raises(ReadError, match=rf"0\.tar, {message}"):
        read(shard)


def test_empty_shards(read):
    with pytest.raises(ReadError, match="holds no rows"):
        read([])
    assert values(read([], TWO, []), "txt") == ["x", "y"]


@pytest.mark.shared
@pytest.mark.parametrize(
    "name", ["webdataset/sample.tgz", "webdataset/compressed.tar", "made/wds_plain.tar"]
)
def test_public_tars_match_tarfile_and_survive_export(shared, name, tmp_path):
    data = WebDataset(shared / "files" / name, shuffle=False)
    found = {
        f"{each['__key__']}.{column}": value.tobytes() if value.ndim else str(value).encode()
        for each in rows(data)
        for column, value in each.items()
        if column != "__key__"
    }
    with tarfile.open(shared / "files" / name) as archive:
        members = [m for m in archive if m.isfile() and "/._" not in f"/{m.name}"]
        assert found == {m.name: archive.extractfile(m).read() for m in members}
    data.to_parquet(tmp_path / "out")
    assert_same_rows(rows(ds.ParquetDataset(tmp_path / "out", shuffle=False)), rows(data))
