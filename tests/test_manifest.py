import numpy as np
import pytest

import minddata as ds
from tests.dataset_files import jpeg, manifest_line, write
from tests.support import assert_same, rows, values


def manifest(root, *lines, **options):
    write(root / "ü b/1.jpg", jpeg())
    return ds.ManifestDataset(write(root / "m", "".join(lines)), shuffle=False, **options)


def line(usage, *names):
    return manifest_line("ü b/1.jpg", usage, *names)


def test_usages_share_their_class_numbers(tmp_path):
    lines = line("TRAIN", "dog"), line("train", "cat"), line("Eval", "dog"), line("inference")
    row = rows(manifest(tmp_path, *lines))[0]
    assert row["image"].tobytes() == jpeg()
    assert_same(row["label"], np.int32(1))
    assert values(manifest(tmp_path, *lines, usage="eval"), "label") == [1]
    assert values(manifest(tmp_path, *lines, usage="inference"), "label") == [[]]
    assert values(manifest(tmp_path, *lines, class_indexing={"cat": 4}), "label") == [4]
    with pytest.raises(ValueError, match="no 'test' rows"):
        manifest(tmp_path, *lines, usage="test")


def test_several_labels_make_every_row_a_vector(tmp_path):
    data = manifest(tmp_path, line("train", "dog"), line("train", "dog", "cat"))
    assert values(data, "label") == [[1], [1, 0]]


def test_a_file_as_people_save_it(tmp_path):
    windows = manifest_line("ü b\\1.jpg", "train", "b").replace("\n", "\r\n \r\n")
    absolute = manifest_line(tmp_path / "ü b/1.jpg", "train", "a").replace(
        "annotation", "Annotation"
    )
    assert values(manifest(tmp_path, "\ufeff", windows, absolute.strip()), "label") == [1, 0]


def test_pictures_elsewhere_need_dataset_dir(tmp_path):
    text = manifest_line(write(tmp_path / "pictures/1.jpg", jpeg()), "train", "a")
    with pytest.raises(ds.ReadError, match=r"line 1: .* not inside .* dataset_dir"):
        manifest(tmp_path / "lists", text)
    assert values(manifest(tmp_path / "lists", text, dataset_dir=tmp_path)) == [list(jpeg())]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("My pictures", "column 1: .* one JSON object"),
        ('{"source": "a", "usa', "column 17"),
        ('{"source": "a"}', "'usage' must be text, but is missing"),
        (line("training", "a"), "'training', not one of"),
        (line("train", "a").replace("image_classification", "object_detection"), "type is"),
        (manifest_line("../x.jpg", "train", "a"), "not inside"),
        ("[1]", "expected a JSON object"),
    ],
)
def test_wrong_lines_are_named(tmp_path, text, message):
    with pytest.raises(ds.ReadError, match=f"m, line 3.*{message}"):
        manifest(tmp_path, line("train", "a"), "\n", text)
