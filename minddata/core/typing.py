"""Type aliases that every layer uses."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int | None, ...]
"""`None` stands for a size that varies or is not known yet."""
Box: TypeAlias = tuple[int, int, int, int]
"""Top, left, height and width."""
