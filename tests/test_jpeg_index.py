"""Decoding part of a JPEG. Pillow's full decode gives the expected pixels."""

import io
import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import minddata as ds
from minddata import vision
from minddata.core.errors import DecodeError
from minddata.kernels import jpeg
from minddata.kernels.decode import Picture
from minddata.kernels.jpeg_index import embedded, regions
from minddata.kernels.jpeg_index.store import Store
from minddata.vision import Border, Inter
from tests.jpegs import SAMPLINGS, any_box, any_jpeg, crop, make_jpeg, texture
from tests.support import assert_same, encode, rows


@pytest.fixture(autouse=True)
def store(monkeypatch):
    monkeypatch.setattr(regions, "store", Store())
    return regions.store


@pytest.fixture
def calls(monkeypatch):
    """How often a scan was walked, and how often a splice gave pixels."""
    counts = {"index_of": 0, "decode_by_index": 0}

    def count(name, function):
        def counted(*arguments):
            result = function(*arguments)
            counts[name] += result is not None
            return result

        monkeypatch.setattr(regions, name, counted)

    for name in counts:
        count(name, getattr(regions, name))
    return counts


def whole(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def region(data, box):
    return Picture(memoryview(data), True).region(box)


def assert_spliced(data, boxes):
    header = jpeg.parse(memoryview(data))
    index, expected = (
        regions.index_of(header),
        np.asarray(Image.open(io.BytesIO(data)).convert("RGB")),
    )
    for box in boxes:
        assert_same(regions.decode_by_index(header, index, *box), crop(expected, box))


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_any_rectangle_of_any_file(sampling):
    rng = np.random.default_rng(SAMPLINGS.index(sampling))
    for _ in range(60):
        data = any_jpeg(rng, 150, sampling)
        assert_spliced(data, [any_box(rng, *whole(data).shape[:2]) for _ in range(10)])


@pytest.mark.parametrize("sampling", SAMPLINGS)
def test_every_size_and_every_edge(sampling):
    rng = np.random.default_rng(0)
    for size in range(1, 39):
        spans = [(0, n) for n in range(1, size + 1)] + [(n, size - n) for n in range(size)]
        wide, high = make_jpeg(rng, 19, size, sampling), make_jpeg(rng, size, 19, sampling)
        assert_spliced(wide, [(0, start, 19, length) for start, length in spans])
        assert_spliced(high, [(start, 0, length, 19) for start, length in spans])


def test_a_table_that_lacks_the_code_for_a_jump():
    """The level climbs in small steps, so the optimised table has no code for a large one."""
    ramp = np.arange(256, dtype=np.uint8)[None].repeat(8, axis=0)
    assert_spliced(encode(ramp, optimize=True, quality=100), [(0, 0, 8, 8), (0, 248, 8, 8)])


@pytest.mark.shared
def test_photos(shared):
    rng = np.random.default_rng(0)
    for path in sorted((shared / "photos").glob("*/*")):
        header = jpeg.parse(memoryview(path.read_bytes()))
        assert_spliced(header.data, [any_box(rng, header.height, header.width) for _ in range(3)])


@pytest.mark.shared
def test_public_jpegs_of_every_kind(shared, monkeypatch):
    monkeypatch.setattr(regions, "_SETUP", -(10**12))  # splice wherever that is possible
    rng, compared = np.random.default_rng(0), 0
    for path in sorted((shared / "files").rglob("*.jp*g")):
        try:
            expected = vision.Decode()(data := path.read_bytes())
        except DecodeError:
            continue
        for box in [any_box(rng, *expected.shape[:2]) for _ in range(3)]:
            assert_same(region(data, box), crop(expected, box))
        compared += 1
    assert compared > 50


@pytest.mark.shared
def test_damaged_files_raise_under_every_crop(shared):
    paths = [path for path in (shared / "files/damaged").glob("*.jpg") if "benign" not in path.name]
    assert len(paths) == 8
    for path, top, left, _ in itertools.product(paths, range(0, 64, 9), range(0, 64, 9), "12"):
        with pytest.raises(DecodeError):
            region(vision.IndexJpeg()(path.read_bytes()), (top, left, 8, 8))


@pytest.mark.parametrize("is_indexed", [False, True])
def test_damage_far_from_the_crop_raises_whatever_is_cached(is_indexed):
    data = make_jpeg(np.random.default_rng(0), 240, 240)
    data = vision.IndexJpeg()(data).tobytes() if is_indexed else data
    region(data, (0, 0, 16, 16))
    for damaged in (data[:-300] + data[-2:], data[:-300]):
        with pytest.raises(DecodeError):
            region(damaged, (0, 0, 16, 16))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation, calls):
    rng, exif = np.random.default_rng(orientation), Image.Exif()
    exif[0x0112] = orientation
    data = encode(texture(rng, 203, 301), exif=exif)
    for box in [(11, 23, 40, 70), (150, 120, 53, 81)]:
        assert_same(region(data, box), crop(whole(data), box))
    assert calls == {"index_of": 1, "decode_by_index": 2}


