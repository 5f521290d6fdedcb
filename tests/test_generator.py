"""GeneratorDataset and the other small sources."""

import json

import numpy as np
import pandas as pd
import pytest

import minddata as ds
from tests.generated_flows import COLUMNS, Indexable
from tests.support import assert_same, assert_same_rows, fix_morsel_rows, rows, values


def count_to_ten():
    yield from range(10)


class Resetting:
    """The iterator class of MindSpore's tutorials."""

    def __iter__(self):
        self.left = 10
        return self

    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return (9 - self.left,)


class IterableLikeTorchs(Indexable):
    def __iter__(self):
        return count_to_ten()


@pytest.mark.parametrize(
    "make",
    [
        lambda: count_to_ten,
        count_to_ten,
        Resetting,
        lambda: range(10),
        lambda: IterableLikeTorchs(10),
    ],
)
def test_every_kind_of_source_serves_every_epoch(make):
    data = ds.GeneratorDataset(make(), "x", shuffle=False)
    assert len(data) == 10
    assert values(data) == values(data) == list(range(10))


def test_only_sources_with_row_access_shuffle_by_default():
    ds.config.set_seed(0)
    assert values(ds.GeneratorDataset(count_to_ten, "x")) == list(range(10))
    for data in (
        ds.GeneratorDataset(range(10), "x"),
        ds.GeneratorDataset(count_to_ten, "x", shuffle=True),
    ):
        order = values(data)
        assert sorted(order) == list(range(10)) != order


@pytest.mark.parametrize(
    ("tail", "last_two"),
    [("pad", [[2, 6, 9], [3, 7, 9]]), ("exact", [[2, 6], [3, 7]]), ("drop", [[2, 6], [3, 7]])],
)
def test_a_generator_shards(tail, last_two):
    options = {"num_shards": 4, "shard_tail": tail}
    shards = [
        values(ds.GeneratorDataset(count_to_ten, "x", shard_id=i, **options)) for i in range(4)
    ]
    assert shards == [
        [0, 4, 8][: 2 + (tail != "drop")],
        [1, 5, 9][: 2 + (tail != "drop")],
        *last_two,
    ]


def test_an_endless_generator_is_pulled_only_as_far_as_needed():
    pulled = []

    def endless():
        while True:
            pulled.append(1)
            yield len(pulled)

    assert values(ds.GeneratorDataset(endless, "x").take(5)) == [1, 2, 3, 4, 5]
    assert len(pulled) == 5


@pytest.mark.parametrize("once", [False, True])
def test_a_reused_buffer_gives_each_row_as_it_was(once):
    def reuse():
        buffer, entries = np.zeros(2), {}
        for number in range(5):
            buffer[:] = entries["n"] = number
            yield buffer, entries

    (batch,) = rows(ds.GeneratorDataset(reuse() if once else reuse, ["a", "b"]).batch(5))
    assert batch["a"][:, 0].tolist() == batch["b"]["n"].tolist() == [0, 1, 2, 3, 4]


def test_python_values():
    source = [(1, 2.0, True, "é", b"\xff", [1, 2], {"s": "x", "in": {"n": 1}, "none": None})] * 2
    data = ds.GeneratorDataset(source, list("abcdefg"))
    (batch,) = rows(data.batch(2))
    assert [batch[name].dtype.name for name in "abcf"] == ["int64", "float64", "bool", "int64"]
    assert (batch["d"].tolist(), batch["e"].tolist()) == (["é"] * 2, [b"\xff"] * 2)
    assert (batch["g"]["s"].tolist(), batch["g"]["in"]["n"].tolist()) == (["x"] * 2, [1, 1])
    assert batch["g"]["none"] == [None, None]
    assert isinstance(data[0][6]["in"]["n"], ds.Tensor)
    assert values(data.map(lambda g: g["in"]["n"] + 1, "g"), "g") == [2, 2]


def test_a_dict_with_the_column_names_is_a_row():
    assert values(ds.GeneratorDataset([{"b": 2, "a": 1}], ["a", "b"]), "b") == [2]


def test_declared_types_and_shapes(tmp_path):
    path = tmp_path / "schema.json"
    columns = {"x": {"type": "int32", "shape": [-1]}, "y": {"type": "float32"}}
    path.write_text(json.dumps({"columns": columns}), "utf-8-sig")
    (row,) = rows(ds.GeneratorDataset([([1, 2], 0.5)], schema=str(path)))
    assert_same(row["x"], np.int32([1, 2]))
    assert_same(row["y"], np.float32(0.5))
    for source in [([1.5], 0)], [(1, 0)], [([2**40], 0)]:
        with pytest.raises(ds.PipelineError, match="'x' was declared as int32"):
            rows(ds.GeneratorDataset(source, schema=ds.Schema(path)))
    assert ds.GeneratorDataset([1], "x", ["uint8"]).output_types() == [np.uint8]


