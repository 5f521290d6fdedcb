"""The steps of one input or output, from its planes to one array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from minddata.core.dtype import DataType
from minddata.core.schema import Field
from minddata.core.typing import Array, Shape
from minddata.preprocess.actions import Action, LastPass, Pass, Planes
from minddata.preprocess.fusion import fuse
from minddata.preprocess.port import Port, are_rows, fits, narrowed
from minddata.preprocess.step import Form, Step
from minddata.preprocess.values import Custom

_KEPT_SHAPES = 1024  # a plan holds some tens of kilobytes of taps


class _Plan(NamedTuple):
    """The actions up to step `stop`: through a custom step, or to the end and its `row_shape`."""

    actions: list[Action]
    stop: int
    row_shape: tuple[int, ...] | None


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
        return self.result.field(shape, are_rows(self.planes, fields))

    def _checked(self, last: Form) -> Shape:
        if not fits(last.shape, self.result.shape):
            raise ValueError(f"the steps give {last}, which does not fit {self.result}")
        return narrowed(last.shape, self.result.shape)

    def run(self, planes: Planes) -> Array | LastPass:
        """A block of rows, which lie along the first axis of each plane."""
        count = len(planes[0])
        shapes, as_row = self._accepted(*[(plane.dtype, plane.shape[1:]) for plane in planes])
        planes = [p.reshape(count, *shape) for p, shape in zip(planes, shapes, strict=True)]
        plan = self._planned(0, shapes, as_row)
        # A custom step may leave sizes open, so the steps after it are planned from its result.
        while plan.row_shape is None:
            planes = _apply(plan.actions, planes)
            plan = self._planned(plan.stop, (planes[0].shape[1:],), as_row)
        if plan.actions and isinstance(last := plan.actions[-1], Pass):
            return LastPass([(last, _apply(plan.actions[:-1], planes))], plan.row_shape)
        return _apply(plan.actions, planes)[0].reshape(count, *plan.row_shape)

    def _accept(self, *forms: tuple[Any, Shape]) -> tuple[tuple[Shape, ...], bool]:
        fields = [Field(DataType(dtype), shape) for dtype, shape in forms]
        return tuple(map(Port.accept, self.planes, fields)), are_rows(self.planes, fields)

    def _plan(self, start: int, shapes: tuple[Shape, ...], as_row: bool) -> _Plan:
        form = self.declared[start]._replace(shapes=shapes)
        actions: list[Action] = []
        for stop, step in enumerate(self.steps[start:], start + 1):
            result = infer_step(step, form)
            actions += step.lower(form, result)
            if isinstance(step, Custom):
                return _Plan(fuse(actions), stop, None)
            form = result
        row_shape: Any = self.result.field(self._checked(form), as_row).shape
        return _Plan(fuse(actions), len(self.steps), row_shape)

    @cached_property
    def declared(self) -> list[Form]:
        return self.forms([port.shape for port in self.planes])

    @cached_property
    def _accepted(self) -> Callable[..., tuple[Any, bool]]:
        return lru_cache(_KEPT_SHAPES)(self._accept)

    @cached_property
    def _planned(self) -> Callable[[int, tuple[Shape, ...], bool], _Plan]:
        return lru_cache(_KEPT_SHAPES)(self._plan)

    def __reduce__(self) -> tuple[Any, ...]:
        return Chain, (self.planes, self.steps, self.result)


def _apply(actions: Sequence[Action], planes: Planes) -> Planes:
    for action in actions:
        planes = action(planes)
    return planes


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
