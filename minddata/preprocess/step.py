"""What a step is, and what it knows of the data that reaches it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from enum import Enum
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from minddata.core.dtype import DataType
from minddata.core.layout import Layout
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.preprocess.actions import Action, Convert, Transpose, inverse, reshape
from minddata.preprocess.formats import ColorFormat


class Form(NamedTuple):
    """The data between two steps: one shape for each plane."""

    dtype: DataType
    shapes: tuple[Shape, ...]
    layout: Layout
    color: ColorFormat = ColorFormat.UNDEFINED

    @property
    def shape(self) -> Shape:
        if len(self.shapes) > 1:
            raise ValueError(f"{self.color.name} has several planes; put convert_color first")
        return self.shapes[0]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The shape, once the data is at hand."""
        return cast(tuple[int, ...], self.shape)

    def with_shape(self, shape: Sequence[int | None]) -> Form:
        return Form(self.dtype, (tuple(shape),), self.layout, self.color)

    def axis(self, name: str) -> int:
        return self.layout.index(name) % len(self.shape)

    def require_floats(self) -> None:
        if not self.dtype.is_float():
            raise TypeError(f"takes floats, not {self.dtype}; put convert_element_type first")

    def __str__(self) -> str:
        planes = " + ".join(str(Field(self.dtype, shape, self.layout)) for shape in self.shapes)
        return f"{planes} {self.color.name}" if self.color else planes


class Goal(NamedTuple):
    """Where the steps must end. It supplies the arguments that a step was not given."""

    dtype: DataType
    layout: Layout
    shape: Shape | None = None


class Step(ABC):
    """A frozen dataclass whose fields are the arguments of the builder's method `name`."""

    name: ClassVar[str]

    def toward(self, goal: Goal) -> Step:
        return self

    @abstractmethod
    def infer(self, form: Form) -> Form:
        """Runs at `build()`, and again with the real sizes. Raises if the step cannot apply."""

    @abstractmethod
    def lower(self, form: Form, result: Form) -> list[Action]:
        """The actions from `form` to `result`, whose sizes are all known."""

    def __str__(self) -> str:
        values = (getattr(self, field.name) for field in fields(cast(Any, self)))
        return f"{self.name}({', '.join(_shown(v) for v in values if v is not None)})"


def _shown(value: object) -> str:
    if isinstance(value, Enum):
        return value.name
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return str(list(value) if isinstance(value, tuple) else value)


class Images:
    """Presents data to a pass as (..., H, W, C), in a dtype that the kernel has, and back."""

    def __init__(self, form: Form, result: Form) -> None:
        self._result = result
        self._source = form.dtype.as_numpy()
        is_narrow = self._source.itemsize <= 2 or self._source == np.float32
        self.working: np.dtype[Any] = np.dtype(np.float32 if is_narrow else np.float64)
        self.is_bytes = bool(self._source == np.uint8)
        self.dtype = self._source if self.is_bytes else self.working
        rank = len(result.shape)
        named = [result.axis(name) for name in "HWC" if name in result.layout]
        self._order = (*(axis for axis in range(rank) if axis not in named), *named)
        self._before = self._as_images(form.sizes) if len(form.shapes) == 1 else ()
        self.shape = self._as_images(result.sizes)

    @property
    def source_size(self) -> tuple[int, int]:
        return self._before[-3], self._before[-2]

    def _as_images(self, sizes: tuple[int, ...]) -> tuple[int, ...]:
        shape = tuple(sizes[axis] for axis in self._order)
        shape += (1,) * ("C" not in self._result.layout)
        return (1,) * (3 - len(shape)) + shape

    def around(self, *actions: Action) -> list[Action]:
        if len(self.shape) != len(self._order):
            ordered = tuple(self._result.sizes[axis] for axis in self._order)
            actions = (reshape(self._before), *actions, reshape(ordered))
        actions = (Transpose(self._order), *actions, Transpose(inverse(self._order)))
        if self.dtype == self._source:
            return list(actions)
        rounding = [] if self._source.kind == "f" else [lambda planes: (np.rint(planes[0]),)]
        there, back = Convert(self._source, self.dtype), Convert(self.dtype, self._source)
        return [there, *actions, *rounding, back]

    def no_arithmetic(self) -> Array:
        return np.empty((0, 2, self.shape[-1]), self.working)
