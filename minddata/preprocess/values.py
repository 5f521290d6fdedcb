"""Steps that change values: dtype, mean, scale, and users' functions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minddata.core.dtype import DataType, dtype_of
from minddata.core.typing import Shape
from minddata.core.values import as_array, borrowed, for_user
from minddata.kernels import taps
from minddata.preprocess.actions import Action, Convert, Pass, Planes
from minddata.preprocess.port import fits
from minddata.preprocess.step import Form, Goal, Images, Step


@dataclass(frozen=True)
class ConvertElementType(Step):
    name = "convert_element_type"
    dtype: DataType | None = None

    def toward(self, goal: Goal) -> Step:
        return ConvertElementType(goal.dtype) if self.dtype is None else self

    def infer(self, form: Form) -> Form:
        return form._replace(dtype=DataType(self.dtype))

    def lower(self, form: Form, result: Form) -> list[Action]:
        source, target = form.dtype.as_numpy(), result.dtype.as_numpy()
        return [] if source == target else [Convert(source, target)]


@dataclass(frozen=True)
class _Arithmetic(Step):
    values: tuple[float, ...]
    operand: ClassVar[int]
    """Which of the kernel's (mean, scale) the values are."""

    def infer(self, form: Form) -> Form:
        shape = form.shape
        form.require_floats()
        if len(self.values) > 1 and shape[form.axis("C")] not in (None, len(self.values)):
            raise ValueError(f"{len(self.values)} values do not match the channels of {form}")
        return form

    def lower(self, form: Form, result: Form) -> list[Action]:
        images = Images(form, result)
        *_, height, width, channels = images.shape
        affine = np.zeros((1, 2, channels), images.working)
        affine[0, 1] = 1
        affine[0, self.operand] = self.values
        return images.around(
            Pass(taps.identity(height), taps.identity(width), affine, images.dtype)
        )


class Mean(_Arithmetic):
    name = "mean"
    operand = 0


class Scale(_Arithmetic):
    name = "scale"
    operand = 1


@dataclass(frozen=True)
class Custom(Step):
    """A user's function. `dtype` and `shape` are what it declares; None means unchanged."""

    name = "custom"
    operation: Callable[..., Any]
    dtype: DataType | None = None
    shape: Shape | None = None

    def infer(self, form: Form) -> Form:
        unchanged = form.shape
        form = form.with_shape(unchanged if self.shape is None else self.shape)
        form.layout.expand(len(form.shape))
        return form if self.dtype is None else form._replace(dtype=self.dtype)

    def lower(self, form: Form, result: Form) -> list[Action]:
        def call(planes: Planes) -> Planes:
            row = planes[0].squeeze(0)  # a chain with users' Python runs one row at a time
            value = as_array(self.operation(for_user(row)))
            if dtype_of(value) != result.dtype or not fits(value.shape, result.shape):
                raise ValueError(
                    f"{self} gave {value.dtype}{list(value.shape)}, not {result}; "
                    "declare its result with custom(operation, dtype=..., shape=...)"
                )
            return (borrowed(value[None]),)

        return [call]
