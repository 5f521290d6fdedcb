"""How every numba kernel is compiled. Import a module that uses this only when it is needed."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F) -> F:
    compile_ = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return cast(F, compile_(cache=True))
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return cast(F, compile_())


def inlined(function: F) -> F:
    """A helper that kernels call; it is compiled into each."""
    return cast(F, numba.njit(function, inline="always"))
