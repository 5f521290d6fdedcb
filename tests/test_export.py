import io
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata import vision
from minddata.export import groups
from tests.support import assert_same_rows, fix_morsel_rows, rows, values

NUMBER_TYPES = [ds.DataType(code).name for code in range(1, 13)]
FORMATS = [("parquet", ds.ParquetDataset), ("ipc", ds.ArrowDataset)]


class Faulty:
    """Adds noise, and fails on one row while a marker file exists."""

    def __init__(self, marker):
        self.marker = marker
        marker.touch()

    def __call__(self, x, rng):
        if x == 13 and self.marker.exists():
            raise OSError("the disk is gone")
        return [x, rng.integers(1 << 40)]


def numbers(count=40, **options):
    return ds.NumpySlicesDataset({"x": np.arange(count)}, **{"shuffle": False} | options)


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("file_type", "reader"), FORMATS)
@pytest.mark.parametrize("dtype", [*NUMBER_TYPES, "U", "S"])
def test_every_dtype_and_shape_comes_back(tmp_path, file_type, reader, dtype):
    rng = np.random.default_rng(0)

    def some(*shape):
        return rng.integers(-99, 99, shape).astype(dtype)

    columns = {
        "scalar": some(5),
        "a.vector": some(5, 3),
        "tensor": some(5, 2, 3),
        "empty": some(5, 0, 4),
        "list": [some(n) for n in range(5)],
        "ragged": [some(n, 4) for n in (2, 0, 1, 0, 3)],
    }
    data = ds.NumpySlicesDataset(columns, shuffle=False)
    data.save(tmp_path / "out", file_type=file_type)
    back = reader(tmp_path / "out", shuffle=False)
    assert back.schema == data.schema
    assert_same_rows(rows(back), [{k: v[i] for k, v in columns.items()} for i in range(5)])


def test_trailing_zero_bytes_survive(tmp_path):
    ds.NumpySlicesDataset({"x": [b"a\0", b""]}, shuffle=False).to_parquet(tmp_path / "x.parquet")
    assert values(ds.ParquetDataset(tmp_path / "x.parquet", shuffle=False)) == [b"a\0", b""]


def test_other_tools_open_an_export(folder, tmp_path):
    source = ds.ImageFolderDataset(folder, shuffle=False)
    data = source.map(lambda image: (image, image), "image", ["a", "b"])
    data = data.map([vision.Decode(), vision.Resize((4, 5))], "a")
    data = data.map([vision.Decode(), vision.Resize((4, 5)), vision.ToTensor()], "b")
    data.save(tmp_path / "tensors", 2)
    source.to_parquet(tmp_path / "files")
    files = [path.read_bytes() for path in sorted(folder.glob("*/*"))]
    assert [image["bytes"] for image in pd.read_parquet(tmp_path / "files")["image"]] == files
    for name in "files", "tensors":
        pattern = f"{tmp_path}/{name}/*.parquet"
        assert pd.read_parquet(tmp_path / name)["label"].sum() == 13
        assert pl.read_parquet(pattern)["label"].sum() == 13
        assert duckdb.read_parquet(pattern).sum("label").fetchall() == [(13,)]
    stored = pq.read_schema(next(tmp_path.glob("tensors/*.parquet")))
    assert stored.field("a").type == pa.binary()
    assert stored.field("b").type == pa.fixed_shape_tensor(pa.float32(), (3, 4, 5))


def test_arrow_consumers_take_a_dataset(folder):
    data = ds.ImageFolderDataset(folder)
    assert [len(batch) for batch in data.batch(4).to_record_batches()] == [4, 4, 4, 2]
    assert pa.table(data).column_names == ["image", "label"]
    assert duckdb.sql("select sum(label) from data").fetchall() == [(13,)]


def test_row_groups_are_sized_in_bytes_whatever_the_morsels(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "GROUP_BYTES", 10_000)
    for morsel_rows in 1, 7, 64:
        fix_morsel_rows(monkeypatch, morsel_rows)
        ds.NumpySlicesDataset(np.zeros((25, 125))).to_parquet(
            tmp_path / "x.parquet", overwrite=True
        )
        metadata = pq.read_metadata(tmp_path / "x.parquet")
        assert [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)] == [
            10,
            10,
            5,
        ]


