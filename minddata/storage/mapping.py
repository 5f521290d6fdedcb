"""A local file in memory, whose pages can be handed back."""

import ctypes
import mmap
import sys
import weakref
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from minddata.core.typing import Array
from minddata.storage.locations import Location


class MappedFile:
    """It is mapped on first use, and pickles as its location."""

    def __init__(self, location: Location) -> None:
        self._location = location

    def __reduce__(self) -> tuple[Any, ...]:
        return MappedFile, (self._location,)

    @cached_property
    def buffer(self) -> pa.Buffer:
        self._location.check_unchanged()
        with pa.memory_map(self._location.path) as file:
            return file.read_buffer()

    def borrow(self, start: int, stop: int) -> Array:
        """Bytes whose pages are handed back when the last view of them goes."""
        data = np.frombuffer(memoryview(self.buffer)[start:stop], np.uint8)
        weakref.finalize(data, self.release, start, stop).atexit = False
        return data

    def release(self, start: int = 0, stop: int | None = None) -> None:
        """Hand pages back to the page cache. Arrays over them stay valid."""
        if sys.platform == "linux" and "buffer" in self.__dict__:
            buffer, start = self.buffer, max(start - start % mmap.PAGESIZE, 0)
            size = len(range(buffer.size)[start:stop])  # a damaged file may name any bounds
            address = ctypes.c_void_p(buffer.address + start)
            _LIBC.madvise(address, ctypes.c_size_t(size), mmap.MADV_DONTNEED)


if sys.platform == "linux":
    _LIBC = ctypes.CDLL(None)
