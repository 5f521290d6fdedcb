import numpy as np
import pytest

import minddata as ds
from tests.dataset_files import write
from tests.support import assert_same, rows, values

CLEAN = 'id,score,text\n1,0.5,"é, ""b"""\n-2,1e3,"c\nd"\n3,4,\n'
EXPECTED = {"id": [1, -2, 3], "score": [0.5, 1000, 4], "text": ['é, "b"', "c\nd", ""]}
TYPES = [0, 0.0, ""]


def read(root, content, **options):
    data = ds.CSVDataset(write(root / "a.csv", content), shuffle=False, **options)
    return {name: values(data, name) for name in data.schema}


def test_types(tmp_path):
    row = rows(ds.CSVDataset(write(tmp_path / "a.csv", CLEAN), ",", TYPES, shuffle=False))[0]
    assert_same(row["id"], np.int32(1))
    assert_same(row["score"], np.float32(0.5))
    assert read(tmp_path, "a,b\n007,NA\n,\n") == {"a": ["007", ""], "b": ["NA", ""]}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.strip(), {}),
        ("\n\n" + CLEAN.replace("\n", "\r\n\r\n", 2), {}),
        (CLEAN.replace("\n", "\r", 2), {}),
        (CLEAN.replace("id,score", "id, score").replace("1,0.5", "1, 0.5"), {}),
        (CLEAN.replace(",", ";").replace("é;", "é,"), {"field_delim": ";"}),
        ('Scores of "May\n\n' + CLEAN, {"skip_rows": 1}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("\ufeff" + CLEAN.partition("\n")[2], {"column_names": list(EXPECTED)}),
    ],
)
def test_files_as_people_save_them(tmp_path, content, options):
    assert read(tmp_path, content, column_defaults=TYPES, **options) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1,5;2\n", "line 1: .* field_delim=';'"),
        ("sep=;\na;b\n", "line 1: it only names the delimiter"),
        ("Scores\n\na,b\n1,2\n", "line 3: .* If line 1 is a title, pass skip_rows=1"),
        ("Scores,\na,b\n1,2\n", "line 1, column 2: .* title"),
        ("a,a\n1,2\n", "line 1, column 2: the header repeats"),
        ('a,b\n"1\n",2\n\n3\n', "line 5: it has 1 fields"),
        ('a,b\n1,"2\n3,4\n', "line 2: a quote is not closed"),
        ('a,b\n1,"2\n3,"4\n', "line 2: a quote is not closed"),
        ("a,b\n1,é\n".encode("cp1252"), "pass its encoding"),
        (("a,b\n" + "1,2\n" * 9999 + "1,é\n").encode("cp1252"), "pass its encoding"),
        ("", "is empty"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_ambiguous_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(ds.ReadError, match=rf"a\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",1,x", "'id': an empty field is no int32"),
        ("1.5,1,x", "'id': '1.5'"),
        ("3000000000,1,x", "'id': '3000000000'"),
        ('1,"1,5",x', "'score': '1,5' is no float32"),
        ("1,NA,x", "'score': 'NA'"),
    ],
)
def test_a_bad_number_never_becomes_one(tmp_path, row, message):
    with pytest.raises(ds.ReadError, match=f"line 6, column {message}"):
        read(tmp_path, CLEAN + row, column_defaults=TYPES)


def test_a_header_is_not_read_as_data(tmp_path):
    with pytest.raises(ds.ReadError, match=r"line 2: .*skip_rows=2"):
        read(tmp_path, "\nA\n1", column_names=["a"])


@pytest.mark.parametrize("last", ["Total,3", '"Grand total:",3\r\n\r\n', ",SUM,"])
def test_a_total_is_not_read_as_data(tmp_path, last):
    content = "a,b\nx,1\ntotal,2\ny,0\n\n" + last
    with pytest.raises(ds.ReadError, match=r"line 6: it looks like a total.*skip_footer=1"):
        read(tmp_path, content)
    assert read(tmp_path, content, column_defaults=["", 0], skip_footer=1)["b"] == [1, 2, 0]


def test_a_last_row_that_only_looks_like_a_total_can_be_kept(tmp_path):
    assert read(tmp_path, "a,b\nsum,1", skip_footer=0)["a"] == ["sum"]
    assert read(tmp_path, "a,b\nsummer,1")["a"] == ["summer"]


def test_pandas_index_and_a_very_long_row(tmp_path):
    text = "x" * 3_000_000
    assert read(tmp_path, f",a\n0,{text}\n") == {"column_0": ["0"], "a": [text]}


def test_several_files_are_sorted_and_must_agree(tmp_path):
    paths = [write(tmp_path / f"{n}.csv", text) for n, text in enumerate(["a\n0", "a", "a\n2\n"])]
    assert values(ds.CSVDataset(paths[::-1], shuffle=False)) == ["0", "2"]
    assert values(ds.CSVDataset(tmp_path / "*.csv", shuffle=ds.Shuffle.FALSE)) == ["0", "2"]
    write(paths[1], "A\n1")
    with pytest.raises(ds.ReadError, match=r"1\.csv has the columns \['A'\]"):
        ds.CSVDataset(paths)
    with pytest.raises(ValueError, match="column_defaults has 2 values"):
        ds.CSVDataset(paths[0], column_defaults=[0, 0])
