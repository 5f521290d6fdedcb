"""Worker processes for users' Python. They are started afresh, never forked, and outlive epochs."""

from __future__ import annotations

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from minddata.core.pool import home
from minddata.engine.channel import Channel
from minddata.engine.payload import Payload

ARE_AVAILABLE = os.name == "posix"
KEPT_PAYLOADS = 4
_CHECK_SECONDS = 1.0
_ABANDONED_SECONDS = 10.0
"""How long a call that nobody waits for may take. A new worker's imports must fit."""
_START = "import sys; sys.path[:] = sys.argv[4:]; import minddata.engine.worker as w; w.serve()"


class WorkerError(BaseException):
    """No row's fault, so nothing may take it for one and retry or skip."""


class _Worker:
    def __init__(self) -> None:
        self._channel, theirs = Channel.pair()
        arguments = [*map(str, (os.getpid(), *theirs)), *map(os.path.abspath, sys.path)]
        try:
            # A session of its own keeps Ctrl-C from it.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=theirs,
                start_new_session=True,
            )
        finally:
            os.close(theirs[0])
        self.digests: list[bytes] = []
        """What it holds, least recently used first."""

    def call(self, payload: Payload, arguments: Sequence[Any]) -> tuple[bool, Any]:
        is_new = payload.digest not in self.digests
        others = [digest for digest in self.digests if digest != payload.digest]
        self.digests = [*others, payload.digest][-KEPT_PAYLOADS:]
        try:
            self._channel.send((self.digests, payload if is_new else None, arguments))
            deadline = time.monotonic() + _ABANDONED_SECONDS
            while not self._channel.poll(_CHECK_SECONDS):
                if home().is_closed and time.monotonic() > deadline:
                    raise WorkerError("the iterator was closed")
                if not self.is_alive():  # a child of its own may keep the line open
                    raise EOFError
            succeeded, result = self._channel.receive()
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):
                raise WorkerError(
                    f"a worker process ended with status {self._process.wait(_CHECK_SECONDS)}; "
                    "-9 often means that it ran out of memory"
                ) from None
            raise
        return succeeded, result

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self.end()
        self._channel.close()

    def end(self) -> None:
        """With any processes that users' code has started in it."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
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

    def give_back(self, worker: _Worker) -> None:
        """While it worked for a closed iterator, the next may have started another in its place."""
        with self.lock:
            if not home().is_closed or len(self.idle) < home().size:
                self.idle.append(worker)
                return
        self.dismiss(worker)

    def dismiss(self, worker: _Worker) -> None:
        self.all.discard(worker)
        worker.close()


_workers = _Workers()


def call(payload: Payload, arguments: Sequence[Any]) -> Any:
    """Run the payload in an idle worker, or in a new one. Blocks this thread, but not the GIL."""
    try:
        succeeded, result = _call(_workers.take(payload.digest), payload, arguments)
    except Exception as error:
        raise WorkerError(f"a worker process cannot be used ({error!r})") from error
    if not succeeded:
        raise result
    return result


def _call(worker: _Worker, payload: Payload, arguments: Sequence[Any]) -> tuple[bool, Any]:
    try:
        succeeded, result = worker.call(payload, arguments)
        if isinstance(result, WorkerError):
            raise result
    except BaseException:
        _workers.dismiss(worker)
        raise
    _workers.give_back(worker)
    return succeeded, result


@atexit.register
def _end_all() -> None:
    for worker in list(_workers.all):
        if worker.is_alive():  # or its number may be another process's by now
            worker.end()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.__init__)  # type: ignore[misc]
