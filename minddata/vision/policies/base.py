"""What the policies share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from minddata.core.keys import Draws, rolls
from minddata.ops.branching import Branching
from minddata.ops.row_key import direct_call_key
from minddata.vision.photometric.calls import CalledByRow

Route: TypeAlias = tuple[int, ...]
Chances: TypeAlias = Sequence[tuple[int, float]]
"""Branches, each with the probability that a row takes it."""


class Policy(CalledByRow, Branching):
    @abstractmethod
    def route(self, roll: Iterator[float]) -> Route:
        """The branches that one row goes through, in order."""

    def routes(self, draws: Draws) -> list[Route]:
        return [self.route(rolls(key)) for key in draws.key_list()]

    def call(self, *values: Any) -> Any:
        for branch in self.route(rolls(direct_call_key())):
            for op in self.branches[branch]:
                result = op(*values)
                values = result if isinstance(result, tuple) else (result,)
        return values[0] if len(values) == 1 else values


def route_by_chance(subpolicies: Sequence[Chances], roll: Iterator[float]) -> Route:
    """One of the subpolicies, and of that each branch with its probability."""
    chances = subpolicies[int(next(roll) * len(subpolicies))]
    return tuple([branch for branch, prob in chances if next(roll) < prob])
