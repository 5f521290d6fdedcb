"""Seconds for `import minddata`, and from there to the first batch of the train job.

python startup.py FOLDER
"""

import json
import os
import sys
import tempfile
import time
from statistics import median

from measuring import run_json


def first_batch(folder):
    start = time.perf_counter()
    import minddata as ds
    from minddata import vision

    imported = time.perf_counter()
    ops = [vision.Decode(), vision.RandomResizedCrop(224), vision.RandomHorizontalFlip()]
    ops += [vision.Normalize([124, 116, 104], [58, 57, 57]), vision.HWC2CHW()]
    batches = iter(ds.ImageFolderDataset(folder).map(ops).batch(64))
    next(batches)
    return {"import": imported - start, "import and first batch": time.perf_counter() - start}


def main(folder):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        cold, *warm = (run_json("startup.py", folder, "--once") for _ in range(8))
    for key in cold:
        print(f"{key}: {median(each[key] for each in warm):.2f} s")
    print(f"the same, compiling kernels: {cold['import and first batch']:.2f} s")


if __name__ == "__main__":
    if "--once" in sys.argv:
        print(json.dumps(first_batch(sys.argv[1])))
    else:
        main(sys.argv[1])
