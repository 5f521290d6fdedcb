"""What the policies share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, TypeAlias

from minddata.core.keys import Draws, rolls
from minddata.ops.branching import Branching
from minddata.ops.row_key import direct_call_key
from minddata.ops.shortcuts import CalledByRow

Route: TypeAlias = tuple[int, ...]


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
