"""Small files that promise much are refused, in a process that may take 1 GB.

`python -m tests.test_source_limits` prints each refusal with its time.
"""

import gzip
import json
import resource
import struct
import subprocess
import sys
import tarfile
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from tests import dataset_files, record_files
from tests.dataset_files import write
from tests.record_files import FIXTURES, tar_bytes

HUGE = 1 << 32
DEEP = "[" * 10**6 + "]" * 10**6
CASES = {}


def refused(message):
    """The function writes its files, and returns a call that opens them."""
    return lambda prepare: CASES.setdefault(prepare.__name__, (prepare, message))


def sparse(path, start=b""):
    with write(path, start).open("ab") as file:
        file.truncate(HUGE)
    return path


def bomb(path, start):
    """4 GiB of zeros in 4 MB, as gzip members."""
    return write(path, gzip.compress(start) + gzip.compress(bytes(HUGE >> 10)) * 1024)


def tar_header(size, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo("1.bin")
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def opener(dataset_class, *arguments, **options):
    return lambda: dataset_class(*arguments, shuffle=False, **options)


@refused("set_max_record_bytes")
def tfrecord_length(root):
    start = record_files.checked(struct.pack("<Q", HUGE - 16))
    return opener(ds.TFRecordDataset, sparse(root / "a", start))


@refused("set_max_record_bytes")
def tfrecord_gzip_bomb(root):
    start = record_files.checked(struct.pack("<Q", HUGE - 4))
    return opener(ds.TFRecordDataset, bomb(root / "a", start))


@refused("over 4096 features")
def tfrecord_features(root):
    wide = record_files.example(**{f"f{n}": record_files.integers(1) for n in range(5000)})
    data = record_files.frame(wide) + record_files.frame(b"") * 1023
    return opener(ds.TFRecordDataset, write(root / "a", data))


@refused("set_max_record_bytes")
def tar_member_gzip_bomb(root):
    return opener(ds.WebDataset, bomb(root / "a", tar_header(HUGE)))


@refused("over 4 MiB of zeros")
def tar_padding_gzip_bomb(root):
    return opener(ds.WebDataset, bomb(root / "a", tar_bytes([("1.bin", b"")])))


@refused("over 1 MiB")
def tar_extended_header(root):
    return opener(ds.WebDataset, sparse(root / "a", tar_header(HUGE // 2, tarfile.XHDTYPE)))


@refused("over 4096 columns")
def tar_columns(root):
    members = [(f"{n}_jpg.rf.{n}.jpg", b"") for n in range(5000)]
    return opener(ds.WebDataset, write(root / "a", tar_bytes(members)))


@refused("over 1000000 files")
def brace_ranges(root):
    return opener(ds.WebDataset, f"{root}/" + "{0..999}" * 3)


@refused("over 1000000 files")
def brace_lists(root):
    return opener(ds.WebDataset, f"{root}/" + "{a,a}" * 60)


@refused("set_max_record_bytes")
def mindrecord_header(root):
    return opener(ds.MindDataset, sparse(root / "a", struct.pack("<Q", HUGE // 2) + b"{"))


@refused("set_max_nesting")
def mindrecord_nesting(root):
    header = f'{{"a":{DEEP}}}'.encode()
    return opener(ds.MindDataset, write(root / "a", struct.pack("<Q", len(header)) + header))


@refused("end_row_id")
def mindrecord_row_count(root):
    data = (FIXTURES / "images.mindrecord").read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    for page in header["page"]:
        page["end_row_id"] = 1 << 40
    text = json.dumps(header).encode()
    return opener(ds.MindDataset, write(root / "a", struct.pack("<Q", len(text)) + text))


@refused("set_max_nesting")
def schema_nesting(root):
    return opener(ds.TFRecordDataset, FIXTURES / "rows.tfrecord", write(root / "a", DEEP))


@refused("more than a record can hold")
def schema_shape(root):
    columns = {"columns": {"label": {"type": "int64", "shape": [1 << 20] * 4}}}
    path = write(root / "a", json.dumps(columns))
    return opener(ds.TFRecordDataset, FIXTURES / "rows.tfrecord", path)


IDX_HEADER = struct.pack(">4I", 0x803, 2048, 1024, 1024)


@refused("too short")
def idx_count(root):
    dataset_files.write_mnist(root)
    write(root / "train-images-idx3-ubyte", IDX_HEADER)
    return opener(ds.MnistDataset, root)


@refused("over the limit")
def idx_gzip_bomb(root):
    dataset_files.write_mnist(root)
    bomb(root / "train-images-idx3-ubyte", IDX_HEADER)
    return opener(ds.MnistDataset, root)


@refused("set_max_nesting")
def coco_nesting(root):
    return opener(ds.CocoDataset, root, write(root / "a", f'{{"info":{DEEP}}}'))


def coco(root, task, count=1, **first):
    def edit(document):
        note = document["annotations"][0]
        document["annotations"] = [note | first, *[note] * (count - 1)]

    return opener(ds.CocoDataset, *dataset_files.write_coco(root, task, edit=edit))


@refused("set_max_record_bytes")
def coco_keypoint_padding(root):
    return coco(root, "Keypoint", 10_000, keypoints=[0] * 90_000)


@refused("set_max_record_bytes")
def coco_outline_padding(root):
    return coco(root, "Stuff", segmentation=[[0] * 50_000, *[[]] * 50_000])


@refused("that float32 holds")
def coco_run_length(root):
    return coco(root, "Stuff", segmentation={"counts": [HUGE]})


@refused("set_max_nesting")
def manifest_nesting(root):
    return opener(ds.ManifestDataset, write(root / "a", DEEP))


@refused("amplification")
def voc_entity_bomb(root):
    dataset_files.write_voc(root)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    text = f'<!DOCTYPE a [<!ENTITY e0 "{"x" * 99}">{entities}]><annotation>&e10;</annotation>'
    write(root / "Annotations/0.xml", text)
    return opener(ds.VOCDataset, root, "Detection")


@refused("set_max_record_bytes")
def picture_file(root):
    sparse(root / "a/1.jpg")
    return opener(ds.ImageFolderDataset, root)


@refused("set_max_record_bytes")
def linked_picture_file(root):
    sparse(root / "1.jpg")
    pq.write_table(pa.table({"image": [{"bytes": None, "path": "1.jpg"}]}), root / "a.parquet")
    return opener(ds.ParquetDataset, root)


def png_of_many_pixels():
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">2I5B", 60_000, 60_000, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(bytes(1 << 20)), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


@refused("set_max_image_pixels")
def picture_pixels(root):
    write(root / "a/1.png", png_of_many_pixels())
    return opener(ds.ImageFolderDataset, root, decode=True)


@refused("do not add up")
def parquet_row_count(root):
    pq.write_table(pa.table({"x": np.zeros(1 << 20, bool)}), path := root / "a.parquet")
    data = path.read_bytes()
    start, count = (
        len(data) - 8 - int.from_bytes(data[-8:-4], "little"),
        record_files.varint(2 << 20),
    )
    before, _, after = data[start:-8].rpartition(count)  # the row group's, in zigzag form
    footer = before + record_files.varint(2 << 55) + after
    write(path, data[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1")
    return opener(ds.ParquetDataset, path)


def main():
    # First, since Arrow's allocator would reserve a whole gibibyte if it could.
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    list(ds.TFRecordDataset(FIXTURES / "rows.tfrecord"))  # loading the kernels is no refusal's cost
    ds.config.set_num_parallel_workers(2)  # each thread's stack counts
    for name, (prepare, _) in CASES.items():
        with tempfile.TemporaryDirectory() as root:
            open_dataset, message = prepare(Path(root)), "no error"
            start = time.perf_counter()
            try:
                open_dataset().to_record_batches().read_all()
            except (ds.PipelineError, ValueError, MemoryError) as error:
                message = f"{type(error).__name__}: {error}"
            seconds = round(time.perf_counter() - start, 3)
            print(json.dumps({"case": name, "seconds": seconds, "error": message}), flush=True)


@pytest.fixture(scope="module")
def errors():
    command = [sys.executable, "-m", __name__]
    output = subprocess.check_output(command, cwd=Path(__file__).parents[1], timeout=300)
    return {each["case"]: each["error"] for each in map(json.loads, output.splitlines())}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts mapped memory as data")
@pytest.mark.parametrize("case", CASES)
def test_refusal(errors, case):
    assert CASES[case][1] in errors[case]


if __name__ == "__main__":
    main()
