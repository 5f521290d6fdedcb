"""The steps of one input or output, from its planes to one array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from minddata.core.dtype import DataType
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.preprocess.actions import Action, Planes
from minddata.preprocess.fusion import fuse
from minddata.preprocess.port import Port, fits, narrowed
from minddata.preprocess.step import Form, Step
from minddata.preprocess.values import Custom


@dataclass(frozen=True, eq=False)
class Chain:
    planes: tuple[Port, ...]
    steps: tuple[Step, ...]
    result: Port

    @property
    def has_functions(self) -> bool:
        return any(isinstance(step, Custom) for step in self.steps)

    def forms(self, shapes: Sequence[Shape]) -> list[Form]:
        """The data before the first step, and after each."""
        forms = [form_of(self.planes, shapes)]
        for step in self.steps:
            forms.append(infer_step(step, forms[-1]))
        return forms

    def infer(self, fields: Sequence[Field]) -> Field:
        shapes = [port.accept(field) for port, field in zip(self.planes, fields, strict=True)]
        shape = self._checked(self.forms(shapes)[-1])
        if any(field.shape is None for field in fields):
            return Field(self.result.dtype)  # rows and batches differ in rank
        return self.result.field(shape, self._is_row([field.shape for field in fields]))

    def _is_row(self, shapes: Sequence[Shape | None]) -> bool:
        return any(map(Port.is_row, self.planes, shapes))

    def _checked(self, last: Form) -> Shape:
        if not fits(last.shape, self.result.shape):
            raise ValueError(f"the steps give {last}, which does not fit {self.result}")
        return narrowed(last.shape, self.result.shape)

    def run(self, planes: Planes) -> Array:
        """A block of rows, which lie along the first axis of each plane."""
        count, given = len(planes[0]), [plane.shape[1:] for plane in planes]
        shapes = self._accepted(*[(plane.dtype, plane.shape[1:]) for plane in planes])
        planes = [p.reshape(count, *shape) for p, shape in zip(planes, shapes, strict=True)]
        done = 0
        # A custom step may leave sizes open, so the steps after it are planned from its result.
        while done <= len(self.steps):
            actions, done = self._plan(done, shapes)
            for action in actions:
                planes = action(planes)
            shapes = (planes[0].shape[1:],)
        return planes[0].reshape(count, *self._delivered(shapes[0], self._is_row(given)))

    def _accept(self, *forms: tuple[Any, Shape]) -> tuple[Any, ...]:
        fields = (Field(DataType(dtype), shape) for dtype, shape in forms)
        return tuple(map(Port.accept, self.planes, fields))

    def _deliver(self, shape: Shape, as_row: bool) -> Any:
        return self.result.field(shape, as_row).shape

    def lower(self, start: int, shapes: tuple[Shape, ...]) -> tuple[list[Action], int]:
        """The actions from step `start` through the next custom one, and where to go on."""
        form = self.declared[start]._replace(shapes=shapes)
        actions: list[Action] = []
        for done, step in enumerate(self.steps[start:], start + 1):
            result = infer_step(step, form)
            actions += step.lower(form, result)
            if isinstance(step, Custom):
                return actions, done
            form = result
        self._checked(form)
        return actions, len(self.steps) + 1

    @cached_property
    def declared(self) -> list[Form]:
        return self.forms([port.shape for port in self.planes])

    @cached_property
    def _plan(self) -> Callable[[int, tuple[Shape, ...]], tuple[list[Action], int]]:
        @lru_cache(maxsize=256)
        def plan(start: int, shapes: tuple[Shape, ...]) -> tuple[list[Action], int]:
            actions, done = self.lower(start, shapes)
            return fuse(actions), done

        return plan

    @cached_property
    def _accepted(self) -> Callable[..., tuple[Any, ...]]:
        return lru_cache(maxsize=256)(self._accept)

    @cached_property
    def _delivered(self) -> Callable[[Shape, bool], Any]:
        return lru_cache(maxsize=256)(self._deliver)

    def __reduce__(self) -> tuple[Any, ...]:
        return Chain, (self.planes, self.steps, self.result)


def form_of(planes: Sequence[Port], shapes: Sequence[Shape]) -> Form:
    return Form(planes[0].dtype, tuple(shapes), planes[0].layout, planes[0].color_format)


def infer_step(step: Step, form: Form) -> Form:
    with blamed_on(step):
        return step.infer(form)


@contextmanager
def blamed_on(culprit: object) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{culprit}: {error}") from None