RESIZES = [vision.Resize(size, method) for method in Inter for size in (90, 700)]
LEADS = [
    [],
    [vision.RandomHorizontalFlip(), vision.RandomVerticalFlip()],
    [vision.Pad(30, 7)],
    [vision.Pad(30, padding_mode=Border.EDGE), vision.Resize(200)],
    [vision.Resize(200), vision.RandomHorizontalFlip(), vision.Resize((150, 260), Inter.BICUBIC)],
    [vision.RandomResize(120, antialias=True)],
    [vision.LetterBox(160)],
    [vision.CenterCrop(330)],
    *([vision.Resize(90, method, antialias=True)] for method in (Inter.BILINEAR, Inter.BICUBIC)),
    *([resize] for resize in RESIZES),
]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    (root / "a").mkdir()
    for number, sampling in enumerate(SAMPLINGS * 2):
        size = rng.integers(280, 400, 2).tolist()
        (root / f"a/{number:02}.jpg").write_bytes(make_jpeg(rng, *size, sampling))
    return root


def decoded(photos, ops):
    return ds.ImageFolderDataset(photos, shuffle=False).map([vision.Decode(), *ops], "image")


@pytest.mark.parametrize("lead", LEADS, ids=str)
@pytest.mark.parametrize("tail", [[], [vision.HWC2CHW()]], ids=["view", "lookup"])
def test_a_crop_reaches_the_decoder_through_other_moves(photos, lead, tail, calls):
    ops = [*lead, vision.RandomCrop((31, 40)), *tail]
    ds.config.set_seed(3)
    actual = rows(decoded(photos, ops))
    assert calls["decode_by_index"] >= len(actual)
    ds.config.set_seed(3)
    expected = rows(decoded(photos, [ds.transforms.TypeCast("uint8"), *ops]))  # unfused
    for ours, plain in zip(actual, expected, strict=True):
        assert_same(ours["image"], plain["image"])


def test_a_large_crop_is_indexed_only_when_the_file_comes_back(calls):
    data = make_jpeg(np.random.default_rng(0), 400, 400)
    walks = []
    for _ in range(3):
        region(data, (0, 0, 330, 330))
        walks.append(calls["index_of"])
    assert walks == [0, 1, 1]
    assert calls["decode_by_index"] == 2


def test_the_store_keeps_to_its_budget(store, calls):
    ds.config.set_jpeg_index_bytes(4000)
    assert ds.config.get_jpeg_index_bytes() == 4000
    files = [make_jpeg(np.random.default_rng(seed), 256, 256, "444") for seed in range(6)]
    for data in files * 2:
        assert_same(region(data, (9, 9, 20, 20)), whole(data)[9:29, 9:29])
    # 1,024 tiles make 129 entries of 8 bytes, so three files fit.
    assert 3 * 1032 < store.nbytes <= 4000
    assert calls["index_of"] == 6 + 3


