"""A local file in memory, and copies of rows that no longer depend on it.

A view shows whatever the file holds now, and touching one past the file's end ends the process.
So no view goes further than the task that takes its rows.
"""

import ctypes
import mmap
import sys
from functools import cached_property
from typing import Any

import pyarrow as pa

from minddata.core import buffers
from minddata.storage import nested
from minddata.storage.locations import Location


class MappedFile:
    """It is mapped on first use, and pickles as its location."""

    def __init__(self, location: Location) -> None:
        self.location = location

    def __reduce__(self) -> tuple[Any, ...]:
        return MappedFile, (self.location,)

    @cached_property
    def _buffer(self) -> pa.Buffer:
        with pa.memory_map(self.location.path) as file:
            return file.read_buffer()

    def checked(self) -> pa.Buffer:
        """The whole file, to be used at once."""
        self.location.check_unchanged()
        return self._buffer

    def holds(self, buffer: pa.Buffer) -> bool:
        return bool(0 <= buffer.address - self._buffer.address < self._buffer.size)

    def release(self) -> None:
        """Hand pages back to the page cache. Arrays over them stay valid."""
        if sys.platform == "linux" and "_buffer" in self.__dict__:
            address, size = ctypes.c_void_p(self._buffer.address), self._buffer.size
            _LIBC.madvise(address, ctypes.c_size_t(size), mmap.MADV_DONTNEED)


def detached(array: pa.Array) -> pa.Array:
    """`array` in memory of its own. A mapping is read-only, and what Arrow has copied is not."""
    if not all(buffer.is_mutable for buffer in array.buffers() if buffer):
        array = pa.concat_arrays([array])
    if not nested.holds(array.type, nested.shares_values):
        return array
    array = nested.changed(array, buffers.VIEWS.__contains__, lambda a, _: nested.compacted(a))
    return array.copy_to(pa.default_cpu_memory_manager())


if sys.platform == "linux":
    _LIBC = ctypes.CDLL(None)
