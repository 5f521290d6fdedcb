"""Mirror images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from minddata.core import check
from minddata.core.keys import Draws
from minddata.ops.kinds import Geometric
from minddata.ops.moves import Mirror, Move, Sizes

__all__ = ["HorizontalFlip", "RandomHorizontalFlip", "RandomVerticalFlip", "VerticalFlip"]


@dataclass(frozen=True)
class HorizontalFlip(Geometric):
    """Mirror left to right.

    >>> HorizontalFlip()(np.uint8([[1, 2]])).tolist()
    [[2, 1]]
    """

    shows_everything: ClassVar[bool] = True

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [Mirror(vertically=False)]


@dataclass(frozen=True)
class VerticalFlip(Geometric):
    """Mirror top to bottom.

    >>> VerticalFlip()(np.uint8([[1], [2]])).tolist()
    [[2], [1]]
    """

    shows_everything: ClassVar[bool] = True

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [Mirror(vertically=True)]


@dataclass(frozen=True)
class _RandomFlip(Geometric):
    prob: float = 0.5
    is_random: ClassVar[bool] = True
    shows_everything: ClassVar[bool] = True
    _vertically: ClassVar[bool]

    def __post_init__(self) -> None:
        check.probability("prob", self.prob)

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [Mirror(self._vertically, where=draws.uniform() < self.prob)]


class RandomHorizontalFlip(_RandomFlip):
    """Mirror left to right with probability `prob`.

    >>> RandomHorizontalFlip(1.0)(np.uint8([[1, 2]])).tolist()
    [[2, 1]]
    """

    _vertically = False


class RandomVerticalFlip(_RandomFlip):
    """Mirror top to bottom with probability `prob`.

    >>> RandomVerticalFlip(1.0)(np.uint8([[1], [2]])).tolist()
    [[2], [1]]
    """

    _vertically = True