def test_batch_sampler_and_collate_fn():
    options = {
        "batch_sampler": [[0, 1], [4, 2, 3]],
        "collate_fn": lambda a, b: (a, np.concatenate(b)),
    }
    data = ds.GeneratorDataset(Indexable(6), COLUMNS, **options)
    assert (len(data), data.get_batch_size()) == (2, -1)
    assert values(data) == [[0, 1], [4, 2, 3]]
    assert values(data, "vector")[0] == [0, 0, 1]


def test_a_source_may_grow_between_epochs():
    source = [0, 1]
    data = ds.GeneratorDataset(source, "x", shuffle=False).shuffle(9).repeat(2)
    iterator = data.create_tuple_iterator()
    assert sum(1 for _ in iterator) == 4
    source.append(2)
    assert sum(1 for _ in iterator) == len(data) == 6


@pytest.mark.parametrize("kind", [IndexError, StopIteration])
@pytest.mark.parametrize("workers", [1, 2])
def test_an_error_in_getitem_is_never_the_end(kind, workers):
    class Faulty(Indexable):
        def __getitem__(self, index):
            if index == 6:
                raise kind("mine")
            return super().__getitem__(index)

    data = ds.GeneratorDataset(Faulty(9), COLUMNS, shuffle=False, num_parallel_workers=workers)
    seen = []
    with pytest.raises(ds.PipelineError, match="Faulty, row 6") as caught:
        seen.extend(int(row[0]) for row in data.create_tuple_iterator())
    assert seen == list(range(6))
    assert isinstance(caught.value.__cause__, kind)


def test_a_generators_error_is_not_dropped_with_the_remainder():
    def failing():
        yield from range(5)
        raise OSError("mine")

    data = ds.GeneratorDataset(failing, "x").batch(4, drop_remainder=True)
    for use in len, rows:
        with pytest.raises(ds.PipelineError, match="row 5: OSError: mine"):
            use(data)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: ds.GeneratorDataset([1]), "column_names or a schema"),
        (lambda: ds.GeneratorDataset(3, "x"), "source must have"),
        (lambda: ds.GeneratorDataset(count_to_ten, "x", sampler=[1]), "needs a source with"),
        (lambda: ds.GeneratorDataset([1], "x", sampler=[0], shuffle=True), "sampler cannot go"),
        (lambda: ds.GeneratorDataset([1], "x", collate_fn=sum), "needs a batch_sampler"),
        (lambda: rows(ds.GeneratorDataset([(1, 2, 3)], ["a", "b"])), "gave 3 values"),
        (
            lambda: ds.NumpySlicesDataset(pd.DataFrame({"x": pd.array([1, None])})),
            "row 1 is missing",
        ),
    ],
)
def test_mistakes(make, text):
    with pytest.raises((TypeError, ValueError, ds.PipelineError), match=text):
        make()


def test_pandas():
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", "b"], "v": [[1], [2, 3]]}, index=[7, 3])
    data = ds.NumpySlicesDataset(frame, shuffle=False)
    frame.loc[7, "n"] = 9
    assert [values(data, name) for name in "nsv"] == [[1, 2], ["a", "b"], [[1], [2, 3]]]


def test_fake_images_are_fixed_by_their_seed():
    one, same, other = (
        ds.FakeImageDataset(50, (9, 7, 3), 4, seed, shuffle=False) for seed in (0, 0, 1)
    )
    assert values(one) == values(same) != values(other)
    assert (set(values(one, "label")), one.num_classes()) == ({0, 1, 2, 3}, 4)
    assert abs(np.mean(values(one)) - 127.5) < 3


@pytest.mark.parametrize("consume", [list, tuple, lambda data: [*data]])
def test_listing_a_dataset_runs_its_generator_once(consume):
    opened = []
    data = ds.GeneratorDataset(lambda: opened.append(1) or count_to_ten(), "x")
    assert (len(consume(data)), len(opened)) == (10, 1)
    numbered, size = enumerate(data), len(data)  # as in tqdm(enumerate(data), total=len(data))
    assert size == len(list(numbered)) == 10


def test_an_open_file_serves_every_epoch(tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    with open(tmp_path / "lines") as file:
        data = ds.GeneratorDataset(file, "x")
        assert values(data) == values(data) == ["a\n", "b\n"]


def test_two_passes_never_share_the_rows_of_one_iterator_object():
    data = ds.GeneratorDataset(Resetting(), "x")
    with pytest.raises(ds.PipelineError, match="one pass at a time"):
        rows(data.zip(data.rename("x", "y")))
    assert values(data.repeat(2)) == [*range(10)] * 2


@pytest.mark.parametrize(
    "last", [np.zeros(3, np.int16), np.zeros((1, 2), np.int16), np.zeros(2), 7, [1, 2], "a"]
)
def test_a_reused_array_is_kept_as_it_was_whatever_follows(last, monkeypatch):
    def reusing():
        reused = np.zeros(4, np.int16)[::2]
        for number in range(3):
            reused[:] = number
            yield (reused,)
        yield (last,)

    fix_morsel_rows(monkeypatch, 4)
    expected = [*(np.full(2, number, np.int16) for number in range(3)), np.array(last)]
    assert_same_rows(rows(ds.GeneratorDataset(reusing, "x")), [{"x": x} for x in expected])
