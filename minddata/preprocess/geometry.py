"""Steps that move values: resize, crop, pad and layout."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from minddata.core.layout import HWC, NHWC, NO_LAYOUT, Layout
from minddata.kernels import taps
from minddata.kernels.saturate import saturate
from minddata.kernels.taps import ResizeAlgorithm
from minddata.kernels.window import Border, source_index
from minddata.preprocess.actions import Action, Pass, Planes, Select, Transpose, View, reshape
from minddata.preprocess.step import Form, Goal, Images, Step

_RESIZABLE_INTEGERS = ("uint8", "int8", "int32", "int64")


class PaddingMode(IntEnum):
    """As numpy's modes of the same names."""

    CONSTANT = 0
    EDGE = 1
    REFLECT = 2
    SYMMETRIC = 3


@dataclass(frozen=True)
class Resize(Step):
    name = "resize"
    algorithm: ResizeAlgorithm
    height: int | None = None
    width: int | None = None

    def toward(self, goal: Goal) -> Step:
        if self.height is not None:
            return self
        if goal.shape is None or "H" not in goal.layout or "W" not in goal.layout:
            raise ValueError(
                f"the model's layout {goal.layout} has no H and W; call model().set_layout"
            )
        height, width = (goal.shape[goal.layout.index(name)] for name in "HW")
        if not height or not width:
            raise ValueError("the model has no fixed size; give dst_height and dst_width")
        return replace(self, height=height, width=width)

    def infer(self, form: Form) -> Form:
        shape, axes = list(form.shape), (form.axis("H"), form.axis("W"))
        if not form.dtype.is_float() and form.dtype.name not in _RESIZABLE_INTEGERS:
            raise TypeError(f"takes floats, {', '.join(_RESIZABLE_INTEGERS)}; not {form.dtype}")
        if any(shape[axis] == 0 for axis in axes):
            raise ValueError(f"the image is empty: {form}")
        shape[axes[0]], shape[axes[1]] = self.height, self.width
        return form.with_shape(shape)

    def lower(self, form: Form, result: Form) -> list[Action]:
        images = Images(form, result)
        sizes = zip(images.source_size, images.shape[-3:-1], strict=True)
        ys, xs = (taps.resizing(old, new, self.algorithm) for old, new in sizes)
        if form.dtype == "int64" and not (ys.blends or xs.blends):  # no float holds every int64
            lines, columns = (each.indices[0].astype(np.intp) for each in (ys, xs))
            h, w = form.axis("H") + 1, form.axis("W") + 1
            return [View(lambda planes: (planes[0].take(lines, h).take(columns, w),))]
        rounds = (False, images.is_bytes and self.algorithm.antialiases, images.is_bytes)
        return images.around(Pass(ys, xs, images.no_arithmetic(), images.dtype, rounds=rounds))


@dataclass(frozen=True)
class Crop(Step):
    name = "crop"
    begin: tuple[int, ...]
    end: tuple[int, ...]

    def infer(self, form: Form) -> Form:
        if len(self.begin) > len(form.shape):
            raise ValueError(f"begin and end have more entries than {form} has axes")
        pairs = zip(form.shape, self._slices(form), strict=True)
        return form.with_shape([size and len(range(size)[part]) for size, part in pairs])

    def lower(self, form: Form, result: Form) -> list[Action]:
        pairs = zip(form.sizes, self._slices(form), strict=True)
        return [Select(tuple(range(size)[part] for size, part in pairs), form.sizes)]

    def _slices(self, form: Form) -> list[slice]:
        whole = [slice(None)] * (len(form.shape) - len(self.begin))
        return [*map(slice, self.begin, self.end), *whole]


