"""Bytes of a local file, straight into a buffer. A file object would cost a quarter more."""

import os
from collections.abc import Iterable

from minddata.core.errors import ReadError

_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def fill(path: str | bytes, targets: Iterable[tuple[int, memoryview]]) -> None:
    """Fills each target from its offset in the file."""
    descriptor = os.open(path, _FLAGS)
    try:
        for offset, target in targets:
            while len(target):
                if not (count := _read_at(descriptor, offset, target)):
                    raise ReadError("the file shrank while it was read")
                offset, target = offset + count, target[count:]
    finally:
        os.close(descriptor)


def _read_at(descriptor: int, offset: int, target: memoryview) -> int:
    if hasattr(os, "preadv"):  # Windows lacks it, and the portable way takes a third longer
        return os.preadv(descriptor, [target], offset)
    os.lseek(descriptor, offset, os.SEEK_SET)
    data = os.read(descriptor, len(target))
    target[: len(data)] = data
    return len(data)
