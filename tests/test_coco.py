import json
from pathlib import Path

import numpy as np
import pytest

import minddata as ds
from minddata.config import ErrorSamplesMode
from minddata.core.roles import Boxes, Keypoints
from tests.dataset_files import HEIGHT, WIDTH, jpeg, write, write_coco
from tests.support import assert_same, assert_same_rows, encode, picture, rows, values


def coco(root, task="Detection", edit=None, **options):
    return ds.CocoDataset(*write_coco(root, task, edit=edit), shuffle=False, **options)


def change(part, index, **members):
    return lambda document: document[part][index].update(members)


def test_detection(tmp_path):
    data = coco(tmp_path, extra_metadata=True)
    empty, _, row = rows(data)[:3]
    assert row["image"].tobytes() == jpeg(2)
    assert_same(row["bbox"], np.float32([[2, 0, 2.5, 3], [2, 1, 2.5, 3]]))
    assert_same(row["category_id"], np.uint32([[5], [7]]))
    assert_same(row["iscrowd"], np.uint32([[0], [1]]))
    assert row["_meta-filename"] == "2"
    assert (empty["bbox"].shape, empty["category_id"].shape) == ((0, 4), (0, 1))
    assert data.schema["bbox"].role == Boxes("xywh", ["category_id", "iscrowd"])
    assert data.get_class_indexing() == {"cat": 5, "dog": 7}


def test_a_file_without_annotations_batches(tmp_path):
    data = coco(tmp_path, edit=lambda document: document.pop("annotations"), decode=True)
    assert rows(data.batch(7))[0]["bbox"].shape == (7, 0, 4)


def test_keypoints_and_captions(tmp_path):
    data = coco(tmp_path, "Keypoint")
    assert_same(rows(data)[1]["keypoints"], np.float32([[[1, 1, 2], [0, 0, 0], [5, 0, 1]]]))
    assert values(data, "num_keypoints")[:3] == [[], [[2]], [[2], [2]]]
    assert data.schema["keypoints"].role == Keypoints([(1, 2)])
    assert values(coco(tmp_path, "Captioning"), "captions")[2] == [["猫 2 0"], ["猫 2 1"]]


def test_keypoints_that_pair_differently_refuse_a_flip(tmp_path):
    other = change("categories", 0, keypoints=["L_ear", "R_ear", "x"])
    coco(tmp_path, "Keypoint", other, decode=True).to_parquet(tmp_path / "x.parquet")
    data, columns = ds.ParquetDataset(tmp_path / "x.parquet"), ["image", "keypoints"]
    assert len(rows(data.map(ds.vision.Resize(8), columns))) == 7
    with pytest.raises(ds.PipelineError, match="which those are is unknown"):
        rows(data.map(ds.vision.RandomHorizontalFlip(), columns))
    declared = data.with_roles(keypoints=Keypoints([]))
    assert len(rows(declared.map(ds.vision.RandomHorizontalFlip(), columns))) == 7


def test_stuff_pads_polygons_and_run_lengths(tmp_path):
    expected = np.float32([[2, 0, 4, 0, 4, 3.5], [2, 6, 232, -1, -1, -1]])
    assert_same(rows(coco(tmp_path, "Stuff"))[2]["segmentation"], expected)
    # 40 is 8 + 32 * 1, so "X1"; the fourth run is stored as 5 - 6 = -1, so "O".
    packed = change("annotations", 0, segmentation={"counts": "X163O"})
    assert values(coco(tmp_path, "Stuff", packed), "segmentation")[1] == [[40, 6, 3, 5]]


def test_panoptic_masks_give_segment_ids(tmp_path):
    colors = picture(HEIGHT, WIDTH)
    for n in range(7):
        write(tmp_path / f"masks/m{n}.png", encode(colors, "PNG"))
    assert list(coco(tmp_path, "Panoptic").schema)[1:] == ["bbox", "category_id", "iscrowd", "area"]
    data = coco(tmp_path, "Panoptic", mask_dir=tmp_path / "masks", decode=True)
    row = rows(data)[2]
    assert np.array_equal(row["mask"], colors.astype(int) @ [1, 256, 65536])
    assert (row["segment_id"].tolist(), row["area"].tolist()) == ([[2], [258]], [[7], [7]])
    (tmp_path / "masks/m3.png").unlink()
    with pytest.raises(ds.ReadError, match=r"3\.jpg, row 3.*m3\.png"):
        rows(data)


def loosely_typed(document):
    for image in document["images"]:
        image.update(id=f"p{image['id']}", width=str(WIDTH), file_name=f".\\{image['file_name']}")
    document["images"][0].update(height=0, width=None)
    for note in document["annotations"]:
        note.update(image_id=f"p{note['image_id']}", bbox=list(map(str, note["bbox"])))
        note.update(iscrowd=bool(note["iscrowd"]) or None)
    document["Annotations"] = document.pop("annotations")


