"""A model's inputs and outputs, and the batch axis that a single row leaves out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from minddata.core import check
from minddata.core.dtype import UNKNOWN, DataType
from minddata.core.layout import Layout
from minddata.core.schema import Field
from minddata.core.typing import Shape
from minddata.preprocess.formats import ColorFormat


@dataclass(frozen=True, init=False)
class Port:
    """One input or output. In `shape`, None or -1 is a size that varies.

    >>> print(Port("image", np.float32, (-1, 3, 224, 224), "NCHW"))
    'image' float32[?, 3, 224, 224] NCHW
    """

    name: str | None
    dtype: DataType
    shape: Shape
    layout: Layout
    color_format: ColorFormat
    memory_type: str | None

    def __init__(
        self,
        name: str | None,
        dtype: object,
        shape: object,
        layout: str | Layout | None = None,
        color_format: ColorFormat = ColorFormat.UNDEFINED,
        memory_type: str | None = None,
    ) -> None:
        self.__dict__.update(
            name=None if name is None else as_text("name", name),
            dtype=check.number_type("dtype", dtype),
            shape=as_shape("shape", shape),
            layout=Layout("" if layout is None else layout),
            color_format=check.member("color_format", color_format, ColorFormat),
            memory_type=None if memory_type is None else as_text("memory_type", memory_type),
        )
        self.layout.expand(len(self.shape))

    @cached_property
    def batch_axis(self) -> int | None:
        """The axis that one row may go without: N, or an unnamed first one, if it can be 1."""
        axes = self.layout.expand(len(self.shape))
        axis = axes.index("N") if "N" in axes else 0 if axes[:1] == ("?",) else None
        return axis if axis is not None and self.shape[axis] in (1, None) else None

    def is_row(self, shape: Shape | None) -> bool:
        """Whether a value of this shape has left out the batch axis."""
        return (
            shape is not None and self.batch_axis is not None and len(shape) == len(self.shape) - 1
        )

    def accept(self, field: Field) -> Shape:
        """All that is known of such a value's shape, with its batch axis."""
        if field.dtype not in (UNKNOWN, self.dtype):
            raise TypeError(f"{self} cannot take {field}: the dtypes differ")
        if field.shape is None:
            return self.shape
        shape, axis = field.shape, self.batch_axis
        if self.is_row(shape):
            shape = (*shape[:axis], 1, *shape[axis:])
        if not fits(shape, self.shape):
            lacks_batch = "N" in self.layout and fits(shape, self.shape[1:])
            advice = "; to pass single rows, declare a batch size of None" if lacks_batch else ""
            raise ValueError(f"{self} cannot take {field}: the shapes differ{advice}")
        return narrowed(shape, self.shape)

    def field(self, shape: Shape, as_row: bool) -> Field:
        """What a column of this port's values holds."""
        axis = self.batch_axis
        if not as_row or axis is None:
            return Field(self.dtype, shape, self.layout)
        if shape[axis] not in (1, None):
            raise ValueError(
                f"one row gave {shape[axis]} along the batch axis of {self}; "
                "if that axis is no batch, name it in the port's layout"
            )
        axes = self.layout.expand(len(shape)) if not self.layout.empty else ()
        layout = Layout.of(axes[:axis] + axes[axis + 1 :])
        return Field(self.dtype, shape[:axis] + shape[axis + 1 :], layout)

    def __str__(self) -> str:
        name = "(unnamed)" if self.name is None else repr(self.name)
        color = self.color_format.name if self.color_format else None
        parts = name, Field(self.dtype, self.shape, self.layout), color, self.memory_type
        return " ".join(str(part) for part in parts if part)


def are_rows(ports: Sequence[Port], fields: Sequence[Field]) -> bool:
    return any(port.is_row(field.shape) for port, field in zip(ports, fields, strict=True))


def fits(shape: Shape, other: Shape) -> bool:
    pairs = zip(shape, other, strict=True)
    return len(shape) == len(other) and all(a == b or None in (a, b) for a, b in pairs)


def narrowed(shape: Shape, other: Shape) -> Shape:
    """The sizes that either of two fitting shapes knows."""
    return tuple(b if a is None else a for a, b in zip(shape, other, strict=True))


def as_shape(name: str, value: object) -> Shape:
    sizes = (-1 if n is None else check.integer(name, n, -1) for n in check.items(name, value))
    return tuple(None if size < 0 else size for size in sizes)


def as_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {value!r}")
    if not value:
        raise ValueError(f"{name} must not be empty")
    return value
