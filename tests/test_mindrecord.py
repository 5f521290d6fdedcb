import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import minddata as ds
from minddata.core.errors import ReadError
from minddata.sources.records import MindDataset
from tests.fixtures.records.make import ROWS, row
from tests.record_files import FIXTURES
from tests.support import assert_same_rows, rows, values

FIRST, SECOND = FIXTURES / "rows.mindrecord0", FIXTURES / "rows.mindrecord1"
LABELS = list(range(-2, ROWS - 2))
FIRST_PAGE = 1 << 14


@pytest.fixture
def copy(tmp_path):
    for path in FIXTURES.glob("rows.mindrecord*"):
        shutil.copy(path, tmp_path)
    return tmp_path / FIRST.name


def labels(paths, **options):
    return values(MindDataset(paths, ["label"], **{"shuffle": False, **options}))


def edit_header(path, old, new):
    data = path.read_bytes()
    header = data[8:FIRST_PAGE].rstrip(b"\0").replace(old, new)
    start = len(header).to_bytes(8, "little") + header
    path.write_bytes(start.ljust(FIRST_PAGE, b"\0") + data[FIRST_PAGE:])


def test_the_values_that_mindspore_wrote():
    names = ["boxes", "grid", "ids", "label", "name", "weight"]
    expected = [{**row(n), "label": np.int32(n - 2)} for n in range(ROWS)]
    data = MindDataset(SECOND, shuffle=False)
    assert list(data.schema) == sorted([*names, "image"])
    assert_same_rows(rows(data.project(names)), [{n: each[n] for n in names} for each in expected])


def test_a_lone_blob_field():
    alone = MindDataset(FIXTURES / "images.mindrecord", shuffle=False)
    among_others = MindDataset(FIRST, ["image"], shuffle=False)
    assert repr(alone.schema) == "image: uint8[?] EncodedImage"
    assert_same_rows(rows(alone), rows(among_others))


def test_a_name_stands_for_all_shards_and_a_list_for_itself(copy):
    assert labels(SECOND) == labels(copy.parent) == labels(f"{copy.parent}/rows*") == LABELS
    assert labels([SECOND]) == LABELS[6:]
    assert labels([SECOND, FIRST]) == LABELS[6:] + LABELS[:6]


def test_a_missing_or_foreign_shard_is_an_error(copy):
    other = copy.with_name(SECOND.name)
    other.unlink()
    for given in (copy, copy.parent):
        with pytest.raises(ReadError, match=r"rows\.mindrecord1 is missing"):
            MindDataset(given)
    shutil.copy(copy, other)
    with pytest.raises(ReadError, match="not written together"):
        MindDataset(copy)
    with pytest.raises(ReadError, match="other columns"):
        MindDataset([FIRST, FIXTURES / "images.mindrecord"])


def test_shard_names_cannot_leave_the_folder(copy):
    for path in copy.parent.glob("*[01]"):
        edit_header(path, b'"rows.mindrecord1"', b'"../elsewhere/rows.mindrecord1"')
    assert labels(copy) == LABELS


def test_samplers():
    assert labels(FIRST, shuffle=None, sampler=[5, 0, 11, 5]) == [3, -2, 9, 3]
    assert labels(FIRST, shuffle=None, sampler=ds.PKSampler(1, 3)) == [-2, -1, 0]


def test_padded_samples_fill_the_last_shards():
    options = {"padded_sample": {"label": -9}, "num_padded": 3, "num_shards": 5}
    shards = [labels(FIRST, shard_id=rank, **options) for rank in range(5)]
    assert shards == [[-2, 3, 8], [-1, 4, 9], [0, 5, -9], [1, 6, -9], [2, 7, -9]]
    last = rows(MindDataset(FIRST, shuffle=False).skip(ROWS - 1))
    sample = {**row(ROWS - 1), "image": last[0]["image"].tobytes()}
    padded = MindDataset(FIRST, shuffle=False, padded_sample=sample, num_padded=2)
    assert_same_rows(rows(padded)[ROWS - 1 :], last * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_padded": 1}, "go together"),
        ({"padded_sample": {}, "num_padded": 1}, "lacks the column 'label'"),
        ({"padded_sample": {"label": 0.5}, "num_padded": 1}, "'label' is no int32"),
    ],
)
def test_wrong_padding(options, message):
    with pytest.raises(ValueError, match=message):
        labels(FIRST, **options)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("DELETE FROM INDEXES WHERE ROW_ID = 5", "does not list its 6 rows"),
        ("UPDATE INDEXES SET PAGE_OFFSET_BLOB = 0", "damaged at row 1"),
        ("UPDATE INDEXES SET PAGE_ID_RAW = 'x'", "is damaged"),
        ("CREATE VIEW other AS SELECT 1", "holds a view"),
    ],
)
def test_a_damaged_index(copy, statement, message):
    with closing(sqlite3.connect(f"{copy}.db")) as index, index:
        index.execute(statement)
    with pytest.raises(ReadError, match=f"mindrecord0: .*{message}"):
        MindDataset(copy)


def test_a_missing_index(copy):
    copy.with_name(f"{copy.name}.db").unlink()
    with pytest.raises(ReadError, match=r"mindrecord0\.db is missing"):
        MindDataset(copy)


def test_a_cut_or_damaged_file_gives_the_offset(copy):
    data = copy.read_bytes()
    copy.write_bytes(data[:FIRST_PAGE] + b"\xff" + data[FIRST_PAGE + 1 :])
    with pytest.raises(ReadError, match=f"mindrecord0, offset {FIRST_PAGE}, row 0: .*damaged"):
        rows(MindDataset(copy))
    copy.write_bytes(data[:-1])
    with pytest.raises(ReadError, match=r"mindrecord0, offset \d+: the file ends before row 5"):
        MindDataset(copy)
    copy.write_bytes(b"<html>" * 9)
    with pytest.raises(ReadError, match="no MindRecord file"):
        MindDataset(copy)


def test_the_limit_on_nesting_is_adjustable(copy):
    edit_header(copy, b'"statistics":null', b'"statistics":' + b"[" * 70 + b'"]\\"["' + b"]" * 70)
    with pytest.raises(ReadError, match=r"nests 71 deep.*set_max_nesting"):
        MindDataset(copy)
    ds.config.set_max_nesting(71)
    assert labels(copy) == LABELS
