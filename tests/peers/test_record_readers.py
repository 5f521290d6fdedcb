"""The record sources against each format's own reader."""

import numpy as np
import pytest

from minddata.sources.records import MindDataset, TFRecordDataset, WebDataset
from tests.conftest import SHARED
from tests.fixtures.records import make
from tests.record_files import FIXTURES
from tests.support import assert_same_rows, rows

pytestmark = pytest.mark.peer
PUBLIC = SHARED / "files"
TFRECORDS = [
    *sorted(FIXTURES.glob("rows.tfrecord*")),
    *sorted(PUBLIC.glob("tfrecord/**/*.tfrecord")),
    *sorted(PUBLIC.glob("tfrecord/**/*.data")),
    *PUBLIC.glob("made/*.tfrecord.gz"),
]
SCHEMAS = sorted(PUBLIC.glob("tfrecord/**/*.json"))
TARS = [*FIXTURES.glob("*.tar*"), *PUBLIC.glob("webdataset/*"), *PUBLIC.glob("made/*.tar")]


@pytest.mark.parametrize("path", TFRECORDS, ids=lambda path: path.name)
def test_tfrecord_matches_tensorflow(path):
    tf = pytest.importorskip("tensorflow")
    compression = {".gz": "GZIP", ".zlib": "ZLIB"}.get(path.suffix, "")
    ours = TFRecordDataset(path, shuffle=False).to_record_batches().read_all().to_pylist()
    for found, record in zip(ours, tf.data.TFRecordDataset(str(path), compression), strict=True):
        features = tf.train.Example.FromString(record.numpy()).features.feature
        assert {name for name, value in found.items() if value is not None} == set(features)
        for name, feature in features.items():
            kind, value = feature.WhichOneof("kind"), found[name]
            if isinstance(value, dict):
                value = [value["bytes"]]
            elif kind == "bytes_list" and value and isinstance(value[0], int):
                value = [bytes(value)]
            assert value == (list(getattr(feature, kind).value) if kind else [])


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda p: p.parent.name)
def test_tfrecord_matches_mindspore(schema):
    ms = pytest.importorskip("mindspore.dataset")
    (path,) = map(str, schema.parent.glob("*.data"))
    for given in (None, str(schema)):
        ours, theirs = (
            c(path, given, shuffle=False) for c in (TFRecordDataset, ms.TFRecordDataset)
        )
        assert ours.get_col_names() == theirs.get_col_names()
        assert_same_rows(rows(ours), [dict(sorted(each.items())) for each in rows(theirs)])


@pytest.mark.parametrize(("shards", "rows_per_call"), [(1, 7), (3, 100), (4, 5000)])
def test_mindrecord_of_many_pages_matches_mindspore(shards, rows_per_call, tmp_path):
    ms = pytest.importorskip("mindspore.dataset")
    rng = np.random.default_rng(shards)
    written = [
        {
            **make.row(number % 12),
            "image": rng.bytes(rng.integers(1, 2000)) + b"!",
            "name": "é" * int(rng.integers(1, 200)),
            "label": int(rng.integers(-(2**31), 2**31)) >> int(rng.integers(32)),
            "weight": [0.5, 0.1, 1e300, -3.0][number % 4],
            "ids": rng.integers(-(2**63), 2**63, 9) >> rng.integers(0, 64, 9),
        }
        for number in range(1500)
    ]
    make.write_mindrecord(tmp_path / "a", written, make.MIND_SCHEMA, shards, rows_per_call)
    path = str(tmp_path / ("a" if shards == 1 else "a1"))
    expected = [
        dict(sorted({**each, "image": np.frombuffer(each["image"], np.uint8)}.items()))
        for each in rows(ms.MindDataset(path, shuffle=False))
    ]
    assert len(expected) == len(written)
    assert_same_rows(rows(MindDataset(path, shuffle=False)), expected)


@pytest.mark.parametrize("path", TARS, ids=lambda path: path.name)
def test_tar_matches_webdataset(path):
    webdataset = pytest.importorskip("webdataset")
    theirs = list(webdataset.WebDataset(str(path), shardshuffle=False))
    for found, sample in zip(rows(WebDataset(path, shuffle=False)), theirs, strict=True):
        assert found.pop("__key__") == sample["__key__"]
        assert set(found) == {name for name in sample if not name.startswith("__")}
        for name, value in found.items():
            assert (value.tobytes() if value.ndim else str(value).encode()) == sample[name]
