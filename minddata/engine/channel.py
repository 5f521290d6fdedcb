"""Messages between the engine and one worker process. Arrays go through shared memory."""

from __future__ import annotations

import mmap
import os
import pickle
import socket
import tempfile
import weakref
from itertools import accumulate
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from minddata.core import memory

_SHARED_BYTES = 1 << 12
_ALIGNMENT = 64


class Channel:
    """The two ends take turns, so one region serves both ways. It has no name, and cannot leak."""

    def __init__(self, line: int, region: int) -> None:
        self._line = Connection(line)
        self._region = region
        self._close_region = weakref.finalize(self, os.close, region)
        self._close_region.atexit = False
        self._mapping: mmap.mmap | bytes = b""

    @classmethod
    def pair(cls) -> tuple[Channel, tuple[int, int]]:
        """One end, and the descriptors from which a child process makes the other."""
        ours, theirs = socket.socketpair()
        if hasattr(os, "memfd_create"):
            region = os.memfd_create("minddata")
        else:
            with tempfile.TemporaryFile() as file:
                region = os.dup(file.fileno())
        return cls(ours.detach(), region), (theirs.detach(), region)

    def send(self, message: object, dumps: Any = pickle.dumps) -> None:
        large: list[memoryview] = []

        def stays_in_the_message(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes >= _SHARED_BYTES:
                large.append(buffer.raw())
            return buffer.raw().nbytes < _SHARED_BYTES

        data = dumps(message, 5, buffer_callback=stays_in_the_message)
        sizes = [len(buffer) for buffer in large]
        starts = [0, *accumulate(size + -size % _ALIGNMENT for size in sizes)]
        region = self._mapped(starts[-1])
        for start, buffer in zip(starts, large, strict=False):
            region[start : start + len(buffer)] = np.frombuffer(buffer, np.uint8)
        self._line.send((starts, sizes))
        self._line.send_bytes(data)

    def close(self) -> None:
        self._line.close()
        self._close_region()
        self._mapping = b""

    def poll(self, seconds: float) -> bool:
        """Whether a message, or the end of the line, has come within that time."""
        return self._line.poll(seconds)

    def receive(self) -> Any:
        starts, sizes = self._line.recv()
        data = self._line.recv_bytes()
        own = memory.empty((starts[-1],), np.dtype(np.uint8))
        own[:] = self._mapped(starts[-1])
        buffers = [own[start : start + size] for start, size in zip(starts, sizes, strict=False)]
        return pickle.loads(data, buffers=buffers)

    def _mapped(self, size: int) -> Any:
        if len(self._mapping) < size:
            if os.fstat(self._region).st_size < size:
                os.ftruncate(self._region, size + size // 2)
            self._mapping = mmap.mmap(self._region, 0)
        return np.frombuffer(self._mapping or bytearray(), np.uint8, size)
