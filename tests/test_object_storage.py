"""Reading from and exporting to S3."""

import json
import pickle
import signal
import threading
import traceback
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import minddata as ds
from minddata.core.pool import THREAD_NAME
from minddata.export import groups
from minddata.storage import atomic, parquet, remote
from minddata.storage.locations import Location, expand
from minddata.storage.parquet import ParquetFile
from tests import s3
from tests.support import assert_same_rows, rows, values
from tests.test_export import FORMATS, Faulty, numbers
from tests.test_foreign_files import HUGGING_FACE, PICTURES

bucket, s3_server = s3.bucket, s3.s3_server


def put_table(bucket, path, columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **options)
    bucket.put(path, sink.getvalue().to_pybytes())


@pytest.mark.parametrize(
    ("name", "reader"),
    [("x.parquet", ds.ParquetDataset), ("x.arrow", ds.ArrowDataset), ("a b", ds.ParquetDataset)],
)
def test_an_export_comes_back(bucket, folder, monkeypatch, name, reader):
    monkeypatch.setattr(groups, "GROUP_BYTES", 8000)
    photos = ds.ImageFolderDataset(folder, shuffle=False)
    (photos.to_ipc if reader is ds.ArrowDataset else photos.to_parquet)(bucket.uri(name))
    back = reader(bucket.uri(name), shuffle=False)
    assert back.schema == photos.schema
    assert_same_rows(rows(back), rows(photos))
    assert sorted(values(reader(bucket.uri(name), "label"))) == values(photos, "label")


def test_globs_partitions_streams_and_linked_images(bucket):
    for path in filter(lambda path: path.is_file(), HUGGING_FACE.rglob("*")):
        bucket.put(f"hf/{path.relative_to(HUGGING_FACE).as_posix()}", path.read_bytes())
    linked = ds.ParquetDataset(bucket.uri("hf/l*.parquet"), "image", shuffle=False)
    assert [row["image"].tobytes() for row in rows(linked)] == PICTURES
    assert values(ds.ArrowDataset(bucket.uri("hf/saved"), "label", shuffle=False)) == [2, 0, 1, 0]
    for year in 1, 2:
        put_table(bucket, f"set/year={year}/x.parquet", {"x": [0]})
    assert values(ds.ParquetDataset(bucket.uri("set/"), "year", shuffle=False)) == [1, 2]
    put_table(bucket, "set/out.parquet", {"image": [{"bytes": None, "path": "../hf/make.py"}]})
    with pytest.raises(ds.ReadError, match="outside"):
        rows(ds.ParquetDataset(bucket.uri("set/out.parquet")))


def test_a_location_pickles_and_reads_like_a_file(bucket, monkeypatch):
    monkeypatch.setattr(remote, "BLOCK_BYTES", 1000)
    data = np.random.default_rng(0).bytes(5500)
    bucket.put("a/x@2.bin", data)
    (file,) = pickle.loads(pickle.dumps(expand(bucket.uri(), [".bin"], "binary")))
    assert (str(file), file.size) == (f"s3://{bucket.name}/a/x@2.bin", 5500)
    for read_ahead in True, False:
        with file.open(read_ahead) as opened:
            assert opened.read() == data
            opened.seek(-1600, 2)
            assert opened.read(1200) == data[-1600:-400]


def test_groups_are_fetched_once_ahead_and_not_by_the_workers(bucket, monkeypatch):
    put_table(bucket, "x.parquet", {"x": range(80), "y": range(80)}, row_group_size=10)
    ds.config.set_num_parallel_workers(1)
    together, read_group = threading.Barrier(4, timeout=20), ParquetFile.read_group

    def in_company(*arguments):
        together.wait()
        return read_group(*arguments)

    monkeypatch.setattr(ParquetFile, "read_group", in_company)
    data = ds.ParquetDataset(bucket.uri("x.parquet"), shuffle=False)
    bucket.requests.clear()
    assert values(data) == list(range(80))
    assert [method for method, *_ in bucket.requests].count("GET") == 8


