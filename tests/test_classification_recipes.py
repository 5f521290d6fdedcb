"""The ImageNet, CIFAR and two-view recipes in pipelines/."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from tests.support import MEAN, STD, rows


@pytest.fixture
def recipe(monkeypatch):
    """Runs a script with arguments, and gives its names."""
    pipelines = Path(__file__).resolve().parents[1] / "pipelines"
    monkeypatch.syspath_prepend(pipelines)
    ds.config.set_seed(0)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return runpy.run_path(str(pipelines / name), run_name="__main__")

    return run


@pytest.mark.parametrize("name", ["plain", "timm"])
def test_imagenet(recipe, folder, capsys, name):
    names = recipe("imagenet.py", folder, folder, "--recipe", name, "--batch-size", 4)
    printed = capsys.readouterr().out
    assert "Training: 12 rows" in printed
    assert "Evaluation: 14 rows" in printed
    for batch in rows(names["training"](folder, name, 32, 4)):
        assert (batch["image"].shape, batch["image"].dtype) == ((4, 3, 32, 32), np.float32)
        if name == "timm":
            np.testing.assert_allclose(batch["label"].sum(axis=1), 1, rtol=1e-5)
    (batch,) = rows(names["evaluation"](folder, name, 32, 14))
    assert batch["label"].tolist() == [0] * 5 + [1] * 5 + [2] * 4
    levels = batch["image"].transpose(0, 2, 3, 1) * STD + MEAN
    np.testing.assert_allclose(levels, levels.round().clip(0, 255), atol=1e-3)


def test_cifar(recipe, tmp_path, capsys):
    images, labels = np.full((130, 32, 32, 3), 200, np.uint8), np.arange(130)
    np.savez(tmp_path / "cifar.npz", images=images, labels=labels)
    names = recipe("cifar.py", tmp_path / "cifar.npz")
    assert "Evaluation: 130 rows" in capsys.readouterr().out
    (batch,) = rows(names["training"](images, labels))
    assert batch["image"].shape == (128, 3, 32, 32)
    cut_out = (batch["image"] == 0).all(axis=1).sum(axis=(1, 2))
    assert cut_out.max() == 16 * 16


def test_two_views(recipe, folder):
    names = recipe("two_views.py", folder, "--batch-size", 7)
    (batch,) = rows(names["two_views"](folder, 32, 14))
    assert batch["first"].shape == batch["second"].shape == (14, 3, 32, 32)
    assert (batch["first"] != batch["second"]).any(axis=(1, 2, 3)).all()


@pytest.mark.parametrize("options", [["--long-side", 30], ["--originals"]])
def test_prepare(recipe, folder, tmp_path, options):
    recipe("prepare.py", folder, tmp_path / "photos.arrow", *options)
    stored = ds.ArrowDataset(tmp_path / "photos.arrow", shuffle=False)
    originals = rows(ds.ImageFolderDataset(folder, shuffle=False, decode=True))
    assert sum(b"minddata index" in row["image"].tobytes() for row in rows(stored)) >= 12
    for row, original in zip(rows(stored.map(ds.vision.Decode())), originals, strict=True):
        size = np.array(original["image"].shape[:2])
        scale = 1 if "--originals" in options else min(30 / size.max(), 1)
        assert np.abs(row["image"].shape[:2] - size * scale).max() <= 0.5
        assert row["label"] == original["label"]
