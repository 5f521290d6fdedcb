"""Ops on several columns that have roles."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self, TypeVar

from minddata.core import column
from minddata.core.column import Column
from minddata.core.keys import Draws
from minddata.core.roles import Boxes, ClassLabel, EncodedImage, Keypoints, Mask, Role, moves_along
from minddata.core.schema import Field
from minddata.ops.annotations import Path, check_boxes, check_keypoints, kept
from minddata.ops.base import Op
from minddata.ops.kinds import Geometric, check_channels_last, sizes_of
from minddata.ops.moves import Sizes
from minddata.ops.pictures import Pictures

T = TypeVar("T")


@dataclass(frozen=True)
class Cast:
    """What each column of a map is, by position."""

    roles: tuple[Role | None, ...]
    attached: tuple[tuple[int, int], ...] = ()
    """Pairs of a column of boxes and one that is attached to it."""

    @classmethod
    def of(cls, fields: Sequence[Field], names: Sequence[str]) -> Cast:
        roles = tuple(field.role for field in fields)
        attached = tuple(
            (position, names.index(name))
            for position, role in enumerate(roles)
            if isinstance(role, Boxes)
            for name in role.attached
            if name in names
        )
        return cls(roles, attached)

    @property
    def has_annotations(self) -> bool:
        return any(map(moves_along, self.roles))

    @property
    def images(self) -> list[int]:
        """A column is an image unless something else is known of it."""
        attached = {position for _, position in self.attached}
        return [
            position
            for position, role in enumerate(self.roles)
            if not (moves_along(role) or isinstance(role, ClassLabel) or position in attached)
        ]

    def having(self, kind: type[T]) -> list[tuple[int, T]]:
        return [(i, role) for i, role in enumerate(self.roles) if isinstance(role, kind)]

    @property
    def encoded_masks(self) -> list[int]:
        return [position for position, role in self.having(EncodedImage) if role.decoded]

    def check_count(self, count: int) -> None:
        if count != len(self.roles):
            raise ValueError(f"takes {len(self.roles)} columns here, not {count}")


IMAGE_AND_BOXES = Cast((None, Boxes("xywh")))
"""What MindSpore's ops on boxes take."""


class RoleAware(Op):
    """An op that treats each column by its role. It keeps its `cast` beside its arguments."""

    cast: Cast | None = None

    def with_cast(self, cast: Cast) -> Self:
        bound = replace(self)  # type: ignore[type-var]
        bound._set(cast=cast)
        return bound


class Wrapper(Op):
    """Stands for `op`, with its name and its draws."""

    op: Op

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def is_random(self) -> bool:  # type: ignore[override]
        return self.op.is_random

    @property
    def runs_user_code(self) -> bool:
        return self.op.runs_user_code


@dataclass(frozen=True)
class Only(Wrapper):
    """`op` on the columns from `start` to `stop`. The others pass by."""

    op: Op
    start: int
    stop: int

    def chosen(self, columns: Sequence[T]) -> Sequence[T]:
        return columns[self.start : self.stop]

    def spliced(self, columns: Sequence[T], results: Sequence[T]) -> list[T]:
        return [*columns[: self.start], *results, *columns[self.stop :]]

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return self.spliced(fields, self.op.infer(self.chosen(fields)))

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        return self.spliced(columns, self.op.apply(self.chosen(columns), draws))


@dataclass(frozen=True)
class Jointly(Wrapper):
    """A geometric op on images and their annotations, with one draw for all."""

    op: Geometric
    cast: Cast

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        cast, results = self.cast, list(fields)
        cast.check_count(len(fields))
        images = cast.images
        for position, field in zip(images, self.op.infer([fields[i] for i in images]), strict=True):
            results[position] = field
        for position in cast.encoded_masks:
            raise ValueError(f"the mask {fields[position]} is encoded; put Decode() before it")
        for position, _ in cast.having(Mask):
            check_channels_last(fields[position])
            results[position] = self.op.moved_field(fields[position])
        if not images and not cast.having(Mask):
            raise ValueError("boxes and keypoints need their image among the input_columns")
        for position, role in cast.having(Keypoints):
            check_keypoints(fields[position], role)
            results[position] = replace(fields[position], foreign_type=None)
        for position, _ in cast.having(Boxes):
            check_boxes(fields[position])
            results[position] = replace(fields[position], foreign_type=None)
            for each in self._dropped_with(position):
                if (shape := results[each].shape) == ():
                    raise ValueError(f"an attached column needs an entry per box: {results[each]}")
                shape = shape and (None, *shape[1:])
                results[each] = replace(results[each], shape=shape, foreign_type=None)
        return results

    def _dropped_with(self, boxes: int) -> list[int]:
        attached = [each for owner, each in self.cast.attached if owner == boxes]
        return [] if self.op.shows_everything else [boxes, *attached]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        images = self.cast.images
        leader = columns[images[0] if images else self.cast.having(Mask)[0][0]]
        sizes = common_sizes([sizes_of(columns[i]) for i in images] or [sizes_of(leader)])
        results, _ = self.follow(columns, draws, sizes, isinstance(leader, Pictures))
        for position in images:
            (results[position],) = self.op.apply([columns[position]], draws)
        return results

    def follow(
        self, columns: Sequence[Column], draws: Draws, sizes: Sizes, are_pictures: bool = False
    ) -> tuple[list[Column], Sizes]:
        """Move all but the images, which have these sizes. Also gives their sizes afterwards."""
        sample = self.op.sample_for_pictures if are_pictures else self.op.sample
        path, results = Path.of(sample(draws.again(), sizes), sizes), list(columns)
        for position, mask in self.cast.having(Mask):
            results[position] = path.masks(columns[position], mask)
        for position, keypoints in self.cast.having(Keypoints):
            results[position] = path.keypoints(columns[position], keypoints)
        for position, boxes in self.cast.having(Boxes):
            results[position], has_area = path.boxes(columns[position], boxes)
            for each in self._dropped_with(position):
                results[each] = kept(results[each], has_area)
        return results, path.stages[-1]


def common_sizes(of_images: Sequence[Sizes]) -> Sizes:
    first = of_images[0]
    if any(first.differ_from(other) for other in of_images[1:]):
        raise ValueError("the images differ in size, so no annotation can follow them all")
    return first


class Views(RoleAware):
    """Gives its columns several times over: each time after another fixed geometric op."""

    keeps_column_count: ClassVar[bool] = False

    @property
    @abstractmethod
    def views(self) -> Sequence[Geometric]: ...

    def _bound_views(self) -> Sequence[Op]:
        return [Jointly(view, self.cast) for view in self.views] if self.cast else self.views

    def infer(self, fields: Sequence[Field]) -> list[Field]:
        return [field for view in self._bound_views() for field in view.infer(fields)]

    def apply(self, columns: Sequence[Column], draws: Draws) -> list[Column]:
        # Read-only, so that views which overlap are copied before a user gets them.
        shared = [column.shared(values) for values in columns]
        return [values for view in self._bound_views() for values in view.apply(shared, draws)]
