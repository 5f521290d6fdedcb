"""The command, run in this process except where signals and pipes are the point."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageOps

import minddata as ds
from minddata import roles, vision
from minddata.cli import main
from minddata.cli.bottleneck import bottleneck
from tests import ray_cluster, s3
from tests.support import assert_same, assert_same_rows, encode, picture, rows, values

bucket, s3_server, cluster = s3.bucket, s3.s3_server, ray_cluster.cluster
ROOT = Path(__file__).resolve().parents[1]
RECORDS = ROOT / "tests/fixtures/records"
HEAD = "import numpy as np, minddata as ds; from minddata import roles, transforms, vision\n"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_a_folder_with_photos(folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "argv", list(sys.argv))


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code
        result = Result(found, *capsys.readouterr())
        assert result.status == status, result
        return result

    return run


def process(line, **options):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "minddata", *shlex.split(line)]
    return subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, **options)


def script(text):
    Path("p.py").write_text(HEAD + text)


def write(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def stored(path):
    return rows(ds.ParquetDataset(path, shuffle=False))


def opened(data):
    return Image.open(io.BytesIO(data.tobytes()))


def test_the_examples_in_the_docs_run(run):
    page = (ROOT / "docs/command-line.md").read_text("utf-8")
    Path("pipeline.py").write_text(re.search(r"```python\n(# pipeline.*?)```", page, re.DOTALL)[1])
    lines = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.DOTALL | re.MULTILINE)).splitlines()
    assert len(lines) > 10
    for line in lines:
        assert run(line.removeprefix("minddata ").replace("--seconds 1", "--seconds 0.05")).out


# Sources


@pytest.mark.parametrize(
    ("source", "count", "words"),
    [
        ("photos", 14, "image folder"),
        ("photos/a", 5, "pictures in"),
        ("'photos/*/*.png'", 2, "pictures in"),
        ("photos/a/00.jpeg", 1, "pictures in"),
        ("one.parquet", 14, "Parquet"),
        ("nameless", 14, "Parquet"),
        ("parts", 14, "Arrow"),
        ("'parts/*.arrow'", 14, "Arrow"),
        (f"'{RECORDS}/rows-{{00..01}}.tar'", 12, "WebDataset"),
        (f"{RECORDS}/rows.tfrecord.gz", 12, "TFRecord"),
        ("shards", 24, "TFRecord"),
        (f"{RECORDS}/rows.mindrecord0", 12, "MindRecord"),
        (f"'{RECORDS}/rows.mindrecord*'", 12, "MindRecord"),
    ],
)
def test_each_kind_of_path(run, source, count, words):
    photos = ds.ImageFolderDataset("photos")
    photos.to_parquet("one.parquet")
    photos.to_ipc("parts", part_bytes=10_000)
    shutil.copy("one.parquet", "nameless")
    for number in range(2):
        write(f"shards/train-{number}-of-2", (RECORDS / "rows.tfrecord").read_bytes())
    facts = json.loads(run(f"inspect {source} --json").out)
    assert facts["rows"] == count
    assert words in facts["plan"][0] and "in order" in facts["plan"][0]


def test_splits_are_not_taken_for_classes(run):
    for split in "train", "val":
        shutil.copytree("photos", f"both/{split}")
    assert "look like splits" in run("export both out.parquet", 2).err
    assert "14 rows" in run("export both/val out.parquet").out


def test_what_a_folder_leaves_out_is_named(run):
    ds.ImageFolderDataset("photos").to_parquet("photos/old.parquet")
    shutil.copy("photos/a/00.jpeg", "photos/loose.jpeg")
    result = run("inspect photos")
    assert result.out.startswith("14 rows")
    assert "not its Parquet files" in result.err and "leaving out 1 picture" in result.err


def test_a_script_finds_its_neighbours_and_does_not_start_training(run):
    write("code/neighbour_of_p.py", b"ROWS = 3")
    text = "import sys, neighbour_of_p as n\nprint('hello', sys.argv[1:])\n"
    text += "data = ds.NumpySlicesDataset(np.arange(n.ROWS))\nassert __name__ != '__main__'"
    write("code/p.py", (HEAD + text).encode())
    result = run("inspect code/p.py:data --json")
    assert (json.loads(result.out)["rows"], result.err) == (3, "hello []\n")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("frob photos", "invalid choice"),
        ("inspect", "required: SOURCE"),
        ("inspect a.tar b.tar", "put a glob in quotes"),
        ("inspect ''", "SOURCE is empty"),
        ("inspect nowhere", "there is nothing at"),
        ("inspect notes.txt", "holds no pictures"),
        ("inspect voc", "VOCDataset"),
        ("inspect broken.parquet", "broken.parquet"),
        ("inspect photos --mask nope", "no column 'nope'"),
        ("inspect q.py:data", "no file q.py"),
        ("inspect p.py", "as in p.py:train"),
        ("inspect p.py:nope", "defines no 'nope'; it has fails, needs, leaves, rows_fail"),
        ("inspect p.py:three", "gives int, not"),
        ("inspect p.py:needs", "needs size"),
        ("inspect p.py:fails", "p.py, line 3: KeyError: 'x'"),
        ("inspect p.py:leaves", "p.py, line 5: SystemExit: 0"),
        ("inspect syntax.py:data", "syntax.py, line 2: SyntaxError"),
        ("bench p.py:rows_fail", "p.py, line 6: "),
        ("bench photos --seconds 0", "positive number"),
        ("preview photos -o sheet.txt", "must end in .png"),
        ("preview photos -o notes.txt/sheet.png", "notes.txt"),
        ("preview photos/a/04.png -o photos/a/04.png", "would replace"),
        ("export photos broken.parquet", "pass --overwrite"),
        ("export photos out.tar", ".tar cannot be written"),
        ("export photos out.arrow --format parquet", "cannot hold parquet"),
        ("export photos out.arrow --part-size 1MB", "needs a folder"),
        ("export photos out.arrow --executor ray", "needs a folder"),
        ("export photos out --part-size 256", "not a size like"),
        ("export photos out --quality 80", "needs --max-size"),
        ("export photos out --max-size 9 --quality 101", "from 1 to 100"),
        ("export photos out --max-size 9 --as-is nope", "no column 'nope'"),
        ("export photos photos/out", "part of the source"),
        ("export photos ./photos --overwrite", "TARGET is SOURCE"),
        ("export photos voc --overwrite", "no export"),
    ],
)
def test_a_mistake_gives_one_line(run, line, words):
    script(
        "three = 3\ndef fails(): return {}['x']\ndef needs(size): pass\n"
        "def leaves(): raise SystemExit(0)\n"
        "rows_fail = ds.ImageFolderDataset('photos').map(lambda image: 1 / 0)"
    )
    for name, data in {
        "notes.txt": b"some words",
        "broken.parquet": b"PAR1",
        "voc/JPEGImages/1.jpg": b"",
        "syntax.py": b"\ndef (",
    }.items():
        write(name, data)
    _, out, err = run(line, 2)
    assert out == "" and err.count("\n") == 1 and words in err
    assert not Path("out").exists()


def test_traceback_on_request():
    script("data = 1 / 0")
    with pytest.raises(ZeroDivisionError):
        main(["inspect", "p.py:data", "--traceback"])


def test_names_cannot_drive_the_terminal(run):
    name = "evil\x1b[2J\r\x9b\u202e\x7f"
    write(f"photos/{name}/{name}\n.jpg", b"no picture")
    for line, status in [
        ("inspect photos", 0),
        ("inspect photos --json", 0),
        ("check photos", 1),
        ("export photos out --max-size 9", 2),
    ]:
        _, out, err = run(line, status)
        assert "evil\\" in out + err
        assert (out + err).replace("\n", "").isprintable()


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = process("inspect photos", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


# export


def test_a_plain_export_keeps_bytes_names_and_order(run):
    assert "Wrote 14 rows" in run("export photos out.parquet").out
    files = sorted(Path("photos").glob("*/*"))
    expected = [{"bytes": f.read_bytes(), "path": f"{f.parent.name}/{f.name}"} for f in files]
    assert pq.read_table("out.parquet")["image"].to_pylist() == expected
    run("export photos/a out.parquet --overwrite")
    assert len(stored("out.parquet")) == 5


@pytest.mark.parametrize("options", ["--max-size 30", "--max-size 30 --index-jpeg"])
def test_prepared_pictures_keep_their_names(run, options):
    run(f"export photos out.parquet {options}")
    names = [f"{file.parent.name}/{file.name}" for file in sorted(Path("photos").glob("*/*"))]
    assert [each["path"] for each in pq.read_table("out.parquet")["image"].to_pylist()] == names


def test_format_and_part_size(run):
    out = run("export photos out --format ipc --part-size 10kB").out
    parts = list(Path("out").glob("*.arrow"))
    assert len(parts) > 1 and f"in {len(parts)} parts" in out
    assert len(ds.ArrowDataset("out")) == 14


def test_after_ctrl_c_a_rerun_writes_only_the_missing_parts(run):
    script(
        "import os, signal, time, glob\n"
        "def stop(label):\n"
        "    while label == 2 and os.path.exists('stop'):\n"
        "        if glob.glob('out/_pending/part-*') and not os.path.exists('sent'):\n"
        "            os.mkdir('sent'); os.kill(os.getpid(), signal.SIGINT)\n"
        "        if os.path.exists('sent'): break\n"
        "        time.sleep(0.01)\n"
        "    time.sleep(0.1 * (label == 2 and os.path.exists('stop')))\n"
        "    return label\n"
        "labels = ds.NumpySlicesDataset({'n': np.arange(700) // 300}, shuffle=False)\n"
        "photos = ds.ImageFolderDataset('photos', shuffle=False).repeat(50)\n"
        "data = photos.zip(labels).map(stop, 'n', num_parallel_workers=1)"
    )
    options = "--part-size 100kB --max-size 40"
    Path("stop").touch()
    result = process(f"export p.py:data out {options}", timeout=60)
    assert result.returncode == 130 and result.stderr.startswith("Stopped. The same command")
    Path("stop").unlink()
    done = {part.name: part.stat().st_ino for part in Path("out/_pending").glob("part-*")}
    run(f"export p.py:data out {options}")
    assert done and done == {name: Path("out", name).stat().st_ino for name in done}
    run(f"export p.py:data whole {options}")
    assert_same_rows(stored("out"), stored("whole"))


def test_max_size_keeps_what_it_can(run):
    smooth = np.asarray(Image.fromarray(picture(3, 4)).resize((120, 90), Image.BICUBIC))
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        "alpha.png": encode(np.dstack([smooth, smooth[..., 0]]), "PNG"),
        "deep.png": encode(smooth[..., 0].astype(np.uint16) * 257, "PNG"),
        "grey.jpg": encode(smooth[..., 0]),
        "small.jpg": encode(picture(40, 30)),
        "turned.jpg": encode(smooth, exif=turned),
    }
    for name, data in files.items():
        write(f"flat/{name}", data)
    run("export flat out.parquet --max-size 40")
    found = {row["path"].item(): row["image"] for row in stored("out.parquet")}
    assert found.pop("small.jpg").tobytes() == files["small.jpg"]
    assert len(found) == 4
    for name, data in found.items():
        ours, theirs = opened(data), Image.open(f"flat/{name}")
        assert (ours.format, ours.mode) == (theirs.format, theirs.mode)
        assert ours.size == ((30, 40) if name == "turned.jpg" else (40, 30))
        upright = np.asarray(ImageOps.exif_transpose(theirs), float)
        means = upright.reshape(ours.height, 3, ours.width, 3, -1).mean((1, 3)).squeeze()
        assert np.abs(np.asarray(ours) - means).mean() < (1 if ours.format == "PNG" else 3)


def test_grey_with_alpha_becomes_rgba(run):
    write("flat/1.png", encode(np.full((8, 8, 2), (9, 70), np.uint8), "PNG"))
    run("export flat out.parquet --max-size 1")
    assert np.asarray(opened(stored("out.parquet")[0]["image"])).tolist() == [[[9, 9, 9, 70]]]


def test_object_storage_both_ways_shows_no_secret(run, bucket):
    results = [
        run(f"export photos '{bucket.uri('parts')}' --part-size 10kB"),
        run(f"inspect '{bucket.uri('parts')}'"),
        run(f"check '{bucket.uri('parts/*.parquet')}'"),
        run(f"check '{bucket.uri('absent')}'", 2),
    ]
    assert all("14 rows" in result.out for result in results[:3])
    assert s3.SECRET not in str(results)


def test_quality(run):
    for quality in 20, 95:
        run(f"export photos {quality}.parquet --max-size 20 --quality {quality}")
        ours = opened(stored(f"{quality}.parquet")[0]["image"])
        reference = Image.open(io.BytesIO(encode(picture(8, 8), quality=quality)))
        assert ours.quantization == reference.quantization


@pytest.mark.parametrize("encoded", ["", "image", "image mask"])
def test_annotations_follow_max_size(run, encoded):
    script(
        "def row(side):\n"
        "    mask = np.kron(np.uint8([[0, 7], [200, 3]]), np.ones((side // 2, side), np.uint8))\n"
        "    row = dict(image=np.dstack([mask] * 3), mask=mask)\n"
        f"    row['mask'] = mask.astype('uint8' if {'mask' in encoded} else 'int32')\n"
        f"    row |= {{name: vision.encode_png(row[name]) for name in {encoded.split()}}}\n"
        "    return *row.values(), np.float32([[4, 8, 12, 2]]), [5], np.float32([[8.5, 4.5, 2]])\n"
        "names = ['image', 'mask', 'box', 'label', 'points']\n"
        "data = ds.GeneratorDataset([row(40), row(10)], names, shuffle=False).with_roles(\n"
        "    mask=roles.Mask(), box=roles.Boxes('xywh', ['label']), points=roles.Keypoints())"
    )
    assert "not to label" in run("export p.py:data out.parquet --max-size 40").out
    data = ds.ParquetDataset("out.parquet", shuffle=False)
    for name in encoded.split():
        data = data.map(vision.Decode(), name)
    assert data.schema["mask"].role == roles.Mask()
    assert data.schema["box"].role == roles.Boxes("xywh", ["label"])
    large, small = rows(data)
    expected = np.kron([[0, 7], [200, 3]], np.ones((10, 20))).tolist()
    assert large["mask"].tolist() == large["image"][..., 0].tolist() == expected
    assert (large["box"].tolist(), large["points"].tolist()) == ([[2, 4, 6, 1]], [[4, 2, 2]])
    assert (small["box"].tolist(), small["mask"].shape) == ([[4, 8, 12, 2]], (10, 20))


@pytest.mark.shared
@pytest.mark.parametrize("task", ["Detection", "Keypoint"])
def test_coco_under_max_size(run, shared, task):
    root, name = shared / "files/coco/mindspore", "train" if task == "Detection" else "key_point"
    arguments = f"{root}/train", f"{root}/annotations/{name}.json", task
    script(f"data = ds.CocoDataset(*{arguments}, shuffle=False)")
    run("export p.py:data out.parquet --max-size 300")
    originals = rows(ds.CocoDataset(*arguments, shuffle=False))
    for before, after in zip(originals, stored("out.parquet"), strict=True):
        scale = 300 / max(opened(before["image"]).size)
        old, new = (list(row.values())[1][..., :2] for row in (before, after))
        is_inside = (old <= opened(before["image"]).size).all(-1, keepdims=True)
        assert max(opened(after["image"]).size) == 300
        assert np.allclose(old * scale * is_inside, new, atol=1)


def test_an_undeclared_mask_is_not_blended(run):
    mask = Image.fromarray(np.random.default_rng(0).choice(np.uint8([1, 9]), (40, 40)))
    mask.putpalette(list(range(30)))
    mask.save(buffer := io.BytesIO(), "PNG")
    write_tar("in.tar", {"0.jpg": encode(picture(40, 40)), "0.seg.png": buffer.getvalue()})
    assert "pass --mask seg.png" in run("export in.tar out.parquet --max-size 15", 2).err
    run("export in.tar out.parquet --max-size 15 --mask seg.png")
    ids = np.asarray(opened(stored("out.parquet")[0]["seg.png"]))
    assert (ids.shape, np.unique(ids).tolist()) == ((15, 15), [1, 9])


def test_undeclared_boxes_are_not_left_behind(run):
    columns = {"image": picture(40, 40)[None], "bbox": [[0.1, 0.1, 0.5, 0.5]]}
    ds.NumpySlicesDataset(columns).to_parquet("in.parquet")
    assert "--as-is bbox" in run("export in.parquet out.parquet --max-size 20", 2).err
    run("export in.parquet out.parquet --max-size 20 --as-is bbox")
    (row,) = stored("out.parquet")
    assert (row["image"].shape, row["bbox"].tolist()) == ((20, 20, 3), columns["bbox"][0])


def test_index_jpeg_changes_no_pixel(run):
    run("export photos out.parquet --index-jpeg")
    for row, file in zip(stored("out.parquet"), sorted(Path("photos").glob("*/*")), strict=True):
        assert (b"minddata index" in row["image"].tobytes()) == (file.suffix == ".jpeg")
        assert_same(opened(row["image"]), Image.open(file))


# inspect


@pytest.mark.parametrize(
    ("pipeline", "size", "counts"),
    [
        ("", (14, None), [5, 5, 4]),
        (".map(lambda image: 1 / 0).batch(4).repeat()", (14, 4), [5, 5, 4]),
        (".map(transforms.OneHot(3), 'label').batch(4, True)", (12, 3), [5, 5, 2]),
        (".skip(6).rename('label', 'y')", (8, None), [0, 4, 4]),
        (".filter(lambda label: label != 1, 'label')", (9, None), [5, 0, 4]),
        (".project('label').batch(4).take(2)", (8, 2), [5, 3, 0]),
    ],
)
def test_rows_and_class_counts(run, pipeline, size, counts):
    script(f"data = ds.ImageFolderDataset('photos', shuffle=False){pipeline}")
    facts = json.loads(run("inspect p.py:data --json").out)
    assert (facts["rows"], facts["batches"], facts["endless"]) == (*size, "repeat" in pipeline)
    (classes,) = facts["classes"].values()
    assert [(c["name"], c["count"]) for c in classes] == list(zip("abc", counts, strict=True))


def test_inspect_as_text(run):
    out = run("inspect photos").out
    assert out.startswith("14 rows\n") and "  2  c  4  28.6%" in out
    assert ds.ImageFolderDataset("photos", shuffle=False).explain().splitlines()[0] in out


def test_of_many_classes_the_extremes_are_shown(run):
    script("data = ds.NumpySlicesDataset({'label': np.arange(50).repeat(np.arange(50) + 1)})")
    out = run("inspect p.py:data").out
    assert "50 classes in label, 1 to 50 of each" in out
    assert re.findall(r"(\d+) +[\d.]+%", out) == [
        *map(str, [*range(50, 40, -1), *range(10, 0, -1)])
    ]


# check


def test_check_lists_each_bad_file(run):
    assert run("check photos").out == "Checked 14 rows: all are good.\n"
    write("photos/a/cut.jpg", encode(picture(64, 64))[:-300])
    write("photos/b/empty.png", b"")
    Path("photos/c/gone.jpg").symlink_to("nowhere")
    *lines, summary = run("check photos", 1).out.splitlines()
    reasons = {"cut.jpg": "ends early", "empty.png": "is empty", "gone.jpg": "cannot be read"}
    assert summary == "Checked 17 rows: 3 are bad."
    for line, (name, reason) in zip(sorted(lines), reasons.items(), strict=True):
        assert name in line and reason in line


def test_check_goes_on_through_any_number_of_bad_pictures(run):
    write_tar("in.tar", {f"{number}.jpg": b"no" for number in range(1100)})
    assert len(run("check in.tar", 1).out.splitlines()) == 1101


def test_check_takes_a_tar_of_mixed_formats(run):
    pixels = picture(9, 9)
    write_tar("in.tar", {"0.jpg": encode(pixels), "1.png": encode(pixels, "PNG"), "2.cls": b"1"})
    fault, summary = run("check in.tar", 1).out.splitlines()
    assert fault.endswith("'2': the picture is missing") and "3 rows: 1 is bad" in summary


def test_check_runs_one_pass_of_a_pipeline(run):
    script(
        "data = ds.NumpySlicesDataset(np.arange(9), shuffle=False)\n"
        "data = data.map(lambda n: 1 / (int(n) - 4)).batch(2).repeat()"
    )
    fault, summary = run("check p.py:data", 1).out.splitlines()
    assert "row 4" in fault and "ZeroDivisionError" in fault and "9 rows: 1 is bad" in summary


# preview


def test_preview_is_the_datasets_own(run):
    script("data = ds.ImageFolderDataset('photos').map([vision.Decode(), vision.RandomCrop(20)])")
    run("preview p.py:data -o new/sheet.png -n 6 --per-line 2 --size 40 --seed 7")
    ds.config.set_seed(7)
    data = ds.ImageFolderDataset("photos").map([vision.Decode(), vision.RandomCrop(20)])
    assert_same(Image.open("new/sheet.png"), data.preview(6, per_line=2, size=40))


# bench


def test_bench_says_what_it_times(run):
    out = run("bench photos --seconds 0.05 --workers 1").out
    assert "standard training pipeline" in out and "rows/s on 1 worker:" in out
    assert "Decode + RandomResizedCrop" in out and "bottleneck" in out
    ds.NumpySlicesDataset({"x": np.arange(200)}).to_ipc("plain.arrow")
    assert "shuffled batches of 64: x" in run("bench plain.arrow --seconds 0.05").out


@pytest.mark.parametrize(
    ("pipeline", "stages", "words"),
    [
        (
            lambda d: d.map(vision.Decode()),
            {"map": 1.7, "read": 0.3},
            "decoding pictures, with 85%",
        ),
        (lambda d: d.map(vision.Decode()), {"map": 0.5, "read": 1.5}, "reading, with 75%"),
        (lambda d: d.map(values, num_parallel_workers=1), {"map": 0.9}, "values.*one thread"),
        (lambda d: d.map(values), {"map": 1.9}, "values.*python_multiprocessing"),
        (lambda d: d, {"read": 0.2}, r"idle 90%.*Add batch\(\)"),
        (lambda d: ds.GeneratorDataset(lambda: iter([1]), ["x"]), {}, "your generator"),
    ],
)
def test_the_bottleneck_in_one_second_on_two_workers(pipeline, stages, words):
    photos = ds.ImageFolderDataset("photos")
    plan = pipeline(photos)._plan
    names = {"map": str(plan), "read": f"read {photos._plan.source}"}
    seconds = Counter({names[stage]: spent for stage, spent in stages.items()})
    assert re.search(words, bottleneck(plan, seconds, 1.0, 2))


# Ray comes last, since its cluster runs until the module ends.


def test_without_ray(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "install minddata[ray]" in run("export photos out --executor ray", 2).err


def test_an_export_on_ray_equals_the_local_one(run, cluster, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", cluster.address)
    options = "--max-size 30 --part-size 5kB"
    result = process(f"export photos ray {options} --executor ray", timeout=120)
    assert result.returncode == 0, result.stderr
    run(f"export photos local {options}")
    assert_same_rows(stored("ray"), stored("local"))


def test_shrinking_an_image_and_its_mask_keeps_both_names(run):
    image, mask = encode(picture(40, 60)), encode(np.zeros((40, 60), np.uint8), "PNG")
    row = {"image": {"bytes": image, "path": "a.jpg"}, "mask": {"bytes": mask, "path": "a.png"}}
    pq.write_table(pa.Table.from_pylist([row]), "pair.parquet")
    run("export pair.parquet small.parquet --max-size 30 --mask mask")
    (small,) = pq.read_table("small.parquet").to_pylist()
    assert [each["path"] for each in small.values()] == ["a.jpg", "a.png"]
    assert {vision.Decode()(each["bytes"]).shape for each in small.values()} == {(20, 30, 3)}