def test_parts_are_sized_in_bytes(tmp_path):
    numbers().to_parquet(tmp_path / "out", part_bytes=100)
    assert [pq.read_metadata(p).num_rows for p in sorted(tmp_path.glob("out/*.parquet"))] == [
        10
    ] * 4


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_a_failed_export_harms_nothing(tmp_path, name):
    target = tmp_path / "exports" / name
    failing = numbers().map(Faulty(tmp_path / "marker"))
    numbers(3).to_parquet(target)
    before = snapshot(target.parent)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        numbers().to_parquet(target)
    with pytest.raises(ds.PipelineError, match="row 13"):
        failing.to_parquet(target, overwrite=True)
    assert before.items() <= snapshot(target.parent).items()
    assert values(ds.ParquetDataset(target, shuffle=False)) == [0, 1, 2]

    numbers(2).to_parquet(target, overwrite=True)
    assert pd.read_parquet(target)["x"].tolist() == [0, 1]
    assert len(snapshot(target.parent)) == len(before)


def test_a_failed_file_export_leaves_nothing(tmp_path):
    with pytest.raises(ds.PipelineError):
        numbers().map(Faulty(tmp_path / "marker")).to_ipc(tmp_path / "out/x.arrow")
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(("file_type", "reader"), FORMATS)
def test_a_rerun_takes_over_the_seed_and_does_only_the_missing_parts(tmp_path, file_type, reader):
    def build():
        return numbers(shuffle=True).map(Faulty(tmp_path / "marker"))

    ds.config.set_seed(4)
    data = build()
    with pytest.raises(ds.PipelineError):
        data.save(tmp_path / "out", 8, file_type)
    written = {p.name: p.stat().st_ino for p in tmp_path.glob("out/_pending/part-*")}
    assert 0 < len(written) < 8
    with pytest.raises(ds.ReadError, match="unfinished"):
        reader(tmp_path / "out")
    with pytest.raises(FileExistsError, match="another pipeline"):
        data.map(np.abs).save(tmp_path / "out", 8, file_type)

    ds.config.set_seed(5)
    rerun, clean = build(), build()
    (tmp_path / "marker").unlink()
    rerun.save(tmp_path / "out", 8, file_type)
    assert all((tmp_path / "out" / name).stat().st_ino == inode for name, inode in written.items())
    ds.config.set_seed(4)
    assert_same_rows(rows(reader(tmp_path / "out", shuffle=False)), rows(clean))


def test_a_changed_function_is_another_plan(tmp_path):
    def export(factor):
        data = numbers().map(lambda x: x * factor if x < 30 else 1 / 0)
        data.save(tmp_path / "out", 4)

    for factor, error in (2, ds.PipelineError), (2, ds.PipelineError), (3, FileExistsError):
        with pytest.raises(error):
            export(factor)


def test_a_folder_of_other_files_is_never_overwritten(folder):
    with pytest.raises(FileExistsError, match="no export"):
        numbers().to_parquet(folder, overwrite=True)


def test_a_newer_version_is_refused(tmp_path):
    table = pa.table({"x": [1]}, metadata={"minddata": json.dumps({"version": 2})})
    pq.write_table(table, tmp_path / "x.parquet")
    with pytest.raises(ds.ReadError, match=r"format version 2.*upgrade minddata"):
        ds.ParquetDataset(tmp_path / "x.parquet")


def test_a_column_that_changes_type_is_an_error(tmp_path):
    with pytest.raises(ds.PipelineError, match=r"row 5, column 'x'.*float64.*began as int64"):
        numbers().map(lambda x: x if x < 5 else 0.5).to_parquet(tmp_path / "x.parquet")


@pytest.mark.parametrize(
    ("export", "text"),
    [
        (lambda path: numbers().repeat().to_parquet(path), "repeats for ever"),
        (lambda path: numbers().save(path, file_type="mindrecord"), "to_parquet"),
        (lambda path: numbers().save(f"{path}.mindrecord"), "to_parquet"),
        (lambda path: numbers().to_parquet(f"{path}.arrow"), "to_ipc"),
        (lambda path: numbers().to_ipc(f"{path}.arrow", part_bytes=9), "needs a folder"),
        (lambda path: numbers().to_ipc(path, part_bytes=0), "at least 1"),
    ],
)
def test_impossible_exports(tmp_path, export, text):
    with pytest.raises(ValueError, match=text):
        export(tmp_path / "out")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(tmp_path, monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    numbers().to_parquet(tmp_path / "out")
    assert ("40/40" in screen.getvalue()) if is_terminal else not screen.getvalue()
