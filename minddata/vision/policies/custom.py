"""Policies over transforms of the user's choice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from minddata.core import check
from minddata.ops.base import Op
from minddata.ops.function import as_ops
from minddata.vision.photometric.base import shuffled
from minddata.vision.policies.base import Policy, Route


@dataclass(frozen=True)
class RandomSelectSubpolicy(Policy):
    """One of several lists of (transform, probability). Each in it applies with its probability.

    >>> from minddata.vision import Invert, Posterize
    >>> policy = [[(Invert(), 1.0), (Posterize(1), 0.0)]]
    >>> RandomSelectSubpolicy(policy)(np.uint8([[0, 200]])).tolist()
    [[255, 55]]
    """

    policy: Sequence[Sequence[tuple[Callable[..., Any], float]]]

    def __post_init__(self) -> None:
        policy = tuple(
            tuple(
                check.items("a step of policy", step, (2,)) for step in check.items("policy", sub)
            )
            for sub in check.items("policy", self.policy)
        )
        if not policy or not all(policy):
            raise ValueError("policy must be lists of (transform, probability), none of them empty")
        self._set(policy=policy)
        _ = self.branches, self._chances

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [as_ops("policy", [step]) for sub in self.policy for step, _ in sub]

    @cached_property
    def _chances(self) -> Sequence[Sequence[tuple[int, float]]]:
        """Each subpolicy's branches, with their probabilities."""
        numbers = count()
        return [
            [(next(numbers), check.probability("a probability in policy", p)) for _, p in sub]
            for sub in self.policy
        ]

    def route(self, roll: Iterator[float]) -> Route:
        chances = self._chances[int(next(roll) * len(self._chances))]
        return tuple([branch for branch, prob in chances if next(roll) < prob])

    def sample_routes(self) -> list[Route]:
        """Each subpolicy with its certain steps, plus one, all or none of the others."""
        return [
            tuple(b for b, prob in sub if prob == 1 or (prob > 0 and b in taken))
            for sub in self._chances
            for taken in ([], [b for b, _ in sub], *([b] for b, _ in sub))
        ]


@dataclass(frozen=True)
class UniformAugment(Policy):
    """Pick `num_ops` different transforms, and apply each of them with probability 1/2.

    They run in the order of the list.

    >>> from minddata.vision import Equalize, Invert
    >>> UniformAugment([Invert(), Equalize()], 1)(np.uint8([[0, 200]])).shape
    (1, 2)
    """

    transforms: Sequence[Callable[..., Any]]
    num_ops: int = 2

    def __post_init__(self) -> None:
        self._set(transforms=check.items("transforms", self.transforms))
        as_ops("transforms", self.transforms)
        check.integer("num_ops", self.num_ops, 1, len(self.transforms))

    @cached_property
    def branches(self) -> Sequence[Sequence[Op]]:
        return [as_ops("transforms", [each]) for each in self.transforms]

    def route(self, roll: Iterator[float]) -> Route:
        picked = sorted(shuffled(len(self.transforms), roll)[: self.num_ops])
        return tuple(branch for branch in picked if next(roll) < 0.5)

    def sample_routes(self) -> list[Route]:
        everything = range(len(self.transforms))
        runs = (everything[start : start + self.num_ops] for start in everything)
        return [(), *((branch,) for branch in everything), *map(tuple, runs)]
