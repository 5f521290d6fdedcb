"""Scan files as other tools write them, beside bare pyarrow and Hugging Face `datasets`.

    python foreign_files.py PHOTOS SCRATCH [--megabytes 500] [--rounds 3] [--datasets PYTHON]

Each scan runs in a process of its own, after its imports, and includes opening the file. Bare
pyarrow streams with its own threads. `--datasets` names an interpreter that has that package; it
streams Arrow batches.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import peak_megabytes, run_json


def pictures(photos, size):
    files = [{"bytes": p.read_bytes(), "path": p.name} for p in sorted(Path(photos).glob("*/*"))]
    table = pa.table({"image": files, "label": range(len(files))})
    return pa.concat_tables([table] * max(round(size / table.nbytes), 1))


def tabular(size):
    rng, count = np.random.default_rng(0), int(size / 100)
    columns = {f"x{n}": rng.random(count) for n in range(8)}
    columns |= {f"n{n}": rng.integers(0, 1000, count) for n in range(3)}
    words = pa.array([f"word {n}" for n in range(1000)]).take(columns["n0"])
    return pa.table(columns | {"word": words})


def write_ipc(new_writer, codec, rows):
    def write(table, path):
        options = pa.ipc.IpcWriteOptions(compression=codec)
        with new_writer(path, table.schema, options=options) as writer:
            writer.write_table(table, rows)

    return write


# The photos repeat, so a dictionary would shrink them as it cannot shrink real ones.
FILES = {
    "photos, groups of 100.parquet": lambda t, p: pq.write_table(t, p, 100, use_dictionary=False),
    "photos, one group.parquet": lambda t, p: pq.write_table(t, p, use_dictionary=False),
    "photos, zstd stream.arrows": write_ipc(pa.ipc.new_stream, "zstd", 100),
    "table.parquet": pq.write_table,
    "table, lz4.arrow": write_ipc(pa.ipc.new_file, "lz4", 65_536),
}


def bare(path):
    if path.endswith(".parquet"):
        file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
        return file.iter_batches(100 if "photos" in Path(path).name else 65_536)
    if path.endswith(".arrows"):
        return pa.ipc.open_stream(pa.memory_map(path))
    file = pa.ipc.open_file(pa.memory_map(path))
    return map(file.get_batch, range(file.num_record_batches))


def scanner(who):
    if who == "pyarrow":
        return bare
    if who == "datasets":
        import datasets

        def stream(path):
            kind = "parquet" if path.endswith(".parquet") else "arrow"
            data = datasets.load_dataset(kind, data_files=path, split="train", streaming=True)
            return data.with_format("arrow").iter(100 if "photos" in Path(path).name else 65_536)

        return stream
    import minddata as ds

    def ours(path):
        reader = ds.ParquetDataset if path.endswith(".parquet") else ds.ArrowDataset
        return reader(path, shuffle=False).to_record_batches()

    return ours


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos")
    parser.add_argument("scratch", type=Path, help="a folder that does not exist yet")
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--datasets")
    parser.add_argument("--only", default="", help="part of a file's name")
    args = parser.parse_args()
    pythons = {"minddata": sys.executable, "pyarrow": sys.executable, "datasets": args.datasets}
    args.scratch.mkdir(parents=True)
    print("| File | MB/s | Of bare pyarrow | Of `datasets` | Peak MB |\n|---|---|---|---|---|")
    try:
        for name in (name for name in FILES if args.only in name):
            size, path = args.megabytes * 1e6, args.scratch / name
            table = pictures(args.photos, size) if "photos" in name else tabular(size)
            FILES[name](table, path)
            runs = {who: [] for who, python in pythons.items() if python}
            for _ in range(args.rounds):
                for who, results in runs.items():
                    results.append(
                        run_json("foreign_files.py", "--job", who, path, python=pythons[who])
                    )
                    assert results[-1]["rows"] == len(table)
            times = {who: median(r["seconds"] for r in results) for who, results in runs.items()}
            ours = times["minddata"]
            ratios = [f"{times[w] / ours:.2f}x" if w in times else "" for w in list(pythons)[1:]]
            peak = max(each["peak_mb"] for each in runs["minddata"])
            cells = [name, f"{table.nbytes / 1e6 / ours:,.0f}", *ratios, str(peak)]
            print(f"| {' | '.join(cells)} |", flush=True)
            path.unlink()
    finally:
        shutil.rmtree(args.scratch)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        scan, start = scanner(sys.argv[2]), time.perf_counter()
        rows = sum(map(len, scan(sys.argv[3])))
        seconds = time.perf_counter() - start
        print(json.dumps({"seconds": seconds, "rows": rows, "peak_mb": peak_megabytes()}))
    else:
        main()
