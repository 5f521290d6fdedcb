"""Changes to a disk or store. A file appears whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from minddata.storage.locations import Location
from minddata.storage.upload import upload

T = TypeVar("T")

# These have no real folders, and show an object only once its upload is complete.
_OBJECT_STORES = ("s3", "gcs")
_MOST_THAT_S3_COPIES = 5 * 10**9
_SYNC_BYTES = 64 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def beside(target: Location, ending: str) -> Location:
    """A hidden name that belongs to `target` alone, and is short enough for any disk."""
    checksum = zlib.crc32(os.fsencode(target.name))
    return target.parent / f".{target.name[:48]}.{checksum:08x}.{ending}"


@contextmanager
def replacing(target: Location) -> Iterator[Path]:
    """A temporary local path. On success it is synced or uploaded, and takes `target`'s place."""
    hidden = beside(target, f"{secrets.token_hex(4)}.tmp")
    if target.is_remote:
        # Spooled, because pyarrow completes an upload that is dropped halfway, and cannot retry.
        with _naming_full(tempfile.gettempdir()), unnamed_file() as temporary:
            yield temporary
            _publish(Location.of(temporary), target, hidden)
        return
    temporary = Path(hidden.path)
    try:
        with _naming_full(target.path):
            yield temporary
            _sync(hidden, os.O_RDWR)
            move(hidden, target)
            sync_folder(target.parent)
    finally:
        temporary.unlink(missing_ok=True)


def synced_meanwhile(items: Iterable[T], temporary: Path, target: Location) -> Iterator[T]:
    """Items to write to the path from `replacing`. The last sync is then too short to notice."""
    if target.is_remote:
        yield from items
        return
    with ThreadPoolExecutor(1) as thread:
        syncing, synced = thread.submit(lambda: None), 0
        for item in items:
            yield item
            if (size := temporary.stat().st_size) - synced >= _SYNC_BYTES:
                syncing.result()
                syncing, synced = thread.submit(_sync, Location.of(temporary), os.O_RDWR), size
        syncing.result()


@contextmanager
def _naming_full(place: str) -> Iterator[None]:
    """Arrow does not say where it ran out of room."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OSError(error.errno, os.strerror(error.errno), place) from error
        raise


@contextmanager
def unnamed_file() -> Iterator[Path]:
    """A path for this process and its forks. On Linux, a killed process cannot leave it behind."""
    if sys.platform == "linux":
        with tempfile.TemporaryFile() as file:
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory(prefix="minddata-") as folder:
            yield Path(folder, "file")


def remove_temporaries(folder: Location, target: Location | None = None) -> None:
    """What killed writers left on a disk, of `target` or of any file. None may still be at work."""
    start = "." if target is None else beside(target, "").name
    for file in () if folder.is_remote else Path(folder.path).glob(".*.tmp"):
        if file.name.startswith(start):
            file.unlink(missing_ok=True)


def _publish(file: Location, target: Location, hidden: Location) -> None:
    if _is_object_store(target):
        upload(file, target)
        return
    try:
        upload(file, hidden)
        move(hidden, target)
    finally:
        remove(hidden)


def _is_object_store(place: Location) -> bool:
    return place.store is not None and place.store.filesystem.type_name in _OBJECT_STORES


def move(file: Location, target: Location) -> None:
    store = target.store
    if store is None:
        os.replace(file.path, target.path)
    elif _is_object_store(file) and file.size > _MOST_THAT_S3_COPIES:
        upload(file, target)
        remove(file)
    else:
        file.request(lambda fs, key: fs.move(key, store.key(target.path)))


def remove(file: Location) -> None:
    with suppress(FileNotFoundError):
        if file.is_remote:
            file.request(lambda fs, key: fs.delete_file(key))
        else:
            os.unlink(file.path)


def make_folder(folder: Location) -> None:
    if not folder.is_remote:
        os.makedirs(folder.path, exist_ok=True)
    elif not _is_object_store(folder):
        folder.request(lambda fs, key: fs.create_dir(key))


def remove_folder(folder: Location) -> None:
    if folder.found() is None:
        return
    if folder.is_remote:
        folder.request(lambda fs, key: fs.delete_dir(key))
    else:
        shutil.rmtree(folder.path)


def sync_folder(folder: Location) -> None:
    if os.name == "posix" and not folder.is_remote:  # Windows cannot open a folder
        _sync(folder, os.O_RDONLY)


def _sync(place: Location, mode: int) -> None:
    descriptor = os.open(place.path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