@pytest.mark.parametrize("size", [200, 2400], ids=["one segment", "two segments"])
def test_an_indexed_file_needs_no_walk_and_has_the_same_pixels(size, calls):
    plain = make_jpeg(np.random.default_rng(0), size, size, "444", 30)
    indexed = vision.IndexJpeg()(plain).tobytes()
    assert len(jpeg.parse(memoryview(indexed)).index_segments) == 1 + (size > 200)
    assert_same(whole(indexed), expected := whole(plain))
    assert_same(region(indexed, (size - 50, 70, 50, 60)), expected[-50:, 70:130])
    assert calls == {"index_of": 1, "decode_by_index": 1}
    assert vision.IndexJpeg()(indexed).tobytes() == indexed


def test_an_index_outlives_new_metadata(calls):
    indexed = vision.IndexJpeg()(make_jpeg(np.random.default_rng(0), 200, 200)).tobytes()
    region(indexed[:2] + b"\xff\xfe\x00\x04hi" + indexed[2:], (0, 0, 9, 9))
    assert calls == {"index_of": 1, "decode_by_index": 1}


@pytest.mark.parametrize("fault", ["newer version", "changed entry", "another picture's"])
def test_an_index_that_does_not_match_is_ignored(fault, monkeypatch):
    plain, other = (make_jpeg(np.random.default_rng(seed), 200, 200) for seed in (0, 1))
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "VERSION", embedded.VERSION + (fault == "newer version"))
        indexed = vision.IndexJpeg()(other if fault == "another picture's" else plain)
    start, end = jpeg.parse(indexed.data).index_segments[0]
    segment = indexed[start:end].copy()
    segment[40:] ^= fault == "changed entry"
    data = plain[:2] + segment.tobytes() + plain[2:]
    assert_same(region(data, (100, 100, 30, 30)), whole(plain)[100:130, 100:130])


def test_other_files_pass_through():
    pixels = texture(np.random.default_rng(0), 40, 40)
    for data in (encode(pixels, "PNG"), encode(pixels, progressive=True), encode(pixels)[:99], b""):
        assert vision.IndexJpeg()(data).tobytes() == data


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_an_index_travels_through_an_export(photos, tmp_path, suffix, calls):
    path, ops = tmp_path / f"photos.{suffix}", [vision.Decode(), vision.CenterCrop(99)]
    ds.ImageFolderDataset(photos, shuffle=False).map(vision.IndexJpeg(), "image").save(
        path, file_type="ipc" if suffix == "arrow" else suffix
    )
    walks = calls["index_of"]
    source = {"parquet": ds.ParquetDataset, "arrow": ds.ArrowDataset}[suffix]
    actual = rows(source(path, shuffle=False).map(ops, "image"))
    assert calls["index_of"] == walks
    for row, file in zip(actual, sorted(photos.glob("*/*")), strict=True):
        assert_same(row["image"], ops[1](whole(file.read_bytes())))


def test_fuzzing_with_bounds_checks():
    command = [sys.executable, "-m", "tests.fuzz_jpeg_index", "--files", "200"]
    root = Path(__file__).parents[1]
    outcomes = json.loads(
        subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    )
    assert sum(outcomes.values()) == 10_000
    for part in ("header", "scan", "index", "segment"):
        assert min(outcomes[f"{part} decoded"], outcomes[f"{part} given up"]) > 100


def test_indexing_keeps_the_file_names(photos):
    indexed = ds.ImageFolderDataset(photos, shuffle=False).map(vision.IndexJpeg(), "image")
    stored = indexed.to_record_batches().read_all()["image"].to_pylist()
    assert [row["path"] for row in stored] == [f"a/{number:02}.jpg" for number in range(12)]
    assert all(b"minddata index" in row["bytes"] for row in stored)
