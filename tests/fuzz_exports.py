"""Changes the documents of an export at random. Only our own errors may come of it.

python -m tests.fuzz_exports 20000 [SEED]
"""

import copy
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import minddata as ds
from minddata.storage.folder import write_document
from minddata.storage.locations import Location
from tests.fixtures.exports import make
from tests.support import assert_same_rows, rows

V1 = Path(make.__file__).parent / "v1"
VALUES = [
    *(None, True, 0, 1, 2, 3, -1, 2**31, 2**63, 2**64, 10**30, 0.5, float("nan"), float("inf")),
    *("", "x", "../x", "\0", "\ud800", "uint8", "string", "bytes", "unknown", "NHWC", "mask"),
    *([], [None], [0], [2, 2], [[]], [1] * 70, [2**31, 2**31], ["x"], {}, {"kind": "mask"}),
    *({"kind": "encoded_image"}, {"kind": "boxes"}, {"kind": "keypoints"}),
    {"kind": "class_label", "names": ["a"], "indices": [0]},
]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def with_other_values(document, rng):
    for _ in range(rng.randint(1, 2)):
        if found := list(places(document)):
            (owner, key), (other, other_key) = rng.choices(found, k=2)
            if rng.random() < 0.2:
                del owner[key]
            else:
                owner[key] = copy.deepcopy(rng.choice([other[other_key], *rng.sample(VALUES, 3)]))
    return document


def mutated(data, rng):
    at, how = rng.randrange(len(data)), rng.random()
    if how < 0.7:
        return json.dumps(with_other_values(json.loads(data), rng)).encode()
    if how < 0.9:
        return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    return data[:at] + rng.choice([b"", b"[" * 5000, b"9" * 5000, b"\xff"])


def damage(path, rng):
    """Whether the checksum was left as it was. If not, the content itself must be checked."""
    if is_accident := rng.random() < 0.4:
        path.write_bytes(mutated(path.read_bytes(), rng))
    else:
        content = json.loads(path.read_bytes())
        del content["version"], content["checksum"]
        write_document(Location.of(path), **with_other_values(content, rng))
    return is_accident


def manifest(root, rng):
    shutil.copytree(V1 / "finished", root)
    is_accident = damage(root / "_manifest.json", rng)
    found = rows(ds.ParquetDataset(root, shuffle=False))
    assert_same_rows(found, rows(make.dataset())[: None if is_accident else len(found)])


def job_record(root, rng):
    shutil.copytree(V1 / "unfinished", root)
    is_accident = damage(root / "_pending/_job.json", rng)
    try:
        make.dataset(shuffle=True).to_ipc(root, part_bytes=make.PART_BYTES)
    except FileExistsError as error:
        assert "another pipeline" in str(error)
        return
    names = [str(row["name"]) for row in rows(ds.ArrowDataset(root))]
    assert not is_accident or sorted(names) == sorted(make.COLUMNS["name"])


def with_metadata(name, path, change):
    """Writes a fixture to `path` with other metadata, and gives the class that reads it."""
    is_parquet = name.endswith(".parquet")
    table = pq.read_table(V1 / name) if is_parquet else pa.ipc.open_file(V1 / name).read_all()
    table = table.replace_schema_metadata(change(dict(table.schema.metadata)))
    with (pq.ParquetWriter if is_parquet else pa.ipc.new_file)(path, table.schema) as writer:
        writer.write_table(table)
    return ds.ParquetDataset if is_parquet else ds.ArrowDataset


def metadata(root, rng):
    def change(entries):
        key = b"minddata" if rng.random() < 0.8 else b"huggingface"
        others = entries if key == b"minddata" else {}  # ours would go before theirs
        return others | {key: mutated(entries[key], rng)}

    data = with_metadata(rng.choice(["rows.parquet", "rows.arrow"]), root, change)(root)
    assert repr(data.schema) and data.explain()
    assert len(rows(data)) == pa.table(data).num_rows == 6


def fuzz(target, count, seed=0):
    outcomes = Counter()
    for number in range(count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                target(Path(folder, "x"), random.Random(f"{seed} {number}"))
                outcomes["taken"] += 1
            except ds.PipelineError as error:
                assert folder in str(error), f"{error!r} does not name the file"
                outcomes["refused"] += 1
            except BaseException as error:
                error.add_note(f"{target.__name__}: seed {seed}, case {number}")
                raise
    return outcomes


if __name__ == "__main__":
    total, seed = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    for each, share in (manifest, 4), (job_record, 4), (metadata, 2):
        print(each.__name__, dict(fuzz(each, total // share, seed)), flush=True)
