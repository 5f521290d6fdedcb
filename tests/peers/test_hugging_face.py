import pytest

import minddata as ds
from minddata import vision
from tests.support import assert_same, rows

pytestmark = pytest.mark.peer


def test_datasets_sees_images_as_images(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    source = ds.ImageFolderDataset(folder, shuffle=False)
    source.to_parquet(tmp_path / "x.parquet")
    theirs = datasets.Dataset.from_parquet(str(tmp_path / "x.parquet"), cache_dir=str(tmp_path))
    assert isinstance(theirs.features["image"], datasets.Image)
    assert_same(theirs[4]["image"], rows(source.map(vision.Decode()))[4]["image"])
