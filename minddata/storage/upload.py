"""Sending a file to a store, so that neither an error nor Ctrl-C publishes a part of it.

`pyarrow.fs.copy_files` reports success when the end of an upload fails.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from minddata.storage.locations import Location

SMALL_BYTES = 4 << 20
"""Up to here, an upload is over sooner than a process has started."""


def upload(file: Location, target: Location) -> None:
    assert target.store is not None
    if file.size > SMALL_BYTES:
        uri = target.store.uri
        target.request(lambda _, key: _send_in_a_process(file, uri, key))
        return
    # On a thread, where Ctrl-C cannot come between opening and writing.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(target.request, partial(_send, file.read())).result()


def _send(data: bytes, filesystem: Any, key: str) -> None:
    with filesystem.open_output_stream(key, compression=None) as sink:
        sink.write(data)


def _send_in_a_process(file: Location, uri: str, key: str) -> None:
    with subprocess.Popen(
        [sys.executable, "-P", Path(__file__).with_name("uploader.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # which keeps Ctrl-C from it
    ) as child:
        assert child.stdin is not None
        try:
            with suppress(BrokenPipeError), file.open() as source:
                child.stdin.write(json.dumps([uri, key, file.size]).encode() + b"\n")
                shutil.copyfileobj(source, child.stdin)
            complaint = child.communicate()[0].decode(errors="replace").strip()
        finally:
            child.kill()
            with suppress(BrokenPipeError):
                child.stdin.close()
    if child.returncode:
        raise OSError(complaint or f"the upload ended with status {child.returncode}")
