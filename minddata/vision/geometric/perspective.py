"""Views from another angle."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

from minddata.core import check
from minddata.core.keys import Draws
from minddata.core.typing import Array
from minddata.kernels.resize import Inter
from minddata.kernels.warp import perspective_matrix
from minddata.ops.kinds import Geometric
from minddata.ops.moves import IDENTITY, Move, Sizes, Warp
from minddata.vision.geometric.affine import check_warp_filter

__all__ = ["Perspective", "RandomPerspective"]

Points = Sequence[Sequence[float]]


def _is_degenerate(points: Points) -> bool:
    return any(
        (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])
        for a, b, c in combinations(points, 3)
    )


def _four_points(name: str, value: Any) -> Points:
    points = tuple(check.numbers(name, point, (2,)) for point in check.items(name, value, (4,)))
    if _is_degenerate(points):
        raise ValueError(f"three of the {name} lie on one line: {value}")
    return points


@dataclass(frozen=True)
class Perspective(Geometric):
    """The warp that takes four (x, y) `start_points` to `end_points`. It fills with zeros.

    >>> corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    >>> Perspective(corners, corners[1:] + corners[:1])(np.uint8([[1, 2], [3, 4]])).tolist()
    [[3, 1], [4, 2]]
    """

    start_points: Points
    end_points: Points
    interpolation: Inter = Inter.BILINEAR
    _matrix: ClassVar[Array]

    def __post_init__(self) -> None:
        start = _four_points("start_points", self.start_points)
        end = _four_points("end_points", self.end_points)
        check_warp_filter("interpolation", self.interpolation)
        self._set(start_points=start, end_points=end, _matrix=perspective_matrix(start, end))

    @property
    def resampling(self) -> Inter:
        return self.interpolation

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        return [Warp([self._matrix], *sizes, self.interpolation)]


@dataclass(frozen=True)
class RandomPerspective(Geometric):
    """With probability `prob`, a `Perspective` that draws each corner of the image inwards.

    A corner moves by up to `distortion_scale` of half the width, and of half the height.

    >>> RandomPerspective(0.5, prob=1.0)(np.zeros((8, 12, 3), np.uint8)).shape
    (8, 12, 3)
    """

    distortion_scale: float = 0.5
    prob: float = 0.5
    interpolation: Inter = Inter.BICUBIC
    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check.probability("distortion_scale", self.distortion_scale)
        check.probability("prob", self.prob)
        check_warp_filter("interpolation", self.interpolation)

    @property
    def resampling(self) -> Inter:
        return self.interpolation

    def sample(self, draws: Draws, sizes: Sizes) -> Sequence[Move]:
        matrices = [self._matrix(*row) for row in sizes.beside(draws.uniforms(9).T.tolist())]
        return [Warp(matrices, *sizes, self.interpolation)]

    def _matrix(self, height: int, width: int, numbers: Sequence[float]) -> Array:
        if numbers[0] >= self.prob:
            return IDENTITY
        across, down = (int(self.distortion_scale * side / 2) + 1 for side in (width, height))
        xs, ys = [int(u * across) for u in numbers[1:5]], [int(u * down) for u in numbers[5:]]
        right, bottom = width - 1, height - 1
        corners = (0, 0), (right, 0), (right, bottom), (0, bottom)
        moved = [
            (abs(x - inwards_x), abs(y - inwards_y))
            for (x, y), inwards_x, inwards_y in zip(corners, xs, ys, strict=True)
        ]
        return IDENTITY if _is_degenerate(moved) else perspective_matrix(corners, moved)
