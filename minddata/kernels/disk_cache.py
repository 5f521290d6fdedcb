"""Compiled kernels on disk: one checked file for each signature, written whole or not at all.

numba's own store numbers a kernel's files through a shared index, so processes that compile
together can swap each other's code. It also raises on a cut file or a full disk, and misses
changes to the helpers and constants that a kernel takes from other files.
"""

import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from xxhash import xxh3_64_digest, xxh3_64_hexdigest, xxh3_64_intdigest

_CHECKSUM_BYTES = 8
_VERSION = xxh3_64_intdigest(
    f"{numba.__version__} {np.__version__}".encode()
    + b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
)
"""Of all that compiled code is made from."""


class DiskCache(caching.FunctionCache):  # type: ignore[misc]
    """numba chooses the folder, and raises RuntimeError if none is writable."""

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # the next process compiles again
            super().save_overload(signature, compiled)


class _Files:
    def __init__(self, folder: Path, function: Callable[..., object]) -> None:
        self._folder = folder
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load(self, key: Any) -> object:
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return pickle.loads(data) if checksum == _checksum(data) else None

    def save(self, key: Any, compiled: object) -> None:
        path, data = self._path(key), serialize.dumps(compiled)
        partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}")
        try:
            partial.write_bytes(_checksum(data) + data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _path(self, key: Any) -> Path:
        """An upgrade keeps the name, so that stale files do not pile up."""
        signature, processor, *_ = key
        variant = signature, processor, sys.implementation.cache_tag, numba.config.BOUNDSCHECK
        return self._folder / f"{self._name}.{xxh3_64_hexdigest(repr(variant).encode())}.nbc"


def _checksum(data: bytes) -> bytes:
    return xxh3_64_digest(data, _VERSION)
