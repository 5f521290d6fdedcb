"""What a worker process does."""

from __future__ import annotations

import copy
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import cloudpickle
import cv2

from minddata.core.column import RowError
from minddata.core.settings import settings
from minddata.engine.channel import Channel
from minddata.engine.payload import Payload, Surroundings
from minddata.engine.processes import WorkerError
from minddata.ops.row_key import RowCursor

_WATCH_SECONDS = 0.2
_known_classes = cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
"""Those that cloudpickle sends whole, like the script's. Loading one again overwrites it."""
_from_parent: WeakSet[type] = WeakSet()


def serve() -> None:
    parent, line, region = map(int, sys.argv[1:4])
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    channel, held = Channel(line, region), _Held()
    # The other workers have the other cores.
    cv2.setNumThreads(0)
    settings.workers = 1
    RowCursor.reseeds_globals = True
    with suppress(EOFError, ConnectionError):
        while True:
            digests, payload, arguments = channel.receive()
            try:
                reply = True, held.code(digests, payload)(*arguments)
            except (Exception, WorkerError) as error:
                reply = False, _sendable(error)
            sys.stdout.flush()
            channel.send(reply, _dumps_for_parent)
            del payload, arguments, reply  # an idle worker keeps no rows
    os.killpg(0, signal.SIGKILL)  # with any processes that users' code has started


def _end_with(parent: int) -> None:
    """A killed parent closes the line, but a worker in the middle of a call would not notice."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.killpg(0, signal.SIGKILL)


class _Held:
    """Users' code, by the digest of its payload."""

    def __init__(self) -> None:
        self._loaded: dict[bytes, tuple[Surroundings, Any]] = {}
        self._current = b""
        self._given: dict[tuple[str, str], bytes] = {}

    def code(self, digests: list[bytes], payload: Payload | None) -> Any:
        """That of the last digest, in its surroundings. What is not listed is dropped."""
        self._loaded = {each: self._loaded[each] for each in digests if each in self._loaded}
        previous, self._current = self._current, digests[-1]
        try:
            if payload is not None:
                _known_classes.clear()  # each payload gets classes of its own
                surroundings = pickle.loads(payload.surroundings)
                surroundings.enter(self._given)
                self._loaded[payload.digest] = surroundings, pickle.loads(payload.code)
                _from_parent.update(_known_classes.values())
            elif previous != self._current:
                self._loaded[self._current][0].enter(self._given)
        except Exception as error:
            raise WorkerError(
                f"a worker process cannot load the source or function ({error!r}); "
                "pass python_multiprocessing=False to use threads"
            ) from error
        return self._loaded[self._current][1]


class _ForParent(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        """cloudpickle finds a class again in the parent. Its members there must stay its own."""
        reduced = super().reducer_override(value)
        is_sent_whole = isinstance(value, type) and reduced is not NotImplemented
        return reduced[:2] if is_sent_whole and value in _from_parent else reduced


def _dumps_for_parent(message: object, protocol: int, buffer_callback: Any) -> bytes:
    with io.BytesIO() as file:
        _ForParent(file, protocol, buffer_callback).dump(message)
        return file.getvalue()


def _sendable(error: BaseException) -> BaseException:
    """The error with its traceback as a note, or its text if it does not survive pickling."""
    if isinstance(error, RowError):
        return RowError(error.row, error.done, _sendable(error.error), error.by)
    note = "In the worker process:\n" + "".join(traceback.format_exception(error))
    try:
        error = copy.deepcopy(error)  # as unpickling does, it calls the class with `args`
        cloudpickle.dumps(error)
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error
