"""How every numba kernel is compiled. Import a module that uses this only when it is needed."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from minddata.core.pool import hold_across_forks
from minddata.kernels.disk_cache import DiskCache

F = TypeVar("F", bound=Callable[..., object])
signed = cast(Callable[[Any], int], np.int64)
"""In a kernel, `int` leaves a byte unsigned, and a literal makes what it calls compile twice."""

hold_across_forks(global_compiler_lock)


def kernel(function: F) -> F:
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # neither the install nor the user's cache folder is writable
        compiled._cache = DiskCache(function)
    return cast(F, compiled)


def inlined(function: F) -> F:
    """A helper that kernels call; it is compiled into each."""
    return cast(F, numba.njit(function, inline="always"))


def helper(function: F) -> F:
    """A function that only kernels call, and that makes no array.

    LLVM inlines it, which compiles faster than `inlined`. It counts no references to its arrays:
    in an inner loop, that would cost more than the work.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(function, error_model="numpy", _nrt=False, **options))
