"""What a worker process does."""

from __future__ import annotations

import os
import pickle
import sys
import traceback
from contextlib import suppress
from typing import Any

import cloudpickle
import cv2

from minddata.core.column import RowError
from minddata.core.settings import settings
from minddata.engine.channel import Channel
from minddata.engine.processes import WorkerError
from minddata.ops.row_key import RowCursor


def serve() -> None:
    channel = Channel(int(sys.argv[1]), int(sys.argv[2]))
    # The other workers have the other cores.
    cv2.setNumThreads(0)
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    settings.workers = 1
    RowCursor.reseeds_globals = True
    held: dict[bytes, Any] = {}
    with suppress(EOFError, ConnectionError):
        while True:
            digests, data, arguments = channel.receive()
            held = {digest: held[digest] for digest in digests if digest in held}
            try:
                if data is not None:
                    held[digests[-1]] = _loaded(data)
                reply = True, held[digests[-1]](*arguments)
            except (Exception, WorkerError) as error:
                reply = False, _sendable(error)
            sys.stdout.flush()
            channel.send(reply, cloudpickle.dumps)


def _loaded(data: bytes) -> Any:
    try:
        sys.argv[:], sys.path[:], folder, environment, limits, code = pickle.loads(data)
        os.chdir(folder)
        os.environ.update(environment)
        vars(settings).update(limits)
        return pickle.loads(code)
    except Exception as error:
        raise WorkerError(
            f"a worker process cannot load the source or function ({error!r}); "
            "pass python_multiprocessing=False to use threads"
        ) from error


def _sendable(error: BaseException) -> BaseException:
    """The error with its traceback as a note, or its text if it does not survive pickling."""
    if isinstance(error, RowError):
        return RowError(error.row, error.done, _sendable(error.error), error.by)
    note = "In the worker process:\n" + "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error
