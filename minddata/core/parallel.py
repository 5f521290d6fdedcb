"""Spreads one large direct call over the cores."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

from minddata.core.pool import THREAD_NAME
from minddata.core.settings import settings

_LEAST_BYTES_PER_THREAD = 1 << 17


def in_parallel(work: Callable[[int, int], object], count: int, size: int) -> None:
    """Call `work(start, stop)` on ranges that cover `range(count)`, and wait for all.

    `size` is about how many bytes the whole job touches. A small job stays on this thread, and so
    does one inside a pipeline, whose other workers are busy already.
    """
    parts = min(count, size // _LEAST_BYTES_PER_THREAD)
    if parts < 2 or threading.current_thread().name.startswith(THREAD_NAME):
        work(0, count)
        return
    parts = min(parts, settings.worker_count())
    own, *others = pairwise(count * part // parts for part in range(parts + 1))
    futures = [_helpers().submit(work, *bounds) for bounds in others]
    work(*own)
    for future in futures:
        future.result()


@cache
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, f"{THREAD_NAME}-direct")  # it starts threads only as needed


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)
