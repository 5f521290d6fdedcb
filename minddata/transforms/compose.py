"""Transforms made of other transforms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations
from typing import Any

from minddata.core import check
from minddata.core.keys import Draws
from minddata.core.schema import Field
from minddata.ops.base import Op, Transform
from minddata.ops.branching import Branching
from minddata.ops.function import as_ops

__all__ = ["Compose", "RandomApply", "RandomChoice", "RandomOrder"]

_MAX_ORDERS_TO_INFER = 120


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


@dataclass(frozen=True)
class _OfTransforms(Branching):
    transforms: Sequence[Callable[..., Any]]

    def __post_init__(self) -> None:
        self._set(transforms=Compose(self.transforms).transforms)

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [as_ops("transforms", [each]) for each in self.transforms]

    @property
    def _all(self) -> tuple[int, ...]:
        return tuple(range(len(self.transforms)))


@dataclass(frozen=True)
class RandomApply(_OfTransforms):
    """All the transforms with probability `prob`, or else none.

    >>> RandomApply([np.negative], prob=1.0)([1, 2]).tolist()
    [-1, -2]
    """

    prob: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check.probability("prob", self.prob)

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [as_ops("transforms", self.transforms)]

    def routes(self, draws: Draws) -> list[tuple[int, ...]]:
        return [(0,) * applies for applies in (draws.uniform() < self.prob).tolist()]

    def sample_routes(self) -> list[tuple[int, ...]]:
        return [(0,)] if self.prob == 1 else [(0,), ()]


class RandomChoice(_OfTransforms):
    """One of the transforms, each as likely as the others.

    >>> RandomChoice([np.negative, np.square])([-1]).tolist()
    [1]
    """

    def routes(self, draws: Draws) -> list[tuple[int, ...]]:
        return [(branch,) for branch in draws.below(len(self.transforms)).tolist()]

    def sample_routes(self) -> list[tuple[int, ...]]:
        return [(branch,) for branch in self._all]


class RandomOrder(_OfTransforms):
    """All the transforms, in a random order.

    >>> RandomOrder([np.negative, np.flip])([1, 2]).tolist()
    [-2, -1]
    """

    def routes(self, draws: Draws) -> list[tuple[int, ...]]:
        return list(map(tuple, draws.uniforms(len(self.transforms)).argsort(axis=0).T.tolist()))

    def sample_routes(self) -> list[tuple[int, ...]]:
        return list(islice(permutations(self._all), _MAX_ORDERS_TO_INFER))

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        known = super().infer(fields)
        has_tried_all = math.factorial(len(self.transforms)) <= _MAX_ORDERS_TO_INFER
        return known if has_tried_all else [Field()] * len(known)
