"""Object storage through `pyarrow.fs`: URIs, retries and read-ahead."""

from __future__ import annotations

import io
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import pyarrow as pa

from minddata.core.pool import Pool
from minddata.core.task import Task

T = TypeVar("T")
U = TypeVar("U")
IO_THREADS = 8
RETRY_SECONDS = (0.25, 1.0, 4.0)
BLOCK_BYTES = 4 << 20
_BLOCKS_AHEAD = 4
_BRIDGED_BYTES = 64 << 10
_JITTER = random.SystemRandom()  # the global generator is the user's

# A secret key often holds a slash that nobody escaped. Only HDFS has a port to confuse it with.
_URI = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+)://"
    r"(?:(?P<login>(?<!hdfs://)[^/:@?]*:[^?]*?|[^/?]*)@(?![^/?]*@))?"
    r"(?P<host>[^/?]*)(?P<path>[^?]*)(?P<query>\?.*)?",
    re.IGNORECASE | re.DOTALL,
)
_LASTING = re.compile(r"ACCESS_DENIED|NO_SUCH_|INVALID_ACCESS|SIGNATURE|HTTP status 40[0134]")


def is_uri(text: str) -> bool:
    return _URI.fullmatch(text) is not None


@dataclass(frozen=True)
class Store:
    """A bucket or the like. Its credentials are in `uri`, which is never shown."""

    name: str
    uri: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, uri: str) -> tuple[Store, str]:
        """The store, and the path in it, which starts with a slash or is empty."""
        match = _URI.fullmatch(uri)
        assert match is not None
        scheme, login, host, path, query = match.groups("")
        keys = [unquote(part) for part in login.split(":", 1) if part]
        escaped = [quote(key, safe="") for key in keys]
        prefix = f"{scheme.lower()}://{':'.join(escaped)}{'@' * bool(keys)}"
        store = cls(
            f"{scheme.lower()}://{host}",
            f"{prefix}{host}/{query}",
            tuple(filter(None, [query, login, *keys, *escaped])),
        )
        return store, unquote(path).rstrip("/")

    @property
    def filesystem(self) -> Any:
        return _connect(self, os.getpid())[0]

    def key(self, path: str) -> str:
        """`path`, as the filesystem spells it."""
        return f"{_connect(self, os.getpid())[1]}{path}"

    def retrying(self, request: Callable[[], T]) -> T:
        """The result of a request that is safe to repeat."""
        pauses = iter(RETRY_SECONDS)
        while True:
            try:
                return request()
            except OSError as error:
                failure = self.scrubbed(error)
            is_lasting = type(failure) is not OSError or _LASTING.search(str(failure))
            if is_lasting or (pause := next(pauses, None)) is None:
                raise failure  # out here, it has no context that might show a key
            time.sleep(pause * _JITTER.uniform(0.5, 1))

    def scrubbed(self, error: Exception) -> Exception:
        text = str(error)
        for secret in self.secrets:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text.replace(self.uri, ""))
        kind = type(error) if isinstance(error, OSError) else ValueError
        return kind(f"{self.name}: {text}")


@lru_cache(maxsize=64)
def _connect(store: Store, pid: int) -> tuple[Any, str]:
    """By process, since a forked child must not share its parent's connections."""
    from pyarrow import fs

    try:
        filesystem, top = fs.FileSystem.from_uri(store.uri)
        return filesystem, top.rstrip("/")
    except (pa.ArrowException, OSError, ValueError) as error:
        failure = store.scrubbed(error)
    raise failure


def in_parallel(work: Callable[[T], U], items: Sequence[T], is_remote: bool = True) -> list[U]:
    """`work` on each item; on I/O threads if it waits for the network."""
    if not is_remote or len(items) < 2:
        return list(map(work, items))
    with closing(Pool(IO_THREADS)) as pool:
        return list(map(pool.wait, [pool.submit("fetch", partial(work, item)) for item in items]))


def open_ranges(
    fetch: Callable[[int, int], bytes], size: int, ranges: Iterable[tuple[int, int]]
) -> RangeReader:
    """A file whose (start, stop) `ranges` are fetched at once, neighbours in one request."""
    spans: list[list[int]] = []
    for start, stop in sorted(ranges):
        if spans and start - spans[-1][1] <= _BRIDGED_BYTES:
            spans[-1][1] = max(spans[-1][1], stop)
        else:
            spans.append([start, stop])
    fetched = {start: memoryview(fetch(start, stop - start)) for start, stop in spans}

    def serve(offset: int, count: int) -> bytes | memoryview:
        for start, data in fetched.items():
            if start <= offset and offset + count <= start + len(data):
                return data[offset - start :][:count]
        return fetch(offset, count)

    return RangeReader(serve, size, reads_ahead=False)


class RangeReader(io.RawIOBase):
    """A file over `fetch(offset, size)`. With `reads_ahead`, later blocks are fetched early."""

    def __init__(
        self, fetch: Callable[[int, int], bytes | memoryview], size: int, reads_ahead: bool
    ) -> None:
        self._fetch, self._size, self._position = fetch, size, 0
        self._pool = Pool(_BLOCKS_AHEAD) if reads_ahead else None
        self._blocks: dict[int, Task[bytes | memoryview]] = {}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._position)
        if wanted <= 0:
            return 0
        data = self._from_block(self._pool) if self._pool else self._fetch(self._position, wanted)
        count = min(wanted, len(data))
        memoryview(buffer).cast("B")[:count] = data[:count]
        self._position += count
        return count

    def _from_block(self, pool: Pool) -> memoryview:
        first = self._position - self._position % BLOCK_BYTES
        self._blocks = {
            start: self._blocks.get(start)
            or pool.submit("fetch", partial(self._fetch, start, BLOCK_BYTES))
            for start in range(first, self._size, BLOCK_BYTES)[:_BLOCKS_AHEAD]
        }
        return memoryview(pool.wait(self._blocks[first]))[self._position - first :]

    def close(self) -> None:
        if self._pool is not None:
            self._pool.close()
        self._blocks = {}
        super().close()
