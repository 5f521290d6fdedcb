"""The detection and segmentation recipes in pipelines/."""

import json

import numpy as np

from tests.support import encode, picture
from tests.test_classification_recipes import recipe  # noqa: F401


def test_segmentation(recipe, tmp_path, capsys):  # noqa: F811
    for number in range(3):
        image = picture(30 + number, 40, seed=number)
        (tmp_path / f"{number}.jpg").write_bytes(encode(image))
        (tmp_path / f"{number}.png").write_bytes(encode(image[..., 0] % 2 * np.uint8(9), "PNG"))
    recipe("segmentation.py", tmp_path, tmp_path, "--size", 16)
    assert capsys.readouterr().out.splitlines() == [
        "images (3, 3, 16, 16), masks (3, 16, 16)",
        "Classes seen: [0, 9]",
    ]


def test_detection(recipe, tmp_path, capsys):  # noqa: F811
    (tmp_path / "a.jpg").write_bytes(encode(picture(30, 40)))
    coco = {
        "images": [{"id": number, "file_name": "a.jpg"} for number in range(3)],
        "annotations": [
            {"image_id": number, "bbox": [0, 0, 40, 30], "category_id": 4} for number in (0, 0, 2)
        ],
    }
    (tmp_path / "a.json").write_text(json.dumps(coco))
    recipe("detection.py", tmp_path, tmp_path / "a.json", "--size", 16)
    assert capsys.readouterr().out == "images (3, 3, 16, 16), boxes (3, 2, 4), 3 objects\n"
