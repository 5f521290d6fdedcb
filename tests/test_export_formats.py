"""Stored exports must open for good, and damaged ones must be refused."""

import json
import shutil

import numpy as np
import pytest

import minddata as ds
from tests import fuzz_exports
from tests.fixtures.exports import make
from tests.fuzz_exports import V1, with_metadata
from tests.support import assert_same_rows, rows, values

ROWS = [{name: values[row] for name, values in make.COLUMNS.items()} for row in range(6)]
DEEP = b'{"version": 1, "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"


def resume(folder, **options):
    make.dataset(shuffle=True).to_ipc(folder, part_bytes=make.PART_BYTES, **options)


@pytest.mark.parametrize("name", ["rows.parquet", "rows.arrow", "finished"])
def test_version_1_opens(name):
    data = (ds.ArrowDataset if "arrow" in name else ds.ParquetDataset)(V1 / name, shuffle=False)
    assert_same_rows(rows(data), ROWS)
    assert {name: field.role for name, field in data.schema.items() if field.role} == make.ROLES
    assert data.schema["pixels"].shape == (2, 2, 3)


def test_an_unfinished_version_1_folder_is_refused_and_then_completed(tmp_path):
    with pytest.raises(ds.ReadError, match="unfinished"):
        ds.ArrowDataset(V1 / "unfinished")
    shutil.copytree(V1 / "unfinished", tmp_path / "out")
    resume(tmp_path / "out")
    (kept,) = V1.glob("unfinished/_pending/part-*")
    assert (tmp_path / "out" / kept.name).read_bytes() == kept.read_bytes()
    ds.config.set_seed(1)
    expected = values(make.dataset(shuffle=True), "name")
    assert values(ds.ArrowDataset(tmp_path / "out", shuffle=False), "name") == expected


@pytest.mark.parametrize(
    ("document", "text"),
    [
        (b'{"version": 2}', "format version 2.*upgrade minddata"),
        (DEEP, "nests 100001 deep, over the limit of 64"),
        (b"[]", "damaged: it is no JSON object"),
        (b"{}", "damaged: 'version' is missing"),
    ],
    ids=["newer", "deep", "list", "empty"],
)
@pytest.mark.parametrize("place", ["rows.parquet", "rows.arrow", "manifest", "job"])
def test_refusals(tmp_path, place, document, text):
    target, reader = tmp_path / "x", ds.ParquetDataset
    if place == "manifest":
        shutil.copytree(V1 / "finished", target)
        (target / "_manifest.json").write_bytes(document)
    elif place == "job":
        shutil.copytree(V1 / "unfinished", target)
        (target / "_pending/_job.json").write_bytes(document)
        reader = resume
    else:
        reader = with_metadata(place, target, lambda _: {"minddata": document})
    with pytest.raises(ds.ReadError, match=f"{target}.*{text}"):
        reader(target)


def test_a_shape_too_large_for_arrow_is_refused(tmp_path):
    columns = {"pixels": {"dtype": "uint8", "shape": [2**31, 2**31, 4]}}
    document = json.dumps({"version": 1, "columns": columns})
    reader = with_metadata("rows.parquet", tmp_path / "x", lambda _: {"minddata": document})
    with pytest.raises(ds.ReadError, match="no Arrow tensor has the shape"):
        reader(tmp_path / "x")


def test_hugging_face_metadata_has_the_nesting_limit(tmp_path):
    reader = with_metadata("rows.arrow", tmp_path / "x", lambda _: {"huggingface": DEEP})
    with pytest.raises(ds.ReadError, match=r"Hugging Face metadata.*over the limit of 64"):
        reader(tmp_path / "x")


def test_a_manifest_that_lost_its_last_part_is_refused(tmp_path):
    shutil.copytree(V1 / "finished", tmp_path / "x")
    document = json.loads((tmp_path / "x/_manifest.json").read_text())
    document["parts"].pop()
    (tmp_path / "x/_manifest.json").write_text(json.dumps(document))
    with pytest.raises(ds.ReadError, match="checksum"):
        ds.ParquetDataset(tmp_path / "x")


@pytest.mark.parametrize(
    ("name", "advice"), [("_job.json", "overwrite=True"), ("part-*", "Remove")]
)
def test_damage_to_an_unfinished_export_can_be_overcome(tmp_path, name, advice):
    shutil.copytree(V1 / "unfinished", tmp_path / "x")
    (file,) = tmp_path.glob(f"x/_pending/{name}")
    file.write_bytes(file.read_bytes()[:20])
    with pytest.raises(ds.ReadError, match=advice):
        resume(tmp_path / "x")
    if advice == "Remove":
        file.unlink()
    resume(tmp_path / "x", overwrite=advice != "Remove")
    assert sorted(values(ds.ArrowDataset(tmp_path / "x"), "name")) == sorted(make.COLUMNS["name"])


def test_a_role_that_would_not_be_read_is_not_written(tmp_path):
    data = ds.NumpySlicesDataset({"x": np.arange(2)})
    with pytest.raises(TypeError, match="class names must be text"):
        data.with_roles(x=ds.roles.ClassLabel((5, 6), (0, 1))).to_ipc(tmp_path / "x.arrow")


@pytest.mark.parametrize("target", ["manifest", "job_record", "metadata"])
def test_changed_documents_give_only_our_errors(target):
    outcomes = fuzz_exports.fuzz(getattr(fuzz_exports, target), 150)
    assert outcomes["refused"] > 30
    assert outcomes["taken"] > 0
