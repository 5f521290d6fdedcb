"""Nodes that gather rows into batches."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from minddata.core import check
from minddata.core.schema import Field, RowSchema
from minddata.core.typing import Shape
from minddata.plan.nodes import Unary

LENGTH = "<length>"
"""The column in which bucketing finds each row's length."""
INFO = "<batch info>"


@dataclass(frozen=True)
class BatchInfo:
    """Given to `per_batch_map` and to a callable batch size. Both numbers count from 0."""

    batch_num: int
    epoch_num: int

    def get_batch_num(self) -> int:
        return self.batch_num

    def get_epoch_num(self) -> int:
        return self.epoch_num


class Padding(NamedTuple):
    shape: Shape | None = None
    value: Any = None
    is_listed: bool = False
    """Whether `pad_info` names the column; only those pad to a bucket's boundary."""


@dataclass(frozen=True, eq=False)
class Batching(Unary):
    drop_remainder: bool
    padding: Mapping[str, Padding]

    def _batched(self, schema: RowSchema, size: int | None) -> RowSchema:
        return RowSchema((name, self._padded(name, f).batched(size)) for name, f in schema.items())

    def _padded(self, name: str, field: Field) -> Field:
        if name not in self.padding:
            return field
        shape, value, is_listed = self.padding[name]
        check.fits(f"the pad value of {name!r}", value, field.dtype)
        if shape is None:
            shape = field.shape and tuple(None if is_listed else size for size in field.shape)
        elif field.shape is not None and len(shape) != len(field.shape):
            raise ValueError(f"column {name!r} is {field}, and cannot be padded to {list(shape)}")
        return replace(field, shape=shape, foreign_type=None)

    @property
    def batch_depth(self) -> int:
        return self.child.batch_depth + 1


@dataclass(frozen=True, eq=False)
class Batch(Batching):
    size: int

    def _schema(self) -> RowSchema:
        rows, size = self.child.length, self.size
        is_even = (
            self.drop_remainder or self.child.is_endless or (rows is not None and rows % size == 0)
        )
        return self._batched(self.child.schema, size if is_even else None)

    def _length(self) -> int | None:
        rows = self.child.length
        if rows is None:
            return None
        return rows // self.size if self.drop_remainder else -(-rows // self.size)

    @property
    def rows_per_item(self) -> int:
        return min(self.size, self.child.length or self.size) * self.child.rows_per_item

    def __str__(self) -> str:
        padded = "padded " * bool(self.padding)
        return f"{padded}batch {self.size}{', dropping the remainder' * self.drop_remainder}"


@dataclass(frozen=True, eq=False)
class Uneven(Batching):
    """Batches whose number only running can tell."""

    is_stream = True

    def _schema(self) -> RowSchema:
        return self._batched(self.child.schema.without(LENGTH), None)

    def _length(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class BatchBy(Uneven):
    size_of: Callable[[BatchInfo], int]

    @property
    def runs_user_code(self) -> bool:
        return True

    def __str__(self) -> str:
        return "batch by a function"


@dataclass(frozen=True, eq=False)
class Bucket(Uneven):
    boundaries: tuple[int, ...]
    sizes: tuple[int, ...]
    pads_to_boundary: bool

    @property
    def rows_per_item(self) -> int:
        return max(self.sizes) * self.child.rows_per_item

    def __str__(self) -> str:
        return f"bucket at {list(self.boundaries)} into batches of {list(self.sizes)}"


@dataclass(frozen=True, eq=False)
class Unstack(Unary):
    """Gives the named columns of each batch as lists of rows, and adds a column of BatchInfo."""

    columns: tuple[str, ...]

    def _schema(self) -> RowSchema:
        lists = self.child.schema.select(self.columns)
        fields = [(name, Field() if name in lists else f) for name, f in self.child.schema.items()]
        return RowSchema([*fields, (INFO, Field())])

    def __str__(self) -> str:
        return f"unstack {', '.join(self.columns)}"
