"""What is known about columns before any data flows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa

from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.layout import NO_LAYOUT, Layout
from minddata.core.roles import Role
from minddata.core.typing import Shape


@dataclass(frozen=True)
class Field:
    """One row of one column. A `shape` of None means that even the rank is unknown."""

    dtype: DataType = UNKNOWN
    shape: Shape | None = None
    layout: Layout = NO_LAYOUT
    role: Role | None = None
    foreign_type: pa.DataType | None = field(default=None, compare=False)
    """The Arrow type of an untouched column from another writer's file; exports keep it."""

    @property
    def is_fixed(self) -> bool:
        return self.shape is not None and None not in self.shape

    @property
    def fixed_bytes(self) -> int:
        """The size of a row in memory; 0 if it varies."""
        sizes = [size or 0 for size in self.shape or ()]
        return self.dtype.size_in_bytes * math.prod(sizes) * self.is_fixed

    def batched(self, size: int | None) -> Field:
        axes = self.layout.axes
        if not axes and len(self.shape or ()) == 2:
            axes = ("?", "?")  # so that a batch of (H, W) is not taken for one (H, W, C)
        layout = Layout.of(("?" if "N" in axes else "N", *axes) if axes else ())
        shape = None if self.shape is None else (size, *self.shape)
        return replace(self, shape=shape, layout=layout)

    def unbatched(self) -> Field:
        shape = None if self.shape is None else self.shape[1:]
        axes = self.layout.axes[1:]
        return replace(self, shape=shape, layout=Layout.of(axes if set(axes) != {"?"} else ()))

    def __str__(self) -> str:
        sizes = ["..."] if self.shape is None else ["?" if n is None else n for n in self.shape]
        layout = "" if self.layout.empty else f" {''.join(self.layout.axes)}"
        role = "" if self.role is None else f" {self.role!r}".removesuffix("()")
        return f"{self.dtype}[{', '.join(map(str, sizes))}]{layout}{role}"


class RowSchema(Mapping[str, Field]):
    """The columns of a dataset, in order: a read-only mapping from name to `Field`."""

    def __init__(self, fields: Iterable[tuple[str, Field]]) -> None:
        self._fields: dict[str, Field] = {}
        for name, value in fields:
            if name in self._fields:
                raise ValueError(f"two columns would be named {name!r}")
            self._fields[name] = value

    def select(self, names: Iterable[str]) -> RowSchema:
        names = list(names)
        for name in names:
            if name not in self:
                raise ValueError(f"there is no column {name!r}; the columns are {list(self)}")
        return RowSchema((name, self[name]) for name in names)

    def without(self, name: str) -> RowSchema:
        return RowSchema(item for item in self.items() if item[0] != name)

    def __getitem__(self, name: str) -> Field:
        return self._fields[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RowSchema) and list(self.items()) == list(other.items())

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.items())


def common_shape(shapes: Iterable[Shape]) -> Shape | None:
    """The sizes that all shapes share; None if their ranks differ."""
    distinct = set(shapes)
    if len({len(shape) for shape in distinct}) != 1:
        return None
    return tuple(
        sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*distinct, strict=True)
    )


def merged(one: Field, other: Field) -> Field:
    """What holds for rows of either field."""
    if one == other and one.foreign_type == other.foreign_type:
        return one
    shape = (
        None if one.shape is None or other.shape is None else common_shape([one.shape, other.shape])
    )
    return Field(
        one.dtype if one.dtype == other.dtype else UNKNOWN,
        shape,
        one.layout if one.layout == other.layout else NO_LAYOUT,
        one.role if one.role == other.role else None,
    )
