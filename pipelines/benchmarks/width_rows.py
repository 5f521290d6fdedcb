"""The cases of width.py on rows in memory: iterators, the dataset's methods, and ops in `map`."""

import itertools
import tempfile
import time
from functools import cache, partial

import numpy as np
import pyarrow as pa
import transform_cases
from width_case import Case, drain, epoch, loops, shuffled_batches

import minddata as ds
from minddata import transforms, vision
from minddata.ops.base import Op

SHAPES = {"numbers": (50_000, 8), "32x32": (20_000, 32, 32, 3), "512x512": (256, 512, 512, 3)}
BATCH, OP_SECONDS, MOST_OP_BYTES = 64, 0.04, 200 << 20
ROW_OPS = {
    "TypeCast": "TypeCast('float32')",
    "OneHot": "OneHot(1000)",
    "Fill": "Fill(3)",
    "Slice": "Slice(slice(1, 5))",
    "PadEnd": "PadEnd([16], 0)",
    "Mask": "Mask(Relational.EQ, 3)",
    "Concatenate": "Concatenate(0, np.int32([1]))",
    "Compose": "Compose([TypeCast('float32'), Fill(3)])",
    "RandomApply": "RandomApply([Fill(3)])",
    "RandomChoice": "RandomChoice([Fill(3), Fill(4)])",
    "RandomOrder": "RandomOrder([Fill(3), Fill(4)])",
}


@cache
def arrays(size):
    values = np.random.default_rng(0).integers(0, 256, SHAPES[size], np.uint8)
    return values, np.arange(len(values))


def interfaces(values, labels):
    """For each way to get rows: ours, and loops that give the user rows of their own."""
    count = len(values)
    data = ds.NumpySlicesDataset((values, labels), ["image", "label"])
    order = shuffled_batches(count, count)[0].tolist()
    batches = shuffled_batches(count, BATCH)

    def row(at):
        return values[at].copy(), labels[at, ...].copy()

    def gathered(at):
        return values[at], labels[at]

    def stacked(rows, change=lambda image: image):
        return np.stack([change(values[at]) for at in rows]), labels[rows]

    def kept(rows):
        return gathered([at for at in rows.tolist() if is_even(labels[at])])

    def is_even(label):
        return label % 2 == 0

    def record_batch(rows):
        flat = pa.FixedSizeListArray.from_arrays(pa.array(values[rows].ravel()), values[0].size)
        return pa.record_batch([flat, labels[rows]], ["image", "label"])

    def generated():
        return ((values[at], labels[at]) for at in order)

    def collected():
        rows = generated()
        while batch := list(itertools.islice(rows, BATCH)):
            drain(map(np.stack, zip(*batch, strict=True)))

    def batched(dataset):
        return partial(epoch, dataset.batch(BATCH))

    each_row, each_batch = loops(row, order), loops(gathered, batches)
    halves = [
        ds.NumpySlicesDataset((values[half], labels[half]), ["image", "label"])
        for half in (slice(count // 2), slice(count // 2, None))
    ]
    indexable = ds.GeneratorDataset(Indexable(values, labels), ["image", "label"])
    buckets = data.bucket_batch_by_length(["label"], [1], [BATCH] * 2, lambda label: int(label) % 2)
    per_batch = data.batch(BATCH, per_batch_map=lambda images, labels, _: (images, labels))
    return {
        "rows as Tensors": (partial(drain, data), each_row),
        "rows as arrays": (partial(epoch, data), each_row),
        "rows as dicts": (lambda: drain(data.create_dict_iterator(1, True)), each_row),
        "batch 1": (partial(epoch, data.batch(1)), each_row),
        "batch 64": (batched(data), each_batch),
        "record batches": (lambda: drain(data.to_record_batches()), loops(record_batch, batches)),
        "shuffle": (batched(data.shuffle(1000)), each_batch),
        "concat": (batched(halves[0] + halves[1]), each_batch),
        "zip": (batched(data.project("image").zip(data.project("label"))), each_batch),
        "cache": (batched(data.cache()), each_batch),
        "padded_batch": (partial(epoch, data.padded_batch(BATCH, pad_info={})), each_batch),
        "bucket_batch_by_length": (partial(epoch, buckets), loops(stacked, batches)),
        "per_batch_map": (partial(epoch, per_batch), loops(stacked, batches)),
        "filter": (batched(data.filter(is_even, "label")), loops(kept, batches)),
        "a function in map": (
            batched(data.map(np.invert, "image")),
            loops(partial(stacked, change=np.invert), batches),
        ),
        "generator": (batched(ds.GeneratorDataset(generated, ["image", "label"])), [collected]),
        "__getitem__": (batched(indexable), [collected]),
    }


class Indexable:
    def __init__(self, values, labels):
        self._values, self._labels = values, labels

    def __len__(self):
        return len(self._values)

    def __getitem__(self, at):
        return self._values[at], self._labels[at]


def interface(size, name):
    values, labels = arrays(size)
    ours, references = interfaces(values, labels)[name]
    return Case(len(values), ours, "numpy", references)


def mapped(op, row, is_batch=False):
    """On as many copies of `row` as direct calls take OP_SECONDS for."""
    for _ in range(2):  # the first call may compile
        start = time.perf_counter()
        outputs = op(*row)
    most = min(MOST_OP_BYTES // sum(each.nbytes for each in row), 20_000)
    count = int(np.clip(OP_SECONDS / (time.perf_counter() - start), 8, max(most, 8)))
    copies = [np.stack([each] * count) for each in row]
    columns = tuple(each.reshape(-1, *each.shape[2:]) if is_batch else each for each in copies)
    data = ds.NumpySlicesDataset(columns, names := ["image", "other"][: len(row)], shuffle=False)
    data = data.batch(len(row[0])) if is_batch else data
    extra = len(outputs) - len(row) if isinstance(outputs, tuple) else 0
    data = data.map(op, names, names + [f"output {number}" for number in range(extra)])
    references = loops(lambda values: op(*values), list(zip(*copies, strict=True)))
    return Case(count, partial(epoch, data), "direct calls", references)


@cache
def op_inputs(size):
    with tempfile.TemporaryDirectory() as scratch:
        return transform_cases.inputs(*transform_cases.SIZES[size], scratch)


def vision_op(op, case, size):
    return mapped(op, op_inputs(size)[case.input], case.input == "batch")


def cases(inputs):
    names = interfaces(np.zeros((4, 1), np.uint8), np.arange(4))
    for size, name in itertools.product(SHAPES, names):
        yield f"rows: {name}, {size}", partial(interface, size, name)
    for name, text in ROW_OPS.items():
        row = np.arange(8, dtype=np.int32) if name != "OneHot" else np.array(3)
        yield f"op: {name}", partial(mapped, eval(text, vars(transforms) | {"np": np}), [row])
    for size in "32x32", "1080p":
        scope = vars(vision) | transform_cases.names(*transform_cases.SIZES[size], inputs.scratch)
        for name, case in transform_cases.CASES.items():
            if (
                size in case.sizes
                and case.input != "pil"
                and isinstance(op := eval(case.ours, scope), Op)
            ):
                yield f"op: {name}, {size}", partial(vision_op, op, case, size)