def test_a_huge_row_group_is_read_in_pieces(bucket, monkeypatch):
    monkeypatch.setattr(parquet, "HUGE_GROUP_BYTES", 1000)
    monkeypatch.setattr(parquet, "PIECE_BYTES", 500)
    put_table(bucket, "x.parquet", {"x": range(3000)}, row_group_size=1000)
    assert sorted(values(ds.ParquetDataset(bucket.uri("x.parquet")))) == list(range(3000))


def test_a_damaged_entry_in_the_footer_is_an_error(bucket):
    """A column that claims to be required, with level counts that say otherwise."""
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"x": ["a"], "y": ["b"]}), sink, store_schema=False)
    optional, required = b"\x25\x02\x18\x01y", b"\x25\x00\x18\x01y"
    data = sink.getvalue().to_pybytes()
    assert data.count(optional) == 1
    bucket.put("x.parquet", data.replace(optional, required))
    with pytest.raises(ds.ReadError, match="row group 0 cannot be read"):
        rows(ds.ParquetDataset(bucket.uri("x.parquet")))


def test_ctrl_c_abandons_an_upload(bucket):
    numbers(3).to_ipc(bucket.uri("x.arrow"))
    before, pressed, left = bucket.objects(), threading.Lock(), threading.Event()

    def stall(method, _):
        if method == "PUT" and pressed.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return 403 if method == "PUT" and left.wait(60) else None

    bucket.fail(stall)
    with pytest.raises(KeyboardInterrupt):
        numbers(3_000_000).to_ipc(bucket.uri("x.arrow"), overwrite=True)
    left.set()
    assert bucket.objects() == before


def test_a_large_file_is_uploaded_whole(bucket):
    numbers(3_000_000).to_ipc(bucket.uri("x.arrow"))
    stored = pa.ipc.open_file(bucket.objects()["x.arrow"]).read_all()
    assert np.array_equal(stored["x"], np.arange(3_000_000))


def test_closing_an_iterator_ends_its_io_threads(bucket):
    put_table(bucket, "x.parquet", {"x": range(3000)}, row_group_size=10)
    before = set(threading.enumerate())
    iterator = ds.ParquetDataset(bucket.uri("x.parquet")).create_tuple_iterator()
    next(iterator)
    ours = [each for each in set(threading.enumerate()) - before if each.name == THREAD_NAME]
    iterator.close()
    for thread in ours:
        thread.join(20)
    assert len(ours) > remote.IO_THREADS
    assert not any(thread.is_alive() for thread in ours)


def test_retries_are_bounded_and_spare_lasting_errors(bucket):
    bucket.put("x", b"data")
    file = Location.of(bucket.uri("x")).as_file()
    # The SDK itself would repeat a 500; it leaves a 422 to us.
    statuses = [422, 422]
    bucket.fail(lambda method, _: statuses.pop() if method == "GET" and statuses else None)
    assert file.read() == b"data"
    for status, attempts in (422, 4), (403, 1):
        bucket.requests.clear()
        bucket.fail(lambda method, _, status=status: status if method == "GET" else None)
        with pytest.raises(OSError, match=bucket.name):
            file.read()
        assert [method for method, *_ in bucket.requests].count("GET") == attempts


def test_a_replaced_object_is_noticed(bucket):
    put_table(bucket, "x.parquet", {"x": [1]})
    data = ds.ParquetDataset(bucket.uri("x.parquet"))
    numbers(99).to_parquet(bucket.uri("x.parquet"), overwrite=True)
    with pytest.raises(ds.ReadError, match="has changed"):
        rows(data)


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_a_failed_export_harms_nothing(bucket, tmp_path, name):
    target, failing = bucket.uri(name), numbers().map(Faulty(tmp_path / "marker"))
    with pytest.raises(ds.PipelineError):
        failing.to_parquet(target)
    assert set(bucket.objects()) <= {"out/_pending/_job.json"}
    numbers(3).to_parquet(target, overwrite=True)
    before = bucket.objects()
    with pytest.raises(FileExistsError):
        numbers().to_parquet(target)
    with pytest.raises(ds.PipelineError, match="row 13"):
        failing.to_parquet(target, overwrite=True)
    bucket.fail(lambda method, path: 403 if method == "PUT" and "parquet" in path else None)
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        numbers().to_parquet(target, overwrite=True)
    bucket.fail(lambda *_: None)
    assert before.items() <= bucket.objects().items()
    assert values(ds.ParquetDataset(target, shuffle=False)) == [0, 1, 2]
    numbers(2).to_parquet(target, overwrite=True)
    assert len(bucket.objects()) == len(before)


