"""ParquetDataset and ArrowDataset."""

import datetime
import os

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata import vision
from minddata.dataset import sorted_classes
from minddata.storage import parquet
from minddata.storage.parquet import ParquetFile
from tests.support import assert_same, encode, picture, rows, values


@pytest.fixture
def sorted_file(tmp_path):
    """20,000 rows in 400 groups, sorted by a column that has no label's name."""
    path, ids = tmp_path / "sorted.parquet", np.arange(20_000)
    pq.write_table(pa.table({"id": ids, "kind": ids // 200}), path, row_group_size=50)
    ds.config.set_shuffle_bytes(int(ParquetFile(path).group_bytes.sum()) // 2)
    ds.config.set_seed(0)
    return path


@pytest.fixture
def reads(monkeypatch):
    calls, read_group = [], ParquetFile.read_group

    def spy(self, group, columns):
        calls.append((group, tuple(columns)))
        return read_group(self, group, columns)

    monkeypatch.setattr(ParquetFile, "read_group", spy)
    return calls


def test_a_sorted_file_larger_than_the_budget_shuffles_well(sorted_file, reads):
    batches = rows(ds.ParquetDataset(sorted_file).batch(64))
    assert sorted(np.concatenate([batch["id"] for batch in batches])) == list(range(20_000))
    true_shuffle = 100 * (1 - 0.99**64)
    assert np.mean([len(set(batch["kind"])) for batch in batches]) > 0.8 * true_shuffle
    assert len(reads) == 400


def imagenet_in_small(path, group_rows, budget_rows, is_sorted=True, classes=1000):
    labels = np.arange(100_000) * classes // 100_000
    labels = labels if is_sorted else np.random.default_rng(0).permutation(labels)
    table = pa.table({"label": labels, "id": np.arange(len(labels))})
    pq.write_table(table, path, group_rows, use_dictionary=False)
    row_bytes = ParquetFile(path).group_bytes.sum() / len(labels)
    ds.config.set_shuffle_bytes(int(budget_rows * row_bytes))
    ds.config.set_seed(0)
    return ds.ParquetDataset(path)


@pytest.mark.parametrize(
    ("group_rows", "gibibytes", "size", "times_read"),
    [(19, 1, 256, 1), (100, 1, 256, 5), (19, 4, 1024, 1), (100, 4, 1024, 5)],
)
def test_imagenets_proportions_shuffle_well(
    tmp_path, reads, monkeypatch, group_rows, gibibytes, size, times_read
):
    """A budget of 1 GiB holds 9,800 photos. Our groups have 19, and Hugging Face's 100."""
    monkeypatch.setattr(sorted_classes, "GROUP_BYTES", 19 * 18)  # a row here takes about 18 bytes
    data = imagenet_in_small(tmp_path / "x.parquet", group_rows, gibibytes * 9800)
    reads.clear()
    batches = rows(data.batch(size))
    assert sorted(np.concatenate([batch["id"] for batch in batches])) == list(range(100_000))
    assert np.mean([len(set(b["label"])) for b in batches[:-1]]) > 0.8 * 1000 * (1 - 0.999**size)
    assert len(reads) == times_read * -(-100_000 // group_rows)


@pytest.mark.parametrize("options", [{"is_sorted": False}, {"classes": 10}])
def test_groups_are_read_once_where_that_mixes_the_classes(tmp_path, reads, options):
    data = imagenet_in_small(tmp_path / "x.parquet", 100, 9800, **options)
    reads.clear()
    assert len(rows(data.batch(1000))) == 100
    assert len(reads) == 1000


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("group_rows", [2000, 100_000])
def test_sorted_groups_that_no_shuffle_can_mix_say_so(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(parquet, "HUGE_GROUP_BYTES", 100_000)
    monkeypatch.setattr(parquet, "PIECE_BYTES", 10_000)
    imagenet_in_small(tmp_path / "x.parquet", group_rows, 9800, is_sorted=False)
    with pytest.warns(UserWarning, match="is sorted by 'label'.*Export it once"):
        imagenet_in_small(tmp_path / "x.parquet", group_rows, 9800)


def test_a_shuffle_holds_no_more_groups_than_its_budget(sorted_file):
    groups = np.array(values(ds.ParquetDataset(sorted_file, "id"))) // 50
    first = np.unique(groups, return_index=True)[1]
    last = len(groups) - 1 - np.unique(groups[::-1], return_index=True)[1]
    assert max(((first <= at) & (at <= last)).sum() for at in first) <= 200 * 1.05


@pytest.mark.parametrize("shuffle", [True, False])
def test_ranks_partition_the_rows_and_read_their_own_share(sorted_file, reads, shuffle):
    seen = []
    for rank in range(3):
        ds.config.set_seed(rank)
        shard = ds.ParquetDataset(sorted_file, shuffle=shuffle, num_shards=3, shard_id=rank)
        seen.append(values(shard.project("id")))
    assert [len(each) for each in seen] == [6667] * 3
    assert set().union(*seen) == set(range(20_000))
    assert len(reads) <= 403
    assert {columns for _, columns in reads} == {("id",)}


def test_pruning_does_not_change_the_order(sorted_file):
    assert values(ds.ParquetDataset(sorted_file).project("id")) == values(
        ds.ParquetDataset(sorted_file)
    )


def test_paths(tmp_path):
    for name in "a", "b", "_ignored":
        pq.write_table(pa.table({"x": [name]}), tmp_path / f"{name}.parquet")
    (tmp_path / "README.md").write_text("not data")
    for paths in tmp_path, f"{tmp_path}/?.parquet", [tmp_path / "a.parquet", f"{tmp_path}/b.*"]:
        assert values(ds.ParquetDataset(paths, shuffle=False)) == ["a", "b"]
    with pytest.raises(ValueError, match="no Parquet file at"):
        ds.ParquetDataset(tmp_path / "absent")
    with pytest.raises(ds.ReadError, match=r"README\.md cannot be read as Parquet"):
        ds.ParquetDataset(tmp_path / "README.md")
    pq.write_table(pa.table({"x": [1]}), tmp_path / "c.parquet")
    with pytest.raises(ds.ReadError, match=r"'x' is int64\[\] in .*c\.parquet"):
        ds.ParquetDataset(tmp_path)


def test_a_file_without_columns_is_refused(tmp_path):
    write_stream(pa.table({}), tmp_path / "a.arrows")
    with pytest.raises(ds.ReadError, match=r"a\.arrows has no columns"):
        ds.ArrowDataset(tmp_path)


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, 1)


WRITERS = [
    (pq.write_table, ds.ParquetDataset),
    (pa.feather.write_feather, ds.ArrowDataset),
    (write_stream, ds.ArrowDataset),
]


@pytest.mark.parametrize(("write", "reader"), WRITERS)
def test_other_writers_columns(tmp_path, write, reader):
    image = picture(6, 7)
    data = encode(image, "PNG")
    table = pa.table(
        {
            "image": [{"bytes": data, "path": "x.png"}] * 2,
            "blob": pa.array([data] * 2, pa.large_binary()),
            "boxes": pa.array([[[1, 2], [3, 4]], []], pa.list_(pa.list_(pa.float32()))),
            "kind": pa.array(["cat", "dog"]).dictionary_encode(),
            "when": [datetime.datetime(2020, 1, 1)] * 2,
            "maybe": [1, None],
        }
    )
    write(table, tmp_path / "in")
    source = reader(tmp_path / "in", shuffle=False)
    for name in "image", "blob":
        assert_same(rows(source.project(name).map(vision.Decode()))[1][name], image)
    assert values(source.project("boxes")) == [[[1, 2], [3, 4]], []]
    assert values(source.project("kind").batch(2)) == [["cat", "dog"]]
    with pytest.raises(ds.PipelineError, match=r"in, row 1, column 'maybe'.* null"):
        rows(source.project("maybe"))
    with pytest.raises(ds.PipelineError, match="cannot hold timestamp"):
        rows(source.project("when"))
    source.to_parquet(tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.to_pylist()


def test_a_damaged_group_raises_in_its_turn(sorted_file):
    at = pq.read_metadata(sorted_file).row_group(3).column(0).dictionary_page_offset
    with open(sorted_file, "r+b") as file:
        file.seek(at)
        file.write(b"\xff" * 30)
    seen = []
    with pytest.raises(ds.ReadError, match=r"sorted\.parquet, row 150: row group 3"):
        seen.extend(int(row[0]) for row in ds.ParquetDataset(sorted_file, shuffle=False))
    assert seen == list(range(150))


def test_a_replaced_file_is_noticed(sorted_file):
    data = ds.ParquetDataset(sorted_file)
    pq.write_table(pa.table({"id": [1], "label": [2]}), sorted_file)
    with pytest.raises(ds.ReadError, match="has changed"):
        rows(data)


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_links_back_up_the_tree_give_no_row_twice(tmp_path, pattern):
    (tmp_path / "a").mkdir()
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a/0.parquet")
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "a/here").symlink_to(tmp_path / "a")
    assert values(ds.ParquetDataset(tmp_path / pattern)) == [1]


@pytest.mark.parametrize(
    "reader", [ds.ParquetDataset, ds.ArrowDataset, ds.WebDataset, ds.TFRecordDataset]
)
def test_a_pipe_is_refused_and_not_waited_for(tmp_path, reader):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ds.ReadError, match="pipe is a pipe or a device"):
        reader(tmp_path / "pipe")


@pytest.mark.parametrize("randomize", [False, True])
def test_a_part_of_a_part_shuffles_all_its_rows(sorted_file, randomize):
    _, rest = ds.ParquetDataset(sorted_file, "id", shuffle=False).split([0.5, 0.5], randomize)
    for part in rest.split([0.5, 0.5], randomize):
        members = values(part)
        part.use_sampler(ds.RandomSampler())
        assert sorted(values(part)) == sorted(members)
        assert len(set(members)) == 5000