def test_files_as_people_save_them(tmp_path):
    clean = rows(coco(tmp_path))
    assert_same_rows(rows(coco(tmp_path, edit=loosely_typed)), clean)
    images, path, _ = write_coco(tmp_path)
    text = json.dumps(json.loads(Path(path).read_text()), indent=1).replace("\n", "\r\n\r\n")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        Path(path).write_bytes(text.encode(encoding))
        assert_same_rows(rows(ds.CocoDataset(images, path, shuffle=False)), clean)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (change("images", 2, file_name="../a.json"), r"images\[2\].file_name: .* not inside"),
        (change("images", 2, file_name="x\\..\\..\\a.json"), "not inside"),
        (change("images", 2, file_name="/elsewhere/0.jpg"), "not inside"),
        (change("images", 2, file_name="C:\\pictures\\0.jpg"), "not inside"),
        (change("images", 2, id=100), r"images\[2\].id: an earlier image"),
        (change("annotations", 1, image_id=5), r"annotations\[1\].image_id: no image"),
        (change("annotations", 1, bbox=[1, 2, 3]), r"annotations\[1\].bbox: .* not \[x, y"),
        (change("annotations", 1, bbox=None), r"annotations\[1\].bbox: it is missing"),
        (change("annotations", 1, bbox=[1, None, 3, 4]), r"bbox\[1\]: it is missing"),
        (change("annotations", 1, bbox=[1, 2, "3,5", 4]), r"\[1\].bbox\[2\]: .*'3,5'"),
        (change("annotations", 1, bbox=[1, 2, 3, float("nan")]), "not a finite number"),
        (change("annotations", 1, bbox="1 2 3 4"), "is not a list"),
        (change("annotations", 1, category_id=-1), "not a whole number"),
        (lambda document: document.pop("images"), "images: it is missing"),
    ],
)
def test_wrong_annotations_name_their_place(tmp_path, edit, message):
    with pytest.raises(ds.ReadError, match=rf"a\.json, .*{message}"):
        coco(tmp_path, edit=edit)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"images": [\n{"id": 1', "line 2, column 9"),
        ("[]", "must hold an object"),
        ('{"info":' + "[" * 100_000 + "]" * 100_000 + "}", "nests 100001 deep"),
    ],
    ids=["cut", "results", "deep"],
)
def test_damaged_json(tmp_path, text, message):
    with pytest.raises(ds.ReadError, match=message):
        ds.CocoDataset(tmp_path, write(tmp_path / "a.json", text))


def test_links_lead_out_of_the_folder_only_to_pictures(tmp_path):
    data, link = coco(tmp_path), tmp_path / "images/2.jpg"
    link.symlink_to(link.rename(tmp_path / "elsewhere"))
    assert rows(data)[2]["image"].tobytes() == jpeg(2)
    write(tmp_path / "elsewhere", "secret")
    with pytest.raises(ds.ReadError, match=r"2\.jpg, row 2.*a link leads out"):
        rows(data)


def test_a_name_in_another_letter_case_is_pointed_out(tmp_path):
    with pytest.raises(ds.ReadError, match=r"row 2.*2\.jpg differs from '2\.JPG' in letter case"):
        rows(coco(tmp_path, edit=change("images", 2, file_name="2.JPG")))


def test_a_picture_of_another_size_is_an_error_that_can_be_skipped(tmp_path):
    data = coco(tmp_path, edit=change("images", 2, width=40))
    with pytest.raises(ds.ReadError, match=r"2\.jpg, row 2.*20x12 pixels.* is for 40x12"):
        rows(data)
    ds.config.set_error_samples_mode(ErrorSamplesMode.SKIP)
    assert len(rows(data)) == 6


def test_exif_rotation_is_named_and_can_be_left_out(tmp_path):
    arguments = write_coco(tmp_path)
    write(tmp_path / "images/1.jpg", jpeg(orientation=6))
    with pytest.raises(ds.ReadError, match=r"EXIF rotation.*apply_exif=False"):
        rows(ds.CocoDataset(*arguments))
    as_stored = rows(ds.CocoDataset(*arguments, decode=True, apply_exif=False))
    assert {row["image"].shape for row in as_stored} == {(HEIGHT, WIDTH, 3)}
    with pytest.raises(ValueError, match="needs decode=True"):
        ds.CocoDataset(*arguments, apply_exif=False)


def test_decrypt(tmp_path):
    assert values(coco(tmp_path, decrypt=lambda path: path[-5].encode()))[3] == list(b"3")


def test_a_state_is_refused_after_the_annotations_change(tmp_path):
    state = iter(coco(tmp_path)).state_dict()
    with pytest.raises(ds.ResumeError):
        iter(coco(tmp_path, edit=change("annotations", 0, category_id=7))).load_state_dict(state)
