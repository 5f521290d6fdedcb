"""The published augmentation policies. Each step that has a direction takes either at random."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from minddata.core import check
from minddata.core.column import Column
from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.kernels.resize import Inter
from minddata.ops.base import Op
from minddata.vision.photometric.base import all_rolls, editable
from minddata.vision.policies.base import Policy, Route
from minddata.vision.policies.blocks import BlockSteps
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
    def _choices(self) -> Array:
        """The pick that stands for each of `_ops`."""
        return np.array([self._numbers[op] + 1 if op else 0 for op in self._ops])

    @abstractmethod
    def _picks(self, roll: Iterator[Any]) -> list[Any]:
        """For each step in turn, one more than its branch, or 0: of one row, or of each."""

    def route(self, roll: Iterator[float]) -> Route:
        return tuple([int(pick) - 1 for pick in self._picks(roll) if pick])

    def on_all_rows(self, values: Column, draws: Draws) -> Column | None:
        if (images := editable(values)) is None:
            return None
        return self._block_steps.run(images, self._picks(all_rolls(draws)))

    @cached_property
    def _block_steps(self) -> BlockSteps:
        assert isinstance(self.fill_value, tuple)
        return BlockSteps(list(self._numbers), self.fill_value)

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [op.parts() for op in self._numbers]

    def sample_routes(self) -> list[Route]:
        one_of_each = {type(op): (number,) for op, number in self._numbers.items()}
        return [(), *one_of_each.values()]

    def _any_step(self, roll: Iterator[Any]) -> Any:
        return self._choices[_below(len(self._choices), roll)]


def _below(limit: int, roll: Iterator[Any]) -> Any:
    scaled = next(roll) * limit
    return int(scaled) if isinstance(scaled, float) else scaled.astype(np.int64)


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
    def _chances(self) -> list[tuple[Array, Array]]:
        """The first and the second picks, with their probabilities.

        Each pair is there four times: in all directions of its two steps.
        """
        pairs = []
        for number, pair in enumerate(TABLES[self.policy]):
            for directions in (0, 0), (0, 1), (1, 0), (1, 1):
                steps = [
                    (self._choices[4 * number + 2 * step + directions[step]], prob)
                    for step, (_, prob, _) in enumerate(pair)
                ]
                pairs.append(sorted(steps, key=lambda step: not step[0]))  # no op takes no draw
        return [(picks.astype(np.int64), probs) for picks, probs in np.transpose(pairs, (1, 2, 0))]

    def _picks(self, roll: Iterator[Any]) -> list[Any]:
        pair = _below(4 * len(TABLES[self.policy]), roll)
        return [picks[pair] * (next(roll) < probs[pair]) for picks, probs in self._chances]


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

    def _picks(self, roll: Iterator[Any]) -> list[Any]:
        return [self._any_step(roll) for _ in range(self.num_ops)]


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

    def _picks(self, roll: Iterator[Any]) -> list[Any]:
        return [self._any_step(roll)]
