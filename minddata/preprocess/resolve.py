"""Fills in what the builder was not told: the caller's tensor, defaults and implicit steps."""

from collections.abc import Sequence

from minddata.core.layout import NHWC, NO_LAYOUT, Layout
from minddata.core.typing import Shape
from minddata.preprocess.actions import inverse
from minddata.preprocess.chain import Chain, blamed_on, form_of, infer_step
from minddata.preprocess.formats import plane_shapes
from minddata.preprocess.geometry import ConvertLayout, Permute, gains_batch_axis, permuted
from minddata.preprocess.info import InputInfo, InputTensorInfo, OutputInfo
from minddata.preprocess.port import Port, fits
from minddata.preprocess.step import Form, Goal, Step
from minddata.preprocess.values import ConvertElementType


def input_chain(port: Port, info: InputInfo) -> Chain:
    tensor, steps = info.tensor(), info.preprocess().steps
    model_layout = info.model().layout or port.layout
    if model_layout.empty and tensor.layout is not None:
        model_layout = _layout_after(steps, tensor.layout)
    model_layout.expand(len(port.shape))
    planes = _planes(port, tensor, *_expected(port.shape, model_layout, tensor, steps))
    goal = Goal(port.dtype, model_layout, port.shape)
    done, form = _explicit(planes, steps, goal)
    if form.color.is_yuv or form.color.channels == 4:
        raise ValueError(f"the model cannot take {form.color.name}; add convert_color")
    implicit, form = _implicit(form, goal)
    if not fits(form.shape, port.shape):
        raise ValueError(
            f"the steps give {form}, and the model takes {port}; resizing is never implicit, "
            "and before a crop or pad the tensor's size must be declared"
        )
    result = Port(port.name, port.dtype, port.shape, form.layout)
    return Chain(planes, (*done, *implicit), result)


def output_chain(port: Port, info: OutputInfo) -> Chain:
    tensor = info.tensor()
    planes = (Port(port.name, port.dtype, port.shape, info.model().layout or port.layout),)
    goal = Goal(port.dtype if tensor.dtype is None else tensor.dtype, tensor.layout or NO_LAYOUT)
    done, form = _explicit(planes, info.postprocess().steps, goal)
    if tensor.dtype is None:
        goal = goal._replace(dtype=form.dtype)
    implicit, form = _implicit(form, goal)
    return Chain(planes, (*done, *implicit), Port(port.name, form.dtype, form.shape, form.layout))


def _layout_after(steps: Sequence[Step], layout: Layout) -> Layout:
    for step in steps:
        if isinstance(step, Permute):
            with blamed_on(step):
                layout = permuted(layout, step.order)
        elif isinstance(step, ConvertLayout) and step.target and not step.target.empty:
            layout = step.target
    return layout


def _expected(
    shape: Shape, model_layout: Layout, tensor: InputTensorInfo, steps: Sequence[Step]
) -> tuple[Shape, Layout]:
    """The model's shape as the caller would lay it out, and that layout."""
    layout = tensor.layout or (NHWC if tensor.color_format else NO_LAYOUT)
    if layout.empty or model_layout.empty:
        traced = model_layout
        for step in reversed(steps):
            if isinstance(step, Permute) and len(step.order) == len(shape):
                back = inverse(step.order)
                shape, traced = tuple(shape[axis] for axis in back), permuted(traced, back)
        return shape, traced if layout.empty else layout
    gains_axis = gains_batch_axis(layout, model_layout)
    order = model_layout.permutation(NHWC if gains_axis else layout, len(shape))
    return tuple(shape[axis] for axis in order[gains_axis:]), layout


def _planes(port: Port, tensor: InputTensorInfo, shape: Shape, layout: Layout) -> tuple[Port, ...]:
    sizes = list(shape if tensor.shape is None else tensor.shape)
    layout.expand(len(sizes))
    if tensor.spatial_shape is not None:
        with blamed_on("a spatial shape needs a layout"):
            sizes[layout.index("H")], sizes[layout.index("W")] = tensor.spatial_shape
    color = tensor.color_format
    shapes = plane_shapes(color, tuple(sizes), layout)
    names: list[str | None] = [port.name] if len(shapes) == 1 else [None] * len(shapes)
    if tensor.sub_names:
        names = [f"{port.name}/{name}" if port.name else name for name in tensor.sub_names]
    dtype = port.dtype if tensor.dtype is None else tensor.dtype
    return tuple(
        Port(name, dtype, plane, layout, color, tensor.memory_type or port.memory_type)
        for name, plane in zip(names, shapes, strict=True)
    )


def _explicit(planes: Sequence[Port], steps: Sequence[Step], goal: Goal) -> tuple[list[Step], Form]:
    form, done = form_of(planes, [plane.shape for plane in planes]), []
    for step in steps:
        with blamed_on(step):
            done.append(step.toward(goal))
        form = infer_step(done[-1], form)
    return done, form


def _implicit(form: Form, goal: Goal) -> tuple[list[Step], Form]:
    steps: list[Step] = []
    if form.dtype != goal.dtype:
        steps.append(ConvertElementType(goal.dtype))
    if not goal.layout.empty and form.layout != goal.layout:
        steps.append(ConvertLayout(goal.layout))
    for step in steps:
        form = infer_step(step, form)
    return steps, form
