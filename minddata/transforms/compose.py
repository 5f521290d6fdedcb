"""Transforms made of other transforms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from minddata.core import check
from minddata.ops.base import Op, Transform
from minddata.ops.function import as_ops


@dataclass(frozen=True)
class Compose(Transform):
    """Transforms and functions, one after the other.

    >>> Compose([np.negative, np.cumsum])([1, 2]).tolist()
    [-1, -3]
    """

    transforms: Sequence[Callable[..., Any]]

    def __post_init__(self) -> None:
        self._set(transforms=check.items("transforms", self.transforms))
        self.parts()

    def parts(self) -> Sequence[Op]:
        return as_ops("transforms", self.transforms)
