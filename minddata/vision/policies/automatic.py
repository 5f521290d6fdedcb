"""The published augmentation policies. Each step that has a direction takes either at random."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from minddata.core import check
from minddata.kernels.resize import Inter
from minddata.ops.base import Op
from minddata.vision.policies.base import Chances, Policy, Route, route_by_chance
from minddata.vision.policies.steps import SEARCH_SPACE, STANDARD, WIDE, Limits, Steps
from minddata.vision.policies.tables import TABLES, AutoAugmentPolicy


class _Published(Policy):
    """Each distinct op is a branch."""

    interpolation: Inter
    fill_value: int | Sequence[int]
    _limits: ClassVar[Limits] = STANDARD

    def __post_init__(self) -> None:
        check.member("interpolation", self.interpolation, Inter)
        self._set(fill_value=check.integers("fill_value", self.fill_value, (1, 3), 0, 255))
        _ = self.branches

    @abstractmethod
    def _steps(self) -> Sequence[tuple[str, float]]:
        """The name and strength of each step that it can take."""

    @cached_property
    def _ops(self) -> list[Op | None]:
        """Two for each step: one in each direction."""
        assert isinstance(self.fill_value, tuple)
        steps = Steps(self._limits, self.interpolation, self.fill_value)
        return [op for step in self._steps() for op in steps.both_ways(*step)]

    @cached_property
    def _numbers(self) -> dict[Op, int]:
        return {op: number for number, op in enumerate(dict.fromkeys(filter(None, self._ops)))}

    @cached_property
    def _routes(self) -> list[Route]:
        """The route of each of `_ops`."""
        return [(self._numbers[op],) if op else () for op in self._ops]

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [op.parts() for op in self._numbers]

    def sample_routes(self) -> list[Route]:
        one_of_each = {type(op): (number,) for op, number in self._numbers.items()}
        return [(), *one_of_each.values()]

    def _any_step(self, roll: Iterator[float]) -> Route:
        return self._routes[int(next(roll) * len(self._routes))]


@dataclass(frozen=True)
class AutoAugment(_Published):
    """One of the 25 pairs of steps that a search found for a dataset.

    From Cubuk et al., "AutoAugment: Learning Augmentation Strategies from Data".

    >>> AutoAugment(AutoAugmentPolicy.CIFAR10)(np.arange(192, dtype="u1").reshape(8, 8, 3)).shape
    (8, 8, 3)
    """

    policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET
    interpolation: Inter = Inter.NEAREST
    fill_value: int | Sequence[int] = 0

    def __post_init__(self) -> None:
        check.member("policy", self.policy, AutoAugmentPolicy)
        super().__post_init__()

    def _steps(self) -> Sequence[tuple[str, float]]:
        return [(name, level / 9) for pair in TABLES[self.policy] for name, _, level in pair]

    @cached_property
    def _chances(self) -> Sequence[Chances]:
        """Each pair four times: in all directions of its two steps."""
        return [
            [
                (branch, prob)
                for step, (_, prob, _) in enumerate(pair)
                for branch in self._routes[4 * number + 2 * step + directions[step]]
            ]
            for number, pair in enumerate(TABLES[self.policy])
            for directions in ((0, 0), (0, 1), (1, 0), (1, 1))
        ]

    def route(self, roll: Iterator[float]) -> Route:
        return route_by_chance(self._chances, roll)


@dataclass(frozen=True)
class RandAugment(_Published):
    """`num_ops` steps, each drawn from 14, all at level `magnitude` of `num_magnitude_bins`.

    From Cubuk et al., "RandAugment: Practical Automated Data Augmentation with a Reduced Search
    Space".

    >>> RandAugment(2, 9)(np.arange(192, dtype="u1").reshape(8, 8, 3)).shape
    (8, 8, 3)
    """

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Inter = Inter.NEAREST
    fill_value: int | Sequence[int] = 0

    def __post_init__(self) -> None:
        check.integer("num_ops", self.num_ops, 0)
        bins = check.integer("num_magnitude_bins", self.num_magnitude_bins, 2)
        check.integer("magnitude", self.magnitude, 0, bins - 1)
        super().__post_init__()

    def _steps(self) -> Sequence[tuple[str, float]]:
        return [(name, self.magnitude / (self.num_magnitude_bins - 1)) for name in SEARCH_SPACE]

    def route(self, roll: Iterator[float]) -> Route:
        return sum((self._any_step(roll) for _ in range(self.num_ops)), ())


@dataclass(frozen=True)
class TrivialAugmentWide(_Published):
    """One of 14 steps, at one of `num_magnitude_bins` levels of a wide range.

    From Müller and Hutter, "TrivialAugment: Tuning-free Yet State-of-the-Art Data Augmentation".

    >>> TrivialAugmentWide()(np.arange(192, dtype="u1").reshape(8, 8, 3)).shape
    (8, 8, 3)
    """

    num_magnitude_bins: int = 31
    interpolation: Inter = Inter.NEAREST
    fill_value: int | Sequence[int] = 0
    _limits: ClassVar[Limits] = WIDE

    def __post_init__(self) -> None:
        check.integer("num_magnitude_bins", self.num_magnitude_bins, 2)
        super().__post_init__()

    def _steps(self) -> Sequence[tuple[str, float]]:
        highest = self.num_magnitude_bins - 1
        return [(name, level / highest) for name in SEARCH_SPACE for level in range(highest + 1)]

    def route(self, roll: Iterator[float]) -> Route:
        return self._any_step(roll)