@pytest.mark.parametrize("refused", ["PUT", "POST"])
@pytest.mark.parametrize("allowed", [0, 1])
def test_an_upload_that_fails_at_any_step_is_not_completed(bucket, refused, allowed):
    numbers(3).to_ipc(bucket.uri("x.arrow"))
    before, statuses = bucket.objects(), iter([None] * allowed + [403])
    bucket.fail(lambda method, _: next(statuses, None) if method == refused else None)
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        numbers(3_000_000).to_ipc(bucket.uri("x.arrow"), overwrite=True)
    assert bucket.objects() == before


@pytest.mark.parametrize(("file_type", "reader"), FORMATS)
def test_a_rerun_uploads_only_the_missing_parts(bucket, tmp_path, file_type, reader):
    data = numbers().map(Faulty(tmp_path / "marker"))
    with pytest.raises(ds.PipelineError):
        data.save(bucket.uri("out"), 4, file_type)
    with pytest.raises(ds.ReadError, match="unfinished"):
        reader(bucket.uri("out"))
    (tmp_path / "marker").unlink()
    bucket.fail(lambda method, path: 403 if method == "PUT" and "g/part-00000" in path else None)
    data.save(bucket.uri("out"), 4, file_type)
    assert [x for x, _ in values(reader(bucket.uri("out"), shuffle=False))] == list(range(40))
    assert len(bucket.objects()) == 5


def test_a_part_too_large_for_the_server_to_copy_is_sent_again(bucket, monkeypatch):
    monkeypatch.setattr(atomic, "_MOST_THAT_S3_COPIES", 0)
    numbers().save(bucket.uri("out"), 2)
    assert values(ds.ParquetDataset(bucket.uri("out"), shuffle=False)) == list(range(40))


def test_credentials_show_nowhere(bucket, tmp_path):
    numbers().to_parquet(bucket.uri("out"))
    bucket.put("bad.parquet", b"not Parquet")
    data = ds.ParquetDataset(bucket.uri("out"))
    iterator = data.create_tuple_iterator()
    next(iterator)
    data.to_parquet(tmp_path / "copy")
    shown = [data.explain(), repr(data), json.dumps(iterator.state_dict()), str(iterator.stats())]
    shown += [str(bucket.objects()), (tmp_path / "copy/_manifest.json").read_text()]

    def refused():
        bucket.fail(lambda *_: 403)
        rows(data)

    for failing in (
        lambda: ds.ParquetDataset(bucket.uri("absent")),
        lambda: ds.ParquetDataset(bucket.uri("bad.parquet")),
        lambda: ds.ParquetDataset(bucket.uri("out") + "&unknown=1"),
        lambda: ds.ParquetDataset(bucket.uri("out").replace("s3:", "unknown:")),
        lambda: ds.ParquetDataset(bucket.uri("out").replace("s3://", "s3:/")),
        lambda: data.to_parquet(bucket.uri("out")),
        lambda: data.to_parquet(bucket.uri("out.arrow")),
        refused,
    ):
        with pytest.raises((ValueError, OSError, ds.ReadError)) as caught:
            failing()
        shown += traceback.format_exception(caught.value)
    assert f"s3://{bucket.name}/out" in shown[0]
    assert [text for text in shown if s3.KEY in text or "very" in text.replace("every", "")] == []


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("rows-00.tar", ds.WebDataset),
        ("rows.tar.gz", ds.WebDataset),
        ("rows.tfrecord", ds.TFRecordDataset),
    ],
)
def test_record_files_read_as_from_the_disk(bucket, name, reader):
    path = Path(__file__).parent / "fixtures/records" / name
    bucket.put(name, path.read_bytes())
    remote_rows, local_rows = (
        reader(each, shuffle=False).to_record_batches() for each in (bucket.uri(name), path)
    )
    assert remote_rows.read_all().equals(local_rows.read_all())
