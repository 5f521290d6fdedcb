"""Worker processes for users' Python. They are started afresh, never forked, and outlive epochs."""

from __future__ import annotations

import atexit
import hashlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from minddata.core.settings import settings
from minddata.engine.channel import Channel

ARE_AVAILABLE = os.name == "posix"
KEPT_PAYLOADS = 4
_START = "import sys; sys.path[:] = sys.argv[3:]; import minddata.engine.worker as w; w.serve()"


class WorkerError(BaseException):
    """No row's fault, so nothing may take it for one and retry or skip."""


class Payload(NamedTuple):
    """Users' code with all that it refers to. A worker that has the same bytes keeps its copy."""

    digest: bytes
    data: bytes

    @classmethod
    def of(cls, code: object) -> Payload:
        import cloudpickle

        try:
            data = cloudpickle.dumps(code)
        except Exception as error:
            raise TypeError(
                f"{_culprit(code, '', 8).lstrip('.')} cannot be sent to a worker process "
                f"({error}). Create it on first use, or pass python_multiprocessing=False"
            ) from error
        # Modules that the worker imports may read these, as argument parsers in config files do.
        limits = {name: value for name, value in vars(settings).items() if name.startswith("max_")}
        data = pickle.dumps((sys.argv, sys.path, os.getcwd(), dict(os.environ), limits, data))
        return cls(hashlib.sha256(data).digest(), data)


def _culprit(value: object, path: str, depth: int) -> str:
    """The innermost part that does not pickle."""
    import cloudpickle

    owner = getattr(value, "__self__", value)
    if not type(owner).__module__.startswith("minddata.") and not isinstance(value, tuple | list):
        path = path or getattr(value, "__name__", type(value).__name__)
    for name, part in _parts(value) if depth else ():
        try:
            cloudpickle.dumps(part)
        except Exception:
            return _culprit(part, path and path + name, depth - 1 + (not path))
    return f"{path}, a {type(value).__name__},"


def _parts(value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, tuple | list | dict):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((f"[{key!r}]", part) for key, part in entries)
    elif hasattr(value, "__self__"):
        yield "", value.__self__
    elif hasattr(value, "__code__"):
        code, cells = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
        used = [(name, value.__globals__.get(name)) for name in code.co_names]
        for name, part in (*zip(code.co_freevars, cells, strict=True), *used):
            yield f"'s variable {name}", part
    else:
        yield from ((f".{name}", part) for name, part in getattr(value, "__dict__", {}).items())


class _Worker:
    def __init__(self) -> None:
        self._channel, theirs = Channel.pair()
        command = [sys.executable, "-c", _START, *map(str, theirs), *map(os.path.abspath, sys.path)]
        # A session of its own keeps Ctrl-C from it; it ends when its channel does.
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=theirs, start_new_session=True
        )
        os.close(theirs[0])
        self.digests: list[bytes] = []
        """What it holds, least recently used first."""

    def call(self, payload: Payload, arguments: Sequence[Any]) -> tuple[bool, Any]:
        is_new = payload.digest not in self.digests
        others = [digest for digest in self.digests if digest != payload.digest]
        self.digests = [*others, payload.digest][-KEPT_PAYLOADS:]
        try:
            self._channel.send((self.digests, payload.data if is_new else None, arguments))
            succeeded, result = self._channel.receive()
        except (EOFError, OSError):
            raise WorkerError(
                f"a worker process ended with status {self._process.wait()}; "
                "-9 often means that it ran out of memory"
            ) from None
        return succeeded, result

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> None:
        self._process.kill()
        self._process.wait()


class _Workers:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.idle: list[_Worker] = []
        self.all: set[_Worker] = set()

    def take(self, digest: bytes) -> _Worker:
        with self.lock:
            self.idle.sort(key=lambda worker: digest in worker.digests)
            while self.idle:
                if (worker := self.idle.pop()).is_alive():
                    return worker
                self.all.discard(worker)
        worker = _Worker()
        self.all.add(worker)
        return worker


_workers = _Workers()


def call(payload: Payload, arguments: Sequence[Any]) -> Any:
    """Run the payload in an idle worker, or in a new one. Blocks this thread, but not the GIL."""
    worker = _workers.take(payload.digest)
    try:
        succeeded, result = worker.call(payload, arguments)
        if isinstance(result, WorkerError):
            raise result
    except BaseException:
        _workers.all.discard(worker)
        worker.end()
        raise
    with _workers.lock:
        _workers.idle.append(worker)
    if not succeeded:
        raise result
    return result


@atexit.register
def _end_all() -> None:
    for worker in list(_workers.all):
        with suppress(OSError):
            worker.end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.__init__)  # type: ignore[misc]
