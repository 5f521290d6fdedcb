"""Checks of users' arguments. Each returns the value in its normal form."""

import math
from collections.abc import Callable, Sequence
from enum import Enum
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from minddata.core.dtype import BYTES, UNKNOWN, DataType

E = TypeVar("E", bound=Enum)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def integer(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    _within(name, int(value), low, high)
    return int(value)


def number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    _within(name, float(value), low, high)
    return float(value)


def _within(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be {bounds}, not {value}")


def probability(name: str, value: object) -> float:
    return number(name, value, 0, 1)


def items(name: str, value: object, lengths: Sequence[int] | None = None) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise TypeError(f"{name} must be a list or tuple, not {value!r}")
    if lengths is not None and len(value) not in lengths:
        counts = " or ".join(map(str, lengths))
        raise ValueError(f"{name} must hold {counts} values, not {len(value)}")
    return tuple(value)


def numbers(name: str, value: object, lengths: Sequence[int] | None = None) -> tuple[float, ...]:
    return tuple(number(name, item) for item in items(name, value, lengths))


def integers(
    name: str, value: object, lengths: Sequence[int], low: float, high: float = math.inf
) -> tuple[int, ...]:
    """One integer, or a sequence of one of the given lengths."""
    values = items(name, value, lengths) if np.ndim(value) else (value,)  # type: ignore[arg-type]
    return tuple(integer(name, item, low, high) for item in values)


def size(name: str, value: object) -> tuple[int, int]:
    """(height, width); one integer is a square."""
    values = integers(name, value, (1, 2), 1)
    return values[0], values[-1]


def interval(name: str, value: object, low: float = -math.inf) -> tuple[float, float]:
    start, stop = (number(name, item, low) for item in items(name, value, (2,)))
    if start > stop:
        raise ValueError(f"{name} must be (min, max), not {value!r}")
    return start, stop


def partial_shape(name: str, value: object) -> tuple[int | None, ...]:
    return tuple(None if size is None else integer(name, size, 0) for size in items(name, value))


def scalar(name: str, value: object) -> None:
    if not isinstance(value, str | bytes | Real | np.bool_):
        raise TypeError(f"{name} must be a number, string or bytes, not {value!r}")


def fits(name: str, value: object, dtype: DataType) -> None:
    """Whether a scalar can be an element of that type. None always can."""
    kind = (Real, np.bool_) if dtype.is_numeric() else bytes if dtype == BYTES else str
    if value is not None and dtype != UNKNOWN and not isinstance(value, kind):
        raise TypeError(f"{name} {value!r} does not fit a column of {dtype}")


def number_type(name: str, value: object) -> DataType:
    dtype = DataType.require(name, value)
    if not dtype.is_numeric():
        raise ValueError(f"{name} must be a number type or bool, not {dtype}")
    return dtype


def function(name: str, value: object) -> Callable[..., Any]:
    if not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")
    return value


def member(name: str, value: object, enum: type[E]) -> E:
    if not isinstance(value, enum):
        options = ", ".join(f"{enum.__name__}.{item.name}" for item in enum)
        raise TypeError(f"{name} must be one of {options}; not {value!r}")
    return value


def one_of(name: str, value: object, options: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; not {value!r}")
    return value


def names(name: str, value: object) -> tuple[str, ...]:
    """One column name, or several different ones."""
    values = (value,) if isinstance(value, str) else items(name, value)
    if not all(isinstance(item, str) for item in values):
        raise TypeError(f"{name} must be column names, not {value!r}")
    if not values or not all(values) or len(set(values)) < len(values):
        raise ValueError(f"{name} must name at least one column, and each once; not {value!r}")
    return values


def workers(value: object) -> int | None:
    return None if value is None else integer("num_parallel_workers", value, 1, 1024)