@dataclass(frozen=True)
class Pad(Step):
    name = "pad"
    begin: tuple[int, ...]
    end: tuple[int, ...]
    value: float
    mode: PaddingMode

    def infer(self, form: Form) -> Form:
        if len(self.begin) != len(form.shape):
            raise ValueError(f"pads_begin and pads_end need one entry for each axis of {form}")
        form.require_floats()
        return form.with_shape([self._padded(axis, size) for axis, size in enumerate(form.shape)])

    def _padded(self, axis: int, size: int | None) -> int | None:
        if size is None:
            return None
        begin, end = self.begin[axis], self.end[axis]
        limits = {PaddingMode.REFLECT: max(size - 1, 0), PaddingMode.SYMMETRIC: size}
        most = limits.get(self.mode, np.inf if size or self.mode is PaddingMode.CONSTANT else 0)
        for name, amount in ("pads_begin", begin), ("pads_end", end):
            if not -size <= amount <= most:
                raise ValueError(
                    f"{name}[{axis}] must be from {-size} to {most} for {self.mode.name} "
                    f"on an axis of {size}, not {amount}"
                )
        if size + begin + end < 0:
            raise ValueError(f"pads_begin and pads_end remove more than axis {axis} holds, {size}")
        return size + begin + end

    def lower(self, form: Form, result: Form) -> list[Action]:
        value = saturate(np.array(self.value), form.dtype.as_numpy())
        margins = list(zip(form.sizes, self.begin, self.end, strict=True))

        def with_constant(planes: Planes) -> Planes:
            padded = np.full((len(planes[0]), *result.sizes), value)
            kept = [slice(max(-b, 0), max(n + min(e, 0), -b, 0)) for n, b, e in margins]
            inside = planes[0][:, *kept]
            corner = zip(self.begin, inside.shape[1:], strict=True)
            padded[:, *[slice(max(b, 0), max(b, 0) + n) for b, n in corner]] = inside
            return (padded,)

        def from_the_data(planes: Planes) -> Planes:
            padded = planes[0]
            for axis, (size, begin, end) in enumerate(margins, 1):
                if begin or end:
                    index = np.arange(-begin, size + end)
                    padded = padded.take(source_index(index, size, Border[self.mode.name]), axis)
            return (padded,)

        return [with_constant if self.mode is PaddingMode.CONSTANT else from_the_data]


@dataclass(frozen=True)
class ConvertLayout(Step):
    name = "convert_layout"
    target: Layout | None = None

    def toward(self, goal: Goal) -> Step:
        return ConvertLayout(goal.layout) if self.target is None else self

    def infer(self, form: Form) -> Form:
        target = self.target or NO_LAYOUT
        if target.empty:
            return form.with_shape(form.shape)
        form = self._with_batch_axis(form)
        target.expand(len(form.shape))
        shape = [form.shape[axis] for axis in form.layout.permutation(target, len(form.shape))]
        return form.with_shape(shape)._replace(layout=target)

    def lower(self, form: Form, result: Form) -> list[Action]:
        batched = self._with_batch_axis(form)
        transpose = Transpose(batched.layout.permutation(result.layout, len(result.shape)))
        return [transpose] if batched is form else [reshape(batched.sizes), transpose]

    def _with_batch_axis(self, form: Form) -> Form:
        if not gains_batch_axis(form.layout, self.target or NO_LAYOUT):
            return form
        return form.with_shape((1, *form.shape))._replace(layout=NHWC)


@dataclass(frozen=True)
class Permute(Step):
    name = "convert_layout"
    order: tuple[int, ...]

    def infer(self, form: Form) -> Form:
        if len(self.order) != len(form.shape):
            raise ValueError(f"the permutation needs one entry for each axis of {form}")
        shape = [form.shape[axis] for axis in self.order]
        return form.with_shape(shape)._replace(layout=permuted(form.layout, self.order))

    def lower(self, form: Form, result: Form) -> list[Action]:
        return [Transpose(self.order)]


def gains_batch_axis(source: Layout, target: Layout) -> bool:
    return source == HWC and len(target.axes) == 4 and "..." not in target.axes


def permuted(layout: Layout, order: tuple[int, ...]) -> Layout:
    if layout.empty:
        return layout
    axes = layout.expand(len(order))
    return Layout.of(tuple(axes[axis] for axis in order))
