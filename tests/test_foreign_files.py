"""Parquet and Arrow files as other tools write them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata import vision
from minddata.export import groups
from tests.support import rows, values

HUGGING_FACE = Path(__file__).parent / "fixtures/hugging_face"
EXPECTED = json.loads((HUGGING_FACE / "expected.json").read_text())
PICTURES = [path.read_bytes() for path in sorted(HUGGING_FACE.glob("pictures/*"))]
FORMATS = [("parquet", ds.ParquetDataset), ("ipc", ds.ArrowDataset)]


def table_of(dataset):
    return dataset.to_record_batches().read_all()


def exported(dataset, folder, file_type, reader):
    dataset.save(folder / "out", file_type=file_type, overwrite=True)
    return reader(folder / "out", shuffle=False)


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize(
    ("name", "reader"), [("embedded.parquet", ds.ParquetDataset), ("saved", ds.ArrowDataset)]
)
def test_hugging_face_files_read_as_datasets_reads_them(tmp_path, name, reader, target):
    source = reader(HUGGING_FACE / name, shuffle=False)
    for data in source, exported(source, tmp_path, *target):
        assert data.get_class_indexing() == {"cat": 0, "dog": 1, "newt": 2}
        assert data.schema["tags"].role == data.schema["label"].role
        for column, expected in EXPECTED.items():
            assert values(data.map(vision.Decode(), "image").project(column)) == expected
        assert (
            table_of(data).to_pylist()
            == pq.read_table(HUGGING_FACE / "embedded.parquet").to_pylist()
        )


def test_an_export_holds_the_bytes_of_images_that_had_only_a_path(tmp_path):
    ds.ParquetDataset(HUGGING_FACE / "linked.parquet").to_parquet(tmp_path / "x.parquet")
    stored = sorted(
        pq.read_table(tmp_path / "x.parquet").to_pylist(), key=lambda r: len(r["views"])
    )
    assert [row["image"]["bytes"] for row in stored] == PICTURES
    assert [view["bytes"] for view in stored[3]["views"]] == PICTURES[:3]


def test_image_paths_cannot_leave_the_folder(tmp_path):
    root = tmp_path / "set"
    shutil.copytree(HUGGING_FACE / "pictures", root / "pictures")
    (root / "data").mkdir()
    (private := tmp_path / "set-private.png").write_bytes(PICTURES[0])
    (tmp_path / "key").write_text("secret")
    (root / "link.png").symlink_to(tmp_path / "key")
    (root / "blob.png").symlink_to(private)  # as in Hugging Face's cache
    good = ["blob.png", r"..\pictures\1.png", str(root / "pictures/2.png")]
    bad = ["../../set-private.png", str(private), "link.png", f"file://{private}", "absent.png"]
    images = [{"bytes": None, "path": path} for path in good + bad]
    pq.write_table(pa.table({"image": images}), root / "data/x.parquet")
    data = ds.ParquetDataset(root, shuffle=False)
    with pytest.raises(ds.ReadError, match=r"x\.parquet, row 3.*only a path.*outside"):
        rows(data)
    ds.config.set_error_samples_mode(ds.config.ErrorSamplesMode.SKIP)
    assert [row["image"].tobytes() for row in rows(data)] == PICTURES[:3]


def awkward_table(start):
    words = [f"word {n}" * 3 for n in range(start, start + 40)]
    kinds = pa.array(words).dictionary_encode()
    return pa.table(
        {
            "id": range(start, start + 40),
            "kind": kinds,
            "kinds": pa.ListArray.from_arrays(
                np.int32(np.arange(41) // 2 * 2), kinds, mask=pa.array([True, False] * 20)
            ),
            "view": pa.array(words, pa.string_view()),
            "when": pa.array([start, None] * 20, pa.timestamp("ns", "Europe/Oslo")),
            "price": pa.array([1, None] * 20, pa.decimal128(9, 2)),
            "pairs": pa.array([[("a", 1)], None] * 20, pa.map_(pa.string(), pa.int8())),
            "deep": [{"a": [[1], None, [None]], "b": None}, None] * 20,
            "nothing": [None] * 40,
        }
    )


@pytest.mark.parametrize("target", FORMATS)
def test_what_no_tensor_holds_survives_a_shuffle_and_an_export(tmp_path, monkeypatch, target):
    monkeypatch.setattr(groups, "GROUP_BYTES", 1000)
    tables = [awkward_table(0), awkward_table(40)]
    for number, table in enumerate(tables):
        with pa.ipc.new_file(tmp_path / f"{number}.arrow", table.schema) as writer:
            writer.write_table(table)
    source = ds.ArrowDataset(tmp_path).shuffle(30).batch(7)
    back = table_of(exported(source, tmp_path, *target))
    assert back.schema.types == tables[0].schema.types
    assert sorted(back.to_pylist(), key=lambda r: r["id"]) == pa.concat_tables(tables).to_pylist()


@pytest.mark.parametrize(
    "column",
    [
        pa.array([1, None]),
        pa.array([1.0, None]),
        pa.array([True, None]),
        pa.array([[1], [None]]),
        pa.array([[1], None]),
        pa.array([[[1]], [None]]),
        pa.array(["a", None]).dictionary_encode(),
        pa.array([{"bytes": b"a", "path": "a"}, None]),
        pa.array([{"bytes": b"a", "path": "a"}, {"bytes": None, "path": None}]),
    ],
    ids=lambda column: str(column.type),
)
def test_a_null_never_becomes_a_number(tmp_path, column):
    pq.write_table(pa.table({"x": column}), tmp_path / "x.parquet")
    data = ds.ParquetDataset(tmp_path, shuffle=False)
    for pipeline in data, data.batch(2), data.map(lambda x: x):
        with pytest.raises(ds.PipelineError, match=r"x\.parquet, row .*is null"):
            rows(pipeline)


def test_a_file_of_nulls_takes_the_type_of_the_others(tmp_path):
    pd.DataFrame({"x": [None]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [3]}).to_parquet(tmp_path / "b.parquet")
    assert table_of(ds.ParquetDataset(tmp_path, shuffle=False))["x"].to_pylist() == [None, 3]


def test_partition_keys_are_columns(tmp_path):
    table = pa.table({"x": range(4), "year": [9, 10, 9, None], "place": ["a/b", "c d", "=", "7"]})
    pq.write_to_dataset(table, tmp_path / "k=v", ["year", "place"])
    data = ds.ParquetDataset(tmp_path / "k=v")
    assert table_of(data).sort_by("x").to_pylist() == table.to_pylist()
    assert sorted(values(data.project("place"))) == sorted(table["place"].to_pylist())
    assert sorted(values(ds.ParquetDataset(f"{tmp_path}/k=v/*=9/**", "year"))) == [9, 9]


def test_polars_views_are_not_exported_whole_with_each_group(tmp_path, monkeypatch):
    monkeypatch.setattr(groups, "GROUP_BYTES", 10_000)
    blobs = [bytes([n]) * 1000 for n in range(200)]
    pl.DataFrame({"blob": blobs}).write_ipc(tmp_path / "in.arrow")
    source = ds.ArrowDataset(tmp_path / "in.arrow")
    assert sorted(values(exported(source, tmp_path, "ipc", ds.ArrowDataset))) == blobs
    assert (tmp_path / "out").stat().st_size < 2 * 200 * 1000


@pytest.mark.shared
@pytest.mark.parametrize("target", FORMATS)
def test_public_files_read_as_pyarrow_reads_them_and_survive_export(shared, tmp_path, target):
    paths = sorted(shared.glob("files/*/*.parquet"))
    assert len(paths) == 16
    for path in paths:
        source, theirs = ds.ParquetDataset(path, shuffle=False), pq.read_table(path)
        for ours in table_of(source), table_of(exported(source, tmp_path, *target)):
            assert ours.column_names == theirs.column_names
            assert ours.schema.types == theirs.schema.types
            for mine, expected in zip(ours.columns, theirs.columns, strict=True):
                # NaN equals nothing, but prints alike.
                assert mine.equals(expected) or repr(mine.to_pylist()) == repr(expected.to_pylist())
        for name, field in source.schema.items():
            if field.shape == () and not theirs[name].null_count:
                np.testing.assert_array_equal(
                    values(source.project(name)), theirs[name].to_pylist()
                )
