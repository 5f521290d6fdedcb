"""One writer for each target on a disk. The system frees the lock when its holder dies."""

import errno
import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from minddata.storage import atomic
from minddata.storage.locations import Location

_NO_LOCKS_HERE = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_open: weakref.WeakSet[BinaryIO] = weakref.WeakSet()


@contextmanager
def sole_writer(file: Location, target: Location) -> Iterator[None]:
    """Refuses `target` to other writers of `file`, and removes what killed ones left of it."""
    if file.is_remote or sys.platform == "win32":
        yield
        return
    place = atomic.beside(file, "lock")
    with _acquired(place.path, target):
        try:
            atomic.remove_temporaries(file.parent, file)
            yield
        finally:
            atomic.remove(place)  # while it is held: see `_acquired`


def _acquired(path: str, target: Location) -> BinaryIO:
    import fcntl

    while True:
        _open.add(lock := open(path, "ab", buffering=0))  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock.fileno()), os.stat(path)):
                return lock
        except FileNotFoundError:
            pass
        except OSError as error:
            if error.errno in _NO_LOCKS_HERE:  # some cluster file systems
                return lock
            lock.close()
            if isinstance(error, BlockingIOError):
                raise BlockingIOError(f"another export is writing to {target} right now") from None
            raise
        lock.close()  # its last holder removed it after we had opened it


def _let_go() -> None:
    """A forked child shares the lock, and would keep it after the writer was killed."""
    for lock in list(_open):
        lock.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_let_go)
